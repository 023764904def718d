"""The first level of a category in `dot` must have data, unless the user chose it."""

import numpy as np
import pytest
from models import load
from scipy import special

from bayesmodels.errors import InputError

PLAIN = "y ~ Normal(a + dot(b, soil, x), 1)\na ~ Normal(0, 1)\nb ~ Normal(0, 1)"
HIDDEN = "z[site] ~ Bernoulli(inv_logit(dot(b, soil)))\ny ~ Bernoulli(0.5 * z)\nb ~ Normal(0, 1)"
DATA = {"site": [1, 2, 3], "soil": ["clay", "loam", "sand"], "x": [1.0, 2, 3], "y": [0, 1, 0]}


@pytest.mark.parametrize(
    ("model", "change"), [(PLAIN, {"y": [None, 1, 0]}), (PLAIN, {"x": [None, 2, 3]}), (HIDDEN, {"y": [None, 1, 0]})]
)
def test_a_reference_level_with_no_fitted_row_is_refused(model, change):
    with pytest.raises(InputError, match="`clay` is the reference level of `soil`, but has no fitted row"):
        load(model, DATA | change, missing="drop")


def test_another_level_may_lack_data_and_so_may_one_that_is_listed_first():
    names = ["b[soil=loam]", "b[soil=sand]", "b[x]"]
    assert load(PLAIN, DATA | {"y": [0, None, 1]}).model.element_names("b") == names
    listed = {"soil": {"levels": DATA["soil"]}}
    assert load(PLAIN, DATA | {"y": [None, 0, 1]}, columns=listed).model.element_names("b") == names


def test_a_chains_first_step_may_have_a_dot_of_its_own():
    first = "z[site, first] ~ Bernoulli(inv_logit(dot(b, soil)))\nb ~ Normal(0, 1)"
    model = f"{first}\nz[site, t] ~ Bernoulli(0.2 + 0.5 * z[site, t - 1])\ny ~ Bernoulli(0.5 * z)"
    model = load(model, {name: own * 2 for name, own in DATA.items()} | {"t": [1, 1, 1, 2, 2, 2]}).model
    values = {"b": np.array([[1.0, -2.0]]), "z": np.ones((1, 6))}
    total = sum(factor.log_density(values).sum() for factor in model.prior_factors("z"))
    assert total == pytest.approx(np.log(special.expit([0, 1, -2])).sum() + 3 * np.log(0.7))
