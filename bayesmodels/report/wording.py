"""Numbers and names as the report writes them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bayesmodels.catalog.composite import Between
from bayesmodels.catalog.domains import BINARY
from bayesmodels.config.schema import Interval
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.frontend.laws import is_law
from bayesmodels.language.syntax import Call, Statement, walk
from bayesmodels.language.text import to_text
from bayesmodels.model.plates import Plate
from bayesmodels.results.fit import Fit
from bayesmodels.results.questions import Answer
from bayesmodels.results.rounding import brief, limit_errors, minus, probability, supported
from bayesmodels.results.units import Writer

MOST_ITEMS = 12
HOW = {
    "exact": "exactly, in closed form or by enumeration",
    "grid": "by numerical integration on a grid",
    "laplace": "by the quadratic (Laplace) approximation at its mode",
    "proposal": "by Markov chain Monte Carlo, with an independence Metropolis–Hastings sampler",
    "field": "by Markov chain Monte Carlo, with Metropolis–Hastings steps for the hyperparameters and Hamiltonian "
    "steps for the effects, preconditioned by a sparse Gaussian approximation",
    "nuts": "by Markov chain Monte Carlo, with the No-U-Turn sampler of nutpie",
}
"""How a posterior is computed, by each method."""
ERROR_RATIO = 4
"""Where a saved fit has only its mean's Monte Carlo error, that of a limit is taken as this many times larger."""

type Row = Mapping[str, float] | pd.Series
"""A quantity's numbers, under the names that a summary's columns have."""


def to_places(values: Iterable[float], sd: float, mcse: float = 0.0) -> list[str]:
    """With the digits that the sd and the Monte Carlo error support."""
    return [minus(supported(value, sd, mcse)) for value in values]


def span(lower: str, upper: str) -> str:
    return f"{lower} to {upper}" if lower and upper else ""


def centre(row: Row) -> float:
    """The mean, or the median of a quantity that has none."""
    return row["mean"] if math.isfinite(row["mean"]) else row.get("median", math.nan)


def centres(table: pd.DataFrame) -> pd.Series:
    return table["mean"].where(np.isfinite(table["mean"]), table.get("median", np.nan))


def centres_caption(analysis: Analysis) -> str:
    return f"Means, or medians where there is no mean, with their {analysis.config.interval}."


def summarised(row: Row) -> list[str]:
    """The mean or else the median, the sd, and the interval: each rounded by its own Monte Carlo error."""
    sd, lower, upper = row["sd"], row["lower"], row["upper"]
    width = sd if math.isfinite(sd) and sd < upper - lower else (upper - lower) / 4 or sd

    def error(part: str) -> float:
        own = row.get(f"mcse_{part}", math.nan)
        return ERROR_RATIO * row.get("mcse_mean", 0.0) if math.isnan(own) else own

    def text(part: str) -> str:
        value = row.get(part, math.nan)
        beyond = abs(value) - max(abs(lower), abs(upper))  # a long tail's mean and sd can dwarf its interval
        return minus(supported(value, max(width, beyond / 10), error(part)))

    middle = text("mean")
    if not math.isfinite(row["mean"]):
        middle = f"median {text('median')}" if text("median") else "none"
    if float(lower).is_integer() and float(upper).is_integer() and not row.get("mcse_upper", 0.0) > 1:
        return [middle, text("sd"), span(brief(lower, 6), brief(upper, 6))]
    errors = limit_errors(error("lower"), error("upper"), error("mean"))
    return [middle, text("sd"), span(*(minus(supported(end, width, own)) for end, own in zip((lower, upper), errors)))]


def in_a_cell(row: Row, is_probability: bool, as_date: Writer | None = None) -> str:
    """A probability, or a mean with its interval in brackets."""
    if is_probability:
        return probability(row["mean"], row["mcse_mean"])
    mean, *_, interval = as_dates(as_date, row) if as_date else summarised(row)
    return f"{mean} ({interval})"


def with_error(value: float, error: float) -> str:
    if not math.isfinite(value):
        return ""
    return minus(f"{value:,.2f}") + (f" ± {error:.2f}" if error >= 0.005 else "")


def what_is_simulated(fit: Fit) -> str:
    """For a posterior that was found without sampling, a sentence on the numbers that still come from draws."""
    if fit.result.is_chain or not (labels := fit.simulated):
        return ""
    names = joined([f"“{label}”" for label in dict.fromkeys(labels)], 4)
    return (
        f"The numbers for {names} are simulated, from {fit.result.size:,} independent draws, "
        "and are rounded by their Monte Carlo error."
    )


