"""`predict`, totals `over=` a table and settings must agree with each other, and with the interpreter."""

import random
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, note
from hypothesis import strategies as st
from scipy import stats

from bayesmodels.errors import InputError
from bayesmodels.inference.posterior import Posterior
from bayesmodels.model.ancestral import draw_from_priors
from bayesmodels.results.draws import evaluate, evaluate_together
from bayesmodels.results.predict import Prediction

from . import trees as t
from .agreement import PLAIN, interpret, values_for
from .interpreter import BeforeTheStart, Meaningless, Place
from .strategies import Author, apply, normal, pruned
from .surveys import OUTCOMES, survey
from .test_generated import for_most
from .test_generated_draws import DRAWS, SEEDS, UNASKED, drawn, loaded, reads_summary_of

YEARS = (2001, 2002, 2003)
LAST_YEAR = t.Indexed("mu", (t.Own("site"), t.Own("year", 1)))
TERMS = {
    "mu": lambda value, row: value(t.Name("mu"), Place(row)),
    "mu[site, year - 1]": lambda value, row: value(LAST_YEAR, Place(row)),
    "mu(year=2003)": lambda value, row: value(t.Name("mu"), Place({"site": row["site"], "year": 2003})),
    "mu(area=3)": lambda value, row: value(t.Name("mu"), Place(row, {"area": 3})),
}


@st.composite
def effects_and_predictors(draw):
    author = Author(draw, survey(draw(SEEDS), 3, YEARS, 2, False, ()), False)
    mean = apply("+", apply("*", t.Column("area"), t.Column("rain")), author.number("site year", 1))
    rest = apply(
        "+", apply("*", t.Name("b0"), t.Column("area")), apply("*", t.Column("effort"), author.number("site year", 2))
    )
    definitions = tuple(author.definitions)
    assume(not reads_summary_of((mean, rest), definitions, None))
    assume(not {"site", "region"} & {part.column.name for part in t.walk((mean, rest)) if isinstance(part, t.Compare)})
    return author, mean, rest


def total(term, interpreter, rows):
    values = []
    for row in rows:
        with suppress(BeforeTheStart):
            values.append(TERMS[term](interpreter.value, row))
    return sum(values) if values else None


def test_a_total_over_unseen_sites_has_each_rows_own_columns():
    def check(written, seed):
        author, mean, rest = written
        others = tuple(row | {"site": f"far_{row['site']}"} for row in survey(seed, 2, YEARS, 1, False, ()))
        table = tuple({name: cell for name, cell in row.items() if name not in OUTCOMES} for row in others)
        unknowns = (
            *author.unknowns,
            t.Unknown("s", (), t.Law("HalfNormal", (t.Number(1),))),
            t.Unknown("u", ("site", "year"), t.Law("Normal", (mean, t.Name("s")))),
            t.Unknown("v", ("site", "year"), normal(t.Name("mu"))),  # so that `mu` belongs to sites and years
        )
        outcomes = (t.Outcome("y", normal(t.Indexed("v", LAST_YEAR.slots), 4)),)
        questions = (t.Reduce("sum", t.Column("x"), (), None, "grid"),)  # so that the table is written

        def study_with(rows, effect):
            definitions = (*author.definitions, t.Definition("mu", apply("+", effect, rest)))
            return t.Study(rows, table, unknowns, definitions, outcomes, (("c0", 0.7),), questions)

        if not (analysis := loaded(study := pruned(study_with(author.rows, t.Name("u"))))):
            return None
        fitted, oracle = interpret(study), interpret(study_with(others, mean))
        fitted.values["s"][()] = 1e-12  # so that a drawn effect is its prior's mean
        for term in TERMS:
            draws = drawn(analysis, fitted, f"sum({term}, over=grid)")
            assert (None if draws is None else draws[0]) == pytest.approx(total(term, oracle, others)), term
        return True

    for_most(check, 5, effects_and_predictors(), SEEDS)


MU = t.Name("mu")
PROCESSES = (
    "f ~ Spline(x, trend=1, bend=1)",
    "f[site] ~ Spline(w, trend=1, bend=exp(b0))",
    "f ~ GP(area, x, sd=1, length=0.5)",
    "f[region] ~ GP(w, sd=exp(b0), length=1)",
)


def with_table(study, rows, **keys):
    """The analysis, with these rows as its table `grid`."""
    table = tuple({name: cell for name, cell in row.items() if name not in OUTCOMES} for row in rows)
    return loaded(replace(study, grid=table, questions=(t.Reduce("sum", t.Column("w"), over="grid"),)), **keys)


def rows_with_a_mean(study, interpreter, rng):
    """Some of the fitted rows, in any order, and perhaps twice."""
    rows = []
    for row in interpreter.rows:
        with suppress(Meaningless):
            interpreter.value(MU, Place(row))
            rows += [row] if row["x"] is not None else []
    assume(rows)
    return rng.choices(rows, k=5)


def predicted(analysis, values, frame, **options):
    """Draws by rows of the outcome's mean. None if it is refused."""
    count = len(values["b0"])
    try:
        draws = Prediction(analysis, Posterior("given", "", 1, values), frame, 1, **options).draws(count)
    except InputError as error:
        note(f"predict refused: {error}")
        return None
    return draws["mu"].to_numpy().reshape(count, -1) if "mu" in draws else None


def asked(analysis, values, text):
    """Draws by answers. None if it is refused."""
    try:
        return evaluate_together(analysis.model, values, analysis.question(text).parts, 2)
    except InputError as error:
        note(f"{text} refused: {error}")
        return None


