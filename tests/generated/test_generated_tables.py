"""A table of sites that the fit never saw gives what the interpreter gives for a study of those sites."""

from contextlib import suppress

import pytest
from hypothesis import assume
from hypothesis import strategies as st

from . import trees as t
from .agreement import interpret
from .interpreter import BeforeTheStart, Place
from .strategies import Author, apply, normal, pruned
from .surveys import OUTCOMES, survey
from .test_generated import for_most
from .test_generated_draws import SEEDS, drawn, loaded, reads_summary_of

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