def mass(analysis: Analysis) -> str:
    return f"{100 * analysis.config.interval.mass:g}%"


def answer_parts(found: Answer, as_date: Writer | None = None) -> tuple[str, str]:
    """The number, and its interval unless it is a probability."""
    if found.undefined:
        return "undefined", ""
    if found.is_probability:
        return probability(found.mean, found.mcse), ""
    mean, *_, interval = as_dates(as_date, found.row) if as_date else summarised(found.row)
    return mean, interval


def answer_text(found: Answer, interval: Interval, as_date: Writer | None = None) -> str:
    number, ends = answer_parts(found, as_date)
    if ends:
        return f"{number} ({interval} {ends})"
    return f"probability {number}" if found.is_probability and not found.undefined else number


def decision_rows(decisions: dict[str, dict[str, float]]) -> list[list[str]]:
    """Each action with its expected utility, expected loss and chance of being best; the best first."""
    ranked = sorted(decisions, key=lambda action: -np.nan_to_num(decisions[action]["expected_utility"], nan=-np.inf))
    gap = max(d["expected_loss"] for d in decisions.values()) or 1.0
    return [
        [
            action,
            *to_places([d["expected_utility"]], gap / 10, d["mcse"]),
            *to_places([d["expected_loss"]], gap / 10, d.get("mcse_loss", d["mcse"])),
            probability(d["p_best"], d.get("mcse_p_best", d["mcse"] and 0.01)),
        ]
        for action, d in ((action, decisions[action]) for action in ranked)
    ]


def with_size(level: str, rows: int) -> str:
    return f"{level}, n={rows:,}"


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(items: Sequence[str], most: int = 6) -> str:
    items = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else items
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def first_few(sentences: Sequence[str], file: str) -> list[str]:
    if (more := len(sentences) - MOST_ITEMS) > 0:
        return [*sentences[:MOST_ITEMS], f"And {more:,} more, which {file} lists."]
    return list(sentences)


def changes(overrides: Sequence[Statement]) -> str:
    """An override is read as a prior, but one that gives a number fixes its name."""
    text = "; ".join(to_text(s if is_law(s.right) else replace(s, relation="=")) for s in overrides)
    return f"{text} (between: the central 95%)" if has_usual_range(overrides) else text


def has_usual_range(statements: Iterable[Statement]) -> bool:
    """Whether a prior is given by `between` with no `mass`, so that nothing in its text says 95%."""
    calls = (node for statement in statements for node in walk(statement.right) if isinstance(node, Call))
    return any("between" in dict(call.keywords) and "mass" not in dict(call.keywords) for call in calls)


def level_counts(analysis: Analysis) -> list[str]:
    """How many levels each plate of unknowns has."""
    model = analysis.model
    plates = {frozenset(u.key.indices): model.plate_of(u.name) for u in model.unknowns.values() if u.key.indices}
    return [_level_count(plate) for plate in plates.values()]


def _level_count(plate: Plate) -> str:
    added = int((~plate.is_given).sum())
    given = f"{counted(plate.size - added, 'level')} of {' by '.join(plate.key.indices)}"
    return f"{given} (augmented with {added:,} more that had no detections)" if added else given


def is_yes_no(analysis: Analysis, name: str) -> bool:
    """Whether it is an unknown whose mean is the probability that it is 1."""
    return name in analysis.model.priors and analysis.model.priors[name].support is BINARY


def column_name(analysis: Analysis, name: str) -> str:
    """With its label and unit, if the config gives them."""
    column = analysis.config.columns.get(name)
    return with_unit(column.label or name, column.unit) if column else name


def outcome_name(analysis: Analysis, name: str) -> str:
    """What a new or an expected value is of. Under `Between` that is neither of the columns."""
    outcome = analysis.model.outcomes.get(name)
    if not outcome or outcome.law.family is not Between:
        return column_name(analysis, name)
    column = analysis.config.columns.get(name)
    return with_unit(f"value between {' and '.join(outcome.columns)}", column.unit if column else "")


def with_unit(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def as_dates(write: Writer, row: Row) -> tuple[str, str]:
    """The mean or else the median, and the interval."""
    middle = write(centre(row))
    return middle if math.isfinite(row["mean"]) else f"median {middle}", span(write(row["lower"]), write(row["upper"]))
