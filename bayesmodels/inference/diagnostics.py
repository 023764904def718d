"""R-hat, effective sample sizes (Vehtari and others 2021) and Pareto k (Vehtari and others 2024).

These give ArviZ's numbers, and tests hold them to that. They are written for many columns at once, because ArviZ
takes them one at a time, and because importing it takes longer than a small fit.
"""

from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import accumulate

import numpy as np
from scipy import special

from bayesmodels.errors import listing
from bayesmodels.inference.halves import ess_of, halves_of, r_hat_of, split
from bayesmodels.inference.policy import EVEN_WEIGHTS, MAX_PARETO_K, MAX_R_HAT, MIN_BULK_ESS, MIN_TAIL_ESS
from bayesmodels.inference.ranks import Ranking, Tally
from bayesmodels.records import frozen
from bayesmodels.system.parallel import cores

CELLS_AT_ONCE = 200_000
THREADS_FROM = 1_000_000


@frozen()
class Mixing:
    """One entry per quantity; NaN for one that never varies."""

    r_hat: np.ndarray
    ess_bulk: np.ndarray
    ess_tail: np.ndarray

    @staticmethod
    def joined(parts: Iterable["Mixing"]) -> "Mixing":
        return Mixing(*np.hstack([np.zeros((3, 0)), *([p.r_hat, p.ess_bulk, p.ess_tail] for p in parts)]))

    def __getitem__(self, place: slice | np.ndarray) -> "Mixing":
        return Mixing(self.r_hat[place], self.ess_bulk[place], self.ess_tail[place])

    @property
    def shortfall(self) -> float:
        """How many times more draws would be enough, by the worst quantity."""
        needs = [MIN_BULK_ESS / self.ess_bulk, MIN_TAIL_ESS / self.ess_tail, (self.r_hat - 1) / (MAX_R_HAT - 1)]
        return float(np.nan_to_num(needs, nan=0.0).max(initial=0))

    def problems(self, names: list[str]) -> list[str]:
        def worst(values: np.ndarray, failing: np.ndarray, sign: int, form: str) -> str:
            order = sorted(np.flatnonzero(failing), key=lambda i: sign * values[i])
            return listing((f"{names[i]} ({values[i]:{form}})" for i in order), 4)

        found = []
        if (failing := self.r_hat > MAX_R_HAT).any():
            found.append(
                f"The chains disagree: R-hat is above {MAX_R_HAT} for {worst(self.r_hat, failing, -1, '.3f')}."
            )
        for kind, values, least in (("bulk", self.ess_bulk, MIN_BULK_ESS), ("tail", self.ess_tail, MIN_TAIL_ESS)):
            if (failing := values < least).any():
                found.append(
                    f"Too few effective draws: {kind} ESS is under {least:,} for {worst(values, failing, 1, '.0f')}."
                )
        return found


