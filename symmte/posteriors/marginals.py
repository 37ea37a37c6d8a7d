"""The posteriors of several variables, each by itself."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from _exact_core.display import Results
from _exact_core.frames import stacked

if TYPE_CHECKING:
    import pandas


class Posteriors(Results[Any]):
    """A dict from the names of variables to their posteriors, as `Network.marginals` returns it."""

    what = "variable with a posterior here"

    def to_frame(self) -> pandas.DataFrame:
        """Return the `to_frame` of each posterior, one below another, under its variable's name.

        >>> from symmte import example
        >>> print(example("garden").marginals().to_frame().loc[("Rain", "yes"), "probability"])
        0.3
        """
        return stacked({name: posterior.to_frame() for name, posterior in self.items()})

    def __format__(self, specification: str) -> str:
        return "\n".join(format(each, specification) for each in self.values())
