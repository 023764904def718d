"""Answers to questions."""

import math
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from bayesmodels.config.schema import Interval
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.inference.diagnostics import mean_error, mixing
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.model import Model
from bayesmodels.model.variables import Quantity, Question
from bayesmodels.records import frozen
from bayesmodels.results.closed_forms import exact_chance, marginal_of
from bayesmodels.results.draws import Draws, count_of, evaluate_together, gathered, plate_blocks
from bayesmodels.results.summary import ERRORS, ESTIMATES, errors_of_draws, of_draws, of_marginal
from bayesmodels.results.tails import lacks_mean, without_overflow
from bayesmodels.results.ties import tied_shares

CELLS_TOGETHER = 8_000_000
TABLE_PARTS = [*ESTIMATES, "mcse"]


@frozen()
class Answer:
    """A probability is its `mean`, and has no interval. A quantity that has no mean has NaN for it and for its `sd`.

    `mcse` is the Monte Carlo error of the mean. Errors of 0 mean that no sampling was involved.
    """

    mean: float
    sd: float
    lower: float
    upper: float
    mcse: float
    is_probability: bool = False
    undefined: float = 0.0
    """The share of the draws at which the question has no value."""
    median: float = math.nan
    mcse_sd: float = math.nan
    mcse_median: float = math.nan
    mcse_lower: float = math.nan
    mcse_upper: float = math.nan
    tied: float = 0.0
    """The share of the draws in which rounding decided a comparison, if that is enough to matter."""

    @staticmethod
    def from_record(record: dict[str, Any]) -> "Answer":
        """From `fit.json`, where NaN is null."""
        given: dict[str, Any] = {name: math.nan if value is None else value for name, value in record.items()}
        return Answer(**given)

    @property
    def row(self) -> dict[str, float]:
        """Under the names that a summary's columns have."""
        return {name: getattr(self, name) for name in ESTIMATES + ERRORS} | {"mcse_mean": self.mcse}

    @property
    def is_simulated(self) -> bool:
        return self.mcse > 0 or self.mcse_median > 0

    def fault(self, label: str) -> str | None:
        """Why it cannot be trusted, if so."""
        if self.undefined:
            share = f"{self.undefined:.1%}" if self.undefined >= 0.001 else "under 0.1%"
            return (
                f"`{label}` has no value in {share} of the draws: look for a log or a root of a negative "
                "number, a missing value, an integral that does not converge, or a prior so vague that draws round "
                "to 0 or overflow."
            )
        if self.tied:
            return (
                f"`{label}` compares numbers that round to a tie in {self.tied:.1%} of the draws: they are too close "
                "to 0, to 1 or to infinity for a computer to tell apart. Use a less vague prior, or compare them on "
                "the scale of their link."
            )
        return None

    def __float__(self) -> float:
        return self.median if math.isnan(self.mean) else self.mean

    def __repr__(self) -> str:
        if self.is_probability:
            return f"Answer(probability={self.mean:.4g}, mcse={self.mcse:.2g})"
        centre = f"median={self.median:.4g}" if math.isnan(self.mean) else f"mean={self.mean:.4g}, sd={self.sd:.3g}"
        return f"Answer({centre}, lower={self.lower:.4g}, upper={self.upper:.4g})"


def answer(
    model: Model,
    posterior: Posterior,
    question: Question,
    interval: Interval,
    seed: int,
    weights: np.ndarray | None = None,
) -> list[Answer]:
    """In the order of `question.names`."""
    with np.errstate(all="ignore"):
        found = [
            _exact(model, posterior, question, part, interval) if weights is None else None for part in question.parts
        ]
        left = [part for part, known in zip(question.parts, found) if not known]
        simulated = (
            own
            for part, draws in question_draws(
                model, posterior.draws, left, seed + zlib.crc32(question.origin.text.encode())
            )
            for own in _simulated(model, posterior, part, draws, question.is_probability, interval, weights)
        )
        return [
            own for part, known in zip(question.parts, found) for own in known or islice(simulated, part.plate.size)
        ]


def answer_all(
    analysis: Analysis, posterior: Posterior, seed: int, weights: np.ndarray | None = None
) -> dict[str, Answer]:
    answers: dict[str, Answer] = {}
    for label, question in analysis.questions.items():
        found = answer(analysis.model, posterior, question, analysis.config.interval, seed, weights)
        answers |= zip(question.names(label), found)
    return answers


def answer_table(question: Question, answers: Iterable[Answer]) -> pd.DataFrame:
    """One row for each answer: its labels, and then its numbers. Labels named `mean` become `mean_level`."""
    numbers = pd.DataFrame([[getattr(found, part) for part in TABLE_PARTS] for found in answers], columns=TABLE_PARTS)
    labels: dict[str, list[str]] = {}
    for title, own in question.columns.items():
        name = title
        while name in TABLE_PARTS or name in labels or (name != title and name in question.columns):
            name += "_level"
        labels[name] = own
    return pd.concat([pd.DataFrame(labels, dtype=str), numbers], axis=1)


