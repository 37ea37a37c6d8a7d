"""The UAI competition's BAYES files and evidence files. Variables and states are indices."""

from __future__ import annotations

import re
from collections.abc import Sequence

from _exact_core.errors import FormatError, ModelError
from _exact_core.formats.drafts import Draft, DraftTable
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.sources import Source
from _exact_core.formats.spelling import decimal_rows
from _exact_core.formats.table_builder import MAX_ENTRIES
from _exact_core.formats.tokens import Tokens, Words, split_words
from _exact_core.names import Name, counted

# States cost a UAI file no bytes, so its size does not limit them.
MAX_STATES = 5_000_000

_INDEX = re.compile(r"\d{1,18}", re.ASCII)
_NUMBER = re.compile(r"[+-]?(?=\.?\d)\d*+\.?\d*(?:[eE][+-]?\d+)?")
_ZERO = re.compile(r"[+-]?(?=\.?0)0*+\.?0*(?:[eE][+-]?\d+)?")
_OTHER_KINDS = {
    "MARKOV": "a Markov network, whose factors are not conditional distributions",
    "V-CREDAL": "a credal network; read it with credal_exact",
    "H-CREDAL": "a credal network; read it with credal_exact",
}


class Stream(Tokens):
    """The words of a file, in which line breaks mean nothing."""

    def __init__(self, source: Source) -> None:
        super().__init__(source, split_words(re.sub("(?:#|//).*", "", source.text), 1))

    def words(self, count: int, what: str) -> Words:
        """Take `count` words. `what` names them if they are missing."""
        start = self.position
        self.move_to(min(start + count, len(self.texts) - 1))
        if self.position - start < count:
            raise self.unexpected(what)
        return Words(self.texts[start : self.position], self.lines[start : self.position])

    def integer(self, what: str) -> int:
        """Take a count or an index."""
        return int(self.need(_INDEX, what)[0])


def read_uai(source: Source) -> Draft:
    """Read the sizes, the scopes (child last) and the tables of a BAYES file."""
    stream = Stream(source)
    if (kind := stream.next.upper()) in _OTHER_KINDS:
        raise stream.error(f"A {stream.take()} file holds {_OTHER_KINDS[kind]}.")
    stream.need(re.compile("BAYES", re.I), "BAYES")
    draft = read_preamble(stream)
    may_be_agrums = "#" in source.text or source.row_order == "agrum"
    for table in draft.tables:
        table.agrum_sign = "The file has aGrUM's # comments" if may_be_agrums else None
        _read_table(stream, table, draft)
    _pass_over_numbers(stream, draft)
    _report_zero_rows(draft)
    return draft


def read_preamble(stream: Stream) -> Draft:
    """Read the sizes and the scopes. Crema's credal files begin in the same way."""
    draft, states = Draft(stream.source), 0
    for index in range(count := stream.integer("the number of variables")):
        size = stream.integer(f"the number of states of variable {index}")
        if (states := states + size) > MAX_STATES:
            raise stream.error(f"The variables pass the limit of {MAX_STATES:,} states in all.")
        draft.declare(index, range(size), stream.line)
    for _ in range(stream.integer("the number of tables")):
        length = stream.integer("the length of a scope")
        if not (scope := [stream.integer("a variable") for _ in range(length)]):
            raise stream.error("A scope is empty; it must end with its child.")
        if max(scope) >= count:
            raise stream.error(f"There is no variable {max(scope)}: the {count} count from 0.")
        draft.add_table(scope[-1], scope[:-1], stream.line)
    firsts = {(*table.parents, table.child)[0] for table in draft.tables}
    if len({table.child for table in draft.tables}) < len(firsts) == count:
        raise stream.source.error(
            "Each scope has its child first, as in Crema's files from before August 2020. "
            "Move the first variable of each scope to its end.",
            next(table.line for table in draft.tables if table.parents),
        )
    return draft


def _read_table(stream: Stream, table: DraftTable, draft: Draft) -> None:
    count = stream.integer(f"the size of the table of variable {table.child}")
    needed = 1
    for index in (*table.parents, table.child):
        needed = min(needed * len(draft.states[index]), MAX_ENTRIES + 1)
    if count != needed <= MAX_ENTRIES:
        # Nothing marks where the next table starts, so the reading cannot go on.
        message = f"The table of {table.child} announces {count:,} numbers, but needs {needed:,}."
        raise ModelError(message, stream.source.place(stream.line))
    table.flat = [stream.words(count, f"the {count:,} numbers of variable {table.child}")]


