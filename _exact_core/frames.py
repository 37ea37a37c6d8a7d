"""Answers as pandas DataFrames. pandas is an extra, so it is imported only when one is made."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from _exact_core.aliases import Name
from _exact_core.extras import require

if TYPE_CHECKING:
    import pandas


def stacked(frames: Mapping[Name, pandas.DataFrame]) -> pandas.DataFrame:
    """Put the frame of each variable below the last, with an index by variable and by state.

    One index cannot hold both True and 1, or False and 0. In that case truth values become text.
    """
    require("pandas", "pandas", "to_frame()")
    import pandas

    states = [state for frame in frames.values() for state in frame.index.tolist()]
    if len(set(states)) < len({(state, type(state)) for state in states}):
        frames = {name: frame.rename(index=_apart_from_numbers) for name, frame in frames.items()}
    return pandas.concat(frames, names=["variable", "state"]) if frames else pandas.DataFrame()


def _apart_from_numbers(state: Name) -> Name:
    return str(state) if isinstance(state, bool) else state
