"""For a long run: GENERATED_TIMES=20 pytest tests/generated"""

import itertools
import math
import random
from collections import Counter
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from bayesmodels.errors import InputError

from . import trees as t
from .agreement import PLAIN, agree, answers_of, compare, examples, interpret, load, values_for
from .interpreter import overridden
from .strategies import Author, normal, pruned, studies
from .surveys import LEVELS, SHARED, SITE_COLUMNS, SITES, TEAMS, survey
from .writing import Style

LEAST_SHARE_ACCEPTED = 0.6


def for_most(check, count, *strategies):
    """Run `check`, which returns None for a study that is refused. Refusing is safe, so it must stay the exception."""
    accepted = Counter()

    @examples(count)
    @given(st.tuples(*strategies))
    def run(arguments):
        accepted[check(*arguments) is not None] += 1

    run()
    assert accepted[True] >= LEAST_SHARE_ACCEPTED * accepted.total(), accepted


def assert_alike(study, style):
    """Written in `style`, it is refused or accepted as the plain study is, with the same numbers."""
    plain, restyled = agree(study), agree(study, style)
    assert (plain is None) == (restyled is None)
    if plain is not None:
        assert restyled.numbers == pytest.approx(plain.numbers)
    return plain


def test_the_product_gives_the_interpreters_density_and_answers():
    for_most(agree, 150, studies())


@pytest.mark.slow
def test_the_order_of_rows_and_statements_does_not_matter():
    for_most(lambda study, seed: assert_alike(study, Style(shuffle=seed)), 20, studies(), st.integers(0, 99))


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["wide", "joined"])
def test_the_same_data_may_come_wide_or_in_joined_files(layout):
    def check(study):
        result = agree(study, Style(layout))
        # A column of a sites file counts once a site, so only a reduction of such a column may differ.
        reductions = tuple(part for part in t.walk(study) if isinstance(part, t.Reduce | t.Rescale))
        if result and not t.names_in(reductions, study.definitions) & {"site", *SITE_COLUMNS}:
            assert result.numbers == pytest.approx(agree(study).numbers)
        return result

    for_most(check, 25, studies(complete=layout == "wide"))


@pytest.mark.slow
def test_names_and_labels_may_be_changed_even_to_each_others():
    def check(study, seed):
        declared = [part.name for part in (*study.unknowns, *study.definitions)]
        names, rng = [*study.rows[0], *declared, "c0", "team"], random.Random(seed)
        renamed, labels = dict(zip(names, rng.sample(names, len(names)))), {}
        # A word that is both a label and a column with such labels is ambiguous, and refused.
        words = [
            renamed[name] for name in names if name not in ("size", "stage", "site", "region", "soil", *SHARED["team"])
        ]
        for own in (SITES, TEAMS, ("north", "south"), ("clay", "loam", "sand"), LEVELS["size"]):
            labels |= dict(zip(own, sorted(rng.sample(words, len(own)))))  # in the same order as before
        style = Style(names=renamed, labels=labels)
        if agree(study, style) is None:  # a row full of the model's names can pass for a file's header
            return None
        return assert_alike(study, style)

    for_most(check, 20, studies(), st.integers(0, 99))


@pytest.mark.slow
def test_the_unit_of_a_column_does_not_matter():
    for_most(lambda study, unit: assert_alike(study, Style(unit=unit)), 15, studies(), st.sampled_from([1000, 0.01]))


@pytest.mark.slow
def test_a_definition_may_be_written_inline():
    def check(study):
        bodies = {t.Name(d.name): d.body for d in study.definitions if d.link is None}

        def inline(tree):
            if isinstance(tree, t.Reduce):  # a definition has a plate of its own, which a reduction runs over
                return tree
            return t.rewrite(bodies[tree], inline) if isinstance(tree, t.Name) and tree in bodies else None

        written_out = replace(study, outcomes=t.rewrite(study.outcomes, inline))
        written_out = pruned(replace(written_out, unknowns=t.rewrite(study.unknowns, inline)))
        plain, result = agree(study), agree(written_out)
        if plain and result:
            assert result.log_density == pytest.approx(plain.log_density)
        return result

    for_most(check, 20, studies().map(lambda study: pruned(replace(study, questions=()))))