def retyped(frame, rng):
    """The same table, as someone else might have saved it."""
    frame = frame.assign(remark="none")
    for name in ("year", "joined", "visit", "score"):
        frame[name] = frame[name].astype(rng.choice((str, int, float)))
    for name in ("site", "region", "soil", "size", "home", "away", "fed"):
        frame[name] = frame[name].map(rng.choice((str.upper, str.title, " {} ".format)))
    return frame[rng.sample(list(frame), frame.shape[1])].set_axis(range(len(frame), 0, -1))


def at_row(analysis, row):
    """`mu`, with every column that it reads set to the row's cell."""
    read = sorted({use.column for use in analysis.model.definitions["mu"].uses} & row.keys())
    return PLAIN.text(t.Set("mu", tuple(t.Setting(name, t.Level(name, row[name])) for name in read)))


def test_rows_of_fitted_groups_have_the_interpreters_means_by_every_route():
    def check(study, seed):
        rng, interpreter = random.Random(seed), interpret(study)
        rows = [row | {"x": rng.randrange(1, 9) / 4} for row in rows_with_a_mean(study, interpreter, rng)]
        if not (analysis := with_table(study, rows)):
            return None
        values, frame = values_for(analysis.model, interpreter, PLAIN), PLAIN.frame(rows)
        means = np.array([interpreter.value(MU, Place(row)) for row in rows], float)
        if (found := predicted(analysis, values, frame)) is None:
            return None
        assert found[0] == pytest.approx(means)
        assert predicted(analysis, values, retyped(frame, rng))[0] == pytest.approx(means)
        assert predicted(analysis, values, frame.tail(1))[0] == pytest.approx(means[-1:])
        by = rng.choice(("site", "year", "soil"))
        totals = [means[frame[by] == label].sum() for label in sorted(set(frame[by]))]
        assert sorted(asked(analysis, values, f"sum(mu, over=grid, by={by})")[0]) == pytest.approx(sorted(totals))
        is_kept = frame.x.astype(float) >= rows[0]["x"]
        kept = asked(analysis, values, f"mean(mu, over=grid, where=x >= {rows[0]['x']})")
        assert kept.item() == pytest.approx(means[is_kept].mean())
        if (single := asked(analysis, values, at_row(analysis, rows[0]))) is not None:
            assert single.item() == pytest.approx(means[0])
        name, value = rng.choice([("w", 3), ("soil", "clay"), ("fed", True), ("home", "elks"), ("size", "mid")])
        if (changed := asked(analysis, values, f"sum(mu({name}={PLAIN.label(value)}), over=grid)")) is not None:
            assert changed.item() == pytest.approx(sum(interpreter.value(MU, Place(r | {name: value})) for r in rows))
        return True

    for_most(check, 12, UNASKED, SEEDS)


def with_process(study, process):
    lines = [line.replace("mu = ", "mu = f + ") for line in PLAIN.statements(study)]
    return {"model": "\n".join([*lines, process])} if process else {}


def test_a_function_has_its_fitted_values_at_fitted_rows():
    def check(study, process, seed):
        rows = rows_with_a_mean(study, interpret(study), random.Random(seed))
        if not (analysis := with_table(study, rows, **with_process(study, process))):
            return None
        model = analysis.model
        values, plate = draw_from_priors(model, {}, 3, np.random.default_rng(seed)), model.plate_of("y")
        members = [list(plate.rows).index(n) for n in map(study.rows.index, rows) if n in plate.rows]
        assume(len(members) == len(rows))
        fitted = evaluate(model, values, model.definitions["mu"], plate)[:, members]
        if (found := predicted(analysis, values, PLAIN.frame(rows))) is None:
            return None
        assert found == pytest.approx(fitted)
        assert asked(analysis, values, "sum(mu, over=grid)")[:, 0] == pytest.approx(fitted.sum(axis=1))
        if (single := asked(analysis, values, at_row(analysis, rows[0]))) is not None:
            assert single[:, 0] == pytest.approx(fitted[:, 0])
        return True

    for_most(check, 5, UNASKED, st.sampled_from(PROCESSES), SEEDS)


def assert_one_law(draws, others):
    assert stats.ks_2samp(draws.round(8), others.round(8), method="asymp").pvalue > 1e-7


def test_unseen_groups_have_one_law_by_every_route():
    def check(study, process, index, seed):
        rows = rows_with_a_mean(study, interpret(study), random.Random(seed))
        fitted = PLAIN.frame(rows)
        rows = [row | {name: f"far_{row[name]}" for name in ("site", index)} | {"x": 2.5} for row in rows]
        if not (analysis := with_table(study, rows, **with_process(study, process))):
            return None
        values = draw_from_priors(analysis.model, {}, 1, np.random.default_rng(seed))
        values = {name: np.repeat(value, DRAWS, axis=0) for name, value in values.items()}
        each, total = predicted(analysis, values, PLAIN.frame(rows)), asked(analysis, values, "sum(mu, over=grid)")
        assume(each is not None or total is not None)
        if each is None:  # a definition that is the same in every row has no column
            return None
        assert_one_law(each.sum(axis=1), total[:, 0])
        assert asked(analysis, values, "sum(mu, over=grid) - sum(sum(mu, over=grid, by=soil))") == pytest.approx(0)
        assert_one_law(each[:, -1], predicted(analysis, values, PLAIN.frame(rows[-1:]))[:, 0])
        as_new = predicted(analysis, values, fitted.assign(x=2.5), new=sorted({"site", index}))
        if as_new is not None:
            assert_one_law(each.sum(axis=1), as_new.sum(axis=1))
        text = at_row(analysis, rows[0] | {"site": "new", index: "new"})
        if (single := asked(analysis, values, text)) is not None:
            assert_one_law(each[:, 0], single[:, 0])
        return True

    for_most(check, 5, UNASKED, st.sampled_from(("", *PROCESSES)), st.sampled_from(("site", "region")), SEEDS)
