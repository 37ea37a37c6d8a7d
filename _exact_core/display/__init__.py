"""What makes an object show itself. The code that draws is imported only when it is used.

Each package has the modules `display.views`, `display.plots` and `display.diagrams`, which register
its types with the functions `view`, `plot` and `diagram` of `kinds`.
"""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Mapping
from itertools import islice
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar, cast

from _exact_core.budget import time_limit
from _exact_core.display import plotting
from _exact_core.errors import BudgetExceededError
from _exact_core.names import ByName, Name

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from _exact_core.display.diagram import Diagram

V = TypeVar("V", bound=plotting.Plottable)

_MAX_RESULTS = 20
_PATIENCE = 5  # seconds, after which a notebook shows the plain repr


class Displayed:
    """An object that shows itself in Jupyter as a table, a formula or a diagram."""

    __slots__ = ()

    def _display_module(self, name: str) -> ModuleType:
        # The last of these classes is the library's own, even under a user's subclass.
        heirs = [c for c in type(self).__mro__ if issubclass(c, Displayed)]
        package = [c.__module__ for c in heirs if c.__module__ != __name__][-1].partition(".")[0]
        importlib.import_module(f"{package}.display.diagrams")  # the default view and plot
        return importlib.import_module(f"{package}.display.{name}")

    def _repr_mimebundle_(self, **selection: object) -> dict[str, str]:
        views = self._display_module("views")
        try:
            with time_limit(_PATIENCE):
                return dict(views.view(self))
        except BudgetExceededError:
            return {}


class Plotted(Displayed):
    """An object that also has a plot."""

    __slots__ = ()

    def plot(self, *others: object, ax: Axes | None = None, **options: object) -> Axes:
        """Draw this object on the matplotlib axes `ax`, or on new ones, and return the axes.

        A posterior or an answer takes `others` of its kind to compare with, and `labels` for the
        legend. The manual's page on display lists the options of each kind of object. Without
        matplotlib this raises an `ImportError` that says how to install it.

        >>> import symmte
        >>> from matplotlib.figure import Figure
        >>> symmte.example("garden").query("Soil").plot(ax=Figure().add_subplot()).get_xlabel()
        'Soil'
        """
        plotting.require_matplotlib()
        return cast("Axes", self._display_module("plots").plot(self, *others, ax=ax, **options))


class Drawn(Plotted):
    """An object that also has a diagram."""

    __slots__ = ()

    def diagram(self, *arguments: object, **options: object) -> Diagram:
        """Return a diagram, which shows itself in a notebook and can be plotted or saved.

        A network takes the arguments of its `marginals`, and draws each posterior in its node.
        If you pass `posteriors=`, it draws those instead. If that mapping is empty, it draws only
        its structure.

        >>> import symmte
        >>> symmte.example("garden").diagram({"Rain": "yes"})
        <Diagram of the posteriors in garden>
        """
        module = self._display_module("diagrams")
        return cast("Diagram", module.diagram(self, *arguments, **options))


class Results(Displayed, ByName[V]):
    """A mapping from the names of variables to their results. It prints the first few."""

    def plot(
        self,
        *others: Mapping[Name, object],
        ax: Axes | Iterable[Axes] | None = None,
        **options: object,
    ) -> list[Axes]:
        """Draw a panel for each variable, on the axes in `ax` or on new ones, and return the axes.

        Each of `others` is another such mapping to compare with. The `options` go to each panel.
        """
        panels = plotting.panels(len(self), ax)
        for (name, result), panel in zip(self.items(), panels, strict=True):
            result.plot(*(other[name] for other in others), ax=panel, **options)
            if others and panel is not panels[0] and (legend := panel.get_legend()):
                legend.remove()  # the first panel's serves for all
        return panels

    def __repr__(self) -> str:
        shown = [repr(result) for result in islice(self.values(), _MAX_RESULTS)]
        if len(self) > _MAX_RESULTS:
            shown.append(f"... and {len(self) - _MAX_RESULTS:,} more")
        separator = "\n\n" if any("\n" in text for text in shown) else "\n"
        return separator.join(shown) or "{}"
