"""Finds a mode and its curvature, whatever the scales of the unknowns.

SciPy's line searches give up where the density is zero, which dispersed starts meet all the time, so L-BFGS is
written out here with a backtracking search. It runs in coordinates that are whitened by the local curvature.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.linalg.blas import daxpy, ddot

from bayesmodels.inference import policy
from bayesmodels.records import frozen

type Gradient = Callable[[np.ndarray], tuple[float, np.ndarray]]

ROUNDS = 25
"""Of ascent, each with a preconditioner that is measured afresh."""
LEVEL_SLOPE = 0.01
"""In log density per sd: a point this level is a mode."""
MEMORY = 8
"""The steps that L-BFGS remembers."""
SUFFICIENT_RISE = 1e-4
"""Armijo's condition: the share of the promised rise that a step must give."""
DIFFERENCE_STEP = 0.02
"""In sds: short enough for a curvature to be local, and long enough to rise above rounding."""
STEP_OVER_KINK = 0.8
"""A short step over a kink, such as a Laplace prior's, would give an sd fifty times too small. This gives its area."""
RESCALINGS = 8
"""Each can change a scale a hundredfold or more."""


@frozen()
class Mode:
    point: np.ndarray
    log_density: float
    scales: np.ndarray
    """Each coordinate's sd with the others held."""
    root: np.ndarray
    """A square root of the covariance. Beyond the `dense_limit`, only its columns for the `shared` ones."""
    shared: np.ndarray | None = None
    """If given, every other coordinate, such as a group's effect, follows these and otherwise moves alone."""
    converged: bool = False

    @cached_property
    def _alone(self) -> np.ndarray:
        assert self.shared is not None
        return np.where(np.isin(np.arange(len(self.point)), self.shared), 0, self.scales)

    def move(self, steps: np.ndarray) -> np.ndarray:
        """From steps in sds to a change of the point."""
        if self.shared is None:
            return steps.dot(self.root.T)
        return steps[..., self.shared] @ self.root.T + steps * self._alone

    def pull_back(self, gradient: np.ndarray) -> np.ndarray:
        if self.shared is None:
            return gradient.dot(self.root)
        result = gradient * self._alone
        result[self.shared] = gradient @ self.root
        return result

    def steps_to(self, points: np.ndarray) -> np.ndarray:
        shared = slice(None) if self.shared is None else self.shared
        gaps, root = (points - self.point) / self.scales, self.root / self.scales[:, None]
        common = np.linalg.solve(root[shared], gaps[..., shared].T).T
        steps = gaps - common @ root.T
        steps[..., shared] = common
        return steps

    def ridge(self, coordinate: int) -> np.ndarray:
        """The move that raises one coordinate by its sd, with the others following it."""
        steps = self.pull_back(1.0 * (np.arange(len(self.point)) == coordinate))
        return self.move(steps / np.linalg.norm(steps))

    @cached_property
    def sds(self) -> np.ndarray:
        """Each coordinate's, with the others free."""
        return np.hypot(np.linalg.norm(self.root, axis=1), 0 if self.shared is None else self._alone)

    def distance(self, point: np.ndarray) -> float:
        """In sds."""
        return float(np.linalg.norm(self.steps_to(point)))

    @cached_property
    def log_width(self) -> float:
        """The log Jacobian of `move`."""
        whitened = (self.root / self.scales[:, None])[slice(None) if self.shared is None else self.shared]
        return float(np.linalg.slogdet(whitened)[1] + np.log(self.scales).sum())

    @cached_property
    def log_mass(self) -> float:
        """By the Laplace approximation."""
        mass = self.log_density + self.log_width + len(self.point) / 2 * np.log(2 * np.pi)
        return float(np.nan_to_num(mass, nan=-np.inf))


def dense_limit(groups: list[slice]) -> int:
    """The most coordinates whose whole covariance is kept."""
    return policy.MAX_DENSE if any(group.stop - group.start > 1 for group in groups) else policy.MAX_DENSE_COEFFICIENTS


