"""A test case: a network, a target and evidence. Each package fills in what is particular to it."""

from __future__ import annotations

import hashlib
import operator
import random
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import TYPE_CHECKING, ClassVar, Generic, Protocol, Self, TypeAlias, TypeVar, cast

from _exact_core.aliases import EvidenceLike, FindingLike, Name, VariableLike
from _exact_core.errors import FormatError
from _exact_core.evidence import observed_items
from _exact_core.formats.native import Field, render_document
from _exact_core.graphs import connected_parts
from _exact_core.testing.recipes import LimitKeywords, Limits, Recipe
from _exact_core.testing.truths import Json, Truth, discrete_truth_from_json

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy
    from hypothesis.vendor.pretty import RepresentationPrinter

    from _exact_core.testing.criteria import Criteria
    from _exact_core.testing.verdicts import Report

Node = TypeVar("Node", covariant=True)
T = TypeVar("T")

# For each live network by its id, its nodes and what was worked out from them. Hashing or writing a
# network takes far longer than most queries on it.
_MEMORY: dict[int, tuple[list[object], dict[object, object]]] = {}


class AnyNetwork(Protocol):
    """A network of either package, as far as the shared code looks into it."""

    @property
    def parents(self) -> Mapping[Name, Sequence[Name]]: ...
    def __iter__(self) -> Iterator[Name]: ...
    def __len__(self) -> int: ...


def _hash(content: Json) -> str:
    return hashlib.sha256(render_document("key", 1, content).encode()).hexdigest()


