"""Estimates what the data say about each group effect, by which it is partially centred."""

from dataclasses import replace

import numpy as np

from bayesmodels.arrays import group_sum
from bayesmodels.catalog.joint import JointNormal
from bayesmodels.catalog.real import Laplace
from bayesmodels.elimination.paths import Path
from bayesmodels.elimination.plan import Plan
from bayesmodels.elimination.transforms import PRECISION_OF_W, Centring, NoisyRows, Uncusped
from bayesmodels.inference.mode import Mode
from bayesmodels.inference.noise import chains_last, noisy_rows, own_peaks
from bayesmodels.model.variables import Unknown

RELATIVE_STEP = 1e-3
LEAST_PEAK = 1e-3
"""As a share of a positive chain's anchor. A row that puts its step lower says little about the log."""
SPIKE_WIDTH = 1e-9
"""Relative to a step's value. No data know it so well."""


def with_centrings(plan: Plan, centrings: dict[str, Centring]) -> Plan:
    follows_noise = any(centring.noisy for centring in centrings.values())
    return replace(plan, centrings=centrings, free=chains_last(plan) if follows_noise else plan.free)


def centrings_at(plan: Plan, mode: Mode) -> dict[str, Centring]:
    values, centrings = plan.constrain(mode.point[None]), {}
    for unknown in (unknown for unknown in plan.free if unknown.name in plan.centrings):
        if issubclass(unknown.law.family, JointNormal):  # it is wholly non-centred
            centrings[unknown.name] = plan.centrings[unknown.name]
            continue
        noisy = noisy_rows(plan, unknown, values)
        others = [name for name in plan.model.outcomes if name not in noisy]
        # A chain's later steps, or correlated effects, move with this one, so the curvature at the mode is theirs too.
        has_followers = any(other.key == unknown.key and unknown.name in other.parents for other in plan.free)
        is_bent = unknown.law.family is Laplace and bool(unknown.key.indices)  # its curvature is far from constant
        if has_followers or is_bent:
            precision, shift = _from_own_rows(plan, unknown, values, others)
        else:
            precision, shift = _from_curvature(plan, unknown, values, mode)
        shape = plan.model.plate_of(unknown.name).shape
        centring = Centring(precision.reshape(shape), shift.reshape(shape), tuple(noisy.values()))
        if plan.centrings[unknown.name].anchor is not None:
            centring = _along(values[unknown.name][0], centring, plan.paths[unknown.name], values)
        centrings[unknown.name] = centring
    return centrings


def _along(anchor: np.ndarray, centring: Centring, path: Path, values: dict[str, np.ndarray]) -> Centring:
    """With an anchor, and on the scale on which the chain is then standardised."""
    if not path.is_logged:
        return replace(centring, anchor=anchor)
    anchor = np.where(anchor > 0, anchor, 1.0)  # a first step may be 0, and its anchor is not read

    def in_logs(rows: NoisyRows) -> NoisyRows:
        peak, least = np.ravel(rows.peak(values)), LEAST_PEAK * anchor
        precision = np.where(peak > least, rows.precision * np.square(peak), 0.0)
        return replace(rows, peak=lambda own: np.log(np.maximum(rows.peak(own), least)), precision=precision)

    precision = centring.precision * np.square(anchor)
    shift = precision * (np.log(anchor) - 1) + centring.shift * anchor
    return Centring(precision, shift, tuple(map(in_logs, centring.noisy)), anchor)


def anchored(plan: Plan, mode: Mode, start: np.ndarray) -> dict[str, Centring]:
    """For each curved chain whose climb ended on the spike at which its steps have no noise: a centring without it."""
    found = {}
    for name, path in plan.paths.items():
        place = plan.slices[name]
        is_on_spike = np.any(mode.scales[place] < SPIKE_WIDTH * np.maximum(np.abs(mode.point[place]), 1e-3))
        if is_on_spike and name not in plan.centrings and path.with_tangents:
            peak, precision = own_peaks(plan, name, values := plan.constrain(start[None]))
            precision = np.where(path.is_logged & (peak <= 0), 0.0, precision)
            fallback = np.median(peak[precision > 0]) if precision.any() else plan.constrain(mode.point[None])[name][0]
            anchor = np.where(precision > 0, peak, fallback)
            found[name] = _along(anchor, Centring(precision, precision * peak), path, values)
    return found


def _from_curvature(
    plan: Plan, unknown: Unknown, values: dict[str, np.ndarray], mode: Mode
) -> tuple[np.ndarray, np.ndarray]:
    """The curvature that a group's prior does not explain is its data's."""
    place, transform = plan.slices[unknown.name], plan.transform_under(unknown, plan.law(unknown, values))
    (mean, sd), prior = transform.standardising(), transform.law.location_scale()
    assert prior
    effect = mean + sd * mode.point[place]
    if isinstance(transform, Uncusped):
        effect, log_slope = transform.constrain(mode.point[place])
        sd, prior = np.exp(log_slope), (prior[0], np.exp(log_slope) / sd / np.sqrt(PRECISION_OF_W))
    precision = np.nan_to_num(np.maximum((mode.scales[place] * sd) ** -2.0 - prior[1] ** -2.0, 0), posinf=0)
    return precision, np.where(precision > 0, precision * effect + (effect - prior[0]) / prior[1] ** 2, 0)


def _from_own_rows(
    plan: Plan, unknown: Unknown, values: dict[str, np.ndarray], outcomes: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """By differences of each member's likelihood. Rows that also need an eliminated unknown add nothing."""
    effect = values[unknown.name]
    prior = plan.law(unknown, values).location_scale()
    spread = max(np.std(effect), np.mean(prior[1]) if prior else 0)  # the effects may all be equal
    size, step = effect.shape[-1], RELATIVE_STEP * (spread or 1.0)
    moved, logs = values | {unknown.name: effect + step * np.array([[-1], [0], [1]])}, np.zeros((3, size))
    for factor in map(plan.model.likelihood, outcomes):
        if factor.unknowns <= values.keys() and (members := factor.member_of(unknown.name)) is not None:
            logs += group_sum(factor.log_density(moved), members, size)
    precision = np.nan_to_num(np.maximum(-np.diff(logs, 2, axis=0) / step**2, 0), posinf=0)
    return precision, np.where(precision > 0, precision * effect + (logs[2] - logs[0]) / (2 * step), 0)
