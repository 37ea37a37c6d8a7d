"""The messages of a Shenoy-Shafer propagation, as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from _exact_core.commands import format_table
from _exact_core.display import Displayed, Drawn
from _exact_core.errors import QueryError
from _exact_core.names import Name, counted
from symmte.algebra.trees import Point, size
from symmte.algebra.variables import Variable
from symmte.engine.clique_engine import ShenoyShafer
from symmte.engine.queries import check_in_range, check_possible
from symmte.model.mixed_tree import MixedTree
from symmte.model.problem import Findings, Model
from symmte.numbers.constants import is_symbolic
from symmte.numbers.domains import EXACT
from symmte.paper.join_tree import JoinTree
from symmte.paper.operations import product

_SHOWN = 20


@dataclass(frozen=True)
class Clique:
    """A node of the join tree, with the conditionals and likelihoods that it `holds`."""

    variables: tuple[Name, ...]
    holds: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class Message(Displayed):
    """What clique number `sender` tells `receiver`: equation (2) of the paper.

    The sender combines all else that it knows into a tree of `combined_size` terms. Marginalising
    out the `eliminated` variables leaves the exact `tree`.
    """

    sender: int
    receiver: int
    eliminated: tuple[Name, ...]
    combined_size: int
    tree: MixedTree

    @property
    def variables(self) -> tuple[Name, ...]:
        """The separator: the variables that the two cliques share."""
        return tuple(variable.name for variable in self.tree.variables)

    @property
    def size(self) -> int:
        """The number of terms in all leaves, as in footnote 1 of the paper."""
        return self.tree.size

    def __repr__(self) -> str:
        over = ", ".join(map(str, self.variables)) or "no variables"
        return f"<Message from C{self.sender} to C{self.receiver} over {over}: size {self.size:,}>"


@dataclass(frozen=True, repr=False)
class Propagation(Drawn):
    """The `messages` between the `cliques` of a join tree, in the order in which they were sent.

    `cliques` has the same numbers for keys as `join_tree` has for nodes. `marginals` has what each
    target's clique makes of its messages: the posterior times the probability of the evidence.
    """

    join_tree: JoinTree[Variable]
    cliques: dict[int, Clique]
    messages: tuple[Message, ...]
    marginals: dict[Name, MixedTree]

    @property
    def largest_size(self) -> int:
        """The size of the largest message."""
        return max((message.size for message in self.messages), default=0)

    def summary(self) -> str:
        """Say in one line how much was sent."""
        sent = f"{counted(len(self.cliques), 'clique')}, {counted(len(self.messages), 'message')}"
        return sent + f", the largest of size {self.largest_size:,}" * bool(self.messages)

    def __repr__(self) -> str:
        rows = [
            (f"C{m.sender} -> C{m.receiver}", " ".join(map(str, m.variables)) or "-", f"{m.size:,}")
            for m in self.messages[:_SHOWN]
        ]
        more = "...\n" * (len(self.messages) > _SHOWN)
        return f"{format_table([('message', 'over', 'size'), *rows])}\n{more}{self.summary()}"


def explain(model: Model, findings: Findings, targets: Sequence[tuple[Variable]]) -> Propagation:
    """Propagate in exact numbers, and record each message that the targets need."""
    for variable, value in findings.observed.items():
        if (variable,) in targets:
            raise QueryError(f"{variable.name} is observed, so there is nothing to explain.")
        if isinstance(value, Point) and is_symbolic(value.value):
            raise QueryError(f"Give {variable.name} a number: each piece has its own messages.")
    check_in_range(findings)
    engine = ShenoyShafer(model, findings, targets)
    tree, boxes = engine.join_tree, engine.mailboxes(EXACT)
    check_possible(engine.evidence_factors())

    def ordered(variables: Iterable[Variable]) -> list[Variable]:
        return sorted(variables, key=lambda variable: model.position[variable.name])

    def names(variables: Iterable[Variable]) -> tuple[Name, ...]:
        return tuple(variable.name for variable in ordered(variables))

    holds: dict[int, list[str]] = {node: [] for node in tree.cliques}
    for number, potential in enumerate(engine.potentials):
        kind = "P" if number < len(model.potentials) else "evidence"
        home = tree.home([v for v in potential.variables if v not in findings.observed])
        holds[home].append(f"{kind}({potential.variables[-1].name})")
    cliques = {n: Clique(names(tree.cliques[n]), tuple(holds[n])) for n in sorted(tree.cliques)}
    messages = []
    for (sender, receiver), sent in boxes.messages.items():
        separator = tree.separator(sender, receiver)
        combined = size(product(boxes.gathered(sender, but=receiver), EXACT))
        eliminated, kept = names(tree.cliques[sender] - separator), ordered(separator)
        messages.append(Message(sender, receiver, eliminated, combined, MixedTree(sent, kept)))
    marginals = {t[0].name: MixedTree(engine.marginal(t, EXACT), t) for t in targets}
    return Propagation(tree, cliques, tuple(messages), marginals)