def answer_faults(answers: dict[str, Answer]) -> list[str]:
    return [fault for label, found in answers.items() if (fault := found.fault(label))]


def question_draws(
    model: Model, values: Draws, parts: Sequence[Quantity], seed: int
) -> Iterator[tuple[Quantity, np.ndarray]]:
    """The parts, a large one in pieces, each with its draws. As many as fit in memory are evaluated together."""
    count, batches, room = count_of(values), list[list[Quantity]](), 0
    for part in parts:
        for _, plate in plate_blocks(part.plate, count, CELLS_TOGETHER):
            if plate.size * count > room:
                batches.append([])
                room = CELLS_TOGETHER
            batches[-1].append(replace(part, plate=plate))
            room -= plate.size * count
    for batch in batches:
        ends = np.cumsum([piece.plate.size for piece in batch])
        yield from zip(batch, np.split(evaluate_together(model, values, batch, seed), ends[:-1], axis=1))


def _probability(chance: float, error: float) -> Answer:
    sd = math.sqrt(max(chance * (1 - chance), 0))
    return Answer(chance, sd, math.nan, math.nan, error, is_probability=True, median=chance, mcse_median=error)


def _quantity(estimates: np.ndarray, error: float, errors: np.ndarray) -> Answer:
    return Answer(mcse=error, **dict(zip(ESTIMATES + ERRORS, [*estimates.tolist(), *errors.tolist()])))


def _exact(
    model: Model, posterior: Posterior, question: Question, part: Quantity, interval: Interval
) -> list[Answer] | None:
    if question.is_probability and part.plate.key.is_single:
        if (chance := exact_chance(model, posterior, part.expr)) is not None:
            return [_probability(chance, posterior.error_of_chance(chance))]
    if part.period or not (marginal := marginal_of(model, posterior, part.expr, part.plate)):
        return None
    estimates = of_marginal(marginal, interval, part.plate.size)
    if (
        np.isnan(estimates[:, ESTIMATES.index("mean")] + estimates[:, ESTIMATES.index("median")]).all()
        and posterior.states
    ):
        return None  # it has no value in some state, and the draws will say how often
    if question.is_probability:
        return [_probability(float(row[0]), 0.0) for row in estimates]
    return [_quantity(row, 0.0, np.zeros(len(ERRORS))) for row in estimates]


def _simulated(
    model: Model,
    posterior: Posterior,
    part: Quantity,
    draws: np.ndarray,
    is_probability: bool,
    interval: Interval,
    weights: np.ndarray | None,
) -> Iterator[Answer]:
    draws, has_overflowed = without_overflow(draws, interval)
    undefined = np.mean(~np.isfinite(draws), axis=0)
    draws = gathered(np.where(undefined > 0, 0.0, draws), part.period)
    if is_probability:
        # That no draw met a condition shows only that it is rarer than about one in that many.
        least_error = 0.0 if part.expr.is_data else 1 / len(draws)
        chances, errors = np.average(draws, axis=0, weights=weights), _mean_errors(draws, posterior.chains, weights)
        answers = [_probability(float(chance), float(error) or least_error) for chance, error in zip(chances, errors)]
    else:
        answers = of_quantities(draws, posterior.chains, interval, weights)
    no_mean = has_overflowed | (not is_probability and lacks_mean(model, posterior, part.expr, part.plate))
    for found, share, lacks, tied in zip(answers, undefined, no_mean, tied_shares(model, posterior.draws, part)):
        if share:
            found = Answer(math.nan, math.nan, math.nan, math.nan, math.nan, is_probability, float(share))
        elif lacks or math.isnan(found.mean):
            found = replace(found, mean=math.nan, sd=math.nan, mcse=math.nan, mcse_sd=math.nan)
        elif math.isnan(found.mcse_sd) and not is_probability:
            found = replace(found, sd=math.nan)
        # Half of the ties would go either way, so this many are within the Monte Carlo error of a probability.
        harmless = 2 * found.mcse if is_probability else 1 / math.sqrt(len(draws))
        yield replace(found, tied=float(tied)) if tied > harmless else found


def of_quantities(
    draws: np.ndarray, chains: int, interval: Interval, weights: np.ndarray | None = None
) -> list[Answer]:
    """One for each column of draws."""
    mixed, efficiency = mixing(draws, chains), _efficiency(weights)
    errors = errors_of_draws(draws, interval, efficiency * mixed.ess_bulk, efficiency * mixed.ess_tail)
    return list(
        map(_quantity, of_draws(draws, interval, weights), _mean_errors(draws, chains, weights).tolist(), errors)
    )


def _efficiency(weights: np.ndarray | None) -> float:
    return 1.0 if weights is None else 1 / float(len(weights) * np.sum(weights**2))


def _mean_errors(draws: np.ndarray, chains: int, weights: np.ndarray | None) -> np.ndarray:
    if len(draws) == 1:
        return np.zeros(draws.shape[1])
    return mean_error(draws, chains) / math.sqrt(_efficiency(weights))
