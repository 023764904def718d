"""What R-hat and the ESS of the unknowns do not show: a small peak or a tail that the chains seldom enter."""

import numpy as np
from scipy import special

from bayesmodels.inference import policy
from bayesmodels.inference.diagnostics import Mixing, mixing
from bayesmodels.inference.field.chain import Run
from bayesmodels.inference.field.proposal import Proposal
from bayesmodels.inference.mode import Mode

END = 0.01
"""The share of the steps that make up either end of a hyperparameter's range."""
FAR_FEWER = 0.45
"""An end has too few moves if its acceptance rate is under this share of the whole chain's."""


def mixing_of_peaks(peaks: list[Mode], hyper: np.ndarray, chains: int) -> Mixing:
    """Of being in each peak that matters."""
    if len(peaks) == 1:
        return Mixing.joined([])
    nearest = np.argmin([np.square(peak.steps_to(hyper)).sum(axis=1) for peak in peaks], axis=0)
    is_in, due = nearest[:, None] == np.arange(len(peaks)), special.softmax([peak.log_mass for peak in peaks])
    matters = np.maximum(due, is_in.mean(axis=0)) > policy.MAX_MISSED
    return mixing(is_in[:, matters].astype(int), chains) if matters.sum() > 1 else Mixing.joined([])


def has_stalled(runs: list[Run]) -> bool:
    """Whether an end needs more kicks than the bulk does.

    Without them a chain leaves before the field has settled there, so that end gets too few draws.
    """
    return _falls_at_an_end(np.concatenate([run.acceptances for run in runs]), _visited(runs))


def has_sticky_end(runs: list[Run]) -> bool:
    """Whether an end gets its draws in a few long stays, which a short chain can miss altogether."""
    moved = np.concatenate([run.moved for run in runs])
    return len(moved) > 0 and _falls_at_an_end(moved, np.concatenate([run.moved_to for run in runs]))


def _falls_at_an_end(acceptances: np.ndarray, places: np.ndarray) -> bool:
    order, count = np.argsort(places, axis=0), int(END * len(acceptances))
    ends = np.hstack([order[:count], order[-count:]])
    return bool(np.any(acceptances[ends].mean(axis=0) < FAR_FEWER * acceptances.mean()))


def longest_stay(runs: list[Run]) -> float:
    """Of the hyperparameters at one point, as a share of all their moves."""
    stays = [np.diff(np.flatnonzero([True, *run.moved, True])).max() for run in runs]
    return float(max(stays) / sum(len(run.moved or run.hyper) for run in runs))


def has_gaps(proposal: Proposal | None, runs: list[Run]) -> bool:
    """Whether places that have no Gaussian lie near enough to hide mass."""
    failures = [hyper for run in runs for hyper in run.failures]
    if not proposal or not failures:
        return False
    visited = _visited(runs)
    edge = np.quantile(proposal.log_density(visited), policy.MAX_MISSED / 10)
    return bool(np.sum(proposal.log_density(np.array(failures)) > edge) > policy.MAX_MISSED / 10 * len(visited))


def has_covered(proposal: Proposal, log_masses: list[float], runs: list[Run]) -> bool:
    """Whether the hyperparameters reached each region, and never stuck."""
    visited = _visited(runs)
    parts = proposal.first.components
    due = special.softmax(log_masses)
    shares = special.softmax([part.log_density(visited) for part in parts], axis=0).mean(axis=1)
    missed = due[shares < policy.MISSED_BELOW * due].sum()
    return bool(missed <= policy.MAX_MISSED and longest_stay(runs) <= policy.LONGEST_STAY)


def _visited(runs: list[Run]) -> np.ndarray:
    return np.array([hyper for run in runs for hyper in run.hyper])
