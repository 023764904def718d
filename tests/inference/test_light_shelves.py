"""A mean that mass beyond all the draws decides is withheld. The doses and responses are simulated."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from unfitted import load, values_of

import bayesmodels as bm
from bayesmodels.inference.posterior import Posterior
from bayesmodels.results.tails import lacks_mean

DOSES = np.repeat([0, 1, 3, 10, 30, 100.0], 2)
MODEL = "y ~ Normal(top * share, s)\ntop ~ Normal(0, 100)\ns ~ HalfNormal(10)\n"
SAME_CURVES = [
    "share = x / (x + ed)\ned ~ LogNormal(2, 5)",
    "share = x / (x + ed)\ned = 10^b\nb ~ Normal(2 / log(10), 5 / log(10))",
    "logit(share) = log(x + 1e-30) - b\ned = exp(b)\nb ~ Normal(2, 5)",
]


def true_mean(y):
    """By quadrature over the logs of `ed` and `s`, with `top` integrated out."""
    logs, s = np.linspace(-25, 55, 4001)[:, None], np.geomspace(0.02, 40, 200)
    shape = DOSES / (DOSES + np.exp(logs))
    spread = s**2 + 1e4 * np.sum(shape**2, axis=1, keepdims=True)
    squares = (y @ y - 1e4 * (shape @ y)[:, None] ** 2 / spread) / s**2
    joint = -squares / 2 - np.log(spread) / 2 - (len(y) - 2) * np.log(s) - s**2 / 200 + stats.norm.logpdf(logs, 2, 5)
    return np.sum(special.softmax(joint) * np.exp(logs))


@pytest.mark.slow
@pytest.mark.parametrize(("top", "is_withheld"), [(5, True), (8, True), (300, False)])
@pytest.mark.parametrize("curve", SAME_CURVES)
def test_an_ed50_has_its_true_mean_or_none(curve, top, is_withheld, tmp_path):
    y = top * DOSES / (DOSES + 5) + np.random.default_rng(0).normal(size=12)
    bm.fit({"model": MODEL + curve, "data": {"x": DOSES.tolist(), "y": y.tolist()}}).save(tmp_path / "fit")
    fit, expected = bm.open_fit(tmp_path / "fit"), true_mean(y)
    means = [fit.summary.loc["ed", "mean"], fit.ask("2 * ed").mean / 2]
    assert not fit.problems and np.isfinite(fit.ask("log(ed)").mean)
    if is_withheld:
        assert expected > 1.4 * fit.summary.loc["ed", "median"] and np.isnan(means).all()
    else:
        assert means == pytest.approx([expected] * 2, rel=0.01)


@pytest.mark.parametrize(
    ("text", "lacks"), [("a[2] + 1", True), ("a[2]^2", True), ("a[1]", False), ("log(a[2])", False)]
)
def test_what_grows_with_such_an_unknown_has_no_mean_either(text, lacks):
    analysis = load({"model": "y ~ Poisson(a[g])\na[g] ~ LogNormal(0, 5)"}, pd.DataFrame({"g": [1, 2], "y": [3, 4]}))
    posterior = Posterior("given", "", 1, values_of(analysis.model, {}, 10))
    posterior.withhold_means({"a": [1]})
    (part,) = analysis.question(text).parts
    assert lacks_mean(analysis.model, posterior, part.expr, part.plate).item() is lacks
