"""The UAI competition's BAYES files and evidence files. Variables and states are indices."""

from __future__ import annotations

import re

from _exact_core.errors import FormatError, ModelError
from _exact_core.formats.decimals import decimal_rows
from _exact_core.formats.drafts import Draft, DraftTable, DraftVariable
from _exact_core.formats.model import DiscreteModel, DiscreteNode
from _exact_core.formats.table_builder import MAX_ENTRIES
from _exact_core.formats.tokens import Words, split_words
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


class Stream:
    """The words of a file, in which line breaks mean nothing."""

    def __init__(self, text: str, name: str) -> None:
        self.texts, self.lines = split_words(re.sub("(?:#|//).*", "", text), 1)
        self.name = name
        self.position = 0

    @property
    def line(self) -> int:
        """The line of the last word taken."""
        return self.lines[self.position - 1] if self.position else 1

    def error(self, message: str) -> FormatError:
        """Return an error at the last word taken."""
        return FormatError(message, f"{self.name}:{self.line}")

    def take(self, count: int, what: str) -> Words:
        """Take `count` words. `what` names them if they are missing."""
        start, self.position = self.position, min(self.position + count, len(self.texts))
        if self.position - start < count:
            raise self.error(f"The file ends where {what} should follow. Is it cut short?")
        return Words(self.texts[start : self.position], self.lines[start : self.position])

    def integer(self, what: str) -> int:
        """Take a count or an index."""
        text = self.take(1, what).texts[0]
        if not _INDEX.fullmatch(text):
            raise self.error(f"Expected {what}, but found {text[:40]!r}.")
        return int(text)

    def finish(self) -> None:
        """Raise FormatError if any word is left."""
        if self.position < len(self.texts):
            extra = self.take(1, "").texts[0]
            raise self.error(f"The file should end here, but goes on with {extra[:40]!r}.")


def read_uai(text: str, name: str) -> Draft:
    """Read the sizes, the scopes (child last) and the tables of a BAYES file."""
    stream, draft = Stream(text, name), Draft(name)
    kind = stream.take(1, "BAYES").texts[0]
    if kind.upper() in _OTHER_KINDS:
        raise stream.error(f"A {kind} file holds {_OTHER_KINDS[kind.upper()]}.")
    if kind.upper() != "BAYES":
        raise stream.error(f"Expected BAYES, but found {kind[:40]!r}.")
    read_preamble(stream, draft)
    for table in draft.tables:
        table.agrum_sign = "The file has aGrUM's # comments" if "#" in text else None
        _read_table(stream, table, draft)
    _pass_over_numbers(stream, draft)
    _report_zero_rows(draft)
    return draft


def read_preamble(stream: Stream, draft: Draft) -> None:
    """Read the sizes and the scopes into `draft`. Crema's credal files begin in the same way."""
    states = 0
    for index in range(stream.integer("the number of variables")):
        size = stream.integer(f"the number of states of variable {index}")
        if (states := states + size) > MAX_STATES:
            raise stream.error(f"The variables pass the limit of {MAX_STATES:,} states in all.")
        draft.variables.append(DraftVariable(index, tuple(range(size)), stream.line))
    for _ in range(stream.integer("the number of tables")):
        *parents, child = _read_scope(stream, len(draft.variables))
        draft.tables.append(DraftTable(child, tuple(parents), stream.line))
    firsts = {(*table.parents, table.child)[0] for table in draft.tables}
    if len({table.child for table in draft.tables}) < len(firsts) == len(draft.variables):
        raise draft.error(
            "Each scope has its child first, as in Crema's files from before August 2020. "
            "Move the first variable of each scope to its end.",
            next(table.line for table in draft.tables if table.parents),
        )


def _read_scope(stream: Stream, variables: int) -> list[int]:
    """Read a length and that many indices below `variables`: the parents, and then the child."""
    scope = [stream.integer("a variable") for _ in range(stream.integer("the length of a scope"))]
    if not scope:
        raise stream.error("A scope is empty; it must end with its child.")
    if max(scope) >= variables:
        raise stream.error(f"There is no variable {max(scope)}: the {variables} count from 0.")
    return scope


