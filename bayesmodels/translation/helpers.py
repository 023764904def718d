"""What PyMC lacks. A script gets a copy of those that it uses, so they rest on nothing else of ours."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt


class NonCentred(pm.distributions.transforms.Transform):
    """The sampler moves (x - mu) / sigma, which has no funnel. The model is the same without it."""

    name = "noncentred"

    def forward(self, value, *inputs):
        return (value - inputs[-2]) / inputs[-1]

    def backward(self, value, *inputs):
        return inputs[-2] + inputs[-1] * value

    def log_jac_det(self, value, *inputs):
        return pt.log(inputs[-1]) + pt.zeros_like(value)


class NonCentredJointly(pm.distributions.transforms.Transform):
    """The sampler moves uncorrelated scores, which have no funnel. The model is the same without it."""

    name = "noncentred"

    def forward(self, value, *inputs):
        return pt.linalg.solve_triangular(pt.linalg.cholesky(inputs[-1]), value - inputs[-2], lower=True, b_ndim=1)

    def backward(self, value, *inputs):
        return inputs[-2] + (pt.linalg.cholesky(inputs[-1]) * value[..., None, :]).sum(axis=-1)

    def log_jac_det(self, value, *inputs):
        diagonal = pt.diagonal(pt.linalg.cholesky(inputs[-1]), axis1=-2, axis2=-1)
        return (pt.log(diagonal) + pt.zeros_like(value)).sum(axis=-1)


def custom(name, draw, logp, *parameters, **keywords):
    """A variable that is simulated as `draw`, and has the log density logp(value, *parameters)."""
    return pm.CustomDist(
        name,
        draw,
        *parameters,
        dist=lambda draw, *_: draw,
        logp=lambda value, _, *parameters: logp(value, *parameters),
        **keywords,
    )


def tied(name, *sources):
    """Data that were worked out from the `sources`. Setting only those is an error: these would be out of date."""
    model = pm.modelcontext(None)

    def is_as_built(data):
        now, built = data.ravel(), pt.as_tensor(data.get_value().ravel())
        return pt.eq(now.size, built.size) & pt.eq(now[: built.size], built[: now.size]).all()

    check = pytensor.raise_op.CheckAndRaise(ValueError, f"Set {name} too, which rests on {' and '.join(sources)}.")
    return check(model[name], pt.all([is_as_built(model[source]) for source in sources]) | ~is_as_built(model[name]))


def hidden(name, draws):
    """A state that is summed out of the density. Its draws from the prior serve only to simulate data."""
    draws.name = name
    return draws


def elsewhere(value):
    """For a variable whose density is part of another's."""
    return pt.zeros(value.shape)


def states(values, depth=1):
    """Along an axis of their own, with room after it for the members and for the states of coarser groups."""
    return pt.as_tensor(np.reshape(values, (-1,) + (1,) * depth))


def steady(x, *edges):
    """Where a state puts x at the edge of its range, its gradient would be 0/0. This makes it 0."""
    for edge in edges:
        x = pt.where(pt.eq(x, edge), edge, x)
    return x


def sum_out(log_joint):
    """Over the first axis. Minus infinity is raised a little, which keeps the gradient finite."""
    return pt.logsumexp(pt.where(log_joint > -1e100, log_joint, -1e100), axis=0)


def forward(log_joint, steps, ndim):
    """The forward algorithm, for terms by state before, state and member. steps[t, group] is a member, or -1."""
    terms = pt.moveaxis(pt.atleast_Nd(log_joint, n=ndim)[..., steps], -2, 0)

    def advance(terms, members, so_far):
        return pt.where(members >= 0, sum_out(so_far[:, None] + terms), so_far)

    first = terms[0, 0]
    if steps.type.shape[0] == 1:
        return sum_out(first)
    return sum_out(pytensor.scan(advance, [terms[1:], steps[1:]], first, return_updates=False)[-1])


def unroll(advance, count, sizes, *parameters):
    """Draws chains of these sizes, by calling advance(step, *chains, *parameters) for each step."""
    step, chains, slots = pt.lscalar(), [pt.vector() for _ in sizes], [own.type() for own in parameters]
    moved = advance(step, *chains, *slots)
    generators = pm.pytensorf.collect_default_updates(moved)

    def repeat(*inputs):
        given = dict(zip([step, *chains, *generators, *slots], inputs))
        return pytensor.graph.graph_replace([*moved, *generators.values()], given, strict=False)

    starts = [pt.zeros(size) for size in sizes] + list(generators)
    paths = pytensor.scan(repeat, pt.arange(count), starts, list(parameters), return_updates=False, return_list=True)
    return [path[-1] for path in paths[: len(sizes)]]


