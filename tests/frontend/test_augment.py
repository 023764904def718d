"""Added levels, against the closed form of a population's size and against rows of zeros that are typed out."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import bayesmodels as bm
from bayesmodels.errors import InputError
from bayesmodels.results.description.columns import column_table
from tests.unfitted import answers, load, log_likelihood

CAPTURES = [1, 1, 2, 1, 3, 1, 2, 2, 1, 1, 2, 4]
POPULATION = {
    "data": {"animal": list(range(1, 13)), "captures": CAPTURES},
    "model": ["z[animal] ~ Bernoulli(omega)", "captures ~ Binomial(4, z * p)"],
    "priors": {"omega, p": "Beta(1, 1)"},
    "questions": {"N": "sum(z)"},
}
COMMUNITY = {
    "augment": {"species": 2},
    "model": ["w[species] ~ Bernoulli(0.5)", "seen ~ Bernoulli(w * inv_logit(b * standardize(height)))"],
    "priors": {"b": "Normal(0, 1)"},
}


def survey():
    """Two visits to the first site, which no column tells apart, and a missed one to the last."""
    rows = {"site": [1, 1, 2, 3] * 2, "height": [10, 10, 30, 70] * 2, "seen": [1, 0, 0, None, 0, 1, 1, None]}
    return pd.DataFrame({"species": ["wren"] * 4 + ["tit"] * 4, **rows})


@pytest.fixture(scope="module")
def fit():
    return bm.fit(POPULATION | {"augment": {"animal": 30}})


def test_the_size_of_a_population_has_its_closed_form(fit):
    sizes, total = np.arange(12, 43), sum(CAPTURES)
    logs = special.gammaln(sizes + 1) - special.gammaln(sizes - 11) + special.betaln(total + 1, 4 * sizes - total + 1)
    assert fit.trustworthy
    assert fit.answers["N"].mean == pytest.approx(sizes @ special.softmax(logs), abs=0.15)


def test_too_few_added_levels_are_not_trusted():
    (problem,) = bm.fit(POPULATION | {"augment": {"animal": 4}}).problems
    assert "Too few levels of `animal`" in problem


def test_a_saved_fit_has_the_same_levels_and_only_the_given_data(fit, tmp_path):
    fit.save(tmp_path)
    opened = bm.open_fit(tmp_path)
    assert opened.model.element_names("z") == fit.model.element_names("z")
    assert opened.model.element_names("z")[-1] == "z[added_30]"
    assert opened.ask("sum(z)").mean == pytest.approx(fit.answers["N"].mean)
    assert opened.record["rows_used"] == len(opened.analysis.tables[0].cells) == 12
    assert opened.posterior["observed_data"]["captures"].values.tolist() == CAPTURES
    assert column_table(opened.model).at[0, "mean"] == pytest.approx(np.mean(CAPTURES))


def test_what_would_take_added_rows_for_data_is_refused(fit):
    for task in (lambda: bm.simulate(fit.analysis), lambda: bm.compare([fit, fit]), lambda: bm.predictive_checks(fit)):
        with pytest.raises(InputError, match="with `augment`"):
            task()


def test_an_added_level_has_every_visit_that_was_made():
    analysis, heights = load(COMMUNITY, survey()), np.array([10, 10, 30] * 2)
    chances = special.expit(0.7 * (np.tile(heights, 2) - heights.mean()) / heights.std(ddof=1))
    expected = np.log(np.where([1, 0, 0, 0, 1, 1] + [0] * 6, chances, 1 - chances))
    assert log_likelihood(analysis, w=[1] * 4, b=[0.7]) == pytest.approx(expected)
    assert analysis.rows_used == 6
    assert "`seen` is missing in 2 rows" in analysis.notes[0]
    assert answers(analysis, "b + mean(seen)", b=[0])["Q"] == pytest.approx(0.5)


def test_joined_files_give_the_same_as_one():
    visits, sites = survey().drop(columns="height"), pd.DataFrame({"site": [1, 2, 3], "height": [10, 30, 70]})
    keys = COMMUNITY | {"model": [line.replace("standardize", "log") for line in COMMUNITY["model"]]}
    one, joined = (log_likelihood(load(keys, data), w=[1] * 4, b=[0.7]) for data in (survey(), [visits, sites]))
    assert joined == pytest.approx(one)


@pytest.mark.parametrize(
    ("keys", "data", "message"),
    [
        ({"augment": {"specie": 2}}, survey(), "not in the data"),
        ({"augment": {"species": 2, "site": 2}}, survey(), "takes one index"),
        ({"augment": {"species": 0}}, survey(), "whole number from 1"),
        ({"augment": {"site": 2}}, survey(), "whether a level of `site` exists"),
        ({}, survey().assign(height=[1] * 4 + [2] * 4), "`height` is not known for the levels"),
        ({"missing": "drop"}, survey().assign(height=[1] * 4 + [2] * 4), "`height` is not known for the levels"),
        ({}, survey().assign(height=range(8)), "differ in their `height`"),
        ({"model": ["w[species] ~ Bernoulli(0.5)", "seen ~ Normal(w * b, 1)"]}, survey(), "a count or a detection"),
        (
            {"model": ["w[species] ~ Bernoulli(0.5)", "seen ~ Bernoulli(w * inv_logit(b))"]},
            survey().query("seen == 1"),
            "fewer rows than there are occasions",
        ),
    ],
)
def test_what_cannot_be_augmented_is_refused(keys, data, message):
    with pytest.raises(InputError, match=message):
        load(COMMUNITY | keys, data)


TRAPPED = pd.DataFrame(
    {
        "animal": np.repeat([1, 2, 3, 4], 2),
        "visit": [1, 2] * 4,
        "night": [1, 2, 1, 2, 3, 4, 3, 4],
        "sex": np.repeat(["F", "M", "F", "M"], 2),
        "mass": np.repeat([10, 20, 30, 40], 2),
        "last": np.repeat([1, 2, 2, 2], 2),
        "caught": [1, 0, 0, 1, 1, 1, 1, 0],
        "scars": [2, 0, 1, 1, 3, 0, 0, 2],
    }
)


def trapped(*lines, **keys):
    return load({"augment": {"animal": 3}, "model": ["z[animal] ~ Bernoulli(0.5)", *lines], **keys}, TRAPPED)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["caught ~ Bernoulli(z * p[sex])", "p[sex] ~ Beta(1, 1)"], "`sex` is not known for the levels"),
        (["caught ~ Bernoulli(z * p[night])", "p[night] ~ Beta(1, 1)"], "share no occasion"),
        (["caught ~ Bernoulli(z * 0.5) if visit <= last"], "`last` is not known for the levels"),
        (["caught ~ Bernoulli(z * 0.5)", "old[animal] ~ Bernoulli(0.5)", "scars ~ Poisson(1 + old)"], "surely 0"),
    ],
    ids=["both sexes", "both sessions", "no rows", "a trait of 0"],
)
def test_an_added_animal_gets_no_rows_that_a_real_one_could_not_have(lines, message):
    with pytest.raises(InputError, match=message):
        trapped(*lines, missing="drop")


def test_a_hidden_class_may_change_the_chance_of_capture():
    analysis = trapped("caught ~ Bernoulli(z * where(shy, 0.2, 0.6))", "shy[animal] ~ Bernoulli(0.5)")
    assert analysis.model.plate_of("caught").size == 14


def test_a_trait_of_the_animal_counts_once_however_many_visits_there_are():
    analysis = trapped("caught ~ Bernoulli(z * inv_logit(mass / 50))", "mass[animal] ~ Normal(25, 10)")
    assert answers(analysis, "sum(z * mass)", z=[1, 1, 1, 1, 1, 0, 0], mass_missing=[7, 8, 9])["Q"] == 107


def test_a_trait_that_all_seen_animals_share_is_still_estimated_for_the_others():
    model = ["z[animal] ~ Bernoulli(0.5)", "caught ~ Bernoulli(z / size)", "size[animal] ~ Poisson(2, lower=1)"]
    analysis = load({"augment": {"animal": 3}, "model": model}, TRAPPED.assign(size=2))
    assert analysis.model.plates[analysis.model.shown["size_missing"]].size == 3


def test_species_need_rows_at_the_sites_where_they_were_never_found():
    model = ["w[sp] ~ Bernoulli(0.5)", "z[sp, site] ~ Bernoulli(w / 2)", "seen ~ Bernoulli(z / 2)"]
    finds = pd.DataFrame({"sp": list("aaaabb"), "site": [1, 1, 2, 2, 1, 1], "seen": [1, 0, 0, 1, 0, 1]})
    with pytest.raises(InputError, match="fewer rows than there are occasions"):
        load({"augment": {"sp": 2}, "model": model}, finds)
    one_missed_visit = pd.concat([finds, pd.DataFrame({"sp": ["b"], "site": 2, "seen": 0})])
    assert load({"augment": {"sp": 2}, "model": model}, one_missed_visit).model.plate_of("seen").size == 15


def test_an_animal_is_not_lost_because_its_only_capture_serves_as_a_lag():
    data = pd.DataFrame({"animal": list("AABB"), "visit": [1, 2, 1, 2], "y": [1, 0, 0, 1]})
    model = "z[animal] ~ Bernoulli(0.5)\ny ~ Bernoulli(z * where({}, 0.2, 0.4))"
    with pytest.raises(InputError, match="`A` was seen only in rows that a lag"):
        bm.load({"model": model.format("y[animal, visit - 1]"), "augment": {"animal": 3}}, data)
    whole = model.format("where(visit > 1, y[animal, visit - 1], 0)")
    assert bm.load({"model": whole, "augment": {"animal": 3}}, data).rows_used == 4