def _read_table(stream: Stream, table: DraftTable, draft: Draft) -> None:
    count = stream.integer(f"the size of the table of variable {table.child}")
    needed = 1
    for index in (*table.parents, table.child):
        needed = min(needed * len(draft.variables[int(index)].states), MAX_ENTRIES + 1)
    if count != needed <= MAX_ENTRIES:
        # Nothing marks where the next table starts, so the reading cannot go on.
        message = f"The table of {table.child} announces {count:,} numbers, but needs {needed:,}."
        raise ModelError(message, draft.place(stream.line))
    table.flat = [stream.take(count, f"the {count:,} numbers of variable {table.child}")]


def _pass_over_numbers(stream: Stream, draft: Draft) -> None:
    """Let numbers follow the last table, as in Merlin's files, if all the tables prove sound."""
    rest = stream.texts[stream.position :]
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
        (texts, at_lines), width = table.flat[0], len(draft.variables[int(table.child)].states)
        if width and (zeros := set(filter(_ZERO.fullmatch, set(texts)))):
            starts = range(0, len(texts), width)
            lines += [at_lines[at] for at in starts if zeros >= set(texts[at : at + width])]
    if len(lines) > 1:
        message = (
            f"The file has {len(lines):,} all-zero rows, so its tables are factors and not "
            "conditional distributions. Rescaling them would change the model."
        )
        draft.report(ModelError(message), lines[0])


def read_uai_evidence(text: str, name: str, sample: int | None = None) -> dict[Name, Name]:
    """Read a count, and then that many pairs of a variable and its state.

    Older files, and Crema's after the word EVID, first give a number of such samples. If there are
    several, `sample` is the position of the one to return.

    >>> read_uai_evidence("2  0 1  3 0", "net.uai.evid")
    {0: 1, 3: 0}
    """
    stream = Stream(text, name)
    has_header = [word.upper() for word in stream.texts[:1]] == ["EVID"]
    stream.position = int(has_header)
    count = stream.integer("the number of observed variables")
    rest = stream.texts[1:]
    alone_on_its_line = stream.lines.count(stream.line) == 1
    if has_header or (len(rest) != 2 * count and alone_on_its_line and _holds_samples(rest, count)):
        what = "the number of observed variables"
        samples = [_read_sample(stream, stream.integer(what)) for _ in range(count)] or [{}]
    else:
        samples = [_read_sample(stream, count)]
    stream.finish()
    if sample not in range(len(samples)) and (sample is not None or len(samples) > 1):
        raise FormatError(
            f"The file holds {counted(len(samples), 'sample')} of evidence. "
            f"Choose one with sample=, from 0 to {len(samples) - 1}.",
            f"{name}:{stream.lines[0]}",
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
    index: dict[Name, int] = {node.name: position for position, node in enumerate(model.nodes)}
    nodes = (
        DiscreteNode(
            index[node.name],
            tuple(range(len(node.states))),
            tuple(index[parent] for parent in node.parents),
            node.rows,
        )
        for node in model.nodes
    )
    return write_uai(DiscreteModel(model.name, tuple(nodes)))


def write_uai(model: DiscreteModel) -> str:
    """Write a BAYES file in the standard row order. The names must be indices already."""
    indices = {str(index): index for index in range(len(model.nodes))}
    for node in model.nodes:
        if str(node.name) not in indices:
            raise _names_do_not_fit(f"the variable {node.name!r}")
        for index, state in enumerate(node.states):
            if str(state) != str(index):
                raise _names_do_not_fit(f"the state {state!r} of {node.name!r}")
    nodes = sorted(model.nodes, key=lambda node: indices[str(node.name)])
    lines = ["BAYES", str(len(nodes)), " ".join(str(len(node.states)) for node in nodes)]
    lines.append(str(len(nodes)))
    for node in nodes:
        lines.append(" ".join(map(str, [len(node.parents) + 1, *node.parents, node.name])))
    for node in nodes:
        lines += ["", str(len(node.rows) * len(node.states)), *decimal_rows(node)]
    return "\n".join(lines) + "\n"


def _names_do_not_fit(what: str) -> FormatError:
    return FormatError(
        f"UAI has positions and no names, so {what} does not fit. Choose another format, "
        "or pass format='numbered-uai' to replace each name by its position."
    )
