"""A progress bar for long runs, on a terminal or in a notebook."""

from __future__ import annotations

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tqdm import tqdm

DELAY = 2.0


class Progress:
    """Shows how many of `total` things are `done`, and the present `activity`.

    `what` names the things. If `wanted` is None, the bar shows on a terminal or in a notebook.
    Nothing is shown, or imported, in the first `DELAY` seconds.
    """

    def __init__(self, total: int, what: str, wanted: bool | None) -> None:
        watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.wanted = watched if wanted is None else wanted
        self.total, self.what, self.done, self.activity = total, what, 0, ""
        self._due = time.monotonic() + DELAY
        self._bar: tqdm | None = None

    def advance(self, count: int = 0) -> None:
        """Add `count` to what is done, and draw the bar at most ten times a second."""
        self.done += count
        if not self.wanted or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.1
        if self._bar is None:
            from tqdm import tqdm

            layout = "{n}/{total} " + self.what + " |{bar:12}| {elapsed} {desc}"
            self._bar = tqdm(total=self.total, leave=False, bar_format=layout)
        self._bar.n = self.done
        self._bar.set_description_str(self.activity)

    def __enter__(self) -> Progress:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()
