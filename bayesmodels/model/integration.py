"""Works an integral out. On arrays, finer rules are tried until two agree. On Symbols, one rule is used.

The nodes of a rule take a new first axis, so whatever does not hold the variable is computed once.
"""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from itertools import pairwise

import numpy as np
from numpy.polynomial import Legendre

from bayesmodels.arrays import Array, drop_axis, is_known, shape_of, total, where
from bayesmodels.catalog import FUNCTIONS
from bayesmodels.model import expr as e
from bayesmodels.model.expr import Expr
from bayesmodels.model.integral import Integral, Variable
from bayesmodels.records import frozen

TOLERANCE = 1e-6
"""How far two rules may differ, as a share of the integral of the body's size. The finer is then much nearer."""
SIZE_TOLERANCE = 0.05
"""The same for that integral itself. Where it grows with each rule, two infinite halves only seem to cancel."""
ROUNDING = 1e-15
"""What a body such as 1 - inv_logit(r) can be out by, however small it is. Only the last rule is allowed this."""
MAX_NODES = 1_000_000
"""Of nested integrals together."""
CELLS_AT_ONCE = 100_000
INSIDE = 1e-14
"""Nodes keep this far inside the limits, where the body may jump or be infinite."""
LARGEST_LOG = 700.0
"""Far-out nodes overflow exp and powers. Held just below that, 0 times them is 0, in the gradient too."""

USUAL_RULE, RULE_COUNT = 1, 10
"""Rules are numbered from 0, the coarsest. A fit begins with the usual one."""

type Scaling = Callable[[e.Scaled], tuple[float, float]]


@frozen()
class Rule:
    """On the range from 0 to 1."""

    nodes: np.ndarray
    rest: np.ndarray
    """1 less each node, without the rounding of that difference."""
    weights: np.ndarray
    crowds_the_ends: bool


def _lobatto(size: int) -> Rule:
    """Gauss's rule with the ends among its nodes, so that a narrow peak at one of them is seen."""
    polynomial = Legendre.basis(size - 1)
    x = np.r_[-1, np.sort(polynomial.deriv().roots().real), 1]
    nodes = np.maximum((1 + x) / 2, INSIDE)
    return Rule(nodes, nodes[::-1], 1 / (size * (size - 1) * polynomial(x) ** 2), False)


def _tanh_sinh(steps: int, reach: float) -> Rule:
    """Takahasi and Mori's rule, which bears poles at the ends and an infinite range."""
    t = np.arange(-int(reach * steps), int(reach * steps) + 1) / steps
    nodes = 1 / (1 + np.exp(-np.pi * np.sinh(t)))
    return Rule(nodes, nodes[::-1], np.pi * np.cosh(t) * nodes * nodes[::-1] / steps, True)


@cache
def _rules() -> list[Rule]:
    # Each reaches further than the last, so a tail that matters, or that diverges, shows as a disagreement.
    return [*map(_lobatto, (12, 20, 40)), *(_tanh_sinh(16 * 2**k, 3.2 + 0.2 * k) for k in range(7))]


def rules_for(node: Integral) -> dict[int, Rule]:
    """By number, coarsest first."""
    return {
        number: rule
        for number, rule in enumerate(_rules())
        if len(rule.nodes) ** node.nesting <= MAX_NODES and (rule.crowds_the_ends or not node.is_endless)
    }