def mixing(draws: np.ndarray, chains: int) -> Mixing:
    """For draws by quantities, with one chain after another."""

    def of_block(start: int) -> Mixing:
        with np.errstate(all="ignore"):
            return Ranked(draws[:, start : start + step]).mixing(chains)

    step = max(1, CELLS_AT_ONCE // len(draws))
    starts = range(0, draws.shape[1], step)
    if draws.size < THREADS_FROM:
        return Mixing.joined(map(of_block, starts))
    with ThreadPoolExecutor(cores()) as pool:  # NumPy lets go of the GIL for nearly all of this
        return Mixing.joined(pool.map(of_block, starts))


def mixing_by_name(values: Mapping[str, np.ndarray], chains: int) -> dict[str, Mixing]:
    """As `Posterior.mixing` holds it."""
    if sum(draws.size for draws in values.values()) > THREADS_FROM:  # joining them would cost more than it saves
        return {name: mixing(draws, chains) for name, draws in values.items()}
    whole = mixing(np.hstack(list(values.values())), chains)
    stops = accumulate(draws.shape[1] for draws in values.values())
    return {name: whole[stop - draws.shape[1] : stop] for (name, draws), stop in zip(values.items(), stops)}


def mean_error(draws: np.ndarray, chains: int) -> np.ndarray:
    """The Monte Carlo standard error of each column's mean."""
    with np.errstate(all="ignore"):
        return Quantities(draws).mean_error(chains)


def whole_span(draws: np.ndarray) -> float:
    """From the least of whole numbers to the greatest; infinite for any other type."""
    return int(draws.max()) - int(draws.min()) if draws.dtype.kind == "i" and draws.size else np.inf


class Quantities:
    """The draws of a few quantities, with the work that their summaries share. Each result has an entry for each."""

    def __init__(self, draws: np.ndarray) -> None:
        self.size = len(draws)
        rows = np.ascontiguousarray(draws.T)
        self.span = whole_span(rows)
        self.is_two_valued = self.span <= 1
        """Then all follows from counts, and the draws keep their small type."""
        self.rows = rows if self.is_two_valued else rows.astype(float, copy=False)

    @cached_property
    def ordered(self) -> np.ndarray:
        if not self.is_two_valued:
            return np.sort(self.rows)
        lows = (self.size - self._highs).astype(np.int32)
        return self._low + (np.arange(self.size, dtype=np.int32) >= lows[:, None])

    @cached_property
    def mean(self) -> np.ndarray:
        return self._low + self._highs / self.size if self.is_two_valued else self.rows.mean(axis=1)

    @cached_property
    def variance(self) -> np.ndarray:
        """The second central moment."""
        if self.is_two_valued:
            return self._highs / self.size * (1 - self._highs / self.size)
        return np.vecdot(self._centred, self._centred) / self.size

    @property
    def sd(self) -> np.ndarray:
        return np.sqrt(self.variance * self.size / (self.size - 1))

    @property
    def fourth_moment(self) -> np.ndarray:
        if self.is_two_valued:
            return self.variance * (1 - 3 * self.variance)
        squares = np.square(self._centred)
        return np.vecdot(squares, squares) / self.size

    def mean_error(self, chains: int) -> np.ndarray:
        sd = self.sd
        if not (sd > 0).any():
            return np.zeros(len(sd))
        return np.where(sd > 0, sd / np.sqrt(ess_of(halves_of(chains, self._centred * (1 / sd[:, None])))), 0.0)

    @cached_property
    def _centred(self) -> np.ndarray:
        return self.rows - self.mean[:, None]

    @cached_property
    def _low(self) -> np.ndarray:
        return self.rows.min()

    @cached_property
    def _highs(self) -> np.ndarray:
        return (self.rows - self._low).sum(axis=1, dtype=np.int32)


class Ranked(Quantities):
    """Its one sort also gives the ranks, which the diagnostics need."""

    def _rank(self, rows: np.ndarray) -> Ranking | Tally:
        return Tally.of(rows) if self.span < self.size else Ranking.of(rows)

    @cached_property
    def _ranking(self) -> Ranking | Tally:
        return self._rank(self.rows)

    @cached_property
    def ordered(self) -> np.ndarray:
        return super().ordered if self.is_two_valued else self._ranking.ordered

    def mixing(self, chains: int) -> Mixing:
        result, varies = np.full((3, len(self.rows)), np.nan), self.ordered[:, -1] > self.ordered[:, 0]
        if not varies.any():
            return Mixing(*result)
        if self.is_two_valued:  # ranks and tails would only relabel the two values
            halves = halves_of(chains, self.rows[varies] - self._low)
            result[0, varies], result[1:, varies] = r_hat_of(halves), ess_of(halves)
        elif self.size // chains % 2:  # the draws that belong to neither half take no part in the ranks
            return Ranked(split(self.rows, chains).reshape(len(self.rows), -1).T).mixing(chains)
        else:
            result[:, varies] = self._by_ranks(chains)[:, varies]
        return Mixing(*result)

    def _by_ranks(self, chains: int) -> np.ndarray:
        rows, ordered, size = self.rows, self.ordered, self.size
        # Measured from the two middle draws, which puts them in the same order as from the median between those.
        distances = np.maximum(rows - ordered[:, [size // 2]], ordered[:, [size // 2 - 1]] - rows)
        folded, scores = self._rank(distances).normal_scores(), self._ranking.normal_scores()
        tails = (rows <= ordered[:, [int(q * (size - 1))]] for q in (0.05, 0.95))
        halves, count = halves_of(chains, folded, scores, *tails), len(rows)
        r_hats, (bulk, *of_tails) = r_hat_of(halves[: 2 * count]).reshape(2, -1), ess_of(halves[count:]).reshape(3, -1)
        return np.array([np.fmax(*r_hats), bulk, np.fmin(*of_tails)])


def pareto_k(values: np.ndarray) -> float:
    """The shape of the upper tail, by Zhang and Stephens (2009). From 0.5 there is no variance, and from 1 no mean."""
    size = int(np.ceil(min(len(values) / 5, 3 * np.sqrt(len(values)))))
    largest = np.sort(values)[-size - 1 :]
    tail = largest[1:] - largest[0]
    if (quartile := tail[int(size / 4 + 0.5) - 1]) <= 0:
        return 0.0 if tail[-1] <= 1e-9 * abs(largest[0]) else np.inf
    count = 30 + int(np.sqrt(size))
    candidates = (1 - np.sqrt(count / (np.arange(count) + 0.5))) / (3 * quartile) + 1 / tail[-1]
    shapes = np.log1p(-candidates[:, None] * tail).mean(axis=1)
    weights = special.softmax(size * (np.log(-candidates / shapes) - shapes - 1))
    return float((size * np.log1p(-(weights @ candidates) * tail).mean() + 5) / (size + 10))


@frozen()
class Weights:
    """Importance weights, and what they say about themselves."""

    logs: np.ndarray

    @cached_property
    def shares(self) -> np.ndarray:
        return special.softmax(self.logs) if self.logs.max() > -np.inf else np.zeros(len(self.logs))

    @property
    def efficiency(self) -> float:
        """The effective share of the draws."""
        squares = np.sum(self.shares**2)
        return float(1 / (len(self.logs) * squares)) if squares else 0.0

    @property
    def largest(self) -> float:
        """As a multiple of the mean."""
        return float(self.shares.max() * len(self.logs))

    @cached_property
    def pareto_k(self) -> float:
        return pareto_k(self.shares)

    def are_reliable(self, max_k: float = MAX_PARETO_K) -> bool:
        return self.efficiency > 0 and (self.largest < EVEN_WEIGHTS or self.pareto_k <= max_k)

    @property
    def log_mean(self) -> tuple[float, float]:
        """With its standard error."""
        # The largest weight is known both as a log and as a multiple of the mean.
        error = np.sqrt(max(1 / self.efficiency - 1, 0) / len(self.logs))
        return float(self.logs.max() - np.log(self.largest)), float(error)