def test_an_override_means_the_study_with_that_change():
    def check(study, name, override):
        assume(name in t.names_in(study.outcomes, study.definitions) and override != t.Name(name))
        assume(name != "c0" or isinstance(override, t.Number))
        changed = overridden(study, name, override)
        try:
            analysis = load(study, hypotheses={"other": {name: PLAIN.text(override)}})
            varied = analysis.varied(analysis.config.hypotheses["other"])
        except InputError:
            return None
        return compare(varied, changed)

    overrides = st.sampled_from([t.Number(0.25), normal(t.Number(1), 3), t.Name("b0")])
    unasked = studies().map(lambda study: pruned(replace(study, questions=())))
    for_most(check, 20, unasked, st.sampled_from(["b0", "b1", "c0"]), overrides)


@pytest.mark.slow
def test_a_pinned_level_is_that_level_at_that_value():
    def check(study, seed):
        rng, name = random.Random(seed), "a"
        if not agree(study):
            return None
        plain = load(study)
        labels = plain.model.plate_of(name).labels
        pinned, other = rng.randrange(len(labels)), rng.randrange(len(labels))
        value = "0.25" if other == pinned else f"{name}[{labels[other]}] + 0.25"
        try:
            analysis = load(study, hypotheses={"other": {f"{name}[{labels[pinned]}]": value}})
            varied = analysis.varied(analysis.config.hypotheses["other"])
        except InputError:
            return None
        draw = values_for(plain.model, interpret(study), PLAIN)
        (hidden,) = varied.model.unknowns.keys() - draw.keys()
        draw[hidden] = draw[name].copy()
        draw[name][0, pinned] = 0.25 + (draw[name][0, other] if other != pinned else 0)

        def numbers(analysis):
            factors = (factor for factor in analysis.model.factors if factor.name not in (name, hidden))
            return sum(np.sum(factor.log_density(draw)) for factor in factors)

        assert numbers(varied) == pytest.approx(numbers(plain))
        for text in map(PLAIN.text, study.questions):
            with suppress(InputError):
                assert answers_of(varied, text, draw) == pytest.approx(answers_of(plain, text, draw)), text
        return varied

    for_most(check, 10, studies(author=WithGroupEffect), st.integers(0, 99))


class WithGroupEffect(Author):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.unknowns.append(t.Unknown("a", (self.pick(("site", "soil", "region")),), normal(t.Name("b1"))))


def alternatives(part, rows):
    """The same node with one index, setting or argument changed."""
    match part:
        case t.Level(column, label):
            yield from (t.Level(column, other) for other in sorted({row[column] for row in rows} - {label}))
        case t.Own(column, lag) if lag:
            yield t.Own(column, 3 - lag)
        case t.Own(column) if column in SHARED["team"]:
            yield t.Own("home" if column == "away" else "away")
        case t.Own(column):
            yield t.Level(column, rows[0][column])
        case t.Setting(name, t.Number(value)):
            yield t.Setting(name, t.Number(value + 0.5))
        case t.Reduce() if part.where is not None:
            yield replace(part, where=None)
        case t.Reduce() if part.by:
            yield replace(part, by=part.by[1:])
        case t.Outcome() if part.condition is not None:
            yield replace(part, condition=None)
        case t.Law("Normal", (mean, t.Number(sd))):
            yield normal(mean, 2 * sd)


@pytest.mark.slow
def test_changing_an_index_a_setting_or_an_argument_changes_the_result():
    moved = Counter()

    def check(study, seed):
        changes = [(part, other) for part in t.walk(study) for other in alternatives(part, study.rows)]
        kind = random.Random(seed).choice(sorted({type(part).__name__ for part, _ in changes}))
        old, new = random.Random(seed).choice([pair for pair in changes if type(pair[0]).__name__ == kind])
        changed = t.rewrite(study, lambda part: new if part is old else None)
        # Each agrees with the interpreter, so the product stays put only where the meaning does, as under `0 * x`.
        before, after = agree(study), agree(changed)
        if before and after:
            moved[before.numbers != pytest.approx(after.numbers)] += 1
        return before

    for_most(check, 30, studies(), st.integers(0, 999))
    assert moved[True] > 2 * moved[False]


def test_the_interpreter_sums_over_hidden_states():
    rows = survey(0, sites=3, years=(2001,), visits=2, gaps=False, blanks=())
    occupied = t.Unknown("z", ("site",), t.Law("Bernoulli", (t.Number(0.6),)))
    seen = t.Outcome("seen", t.Law("Bernoulli", (t.Apply("*", (t.Name("z"), t.Number(0.3))),)))
    expected = 0
    for _, visits in itertools.groupby(rows, key=lambda row: row["site"]):
        count = sum(row["seen"] for row in visits)
        expected += math.log(0.6 * 0.3**count * 0.7 ** (2 - count) + 0.4 * (count == 0))
    assert interpret(t.Study(rows, (), (occupied,), (), (seen,), ())).marginal_log_density() == pytest.approx(expected)
