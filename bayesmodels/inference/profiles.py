"""Follows one unknown from a mode out along its prior.

A profile holds one coordinate at ever farther values, lets the others settle, and weighs each stretch by the Laplace
approximation (Tierney and Kadane 1986).
"""

from functools import cached_property

import numpy as np

from bayesmodels.backend.compiled import Density
from bayesmodels.inference import policy
from bayesmodels.inference.mode import Mode, conditional_mode, holding, lbfgs
from bayesmodels.inference.prior_points import Margin
from bayesmodels.inference.recover import recover
from bayesmodels.inference.refine import finer_plan
from bayesmodels.inference.target import Patch, independent_groups
from bayesmodels.records import frozen

SD_PER_LENGTH = 1 / np.sqrt(2 * np.pi)
"""Gives the Normal that has a stretch's height and area."""
FIRST_STEP = 1.5
"""In sds."""
MAX_BEND = 4
"""In log density. A step is halved if the ridge ends up this far above the straight line."""
CLIFF = 8
"""It is also halved if the density falls by this much, from a height that is within this of the base's."""
MAX_HALVINGS, MAX_NODES = 4, 80
MAX_LOG_LEVERAGE = 20
"""Under a Cauchy prior, the faintest shelf leaves no mean. One that is lighter than this allows is not counted."""
TRUNCATED = 0.1
"""If a window may leave out this much, what looks like a falling tail may be only the window's end."""


@frozen()
class Profile:
    """The way out from a mode, or from a patch along a further coordinate."""

    base: Patch
    margin: Margin
    sign: int

    @property
    def coordinate(self) -> int:
        return self.margin.coordinate

    @property
    def held(self) -> list[int]:
        return [*self.base.ranges, self.coordinate]

    @cached_property
    def ridge(self) -> np.ndarray:
        """One sd outwards."""
        move = self.sign * self.base.normal.ridge(self.coordinate)
        move[list(self.base.ranges)] = 0
        return move

    @property
    def sd(self) -> float:
        return float(abs(self.ridge[self.coordinate]))

    @property
    def shelf_from(self) -> float:
        """The distance beyond which mass needs patches."""
        return self.sd * (self.margin.upper_shelf_from if self.sign > 0 else policy.SHELF_FROM)

    def distance(self, point: np.ndarray) -> float:
        return float(abs(point - self.base.normal.point)[self.coordinate])

    def most_beyond(self, point: np.ndarray, log_height: float) -> float:
        """The log mass if the marginal density stayed this high for as far as the prior goes."""
        return float(log_height + np.log(self.farthest(point)))

    def farthest(self, point: np.ndarray) -> float:
        """The distance to the end of the prior, or to `point` if that lies beyond."""
        return max(self.margin.reach(self.base.normal.point[self.coordinate], self.sign), self.distance(point))

    def log_leverage(self, distance: float) -> float:
        """How much lighter than usual mass this far out may be, and still move the unknown's mean."""
        places = self.base.normal.point[self.coordinate] + self.sign * np.array([0, self.sd, distance])
        here, near, far = self.margin.values_at(places)
        sds = np.abs((far - here) / (near - here))
        return float(np.clip(np.nan_to_num(np.log(sds) - policy.LOG_LEVERAGE_FROM).max(), 0, MAX_LOG_LEVERAGE))


