"""A bound that follows each departure from one good member, the *reference*, up the line.

Let x_a be 1 if a member picks the option a in the place of the reference's, and 0 if not. Between
any two stages, with w the member's own weights there,

    Σ gamble · p  ≤  Σ over terms t of x_t (function_t · w + constant_t).

The first term is the reference's function, and its x is 1. A stage multiplies the reference's table
into every function. Each other option a also makes a difference B to each term t, which counts only
if x_a = x_t = 1. For the first term, B is the function of the new term a. For the others, B · w is
raised to a linear function P · w + k that is never negative, and then for any share from 0 to 1

    x_a x_t (P · w + k)  ≤  share · x_a (P · w + k) + (1 − share) · x_t (P · w + k).

So the pair is charged to the terms a and t. The few pairs for which P is worst become terms of
their own instead. At the top every term is a number, and each row picks its greatest.

A departure loses about the width of the sets, and a pair gains about the square of that. So for
narrow sets this bound is often exact where that of `relaxation` is far off.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from credal_exact.engine.search.relaxation import TINY
from credal_exact.engine.search.shares import Accounts
from credal_exact.engine.search.stages import Stage
from credal_exact.model.arrays import Array
from credal_exact.model.effort import spend

# The rows of a stage are taken in batches of about so many entries, which fit in a cache.
_BATCH_ENTRIES = 150_000
# Beyond so many entries, terms are closed early if they are sure to keep this share of their loss.
_FEW_ENTRIES = 20_000
_SURE_LOSS = 0.3
# All terms together have at most so many entries. Those that matter least are closed to stay below.
_MAX_ENTRIES = 12_000_000


class Step(NamedTuple):
    """A stage, as one branch has it.

    By row, it has the `options`, the reference's `pick`, and which `others` are left. By row and
    context, the weights are given times the `signs` that they mostly have. `weights` stacks five
    such arrays: the least, the greatest, the reference's, the shift that makes the least
    nonnegative, and the size that bounds their rounding errors.
    """

    stage: Stage
    options: Array
    pick: Array
    others: Array
    signs: Array
    weights: Array


def signed_weights(low: Array, high: Array, own: Array, size: Array) -> tuple[Array, Array]:
    """Return the `signs` and `weights` of a `Step`, from the ranges and the reference's weights."""
    is_negative = low + high < 0
    low, high = np.where(is_negative, -high, low), np.where(is_negative, -low, high)
    signs = 1.0 - 2 * is_negative
    stacked = low, high, own * signs, np.maximum(-low, 0), np.broadcast_to(size, low.shape)
    return signs, np.stack(stacked, axis=1)


