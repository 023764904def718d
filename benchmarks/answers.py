"""Posterior summaries in one form, whoever computed them, and whether two of them agree."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.models import PER_SITE

# Wide enough that the thousands of means in one run raise no false alarm.
STANDARD_ERRORS_ALLOWED = 5
ESS_WHEN_UNSTATED = 1000


@dataclass(frozen=True)
class Estimate:
    mean: float
    sd: float
    ess: float = math.nan

    @property
    def standard_error(self) -> float:
        return self.sd / math.sqrt(ESS_WHEN_UNSTATED if math.isnan(self.ess) else self.ess)


# Keyed as in summary.csv, after "label:" where one run holds several fits.
type Answer = dict[str, Estimate]


def from_summary(folder: Path, prefix: str = "") -> Answer:
    table = pd.read_csv(folder / "summary.csv")
    table = table[~table["parameter"].str.startswith(PER_SITE)]
    names = table["species"] + ":" + table["parameter"] if "species" in table else prefix + table["parameter"]
    return dict(zip(names, map(Estimate, table["mean"], table["sd"], table["ess_bulk"]), strict=True))


def from_sweep(folder: Path) -> Answer:
    table = pd.read_csv(folder / "sweep.csv")
    if not (table["trustworthy"].astype(str).str.lower() == "true").all():
        raise ValueError("a variant is not trustworthy")
    return dict(zip(table["variant"] + ":" + table["quantity"], map(Estimate, table["mean"], table["sd"]), strict=True))


def from_draws(draws: Mapping[str, np.ndarray]) -> Answer:
    """Each array is (chain, draw) or (chain, draw, level)."""
    from arviz_stats.base import array_stats

    scalars = {}
    for name, values in draws.items():
        if values.ndim == 2:
            scalars[name] = values
        else:
            scalars |= {element_name(name, k + 1): values[:, :, k] for k in range(values.shape[2])}
    return {
        name: Estimate(float(values.mean()), float(values.std()), float(array_stats.ess(values, method="bulk")))
        for name, values in scalars.items()
    }


def element_name(vector: str, position: int) -> str:
    return f"{vector}[x{position}]" if vector.rpartition(":")[2] == "b" else f"{vector}[{position}]"


def minimum_ess(answer: Answer) -> float | None:
    return min((estimate.ess for estimate in answer.values() if not math.isnan(estimate.ess)), default=None)


def disagreement(ours: Answer, theirs: Answer) -> str | None:
    """Names the first mean that differs by more than Monte Carlo error explains."""
    shared = [name for name in theirs if name in ours]
    if not shared:
        return "no parameter in common"
    for name in shared:
        a, b = ours[name], theirs[name]
        # Our own sd must not widen the allowance, or a diffuse wrong answer would pass.
        error = math.hypot(Estimate(a.mean, b.sd, a.ess).standard_error, b.standard_error)
        if not abs(a.mean - b.mean) <= STANDARD_ERRORS_ALLOWED * error:
            return f"{name} is {a.mean:.5g} against {b.mean:.5g}"
    return None


def miss_of_truth(answer: Answer, truth: Mapping[str, float]) -> str | None:
    """The coarser check, for data too large for any peer."""
    for name, value in truth.items():
        if name not in answer:
            return f"{name} is not reported"
        if not abs(answer[name].mean - value) <= STANDARD_ERRORS_ALLOWED * answer[name].sd:
            return f"{name} is {answer[name].mean:.5g}, simulated from {value:.5g}"
    return None
