"""A progress bar for long queries, on a terminal or in a notebook."""

from __future__ import annotations

import sys
import time
from typing import Any

DELAY = 2.0


class Progress:
    """Counts the bounds that are proved. Nothing shows, or is imported, before `DELAY`."""

    def __init__(self, total: int, wanted: bool | None) -> None:
        watched = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self.wanted = watched if wanted is None else wanted
        self.total, self.done, self.activity = total, 0, "planning"
        self._due = time.monotonic() + DELAY
        self._bar: Any = None

    def refresh(self) -> None:
        """Draw the bar, at most ten times a second."""
        if not self.wanted or time.monotonic() < self._due:
            return
        self._due = time.monotonic() + 0.1
        if self._bar is None:
            from tqdm import tqdm

            layout = "{n}/{total} bounds proved |{bar:12}| {elapsed}, {desc}"
            self._bar = tqdm(total=self.total, leave=False, bar_format=layout)
        self._bar.n = self.done
        self._bar.set_description_str(self.activity)

    def close(self) -> None:
        """Take the bar away."""
        if self._bar is not None:
            self._bar.close()