def sum_by(x, groups, size, where=None):
    """Adds up the last axis within groups."""
    x = pt.atleast_1d(x if where is None else pt.where(where, x, 0))
    leading = [length or x.shape[axis] for axis, length in enumerate(x.type.shape[:-1])]
    return pt.zeros((*leading, size))[..., groups].inc(x)


def mean_by(x, groups, size, where=None):
    return sum_by(x, groups, size, where) / sum_by(pt.ones_like(x), groups, size, where)


def sd_by(x, groups, size, where=None):
    squares = sum_by((x - mean_by(x, groups, size, where)[groups]) ** 2, groups, size, where)
    return pt.sqrt(squares / (sum_by(pt.ones_like(x), groups, size, where) - 1))


def max_by(x, groups, size, where=None):
    x = x if where is None else pt.where(where, x, -np.inf)
    return pt.where(pt.eq(groups, pt.arange(size)[:, None]), x, -np.inf).max(axis=-1)


def min_by(x, groups, size, where=None):
    return -max_by(-x, groups, size, where)


def cubic_spline(u, knots, at_knots, group=0):
    """at_knots[group] holds the values at the knots, then the slopes. Past the last knot, it runs straight on."""
    count, within = knots.shape[0], pt.clip(u, knots[0], knots[-1])
    cell = pt.clip((within[..., None] > knots).sum(axis=-1) - 1, 0, count - 2)
    left, right, left_slope, right_slope = (at_knots[group, cell + shift] for shift in (0, 1, count, count + 1))
    width = knots[cell + 1] - knots[cell]
    t = (within - knots[cell]) / width
    bends = width * t * (1 - t) * ((1 - t) * left_slope - t * right_slope)
    beyond = (u - within) * pt.where(u < within, left_slope, right_slope)
    return left + (right - left) * t * t * (3 - 2 * t) + bends + beyond


def distances(points):
    return pt.sqrt(((points[:, None] - points) ** 2).sum(axis=-1))


def exponential(r):
    return pt.exp(-r)


def matern32(r):
    return (1 + np.sqrt(3) * r) * pt.exp(-np.sqrt(3) * r)


def matern52(r):
    return (1 + np.sqrt(5) * r + 5 * r**2 / 3) * pt.exp(-np.sqrt(5) * r)


def squared_exponential(r):
    return pt.exp(-(r**2) / 2)


def centred(x, parts):
    """Less the mean of each connected part. An area with no neighbour keeps its value."""
    sizes = sum_by(pt.ones_like(x), parts, x.size)[parts]
    return pt.where(sizes > 1, x - sum_by(x, parts, x.size)[parts] / sizes, x)


def icar_dist(pairs, scales, parts, log_determinant, size):
    together = pt.eq(parts[:, None], parts)
    links = pt.zeros(together.shape)[pairs[0], pairs[1]].set(scales[pairs[0]])
    precision = pt.diag((links + links.T).sum(axis=1)) - links - links.T + together / together.sum(axis=1)
    return pt.linalg.solve_triangular(pt.linalg.cholesky(precision).T, pm.Normal.dist(size=parts.shape), lower=False)


def icar_logp(value, pairs, scales, parts, log_determinant):
    """Neighbours are alike. Each part's mean, which `centred` removes, is Normal so that it can be sampled."""
    differences = scales[pairs[0]] * (value[pairs[0]] - value[pairs[1]]) ** 2
    means = sum_by(value, parts, value.size)[parts] / sum_by(pt.ones_like(value), parts, value.size)[parts]
    return (log_determinant - differences.sum() - (means**2).sum() - value.size * np.log(2 * np.pi)) / 2


def shares(weights):
    return weights / weights.sum(axis=-1, keepdims=True)


def cloglog(p):
    return pt.log(-pt.log1p(-p))


def inv_cloglog(x):
    return -pt.expm1(-pt.exp(x))


def in_order_dist(draws, size):
    return pt.sort(draws)


def in_order_logp(value, dist):
    """Keeping n values in increasing order multiplies their density by n!."""
    return pm.logp(dist, value) + pt.gammaln(value.size + 1) / value.size


def in_order_support_point(rv, size, dist):
    return pt.sort(dist)


def choice_dist(values, p, size):
    position = pm.Categorical.dist(p=p, size=size)
    return (values * pt.eq(position[..., None], pt.arange(values.shape[-1]))).sum(axis=-1)


def choice_logp(value, values, p):
    return pt.log(steady((pt.eq(value[..., None], values) * p).sum(axis=-1), 0))


