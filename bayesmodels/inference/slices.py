"""Scans the density across one unknown's whole prior, for places from which to climb to another peak."""

from collections.abc import Callable
from functools import partial

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.inference import policy
from bayesmodels.inference.mode import Mode, holding, lbfgs
from bayesmodels.inference.prior_points import Margin

type Slice = Callable[[np.ndarray], np.ndarray]
"""The log density at values of one coordinate."""

CELLS_AT_ONCE = 400_000
FLAT = 0.05
"""A smaller change in the log density is no turn."""
NEIGHBOURS = 4
"""A stretch is rough if it turns twice within this many nodes to either side."""


def slice_starts(density: Density, mode: Mode, margin: Margin) -> tuple[list[tuple[np.ndarray, np.ndarray]], float]:
    """Starts, each with a guess at the sds there; and the share of the prior over which the slice is unresolved."""
    coordinate, affordable = margin.coordinate, policy.SLICE_WORK / (density.plan.work + policy.CALL_WORK)
    along = partial(slice_through, density, mode.point, coordinate)
    turns, unresolved = turning_points(along, mode.point[coordinate], margin, affordable)
    places = turns + [(median, (upper - lower) / 2) for lower, median, upper in margin.parts]
    if margin.is_heavy_tailed and len(margin.draws):
        # Far out in such a prior, it may be doing a job that another unknown could take over.
        low, lower, median, upper, high = np.quantile(margin.draws, [0.05, 0.25, 0.5, 0.75, 0.95])
        if not low < mode.point[coordinate] < high:
            places.append((median, (upper - lower) / 2))
    if not places:
        return [], unresolved
    gradient, starts = holding(density.gradient, mode, [coordinate]), []
    for place, width in places:
        point, scales = mode.point.copy(), mode.scales.copy()
        point[coordinate], scales[coordinate] = place, width
        point, value = lbfgs(gradient, mode, point, 5, tolerance=0.1)
        point[coordinate] = place
        starts.append((value, point, scales))
    highest = sorted(starts[: len(turns)], key=lambda start: -start[0])[: policy.CLIMBS_FROM_SLICE]
    return [(point, scales) for value, point, scales in highest + starts[len(turns) :] if value > -np.inf], unresolved


def turning_points(
    evaluate: Slice, here: float, margin: Margin, most_nodes: float
) -> tuple[list[tuple[float, float]], float]:
    """The places but `here` where another peak may lie, each with a width; and the share that is unresolved."""
    nodes, logs, unresolved = _scan(evaluate, here, margin, most_nodes)
    peaks, troughs = _turns(logs)
    # The other unknowns suit `here`. At another period of a cycle they may be out of phase, and make a peak a trough.
    turns = np.r_[peaks, troughs] if len(peaks) > policy.MANY_PEAKS else peaks
    turns = turns[np.abs(turns - np.searchsorted(nodes, here)) > 0]
    return [(nodes[turn], np.diff(nodes[max(turn - 1, 0) : turn + 2]).min()) for turn in turns], unresolved


def slice_through(density: Density, point: np.ndarray, coordinate: int, nodes: np.ndarray) -> np.ndarray:
    logs, at_once = [], max(1, CELLS_AT_ONCE // len(point))
    for start in range(0, len(nodes), at_once):
        moved = np.tile(point, (len(nodes[start : start + at_once]), 1))
        moved[:, coordinate] = nodes[start : start + at_once]
        logs.append(density.values_here(moved))
    return np.concatenate(logs)


def _scan(evaluate: Slice, here: float, margin: Margin, most_nodes: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Nodes, the log density at each, and what is unresolved. Gaps are halved wherever the slice is rough."""
    draws = margin.draws[np.isfinite(margin.draws)]
    ranks = np.sin(np.linspace(0, np.pi / 2, policy.SLICE_NODES)) ** 2  # closer together in the tails
    quantiles = draws[(ranks * (len(draws) - 1)).astype(int)] if len(draws) else []
    nodes = np.unique(np.r_[quantiles, here])
    logs = evaluate(nodes)
    for _ in range(policy.SLICE_HALVINGS):
        rough = np.flatnonzero(_is_rough(logs))
        if not len(rough) or len(nodes) + len(rough) > most_nodes:
            break
        middles = (nodes[rough] + nodes[rough + 1]) / 2
        nodes, logs = np.insert(nodes, rough + 1, middles), np.insert(logs, rough + 1, evaluate(middles))
    unresolved = np.diff(np.searchsorted(draws, nodes)) @ _is_rough(logs) / max(len(draws), 1)
    return nodes, logs, float(unresolved)


def _turns(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the peaks and of the troughs. The slice is taken to fall beyond both ends."""
    changes = np.diff(np.r_[-np.inf, logs, -np.inf])
    steps = np.flatnonzero(np.abs(changes) > FLAT + 1e-9 * np.abs(np.nan_to_num(np.r_[logs, 0], neginf=0)))
    turning = np.diff(np.sign(changes[steps]))
    return steps[:-1][turning < 0], steps[:-1][turning > 0]


def _is_rough(logs: np.ndarray) -> np.ndarray:
    """For each gap between nodes."""
    turns, gaps = np.sort(np.concatenate(_turns(logs))), np.arange(len(logs) - 1)
    return np.searchsorted(turns, gaps + NEIGHBOURS, "right") - np.searchsorted(turns, gaps - NEIGHBOURS, "right") >= 2
