"""A pilot's values are taken by name, so they must mean the same in the design."""

import pytest
from models import load

import bayesmodels as bm
from bayesmodels.results.design.scales import check_scales

LOGIT = "y ~ Bernoulli(p)\nlogit(p) = a + b * x"
SPREAD = "y ~ Normal(a + b * x, {}s)\ns ~ HalfNormal(1)"


def check(pilot, planned, x=(1.0, 2, 4), units=("", "")):
    studies = (
        load(
            f"{model}\na ~ Normal(0, 1)\nb ~ Normal(0, 1)",
            {"x": own, "y": 1, "g": list("aab")},
            columns={"x": {"unit": unit} if unit else {"label": "Size"}},
        )
        for model, own, unit in zip((pilot, planned), ((1.0, 2, 4), x), units)
    )
    check_scales(*studies, {"a", "b", "s"})


@pytest.mark.parametrize(
    ("pilot", "planned", "changes", "message"),
    [
        (LOGIT, LOGIT.replace("logit", "probit"), {}, "has logit as the link of"),
        (LOGIT, LOGIT + " / 1000", {}, "the term of `b` in `x`"),
        (LOGIT, LOGIT.replace("* x", "* k\nk = log(x)"), {}, "the term of `b` in `x`"),
        (LOGIT, LOGIT, {"x": (1000.0, 2000, 3000)}, "seems to have another unit"),
        (LOGIT, LOGIT, {"units": ("cm", "mm")}, "has cm as the unit of `x`"),
        ("log(y) ~ Normal(a + b * x, 1)", "y ~ Normal(a + b * x, 1)", {}, "has log as the link of"),
        (SPREAD.format(""), SPREAD.format("precision="), {}, "has sd as the part of `s` in Normal"),
    ],
)
def test_another_link_or_unit_is_refused(pilot, planned, changes, message):
    with pytest.raises(bm.InputError, match=message):
        check(pilot, planned, **changes)


@pytest.mark.parametrize(
    ("pilot", "planned", "changes"),
    [
        (LOGIT, "y ~ Binomial(4, inv_logit(x * b + a))", {}),
        (LOGIT, "y ~ Bernoulli(p)\nlogit(p) = u[g] + b * k\nk = x\nu[g] ~ Normal(a, 1)", {}),
        (LOGIT, LOGIT, {"x": (10.0, 20, 30)}),
        (LOGIT, LOGIT, {"x": (2021.0, 2022, 2023)}),
        ("log(y) ~ Normal(a + b * x, 1)", "y ~ LogNormal(a + b * x, 1)", {}),
    ],
)
def test_the_same_meaning_may_be_written_in_another_way(pilot, planned, changes):
    assert check(pilot, planned, **changes) is None