def choice_logcdf(value, values, p):
    return pt.log(steady((p * (values <= value[..., None])).sum(axis=-1), 0))


def mixture_dist(w, *draws_and_size):
    *draws, size = draws_and_size
    chosen = pm.Categorical.dist(p=w, size=size)
    return sum(pt.where(pt.eq(chosen, k), own, 0) for k, own in enumerate(draws))


def mixture_logp(value, w, *dists):
    terms = (pt.log(w[..., k]) + pm.logp(dist, value) for k, dist in enumerate(dists))
    return sum_out(pt.stack(pt.broadcast_arrays(*terms)))


def zero_inflated_dist(p_zero, draws, size):
    return pt.where(pm.Bernoulli.dist(p=p_zero, size=size), 0, draws)


def zero_inflated_logp(value, p_zero, dist):
    rest = pt.log1p(-p_zero) + pm.logp(dist, value)
    return pt.where(pt.eq(value, 0), pt.logaddexp(pt.log(p_zero), rest), rest)


def hurdle_dist(p_zero, draws, size):
    return pt.where(pm.Bernoulli.dist(p=p_zero, size=size), 0, draws)


def hurdle_logp(value, p_zero, dist):
    """`dist` gives no 0. It is asked about the largest value there instead, which keeps its gradient finite."""
    rest = pm.logp(dist, pt.where(pt.eq(value, 0), pt.where(value.max() > 0, value.max(), 1), value))
    return pt.where(pt.eq(value, 0), pt.log(p_zero), pt.log1p(-p_zero) + rest)


def log_logistic_dist(shape, scale, size):
    return pt.exp(pm.Logistic.dist(mu=pt.log(scale), s=1 / shape, size=size))


def log_logistic_logp(value, shape, scale):
    logp = pm.logp(pm.Logistic.dist(mu=pt.log(scale), s=1 / shape), pt.log(value)) - pt.log(value)
    return pt.where(value > 0, logp, -np.inf)


def log_logistic_logcdf(value, shape, scale):
    return pt.where(value > 0, -pt.softplus(-shape * pt.log(value / scale)), -np.inf)


def gamma_dist(shape, rate, size):
    return pm.Gamma.dist(alpha=shape, beta=rate, size=size)


def gamma_logp(value, shape, rate):
    return pm.logp(pm.Gamma.dist(alpha=shape, beta=rate), value)


def gamma_logcdf(value, shape, rate):
    """PyMC's own rounds to 0 once less than 1e-16 lies above, which makes a long survivor impossible."""
    is_high, x = rate * value > shape, rate * value
    above, below = pt.gammaincc(shape, pt.where(is_high, x, shape)), pt.gammainc(shape, pt.where(is_high, shape, x))
    return pt.where(is_high, pt.log1p(-above), pt.log(below))


def skew_normal_dist(mu, sigma, alpha, size):
    return pm.SkewNormal.dist(mu=mu, sigma=sigma, alpha=alpha, size=size)


def skew_normal_logp(value, mu, sigma, alpha):
    return pm.logp(pm.SkewNormal.dist(mu=mu, sigma=sigma, alpha=alpha), value)


def skew_normal_logcdf(value, mu, sigma, alpha):
    z = (value - mu) / sigma
    return pt.log(pm.math.invprobit(z) - 2 * pt.owens_t(z, alpha))


def von_mises_dist(mean, kappa, start, size):
    """An angle on the turn of the circle that begins at `start`."""
    return start + (pm.VonMises.dist(mu=mean, kappa=kappa, size=size) - start) % (2 * np.pi)


def von_mises_logp(value, mean, kappa, start):
    return pm.logp(pm.VonMises.dist(mu=mean, kappa=kappa), (value + np.pi) % (2 * np.pi) - np.pi)


def flat_logp(value, lower, upper):
    return pt.where((lower <= value) & (value <= upper), 0.0, -np.inf)


def flat_support_point(rv, size, lower, upper):
    return pt.zeros_like(rv) + pt.clip(0, lower + 1, upper - 1)


def improper_beta_logp(value, a, b):
    return (a - 1) * pt.log(value) + (b - 1) * pt.log1p(-value)


def improper_beta_support_point(rv, size, a, b):
    return pt.full_like(rv, 0.5)


def log_scale_dist(draws, size):
    return pt.exp(draws)


def log_scale_logp(value, dist):
    return pm.logp(dist, pt.log(value)) - pt.log(value)


def log_scale_logcdf(value, dist):
    return pm.logcdf(dist, pt.log(value))


def log10_scale_dist(draws, size):
    return 10.0**draws