def integrate(node: Integral, leaves: Mapping[Expr, Array], scaling: Scaling, number: int | None) -> Array:
    """By the rule with this `number`, if one is given. Otherwise, arrays get NaN where no two rules agree."""
    rules = rules_for(node)
    fixed = rules[int(np.clip(USUAL_RULE if number is None else number, min(rules), max(rules)))]
    shape = np.broadcast_shapes((1,), *map(shape_of, leaves.values()))
    if not is_known(*leaves.values()):
        return _Body(dict(leaves), len(shape), fixed, scaling).integral(node)[0]
    cells = {leaf: _flat(value, shape) for leaf, value in leaves.items()}

    def by(rule: Rule, chosen: np.ndarray) -> np.ndarray:
        found, step = np.empty((2, len(chosen))), max(1, CELLS_AT_ONCE // len(rule.nodes) ** node.nesting)
        for start in range(0, len(chosen), step):
            part = slice(start, start + step)
            body = _Body({leaf: v[chosen[part]] if np.ndim(v) else v for leaf, v in cells.items()}, 1, rule, scaling)
            found[0, part], found[1, part] = body.integral(node, with_size=True)
        return found

    every = np.arange(np.prod(shape))
    with np.errstate(all="ignore"):
        if number is not None:
            return by(fixed, every)[0].reshape(shape)
        width = np.nan_to_num(np.abs(cells[node.upper] - cells[node.lower]), posinf=0.0) + np.zeros(len(every))
        return _until_settled(by, list(rules.values()), width).reshape(shape)


def _flat(value: Array, shape: tuple[int, ...]) -> Array:
    return np.ravel(value)[0] if np.size(value) == 1 else np.broadcast_to(value, shape).ravel()


def _until_settled(by: Callable[[Rule, np.ndarray], np.ndarray], rules: list[Rule], width: np.ndarray) -> np.ndarray:
    result, waiting = np.full(len(width), np.nan), np.arange(len(width))
    before, size_before = by(rules[0], waiting)
    for rule in rules[1:]:
        found, size = by(rule, waiting)
        is_last = rule is rules[-1]
        allowed = TOLERANCE * size + (ROUNDING * width[waiting] if is_last else np.finfo(float).tiny)
        # Rules that find nothing at all may have stepped over a narrow peak.
        is_settled = (np.abs(found - before) <= allowed) & ((size > 0) | rule.crowds_the_ends | is_last)
        is_settled &= np.isfinite(found) & (np.abs(size - size_before) <= SIZE_TOLERANCE * size + allowed)
        result[waiting[is_settled]] = found[is_settled]
        is_open = ~is_settled & np.isfinite(found)
        waiting, before, size_before = waiting[is_open], found[is_open], size[is_open]
        if not len(waiting):
            break
    return result


@frozen()
class _Body:
    """Evaluates the parts that hold a variable."""

    known: dict[Expr, Array]
    axes: int
    """How many the values so far may have."""
    rule: Rule
    scaling: Scaling

    def __call__(self, expr: Expr) -> Array:
        if expr not in self.known:
            self.known[expr] = self._evaluate(expr)
        return self.known[expr]

    def _evaluate(self, expr: Expr) -> Array:
        match expr:
            case e.Named(body):
                return self(body)
            case e.Scaled(body):
                centre, scale = self.scaling(expr)
                return (self(body) - centre) / scale
            case e.Apply("-", (e.Const(1), other)) if _is_exp(inner := e.unwrap(other)):  # or far tails round to 0
                return -np.expm1(np.minimum(self(inner.inline[0]), LARGEST_LOG))
            case e.Apply("exp", (power,)):
                return np.exp(np.minimum(self(power), LARGEST_LOG))
            case e.Apply("^", (base, power)) if power.constant not in (1, 2, 3, 4):
                return _power(self(base), self(power))
            case e.Apply(function, args):
                return FUNCTIONS[function].apply(*map(self, args))
            case Integral():
                return self.integral(expr)[0]
            case Variable():
                raise expr.unset()
        raise TypeError(expr)

    def integral(self, node: Integral, with_size: bool = False) -> tuple[Array, Array]:
        """Its value and, if that is wanted, the integral of the size of its body."""
        value: Array = np.zeros(1)
        size: Array = np.zeros(1)
        for start, stop in pairwise(self._edges(node)):
            is_empty = start == stop
            if is_known(is_empty) and np.all(is_empty):
                continue
            points, weights = self._nodes(start, stop)
            at_points = _Body({**self.known, node.variable: points}, self.axes + 1, self.rule, self.scaling)
            terms = weights * at_points(node.body)
            value = value + where(is_empty, 0.0, self._summed(terms))
            if with_size:
                size = size + where(is_empty, 0.0, self._summed(np.abs(terms)))
        return value, size

    def _summed(self, terms: Array) -> Array:
        return drop_axis(total(terms, -self.axes - 1), -self.axes - 1)

    def _edges(self, node: Integral) -> list[Array]:
        """The limits, and in order between them the points at which the range is cut."""
        lower, upper = self(node.lower), self(node.upper)
        points = [self(point) for point in node.corners + (node.shoulders if self.rule.crowds_the_ends else [])]
        points += self._centres(node) if self.rule.crowds_the_ends else []
        points = [p for p in points if not any(is_known(p, end) and np.all(p == end) for end in (lower, upper))]
        if not points and np.any(_is_infinite(lower) & _is_infinite(upper)):
            points = [np.float64(0)]
        least, most = np.minimum(lower, upper), np.maximum(lower, upper)
        points = [np.minimum(np.maximum(where(np.abs(p) < np.inf, p, 0.0), least), most) for p in points]
        for last in range(1, len(points)):  # an insertion sort, without a branch
            for k in range(last, 0, -1):
                points[k - 1], points[k] = np.minimum(points[k - 1], points[k]), np.maximum(points[k - 1], points[k])
        return [lower, *(where(upper < lower, down, up) for up, down in zip(points, reversed(points))), upper]

    def _centres(self, node: Integral) -> list[Array]:
        """A curve in `standardize(date)` lies about the mean date, which is a speck in a range without end."""
        nodes = e.walk(node.body, inline_only=True) if node.is_endless else ()
        scaled = (own for own in nodes if isinstance(own, e.Scaled) and e.unwrap(own.body) is node.variable)
        return list(map(np.float64, {self.scaling(own)[0] for own in scaled}))

    def _nodes(self, start: Array, stop: Array) -> tuple[Array, Array]:
        """The points from `start` to `stop`, and their weights."""
        nodes, rest, weights = self._columns
        sign = where(stop < start, -1.0, 1.0)
        starts_far, stops_far = _is_infinite(start), _is_infinite(stop)
        near_start, near_stop = start + sign * INSIDE * np.abs(start), stop - sign * INSIDE * np.abs(stop)
        points = rest * where(starts_far, near_stop, near_start) + nodes * where(stops_far, near_start, near_stop)
        if not np.any(is_far := starts_far | stops_far):
            return points, weights * (stop - start)
        # From the finite end, the distance is the odds of the node.
        outward = np.where(stops_far, 1.0, np.where(starts_far, -1.0, 0.0))
        width = where(is_far, 0.0, stop) - where(is_far, 0.0, start)
        return points + sign * outward * (nodes / rest), weights * (width + sign * is_far / np.square(rest))

    @cached_property
    def _columns(self) -> list[np.ndarray]:
        return [array.reshape(-1, *[1] * self.axes) for array in (self.rule.nodes, self.rule.rest, self.rule.weights)]


def _is_exp(expr: Expr) -> bool:
    return isinstance(expr, e.Apply) and expr.function == "exp" and bool(expr.variables)


def _is_infinite(limit: Array) -> Array:
    return np.isinf(limit) if is_known(limit) else np.False_


def _power(base: Array, power: Array) -> Array:
    if is_known(power):
        return np.minimum(np.power(base, power), np.exp(LARGEST_LOG))
    return np.exp(np.minimum(power * np.log(base), LARGEST_LOG))  # a continuous power needs a base above 0 anyway
