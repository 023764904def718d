"""With a flat prior on its log, the variance of n log values has a scaled inverse chi-square posterior."""

import numpy as np
import pytest
from models import load

from bayesmodels.inference.posterior import Posterior
from bayesmodels.results.tails import lacks_mean


@pytest.mark.parametrize("law", ["y ~ LogNormal(m, s)", "log(y) ~ Normal(m, s)", "log(y) ~ Normal(m, precision=1/s^2)"])
@pytest.mark.parametrize(("count", "lacks"), [(5, True), (60, False)])
def test_a_new_value_has_no_mean_if_far_draws_of_the_sd_decide_it(law, count, lacks):
    analysis = load(law + "\nm ~ Normal(0, 9)\ns ~ HalfCauchy(5)", {"y": [1.5, 2.5]})
    sds = np.sqrt((count - 1) / np.random.default_rng(1).chisquare(count - 1, (4000, 1)))
    (part,) = analysis.question("y()").parts
    posterior = Posterior("exact", "", 1, {"m": 0 * sds, "s": sds})
    assert lacks_mean(analysis.model, posterior, part.expr, part.plate).item() is lacks