def find_mode(
    gradient: Gradient,
    start: np.ndarray,
    groups: list[slice],
    known: list[Mode] | None = None,
    scales: np.ndarray | None = None,
) -> Mode:
    """`groups` are coordinates that are independent given the rest. Returns a `known` mode on coming close to it.

    `scales` is a guess at the sds near `start`, which keeps the first steps from leaving a narrow peak.
    """
    known = known or []
    if known and scales is None:
        mode = replace(known[0], point=start, log_density=gradient(start)[0], converged=False)
    else:
        mode = curvature(gradient, start, np.maximum(0.01 * np.abs(start), 0.1) if scales is None else scales, groups)
    for attempt in range(ROUNDS // 3 if known else ROUNDS):
        tolerance = 0.03 if known and not attempt else 1e-4  # most climbs only come back to a known mode
        point, value = lbfgs(gradient, mode, mode.point, 40 if mode.shared is None else 200, tolerance)
        # The heights must agree too, since a spike can stand in the middle of a broad peak.
        if arrived := [old for old in known if abs(value - old.log_density) < 0.2 and old.distance(point) < 0.5]:
            return arrived[0]
        before, mode = mode, curvature(gradient, point, mode.scales, groups)
        is_level = np.abs(mode.pull_back(gradient(point)[1])).max(initial=0) < LEVEL_SLOPE
        # At a kink or a cliff the slope never vanishes, but nothing more is gained either.
        if is_level or (attempt and mode.log_density - before.log_density < 1e-9):
            return replace(mode, converged=True)
    return mode


def conditional_mode(
    gradient: Gradient, start: np.ndarray, groups: list[slice], held: list[int], scales: np.ndarray | None = None
) -> Mode:
    """The mode of the coordinates that are not `held`, over those alone."""
    moving = np.delete(np.arange(len(start)), held)
    if not len(moving) or gradient(start)[0] == -np.inf:
        return Mode(start[moving], gradient(start)[0], np.ones(len(moving)), np.eye(len(moving)), converged=True)

    def of_moving(others: np.ndarray) -> tuple[float, np.ndarray]:
        point = start.copy()
        point[moving] = others
        value, slope = gradient(point)
        return value, slope[moving]

    ends = np.searchsorted(moving, [[group.start, group.stop] for group in groups]).tolist()
    groups = [slice(first, stop) for first, stop in ends if first < stop]
    return find_mode(of_moving, start[moving], groups, scales=None if scales is None else scales[moving])


def holding(gradient: Gradient, preconditioner: Mode, held: list[int]) -> Gradient:
    """The gradient, less the part that would move the `held` coordinates in `lbfgs` with this preconditioner."""
    rows = np.array([preconditioner.pull_back(1.0 * (np.arange(len(preconditioner.point)) == i)) for i in held])
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    multipliers = np.linalg.pinv(np.nan_to_num(rows / lengths)).T / lengths

    def projected(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope = gradient(point)
        slope[held] = 0
        slope[held] = -multipliers @ preconditioner.pull_back(slope)
        return value, slope

    return projected


def lbfgs(
    gradient: Gradient, preconditioner: Mode, point: np.ndarray, iterations: int, tolerance: float = 1e-4
) -> tuple[np.ndarray, float]:
    """The point that the ascent reaches, and its log density."""
    value, slope = gradient(point)
    slope = preconditioner.pull_back(slope)
    history: list[tuple[np.ndarray, np.ndarray, float]] = []
    for _ in range(iterations):
        if not np.abs(slope).max(initial=0) > tolerance:
            break
        direction = _two_loop_recursion(slope, history)
        promise, move, length = direction.dot(slope), preconditioner.move(direction), 1.0
        while True:
            new_value, new_slope = gradient(new_point := point + length * move)
            if new_value >= value + SUFFICIENT_RISE * length * promise and np.isfinite(new_slope).all():
                break
            length *= 0.3 if length > 1e-3 else 0.03
            if not np.inf > length * promise > 1e-12 * (1 + abs(value)):  # what is left to gain is lost in rounding
                return point, value
        new_slope = preconditioner.pull_back(new_slope)
        step, change = length * direction, slope - new_slope
        if (product := step.dot(change)) > 1e-10 * length * promise:
            history = [*history[1 - MEMORY :], (step, change, float(1 / product))]
        point, value, slope = new_point, new_value, new_slope
    return point, value


def _two_loop_recursion(slope: np.ndarray, history: list[tuple[np.ndarray, np.ndarray, float]]) -> np.ndarray:
    """The quasi-Newton direction, from past steps, the changes of slope over them, and one over their products."""
    # BLAS is called directly, since for a few unknowns NumPy's own overhead would be most of a climb.
    direction, weights = slope.copy(), []
    for step, change, inverse in reversed(history):
        weights.append(inverse * ddot(step, direction))
        direction = daxpy(change, direction, len(slope), -weights[-1])
    if history:
        _, change, inverse = history[-1]
        direction /= inverse * ddot(change, change)
    for (step, change, inverse), weight in zip(history, reversed(weights)):
        direction = daxpy(step, direction, len(slope), weight - inverse * ddot(change, direction))
    return direction


def curvature(gradient: Gradient, point: np.ndarray, scales: np.ndarray, groups: list[slice]) -> Mode:
    """The Normal approximation at `point`, by differences of the gradient. `scales` is a first guess at the sds."""
    here = gradient(point)
    shared, independent = _shared_and_independent(groups, len(point))
    scales, columns = scales.copy(), []
    for coordinate in shared:
        columns.append(_hessian_column(gradient, point, here, scales, slice(coordinate, coordinate + 1)))
    for group in independent:  # only their scales are wanted, and one difference gives them all
        _hessian_column(gradient, point, here, scales, group)
    root = _covariance_root(np.reshape(columns, (-1, len(point))).T, scales, shared)
    return Mode(point, here[0], scales, root, np.array(shared, int) if independent else None)


def _shared_and_independent(groups: list[slice], size: int) -> tuple[list[int], list[slice]]:
    """The coordinates that get a whole column of the Hessian, smallest groups first, and the groups left over."""
    room = size if size <= dense_limit(groups) else min(policy.MAX_DENSE // 2, max(30, 100_000 // size))
    shared, independent = list[int](), []
    for group in sorted(groups, key=lambda group: group.stop - group.start):
        if len(shared) + group.stop - group.start <= room:
            shared += range(group.start, group.stop)
        else:
            independent.append(group)
    return sorted(shared), independent


def _hessian_column(
    gradient: Gradient, point: np.ndarray, here: tuple[float, np.ndarray], scales: np.ndarray, part: slice
) -> np.ndarray:
    """The fall in slope per unit of `part`. Its `scales` are adjusted in place until they agree with that fall."""
    for length, tolerance in ((DIFFERENCE_STEP, 4), (STEP_OVER_KINK, 1.05)):
        for _ in range(RESCALINGS):
            step = np.zeros(len(point))
            step[part] = np.maximum(length * scales[part], 1e-13 * np.abs(point[part]))
            change, is_kink = _slope_change(gradient, point, step, here)
            implied = np.sqrt(step[part] / np.abs(change[part]))
            ratios = np.minimum(np.fmax(implied / scales[part], 1e-4), 100)  # fmax, so that NaN counts as the least
            scales[part] = np.minimum(np.maximum(scales[part] * ratios, 1e-100), 1e50)
            if ((ratios > 1 / tolerance) & (ratios < tolerance)).all():
                break
        if not is_kink:
            break
    return change / step[part.start]


def _covariance_root(columns: np.ndarray, scales: np.ndarray, shared: list[int]) -> np.ndarray:
    """From the `shared` coordinates' columns of minus the Hessian. Upward curvature counts as downward."""
    whitened = columns * (scales[:, None] * scales[shared])
    whitened = np.where(np.isfinite(whitened), whitened, 0).clip(-1e6, 1e6)
    among, following = whitened[shared], -whitened
    following[shared] = 0
    schur_complement = (among + among.T) / 2 - following.T @ following  # the curvature when the others follow
    eigenvalues, vectors = np.linalg.eigh(schur_complement)
    following[shared] = np.eye(len(shared))
    return scales[:, None] * (following @ (vectors / np.sqrt(np.maximum(np.abs(eigenvalues), 1e-13))))


def _slope_change(
    gradient: Gradient, point: np.ndarray, step: np.ndarray, here: tuple[float, np.ndarray]
) -> tuple[np.ndarray, bool]:
    """How much the gradient falls over one step, and whether at a kink. From one side, if the other is impossible."""
    (value, slope), (below, back), (above, ahead) = here, gradient(point - step), gradient(point + step)
    if below == -np.inf:
        return slope - ahead if above > -np.inf else np.full(len(point), np.inf), False
    if above == -np.inf:
        return back - slope, False
    change, sag = (back - ahead) / 2, value - (below + above) / 2
    # A step can go clean over a spike. Then the slopes at its ends know nothing of it, but the heights do.
    if sag > 0.01 + 4 * abs(change @ step) + 1e-9 * abs(value):
        return 2 * sag * step / (step @ step), False
    # The top of a parabola stands half as high over its chord as the point of a V with the same slopes.
    return change, bool(1e-9 * abs(value) < 0.75 * (change @ step) < sag < 1.01 * (change @ step))