@dataclass(frozen=True, repr=False, eq=False)
class BaseCase(ABC, Generic[Node]):
    """One query. It unpacks as `network, target, evidence`, and `code()` builds it again.

    `Node` is what the package's networks hold for each variable.
    """

    network: AnyNetwork
    target: VariableLike
    evidence: EvidenceLike = None

    # What each package supplies, besides the abstract methods.
    package: ClassVar[str]
    kinds: ClassVar[tuple[str, ...]]  # of generated networks, with the default first
    network_from_json: ClassVar[Callable[..., AnyNetwork]]  # reads the network of a suite
    earliest_version: ClassVar[Callable[..., int]]  # of a suite that holds a network
    assemble: ClassVar[Callable[..., AnyNetwork]]  # makes a network of some nodes
    build: ClassVar[Callable[..., tuple[AnyNetwork, Name, EvidenceLike]]]  # follows a recipe
    # The edits of a node by which a failing case shrinks. Each package's `edits` describes them.
    fix_parent: ClassVar[Callable[..., object]]
    drop_state: ClassVar[Callable[..., object]]
    plainer: ClassVar[Callable[..., Iterator[Callable[[], object]]]]

    def __post_init__(self) -> None:
        if self.evidence is None or hasattr(self.evidence, "items"):
            items = () if self.evidence is None else self.evidence.items()
            object.__setattr__(self, "evidence", dict(items))

    def __iter__(self) -> Iterator[object]:
        return iter((self.network, self.target, self.evidence))

    def __repr__(self) -> str:
        return f"<Case {self.query} in {self.network!r}>"

    def _repr_pretty_(self, printer: RepresentationPrinter, cycle: bool) -> None:
        printer.text(f"\n{self.code()}\n")  # Hypothesis shows a falsifying example through this

    @property
    def query(self) -> str:
        """The query in words, such as P(A | B=low)."""
        if not isinstance(self.evidence, dict):
            return f"P({self.target} | {self.evidence})"
        given = ", ".join(f"{name}={value}" for name, value in self.evidence.items())
        return f"P({self.target} | {given})" if given else f"P({self.target})"

    @property
    def findings(self) -> dict[Name, FindingLike]:
        """What the evidence says of each variable. A sympy condition has no such entries."""
        evidence = self.evidence if isinstance(self.evidence, dict) else {}
        return cast(dict[Name, FindingLike], observed_items(evidence, self.nodes))

    def plain(self) -> Self:
        """Return the case with plain names for its variables, and without missing values."""
        evidence = self.findings if isinstance(self.evidence, dict) else self.evidence
        return replace(self, target=self.target_name, evidence=evidence)

    @property
    def key(self) -> str:
        """A hash of the content. Equal queries on equal networks have equal keys."""
        query = _hash(self.query_json())  # first, since it checks the case
        return _hash({"network": self.network_key, "query": query})

    @property
    def network_key(self) -> str:
        """A hash of the network's content."""
        return self.remembered("key", lambda: _hash({self.package: self.network_json()}))

    def remembered(self, label: object, compute: Callable[[], T]) -> T:
        """Return what `compute` gives, calling it only once while the network stays the same."""
        identity, nodes = id(self.network), list[object](self.nodes.values())
        if identity not in _MEMORY:
            weakref.finalize(self.network, _MEMORY.pop, identity, None)
        known, results = _MEMORY.get(identity, ([], {}))
        if len(known) != len(nodes) or not all(map(operator.is_, known, nodes)):
            results = {}
        _MEMORY[identity] = nodes, results
        if label not in results:
            results[label] = compute()
        return cast(T, results[label])

    def corners(self) -> set[str]:
        """Name the corners that the case reaches, except "impossible", which takes solving."""
        parents, sizes = self.network.parents, set(self.entries())
        components = len(list(connected_parts(parents)))
        found = {
            "zeros": 0 in sizes,
            "near-deterministic": any(1e-100 < size < 1e-3 for size in sizes),
            "underflow": any(0 < size <= 1e-100 for size in sizes),
            "unequal-states": len({len(self.states(name)) for name in parents} - {0}) > 1,
            "loops": sum(map(len, parents.values())) > len(parents) - components,
            "disconnected": components > 1,
            "observed-target": self.target_name in self.findings,
        }
        return {corner for corner, reached in found.items() if reached}

    # The network.

    @property
    @abstractmethod
    def target_name(self) -> Name:
        """The name of the target. Asking for it checks the network and the target."""

    @property
    @abstractmethod
    def nodes(self) -> Mapping[Name, Node]:
        """What the network holds for each variable."""

    @abstractmethod
    def states(self, name: Name) -> Sequence[Name]:
        """Return the states of a variable. A continuous one has none."""

    def values(self, name: Name) -> Sequence[Name | float | Fraction]:
        """Return a value of a variable for each way in which the network treats it."""
        return self.states(name)

    @abstractmethod
    def entries(self) -> Iterable[Fraction | float]:
        """Yield the probabilities of the network, and the size of each piece of a density."""

    # Solving and comparing.

    @abstractmethod
    def solve(self, digits: int, timeout: float | None) -> Truth:
        """Return the exact answer."""

    def judge(self, answer: object, exact: Truth, criteria: Criteria) -> Report:
        """Judge an answer against precise probabilities or a density, which only symmte has."""
        raise NotImplementedError

    def rarity(self) -> float:
        """Return the number of tries that rejection sampling needs for one draw."""
        return 1

    # Writing and reading.

    @abstractmethod
    def code(self) -> str:
        """Return Python code that builds `net`, `target` and `evidence`."""

    @abstractmethod
    def network_json(self) -> Json:
        """Return the network as JSON, without its name."""

    @abstractmethod
    def query_json(self) -> Json:
        """Check the target and the evidence, and return them as JSON in a standard order."""

    @abstractmethod
    def for_suite(self, digits: int, timeout: float | None) -> tuple[Json, Json, Json]:
        """Return the network, the query and the exact answer, as a suite holds them."""

    @staticmethod
    def truth_from_json(field: Field, digits: int) -> Truth:
        """Read an exact answer."""
        return discrete_truth_from_json(field, digits)

    # Generating.

    @classmethod
    def from_recipe(cls, recipe: Recipe, kind: str, limits: Limits) -> Self:
        """Build the case that a recipe describes."""
        return cls(*cls.build(recipe, kind, limits))

    @classmethod
    def strategy(cls, kind: str, shape: LimitKeywords) -> SearchStrategy[Self]:
        """Return the Hypothesis strategy for cases of a kind."""
        from _exact_core.testing.strategies import recipes

        limits = Limits(**shape)
        return recipes(limits).map(lambda recipe: cls.from_recipe(recipe, kind, limits))

    @classmethod
    def random_queries(cls, network: AnyNetwork, count: int, seed: int) -> Iterator[Self]:
        """Yield seeded queries on a given network, each with up to four observations."""
        generator, names = random.Random(f"queries {seed}"), list(network)
        if not names:
            raise FormatError("The network has no variables to ask about.")
        values = cls(network, names[0]).plain().values
        for _ in range(count):
            target, *observed = generator.sample(names, generator.randint(1, min(5, len(names))))
            yield cls(network, target, {name: generator.choice(values(name)) for name in observed})


AnyCase: TypeAlias = BaseCase[object]