class Terms:
    """The terms below some stage: their `numbers` in the `accounts`, and their `functions`.

    Options of one row exclude each other, so a charge needs only the greatest of theirs. To find
    that by slices, one term of each row comes first, then a second of each row that has two, and
    so on. `ends` says where these runs end. The reference's term is the very first.
    """

    def __init__(self, accounts: Accounts) -> None:
        self.accounts = accounts
        self.numbers, self.functions = np.array([accounts.reference]), np.ones((1, 1))
        self.ends = [1]
        # The sum of the sizes of all differences, which bounds those of all terms.
        self.size = 0.0

    def climb(self, steps: Sequence[Step], most: float) -> None:
        """Go up the stages with at `most` so many terms, and add each to its account."""
        sizes = [max(step.signs.size, _row_size(step.stage, step.options)) for step in steps]
        for place, step in enumerate(steps):
            self._take_in(step)
            self._arrange(
                self._close(step, int(min(most, _MAX_ENTRIES / max(sizes[place : place + 2]))))
            )
        self.accounts.totals[self.numbers] += self.functions.sum(axis=0)

    def _take_in(self, step: Step) -> None:
        counts, width, positions = step.others.sum(axis=1), len(self.numbers), step.stage.positions
        room = width + int(counts.sum() * (1 + self.accounts.pairs_per_option))
        above = np.zeros((*step.signs.shape, room))
        numbers, end, order = [self.numbers], width, np.argsort(counts)
        length = max(_BATCH_ENTRIES // (_row_size(step.stage, step.options) * width), 1)
        for start in range(0, len(order), length):
            rows = order[start : start + length]
            picks, is_real = _padded_options(step, rows, counts[rows])
            tables = step.options[rows[:, None], picks]
            tables[:, 1:] -= tables[:, :1]
            spread = self.functions[positions[rows]]
            spend(2000 + spread.size // 6)
            worths = tables.swapaxes(1, 2) @ spread.reshape(*spread.shape[:3], -1)
            worths = worths.swapaxes(1, 2).reshape(*picks.shape, -1, width)
            if is_real.size:
                slots = (
                    step.stage.slots.start + rows[:, None] * step.options.shape[1] + picks[:, 1:]
                )
                places, new, functions = self._charge(worths, step, rows, slots, is_real)
                above[rows[places], :, np.arange(end, end + len(new))] = functions
                numbers.append(new)
                end += len(new)
            above[rows, :, :width] = worths[:, 0]
        self.numbers, self.functions = np.concatenate(numbers), above.reshape(-1, room)

    def _charge(
        self, worths: Array, step: Step, rows: Array, slots: Array, is_real: Array
    ) -> tuple[Array, Array, Array]:
        """Charge the pairs of some rows' options with all terms. Return the new terms.

        `worths` has the axes row, option, context and term. Its first option is the reference's,
        which takes the old terms' charges, and the rest are the differences B. Each new term comes
        with its place in `rows`, its number and its function.
        """
        accounts, differences = self.accounts, worths[:, 1:]
        signs, weights = step.signs[rows], step.weights[rows]
        spend(15_000 + 200 * len(self.ends) + differences.size // 3 + differences[:, :, 0].size)
        if is_signed := signs.min() < 0:
            differences *= signs[:, None, :, None]
        # P gets one more context, for its constant.
        raised = np.empty((*slots.shape, signs.shape[1] + 1, len(self.numbers)))
        ups = np.maximum(differences, 0, out=raised[:, :, :-1])
        plus, net = ((weights[:, None] @ each).transpose(2, 0, 1, 3) for each in (ups, differences))
        minus = plus - net
        self.size += plus[4].sum() + minus[4].sum()
        roof = _roof(plus, minus)
        accounts.open(slots, -net[2, ..., 0], plus[2, ..., 0])
        (row, option, term), pairs = accounts.note(slots, is_real, self.numbers, roof[3], net[2])
        kept = differences[row, option, :, term]
        pair, copy = np.nonzero(slots[row] == slots[row, option, None])
        roof[:, row[pair], copy, term[pair]] = 0
        up, down, raised[:, :, -1], _ = roof
        ups *= (up - down)[:, :, None]
        ups += np.multiply(differences, down[:, :, None], out=differences)

        theirs = accounts.share(self.numbers, slots[..., None])[:, :, None]
        to_terms = (raised * theirs).max(axis=1)
        raised *= 1 - theirs
        to_options = self._greatest_of_each_row(raised)
        # A greatest in each context is a bound only for weights that are not negative.
        shifts = np.concatenate([weights[:, 3], np.ones((len(rows), 1))], axis=1)
        accounts.totals[self.numbers] += shifts.ravel() @ to_terms.reshape(shifts.size, -1)
        accounts.totals[slots[is_real]] += (to_options @ shifts[:, :, None])[is_real, 0]
        places = np.concatenate([np.nonzero(is_real)[0], row])
        functions = np.concatenate([to_options[is_real, :-1], kept])
        if is_signed:
            to_terms[:, :-1] *= signs[:, :, None]
            functions *= signs[places]
        worths[:, 0] += to_terms[:, :-1]
        return places, np.concatenate([slots[is_real], pairs]), functions

    def _greatest_of_each_row(self, values: Array) -> Array:
        """Sum the greatest value of each row's terms. This overwrites `values`."""
        for start, end in itertools.pairwise(self.ends):
            firsts = values[..., 1 : 1 + end - start]
            np.maximum(firsts, values[..., start:end], out=firsts)
        return np.asarray(values[..., : self.ends[0]] @ np.ones(self.ends[0]))

    def _close(self, step: Step, most: int) -> Array:
        """Replace some terms by their greatest values. Return the places of the `most` others."""
        functions, totals = self.functions[:, : len(self.numbers)], self.accounts.totals
        if functions.size < _FEW_ENTRIES and len(self.numbers) <= most:
            return np.arange(len(self.numbers))
        spend(1000 + functions.size // 6)
        least, greatest, own = (step.weights[:, :3] * step.signs[:, None]).swapaxes(0, 1)
        low, width = np.minimum(least, greatest).ravel(), abs(greatest - least).ravel()
        tops = low @ functions + width @ np.maximum(functions, 0)
        values, constants = own.ravel() @ functions, totals[self.numbers]
        doubts = tops + constants - _SURE_LOSS * np.minimum(values + constants, 0)
        doubts[0] = np.inf
        is_open = doubts > 0
        is_open[np.argsort(-doubts)[max(most, 1) :]] = False
        totals[self.numbers[~is_open]] += tops[~is_open]
        return np.flatnonzero(is_open)

    def _arrange(self, places: Array) -> None:
        """Keep the terms at `places`, in the order that the class describes."""
        places = places[np.argsort(self.accounts.rows[self.numbers[places]])]
        rows = self.accounts.rows[self.numbers[places]]
        firsts, lasts = rows.searchsorted(rows), rows.searchsorted(rows, "right")
        ranks = np.arange(len(rows)) - firsts
        places = places[np.lexsort((firsts - lasts, rows >= 0, ranks))]
        self.ends = np.bincount(ranks).cumsum().tolist()
        self.numbers, self.functions = self.numbers[places], self.functions.take(places, axis=1)


def fits(stages: Sequence[Stage], tables: Sequence[Array]) -> bool:
    """Whether there is room for the terms that each stage starts, and for a few that it gets."""
    return all(
        _contexts(stage) * len(table) ** 2 * (table.shape[1] - 1) <= 2 * _MAX_ENTRIES
        and _row_size(stage, table) <= _MAX_ENTRIES // 100
        for stage, table in zip(stages, tables, strict=True)
    )


def _contexts(stage: Stage) -> int:
    return int(stage.positions[0, :, 0].size)


def _row_size(stage: Stage, table: Array) -> int:
    """Count the entries that one row of a stage needs for one term."""
    return int(_contexts(stage) * max(stage.positions.shape[2], table.shape[1]))


def _padded_options(step: Step, rows: Array, counts: Array) -> tuple[Array, Array]:
    """List the reference's option of each row and then its others, and mark which are not padding.

    A row with fewer others than the last is padded with copies of its last option.
    """
    is_real = np.arange(counts[-1]) < counts[:, None]
    others = np.argsort(~step.others[rows], axis=1, kind="stable")[:, : counts[-1]]
    picks = np.concatenate([step.pick[rows, None], others], axis=1)
    last = picks[np.arange(len(rows)), counts]
    np.copyto(picks[:, 1:], last[:, None], where=~is_real)
    return picks, is_real


def _roof(plus: Array, minus: Array) -> Array:
    """Find P = up · B⁺ − down · B⁻ and k, from the sums of `Step.weights` times B⁺ and B⁻.

    Over the rectangle in which a = B⁺ · w and b = B⁻ · w lie, up · a − down · b + k is the plane
    above max(a − b, 0) that is lowest at the reference. Return up, down, the constant that goes
    with the shifted weights, and the plane's height at the reference.
    """
    (a_low, a_high, a, a_shift, _), (b_low, b_high, b, b_shift, _) = plus, minus
    a_width, b_width = a_high - a_low + TINY, b_high - b_low + TINY
    is_high = (a - a_low) * b_width > (b_high - b) * a_width
    corner = np.maximum(np.where(is_high, a_high - b_high, a_low - b_low), 0)
    below, above = corner - np.maximum(a_low - b_high, 0), np.maximum(a_high - b_low, 0) - corner
    roof = np.empty((4, *a.shape))
    np.divide(np.where(is_high, below, above), a_width, out=roof[0])
    np.divide(np.where(is_high, above, below), b_width, out=roof[1])
    up, down = np.minimum(np.maximum(roof[:2], 0), 1, out=roof[:2])
    # This k is large enough for any up and down from 0 to 1, so their rounding does no harm.
    k = np.maximum(down * b_high - up * a_low, (1 - up) * a_high - (1 - down) * b_low)
    up[..., 0], down[..., 0], k[..., 0] = 1, 1, 0  # the reference's difference stays as it is
    roof[2], roof[3] = k - up * a_shift + down * b_shift, k + up * a - down * b
    return roof
