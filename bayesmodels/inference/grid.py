"""Quadrature for one or two continuous unknowns, on a grid that finds its own range and checks its own error."""

import math

import numpy as np

from bayesmodels.catalog import Family
from bayesmodels.config.schema import Inference
from bayesmodels.inference import policy
from bayesmodels.inference.posterior import Posterior, Tabulated, counted_unknowns, independent_draws
from bayesmodels.inference.target import Target
from bayesmodels.records import frozen

TABLE_POINTS = 2000
TABLE_STEP = 1 / 100
"""In t. The table's density is level within a step, so the ends of a narrowest interval can be out by half of one."""
MAX_LINES_PER_NODE = 32
"""An unknown that all but follows the other has a step in its table for each line. This many keep that under 0.001."""


@frozen()
class _Grid:
    """Even steps in t, with a node 2 sinh(t) sds from the centre: dense in the bulk, and far-reaching in the tails."""

    centre: np.ndarray
    root: np.ndarray
    ends: np.ndarray
    step: float

    @property
    def axes(self) -> list[np.ndarray]:
        return [
            np.arange(np.floor(low / self.step), np.ceil(high / self.step) + 1) * self.step for low, high in self.ends
        ]

    def points(self, t: np.ndarray) -> np.ndarray:
        return self.centre + 2 * np.sinh(t) @ self.root.T

    def place_of(self, point: np.ndarray) -> np.ndarray:
        return np.arcsinh(np.linalg.solve(self.root, point - self.centre) / 2)


def _mesh(axes: list[np.ndarray]) -> np.ndarray:
    return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1).reshape(-1, len(axes))


