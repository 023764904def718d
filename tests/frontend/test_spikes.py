"""A prior's scale of exactly 0, in some states or groups, is refused: a fit would rule those out."""

import pandas as pd
import pytest

import bayesmodels as bm

DATA = pd.DataFrame({"y": [1.5, 2, 3, 4], "x": [1, 2, 4, 8], "g": list("aabb")})
PRIORS = {"s, r": "HalfNormal(1)", "w": "Beta(2, 2)", "z": "Bernoulli(0.5)", "c": "Categorical([0.2, 0.3, 0.5])"}


def load(prior, **keys):
    model = f"y ~ Normal(f + s + r + w + z + c + n, 1)\nn ~ Poisson(30)\n{prior}"
    return bm.load({"model": model, "priors": PRIORS, **keys}, DATA)


@pytest.mark.parametrize(
    "prior",
    [
        "f ~ Normal(0, s * z)",
        "f ~ Normal(0, var=s * z)",
        "f[g] ~ Normal(0, t)\nt ~ Choice([1, 0.5, 0])",
        "f ~ Laplace(0, (1 - z) * sqrt(1 - w))",
        "f[g] ~ Normal(0, where(c == 2, 0, s))",
        "f ~ Spline(x, trend=1, bend=z)",
        "f[g] ~ GP(x, sd=s * (g == b), length=1)",
    ],
)
def test_a_scale_that_is_switched_to_zero_is_refused(prior):
    with pytest.raises(bm.InputError, match="of `f` is 0 for some groups or states"):
        load(prior)


def test_so_is_a_hypothesis_that_pins_one_groups_scale_to_zero():
    analysis = load("f[g] ~ Spline(x, trend=1, bend=t[g])\nt[g] ~ HalfNormal(1)", hypotheses={"Straight": {"t[a]": 0}})
    with pytest.raises(bm.InputError, match="the `bend` of `f` is 0 for some groups"):
        analysis.varied(analysis.config.hypotheses["Straight"])


@pytest.mark.parametrize("scale", ["where(z, s, 0.01)", "abs(s - r)", "sqrt(n)", "s * c", "exp(-2000 * s)"])
def test_a_scale_that_only_comes_near_zero_is_taken(scale):
    assert "f" in load(f"f ~ Normal(0, {scale})").model.fitted
