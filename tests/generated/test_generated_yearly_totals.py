"""A year's total is refused, or counts each site once, in whatever way sites and years enter the model."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from models import load
from unfitted import answers

import bayesmodels as bm

from .agreement import examples

AREA, FOREST, YEARS = np.array([2.0, 3, 5, 7]), np.array([0.1, 0.4, 0.3, 0.8]), np.array([2020, 2021, 2022])
RAIN = np.array([0.3, -0.2, 0.6])
TERMS = {
    "u[site]": np.arange(1, 5)[:, None],
    "r[region]": np.array([1, 1, 2, 2])[:, None],
    "v[year]": np.arange(1, 4),
    "w[site, year]": np.arange(1, 13).reshape(4, 3),
    "(year - 2019)": YEARS - 2019,
    "exp(forest)": np.exp(FOREST)[:, None],
    "(1 + (year > 2020))": 1 + (YEARS > 2020),
    "exp(rain)": np.exp(RAIN),
}
"""By site and year, where each unknown's members are 1, 2, ..."""
QUESTIONS = ["sum({}, by=year{})", "sum({}, where=(year == 2022){})"]


def monitored(visits, blank):
    cells = zip(product(range(4), YEARS), np.resize(visits, 12))
    rows = [
        {"site": "ABCD"[site], "region": "NNSS"[site], "area": AREA[site], "forest": FOREST[site], "year": year, "y": 1}
        for (site, year), count in cells
        for _ in range(count)
    ]
    table = pd.DataFrame(rows)
    return table.assign(rain=RAIN[table.year - YEARS[0]], y=table.y.mask(table.index.isin(blank)))


@examples(100)
@given(
    terms=st.lists(st.sampled_from(list(TERMS)), max_size=3, unique=True),
    visits=st.sampled_from([[1], [2], [3, 1, 2], [1, 1, 1, 2]]),
    blank=st.sets(st.integers(0, 11), max_size=2),
    question=st.sampled_from(QUESTIONS),
    summed=st.sampled_from(["density * area", "area * density / 1", "expected", "exp(log(density) + log(area))"]),
)
def test_each_site_counts_once_a_year(terms, visits, blank, question, summed):
    lines = ["y ~ Poisson(expected)", "expected = density * area", f"density = {' * '.join(['b', *terms])}"]
    lines += [f"{name} ~ Gamma(2, 1)" for name in ["b", *terms] if re.match(r"\w(\[|$)", name)]
    analysis = load("\n".join(lines), monitored(visits, blank))
    try:
        found = answers(analysis, question.format(summed, ""))
    except bm.InputError as refusal:
        offered = re.search(r"over=(\[.*?\]|\w+)", refusal.problems[0].fix)[0]
        found = answers(analysis, question.format(summed, f", {offered}"))
    totals = AREA @ np.prod([np.broadcast_to(own, (4, 3)) for own in [1, *map(TERMS.get, terms)]], axis=0)
    assert [draws[0] for draws in found.values()] == pytest.approx(totals[-len(found) :])