def run(target: Target, settings: Inference, rng: np.random.Generator) -> Posterior:
    plan, size = target.plan, target.plan.size
    grid = _find_range(target)
    affordable = min(policy.MAX_GRID_NODES, max(policy.MAX_GRID_WORK // plan.work, 10_000))
    while True:
        weights, log_total = _weights(target, grid)
        at_edges = max(_edge_masses(weights).max(), _cliff_mass(weights)) / (10 * policy.GRID_EDGE_MASS)
        error = max(_error(target, grid, weights), at_edges * policy.GRID_TOLERANCE)
        if error < policy.GRID_TOLERANCE or weights.size * 2**size > affordable:
            break
        grid = _Grid(grid.centre, grid.root, grid.ends, grid.step / 2)
    t = _mesh(grid.axes)
    count = independent_draws(settings, size + sum(step.work // 50 + step.plate.size for step in plan.steps))
    chosen = t[rng.choice(weights.size, count, p=weights.ravel())]
    posterior = Posterior(
        "grid",
        f"Computed {counted_unknowns(size)} on a grid of {weights.size:,} points.",
        settings.chains,
        points=grid.points(chosen + grid.step * (rng.random(chosen.shape) - 0.5)),
        marginals=_marginals(target, grid, weights),
        log_normaliser=log_total,
        log_normaliser_error=min(error, 1.0),
        diagnostics={"grid_points": weights.size, "grid_error": error},
    )
    if not error < policy.GRID_TOLERANCE:
        posterior.problems.append(f"The grid did not settle: its error may be {error:.2g} sds. Use `method: auto`.")
    return posterior


def _find_range(target: Target) -> _Grid:
    modes = target.modes
    centre = np.mean([mode.point for mode in modes], axis=0)
    covariance = np.mean([m.root @ m.root.T + np.outer(m.point - centre, m.point - centre) for m in modes], axis=0)
    sds = np.sqrt(np.diag(covariance))
    # Most shelves run along one unknown's own axis, and a sheared grid would cross them between its far nodes.
    correlation = np.eye(len(sds)) if target.patches else covariance / np.outer(sds, sds)
    root = sds[:, None] * np.linalg.cholesky(correlation + 1e-14 * np.eye(len(sds)))
    ends = np.tile([-2.0, 2.0], (len(centre), 1))
    for patch in target.patches:
        place = _Grid(centre, root, ends, 0).place_of(patch.normal.point)
        ends = np.column_stack([np.minimum(ends[:, 0], place - 0.75), np.maximum(ends[:, 1], place + 0.75)])
    for _ in range(24):
        open_ends = _edge_masses(_weights(target, _Grid(centre, root, ends, 0.25))[0]) > policy.GRID_EDGE_MASS
        if not open_ends.any():
            break
        ends = ends + open_ends * np.array([-0.75, 0.75])
    return _Grid(centre, root, ends, policy.FIRST_GRID_STEP[len(centre)])


def _weights(target: Target, grid: _Grid) -> tuple[np.ndarray, float]:
    t = _mesh(grid.axes)
    logs = target.density.values(grid.points(t), "Computing the grid") + np.log(2 * grid.step * np.cosh(t)).sum(axis=1)
    weights = np.exp(logs - logs.max()) if logs.max() > -np.inf else np.ones(len(logs))
    log_total = logs.max() + np.log(weights.sum()) + np.log(np.diag(grid.root)).sum()
    return (weights / weights.sum()).reshape([len(axis) for axis in grid.axes]), float(log_total)


def _edge_masses(weights: np.ndarray) -> np.ndarray:
    return np.array([[weights.take(end, axis).sum() for end in (0, -1)] for axis in range(weights.ndim)])


def _cliff_mass(weights: np.ndarray) -> float:
    """In cells beside an impossible one, as at the largest value of a Uniform outcome. Part of each is impossible."""
    lines = (np.moveaxis(weights, axis, 0) for axis in range(weights.ndim))
    return sum(line[1:][line[:-1] == 0].sum() + line[:-1][line[1:] == 0].sum() for line in lines)


def _error(target: Target, grid: _Grid, weights: np.ndarray) -> float:
    """How much the total and the first two moments change when every other node is left out."""
    t = _mesh(grid.axes)
    features = np.hstack([np.ones((len(t), 1)), t, t**2]).reshape(*weights.shape, -1)
    coarse = (slice(None, None, 2),) * weights.ndim
    fine_sums = np.tensordot(weights, features, weights.ndim)
    coarse_sums = 2**weights.ndim * np.tensordot(weights[coarse], features[coarse], weights.ndim)
    sd = np.sqrt(fine_sums[-weights.ndim :] - fine_sums[1 : 1 + weights.ndim] ** 2)
    is_resolved = np.all(sd > grid.step) and all(
        region.distance(neighbour) < 1 for region in target.regions for neighbour in _neighbours(grid, region.point)
    )
    return float(np.max(np.abs(coarse_sums - fine_sums) / np.r_[1, sd, sd**2])) if is_resolved else np.inf


def _neighbours(grid: _Grid, point: np.ndarray) -> np.ndarray:
    """One step along each axis from `point`. A region that is narrower than that could fall between the nodes."""
    return grid.points(grid.place_of(point) + grid.step * np.eye(len(point)))


def _table_points(lines: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Half are spread evenly over the nodes, for the tails, and half evenly over the mass, for any spike."""
    kept = masses.sum(axis=1) > 1e-12
    order = np.argsort(lines[kept], axis=None)
    below = np.cumsum(np.pad(masses[kept], ((0, 0), (1, 0))).ravel()[order])
    shares = np.linspace(0, 1, TABLE_POINTS // 2)
    chosen = np.r_[(shares * (len(order) - 1)).astype(int), np.searchsorted(below, shares * below[-1])]
    return lines[kept].ravel()[order[np.sort(chosen)]]


def _moments(x: np.ndarray, weights: np.ndarray) -> tuple[float, float]:
    """The mean and sd. One that hangs on where the grid ends is not a number: it may not even exist."""
    mean = weights @ x
    distances = np.abs(x - x[weights.argmax()])
    order = np.argsort(-distances)
    # Of each node's mass, the part that is among the farthest.
    far = np.diff(np.minimum(np.cumsum(weights[order]), policy.FAR_MASS), prepend=0)
    has_mean, has_sd = (
        far @ distances[order] ** power < policy.MAX_FAR_SHARE * (weights @ distances**power) for power in (1, 2)
    )
    return mean if has_mean else np.nan, np.sqrt(weights @ (x - mean) ** 2) if has_sd else np.nan


def _lines_per_node(values: np.ndarray, weights: np.ndarray, step: float) -> int:
    """Enough that the second unknown moves by half its sd on a line, from one to the next. An sd is 1/2 in t."""
    across, along = np.gradient(values)
    needed = np.minimum(np.nan_to_num(4 * step * np.abs(across / along)), MAX_LINES_PER_NODE)
    return max(1, round(np.sum(weights * needed)))


def _cut(nodes: np.ndarray, step: float, parts: int) -> np.ndarray:
    """The middles of each cell's parts."""
    return np.add.outer(nodes, step * ((np.arange(parts) + 0.5) / parts - 0.5)).ravel()


def _shared_out(masses: np.ndarray, parts: int) -> np.ndarray:
    """Each cell's mass among its parts along the last axis, by the slope of the log density there."""
    slopes = np.nan_to_num(np.gradient(np.log(masses), axis=-1), posinf=0, neginf=0)
    shares = np.exp(slopes[..., None] * _cut(np.zeros(1), 1, parts))
    return ((masses / shares.sum(axis=-1))[..., None] * shares).reshape(len(masses), -1)


def _marginals(target: Target, grid: _Grid, weights: np.ndarray) -> dict[str, Family]:
    plan, axes = target.plan, grid.axes

    def values(axes: list[np.ndarray]) -> np.ndarray:
        return np.hstack(list(plan.constrain(grid.points(_mesh(axes))).values())).reshape(*map(len, axes), -1)

    at_nodes, columns = values(axes), []
    for axis in range(plan.size):
        # Along its own axis a value only rises, so each line of the grid gives a piece of the distribution function.
        if axis == 0:  # the first unknown is the same on every line
            count = 1
            across, masses = [other[:1] for other in axes[1:]], weights.reshape(len(weights), -1).sum(axis=1)[None]
        else:
            count = _lines_per_node(at_nodes[..., axis], weights, grid.step)
            across, masses = [_cut(axes[0], grid.step, count)], _shared_out(weights.T, count).T
        parts = math.ceil(grid.step / TABLE_STEP / count)
        nodes, masses = _cut(axes[axis], grid.step, parts), _shared_out(masses, parts)
        edges = np.append(nodes, nodes[-1] + grid.step / parts) - grid.step / parts / 2
        lines = values([*across[:axis], edges, *across[axis:]])[..., axis].reshape(len(masses), -1)
        points = _table_points(lines, masses)
        below = np.pad(np.cumsum(masses, axis=1), ((0, 0), (1, 0)))
        cdf = sum(np.interp(points, line, own) for line, own in zip(lines, below) if own[-1])
        columns.append((points, cdf, *_moments(at_nodes[..., axis][weights > 0], weights[weights > 0])))
    points, cdf, mean, sd = (np.stack(parts, axis=-1) for parts in zip(*columns))
    return {
        name: Tabulated(points=points[:, place], cdf=cdf[:, place], mean=mean[place], sd=sd[place], steps=np.array(0))
        for name, place in plan.slices.items()
    }