def _pass_over_numbers(stream: Stream, draft: Draft) -> None:
    """Let numbers follow the last table, as in Merlin's files, if all the tables prove sound."""
    rest = stream.texts[stream.position : -1]
    try:
        stream.finish()
    except FormatError as error:
        if not all(map(_NUMBER.fullmatch, rest)):
            raise
        draft.suspicion = error
        draft.notes.append(
            f"{error.place}: Ignored {counted(len(rest), 'number')} after the last table."
        )


def _report_zero_rows(draft: Draft) -> None:
    """Name the cause first, since advice to rescale the other rows would mislead."""
    lines = []
    for table in draft.tables:
        (texts, at_lines), width = table.flat[0], len(draft.states[table.child])
        if width and (zeros := set(filter(_ZERO.fullmatch, set(texts)))):
            starts = range(0, len(texts), width)
            lines += [at_lines[at] for at in starts if zeros >= set(texts[at : at + width])]
    if len(lines) > 1:
        message = (
            f"The file has {len(lines):,} all-zero rows, so its tables are factors and not "
            "conditional distributions. Rescaling them would change the model."
        )
        draft.report(message, lines[0])


def read_uai_evidence(source: Source, sample: int | None) -> dict[Name, Name]:
    """Read a count, and then that many pairs of a variable and its state.

    Older files, and Crema's after the word EVID, first give a number of such samples. If there are
    several, `sample` is the position of the one to return.
    """
    stream = Stream(source)
    has_header = stream.match(re.compile("EVID", re.I))
    count, rest = stream.integer(what := "the number of observed variables"), stream.texts[1:-1]
    alone_on_its_line = stream.lines[:-1].count(stream.line) == 1
    if has_header or (len(rest) != 2 * count and alone_on_its_line and _holds_samples(rest, count)):
        samples = [_read_sample(stream, stream.integer(what)) for _ in range(count)] or [{}]
    else:
        samples = [_read_sample(stream, count)]
    stream.finish()
    if sample not in range(len(samples)) and (sample is not None or len(samples) > 1):
        raise source.error(
            f"The file holds {counted(len(samples), 'sample')} of evidence. "
            f"Choose one with sample=, from 0 to {len(samples) - 1}.",
            stream.lines[0],
        )
    return samples[sample or 0]


def _read_sample(stream: Stream, count: int) -> dict[Name, Name]:
    evidence: dict[Name, Name] = {}
    for _ in range(count):
        variable = stream.integer("an observed variable")
        state = stream.integer(f"the state of variable {variable}")
        if evidence.setdefault(variable, state) != state:
            message = f"Variable {variable} is observed as {evidence[variable]} and as {state}."
            raise stream.error(message)
    return evidence


def _holds_samples(texts: list[str], samples: int) -> bool:
    position = 0
    for _ in range(samples):
        if position >= len(texts) or not _INDEX.fullmatch(texts[position]):
            return False
        position += 1 + 2 * int(texts[position])
    return position == len(texts)


def write_numbered_uai(model: DiscreteModel) -> str:
    """Write a BAYES file, with each variable and each state replaced by its position."""
    lines = preamble_lines("BAYES", model.nodes)
    for node in model.nodes:
        lines += ["", str(len(node.rows) * len(node.states)), *decimal_rows(node)]
    return "\n".join(lines) + "\n"


def write_uai(model: DiscreteModel) -> str:
    """Write a BAYES file in the standard row order. The names must be positions already."""
    return write_numbered_uai(model._replace(nodes=in_numbered_order(model.nodes)))


def preamble_lines(kind: str, nodes: Sequence[DiscreteNode]) -> list[str]:
    """Write the `kind` of file, the sizes and the scopes, with each variable as its position."""
    number = {node.name: position for position, node in enumerate(nodes)}
    lines = [kind, str(len(nodes)), " ".join(str(len(n.states)) for n in nodes), str(len(nodes))]
    scopes = ([number[name] for name in (*node.parents, node.name)] for node in nodes)
    return lines + [" ".join(map(str, [len(scope), *scope])) for scope in scopes]


def in_numbered_order(nodes: Sequence[DiscreteNode]) -> tuple[DiscreteNode, ...]:
    """Sort variables by their names, and refuse any name or state that is not its own position."""
    positions = {str(position): position for position in range(len(nodes))}
    for node in nodes:
        misplaced = [state for at, state in enumerate(node.states) if str(state) != str(at)]
        if positions.pop(str(node.name), None) is None:
            what = f"the variable {node.name!r}"
        elif misplaced:
            what = f"the state {misplaced[0]!r} of {node.name!r}"
        else:
            continue
        raise FormatError(
            f"UAI has positions and no names, so {what} does not fit. Choose another format, "
            "or pass format='numbered-uai' to replace each name by its position."
        )
    return tuple(sorted(nodes, key=lambda node: int(node.name)))