class Walker:
    """Walks profiles. It widens the windows of counts as it goes, and notes where they could not follow."""

    def __init__(self, density: Density) -> None:
        self.density = density
        self._max_work = max(policy.MAX_PROFILE_WORK, policy.MAX_PROFILE_WIDENING * density.plan.work)
        self.cut_short: list[int] = []

    def _floor(self, profile: Profile, log_total: float, distance: float) -> float:
        """The least log mass that matters at this distance. No window is widened for a mean's sake."""
        has_window = any(step.is_discrete and not step.is_exact for step in self.density.plan.steps)
        return log_total - policy.NEGLIGIBLE_LOG_MASS - (0 if has_window else profile.log_leverage(distance))

    def may_have_shelf(self, profile: Profile, log_total: float) -> bool:
        """By a few steps of ascent at each node, taking the other unknowns to be as wide as they are at the base."""
        base, ridge = profile.base.normal, profile.ridge
        sd, point = profile.sd, base.point + policy.PROFILE_RATIO * ridge
        log_width_of_others = base.log_mass - base.log_density - np.log(sd / SD_PER_LENGTH)
        for _ in range(MAX_NODES):
            if (start := self._start(profile, point, (policy.PROFILE_RATIO - 1) * (point - base.point))) is None:
                return True
            point, (value, slope) = start, self.density.gradient(start)
            if value > -np.inf and np.isfinite(slope).all():
                point, value = lbfgs(holding(self.density.gradient, base, profile.held), base, start, 20, 0.3)
                if self._is_truncated(point):
                    return True
            log_height, distance = value + log_width_of_others, profile.distance(point)
            if not profile.most_beyond(point, log_height) > self._floor(profile, log_total, profile.farthest(point)):
                break
            # The others can widen out there, so this mark is lower than the one that a shelf itself must reach.
            floor = self._floor(profile, log_total, distance)
            if distance > profile.shelf_from and log_height + np.log(distance) > floor:
                return True
        return False

    def patches(self, profile: Profile, log_total: float) -> list[Patch]:
        """A patch for each node. Steps grow where the ridge is straight and shrink where it bends."""
        points, conditionals = [profile.base.normal.point], list[Mode]()
        step, scales = FIRST_STEP * profile.ridge, profile.base.normal.scales.copy()
        floor, at_most = log_total - policy.NEGLIGIBLE_LOG_MASS, np.inf
        while len(points) < MAX_NODES:
            if not (node := self._node(profile, points[-1], step, scales, floor)):
                if abs(step[profile.coordinate]) < 2 * profile.sd:
                    break
                step /= 2  # the mass may end within the windows' reach
                continue
            point, others = node
            step = (policy.PROFILE_RATIO - 1) * (point - points[-1])
            step *= min(profile.distance(point) / abs(point - points[-1])[profile.coordinate], policy.PROFILE_RATIO / 2)
            points.append(point)
            conditionals.append(others)
            scales[np.delete(np.arange(len(point)), profile.held)] = others.scales
            at_most = profile.most_beyond(point, others.log_mass + _log_width_of_base(profile))
            if not at_most > self._floor(profile, log_total, profile.farthest(point)):
                break
        if at_most > log_total + np.log(policy.MAX_MISSED):
            self.cut_short.append(profile.coordinate)
        return _patches(profile, points, conditionals) if conditionals else []

    def _node(
        self, profile: Profile, last: np.ndarray, step: np.ndarray, scales: np.ndarray, floor: float
    ) -> tuple[np.ndarray, Mode] | None:
        """The next point on the ridge, and the others' Normal there. None if no window reaches it."""
        groups, halvings = independent_groups(self.density.plan), 0
        # A step that falls off a cliff may have passed over much that lies at its edge.
        height = self.density.value(last)
        cliff = height - CLIFF if height > profile.base.normal.log_density - CLIFF else -np.inf
        while (point := self._start(profile, last, step / 2**halvings)) is not None:
            straight = self.density.value(point)
            others = conditional_mode(self.density.gradient, point, groups, profile.held, scales)
            point[np.delete(np.arange(len(point)), profile.held)] = others.point
            if self._is_truncated(point):
                if not self._widen():
                    break
                continue
            matters = others.log_mass + _log_width_of_base(profile) + np.log(profile.distance(point)) > floor
            is_bent = matters and others.log_density - straight > MAX_BEND * max(1, len(others.point) / 2)
            is_too_long = is_bent or others.log_density < cliff
            if halvings == MAX_HALVINGS or not is_too_long:
                return point, others
            halvings += 1
        return None

    def _start(self, profile: Profile, last: np.ndarray, step: np.ndarray) -> np.ndarray | None:
        """A `step` on from `last`, with the others either going along or staying. None if no window reaches it."""
        onward, level = last + step, last.copy()
        level[profile.held] = onward[profile.held]
        while self._is_truncated(point := max(onward, level, key=self.density.value)):
            if not self._widen():
                return None
        return point

    def _is_truncated(self, point: np.ndarray) -> bool:
        if self.density.plan.is_exact:
            return False
        found = recover(self.density, point[None], np.random.default_rng(0), activity="")
        return bool(found.logs[0] > -np.inf and found.left_out[0] > TRUNCATED)

    def _widen(self) -> bool:
        plan = finer_plan(self.density.plan)
        plan = plan and (finer_plan(plan) or plan)  # two steps at once, since binding a density takes time
        if not plan or plan.work > self._max_work:
            return False
        self.density = Density(plan)
        return True


def _log_width_of_base(profile: Profile) -> float:
    """In the coordinates that were already out on shelves."""
    return float(np.log(profile.base.normal.scales[list(profile.base.ranges)] / SD_PER_LENGTH).sum())


def _patches(profile: Profile, points: list[np.ndarray], conditionals: list[Mode]) -> list[Patch]:
    """Each node stands for the stretch half way to its neighbours. The first of `points` is the base's."""
    path = np.array([*points, 2 * points[-1] - points[-2]])
    places = path[:, profile.coordinate]
    tangents, ends = np.gradient(path, places, axis=0), (places[1:] + places[:-1]) / 2
    return [
        Patch(
            _normal(profile, point, others, tangent * abs(stop - start) * SD_PER_LENGTH),
            profile.base.ranges | {profile.coordinate: (min(start, stop), max(start, stop))},
        )
        for point, others, tangent, start, stop in zip(points[1:], conditionals, tangents[1:], ends, ends[1:])
    ]


def _normal(profile: Profile, point: np.ndarray, others: Mode, along: np.ndarray) -> Mode:
    """The others' Normal at `point`, drawn out `along` the profile and along those that led to its base."""
    earlier, moving = list(profile.base.ranges), np.delete(np.arange(len(point)), profile.held)
    shared = moving if others.shared is None else moving[others.shared]
    scales, root = profile.base.normal.scales.copy(), np.zeros((len(point), len(shared) + len(profile.held)))
    scales[moving], scales[profile.coordinate] = others.scales, abs(along[profile.coordinate])
    root[moving, : len(shared)], root[:, -1] = others.root, along
    root[earlier, len(shared) + np.arange(len(earlier))] = scales[earlier]
    return Mode(point, others.log_density, scales, root, None if others.shared is None else np.r_[shared, profile.held])