def log10_scale_logp(value, dist):
    return pm.logp(dist, pt.log10(value)) - pt.log(value * np.log(10))


def log10_scale_logcdf(value, dist):
    return pm.logcdf(dist, pt.log10(value))


def sqrt_scale_dist(draws, size):
    return pt.maximum(draws, 0) ** 2


def sqrt_scale_logp(value, dist):
    """The slope of the root is infinite at 0. It is a constant of the data, so it is left out there."""
    return pm.logp(dist, pt.sqrt(value)) - pt.log(pt.where(value > 0, 4 * value, 1)) / 2


def sqrt_scale_logcdf(value, dist):
    return pm.logcdf(dist, pt.sqrt(value))


def logit_scale_dist(draws, size):
    return pm.math.invlogit(draws)


def logit_scale_logp(value, dist):
    return pm.logp(dist, pm.math.logit(value)) - pt.log(value) - pt.log1p(-value)


def logit_scale_logcdf(value, dist):
    return pm.logcdf(dist, pm.math.logit(value))


def multinomial_logp(counts, p):
    """PyMC's own would not broadcast over states. A class with no count adds nothing, even if it has no chance."""
    orders = pt.gammaln(counts.sum(axis=-1) + 1) - pt.gammaln(counts + 1).sum(axis=-1)
    return orders + (counts * pt.log(pt.where(counts > 0, steady(p, 0), 1))).sum(axis=-1)


def between_dist(draws, lower, upper, inside, size):
    return draws + pt.zeros_like(draws)


def between_logp(value, dist, lower, upper, inside):
    """Above `lower` and at most `upper`, or exactly both. `inside` stands in for an open end, whose gradient is 0/0."""
    is_exact = pt.eq(lower, upper)
    has_lower, has_upper = ~is_exact & (lower > -np.inf), ~is_exact & (upper < np.inf)
    lower, upper = pt.where(has_lower, lower, inside), pt.where(has_upper, upper, inside)
    below = pt.where(has_lower, pm.logcdf(dist, lower), -np.inf), pt.where(has_upper, pm.logcdf(dist, upper), 0)
    above = pt.where(has_lower, pm.logccdf(dist, lower), 0), pt.where(has_upper, pm.logccdf(dist, upper), -np.inf)
    is_right = above[0] < below[1]  # the difference of the smaller tails keeps its digits
    larger, smaller = pt.where(is_right, above[0], below[1]), pt.where(is_right, above[1], below[0])
    return pt.where(is_exact, pm.logp(dist, inside), larger + pt.log1p(-pt.exp(smaller - larger)))


def held(x):
    """A power of e, below the overflow that the far nodes of an integral would meet."""
    return pt.minimum(x, 700)


def integral(body, lower, upper, *cuts, steps=32):
    """By the tanh-sinh rule, on each piece between the `cuts`. More `steps` make it finer."""
    ndim = max(pt.as_tensor(own).ndim for own in (body(pt.dscalar()), lower, upper, *cuts))
    lower, upper, *cuts = (pt.atleast_Nd(pt.cast(own, "float64"), n=ndim) for own in (lower, upper, *cuts))
    least, most = pt.minimum(lower, upper), pt.maximum(lower, upper)
    cuts = [pt.clip(pt.where(pt.abs(cut) < np.inf, cut, 0), least, most) for cut in cuts]
    edges = pt.sort(pt.stack(pt.broadcast_arrays(least, *cuts, most)), axis=0)
    t = np.arange(-3.5, 3.501, 1 / steps).reshape(-1, *[1] * (ndim + 1))
    nodes = 1 / (1 + np.exp(-np.pi * np.sinh(t)))
    rest, start, stop = nodes[::-1], edges[:-1], edges[1:]
    start, stop = pt.where(pt.isinf(start), stop, start), pt.where(pt.isinf(stop), start, stop)
    outward = 1.0 * pt.isinf(edges[1:]) - pt.isinf(edges[:-1])
    inset = pt.where(pt.eq(outward, 0), 1e-14, 0)  # the body may jump or be infinite at an edge
    points = rest * (start + inset * pt.abs(start)) + nodes * (stop - inset * pt.abs(stop)) + outward * nodes / rest
    points = pt.where(edges[:-1] < edges[1:], points, pt.clip(1, least, most))  # a piece of no width, anywhere but 0
    weights = np.pi * np.cosh(t) * nodes * rest / steps * (stop - start + pt.abs(outward) / rest**2)
    return pt.where(upper < lower, -1, 1) * (weights * body(points)).sum(axis=(0, 1))
