"""A total of what sites have is refused, or counts each site once, however many visits it had."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from models import load
from unfitted import answers

import bayesmodels as bm

AREA, IS_NORTH, STATES, RATE = np.array([2.0, 3, 5, 7]), np.array([1, 1, 0, 1]), np.array([1, 4, 2, 3]), 1.5
SITES = pd.DataFrame({"site": list("ABCD"), "area": AREA, "region": np.where(IS_NORTH, "north", "south"), "count": 1})
MODEL = """N[site] ~ Poisson(mu)
mu = rate * area
count ~ Binomial(N, p)
p = 1 / (1 + rate * area)
restored = 2 * rate * area
rate ~ Gamma(2, 1)"""

PARTS = {"N": STATES, "N[site]": STATES, "mu": RATE * AREA, "area": AREA, "(region == north)": IS_NORTH}
PARTS |= {"p": 1 / (1 + RATE * AREA), "restored": 2 * RATE * AREA, "p(area=2 * area)": 1 / (1 + 2 * RATE * AREA)}
FACTORS = {"1": 1, "rate": RATE, "sqrt(area)": np.sqrt(AREA), "(N > 1)": STATES > 1}
FACTORS |= {"area / sum(area)": AREA / AREA.sum(), "area / sum(area, over=site)": AREA / AREA.sum()}
CONDITIONS = {"": True, "region == north": IS_NORTH, "area > 2": AREA > 2, "N > 1": STATES > 1, "mu < 9": AREA < 6}


@st.composite
def totals(draw):
    part, factor, condition = (draw(st.sampled_from(list(choices))) for choices in (PARTS, FACTORS, CONDITIONS))
    over = draw(st.sampled_from(["", ", over=site"]))
    inside = f"{part} * {factor}{condition and f', where=({condition})'}{over}"
    terms = PARTS[part] * FACTORS[factor] * CONDITIONS[condition]
    if not condition and draw(st.booleans()):
        return f"max(sum({inside}, by=region))", max(terms @ IS_NORTH, terms @ (1 - IS_NORTH))
    return f"sum({inside})", np.sum(terms)


@pytest.fixture(scope="module", params=[2, [3, 1, 2, 1]], ids=["even", "uneven"])
def analysis(request):
    return load(MODEL, SITES.loc[SITES.index.repeat(request.param)].reset_index(drop=True))


@settings(max_examples=60)
@given(above=totals(), below=st.just(("1", 1)) | totals())
def test_each_site_counts_once(analysis, above, below):
    try:
        found = answers(analysis, f"rate * {above[0]} / {below[0]}", N=STATES.tolist(), rate=[RATE])
    except bm.InputError as error:
        assert "over=site" in str(error)
        assume(False)
    assert found["Q"][0] == pytest.approx(RATE * above[1] / below[1])
