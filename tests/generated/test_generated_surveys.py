"""Generated studies with integrals, Dirichlet priors, censoring, and outcomes of several columns."""

import random
from dataclasses import replace

from hypothesis import strategies as st

from . import trees as t
from .agreement import agree
from .strategies import Author, apply, chance, normal, studies
from .test_generated import for_most
from .writing import Style


class Surveyor(Author):
    def function(self, plate, depth):
        return self.integral(plate)

    def choice(self, plate, depth):
        return self.integral(plate) if self.maybe() else super().choice(plate, depth)

    def integral(self, plate):
        body = apply("*", apply("sin", apply("+", t.Variable(), self.number(plate, 0))), self.number(plate, 0))
        if self.maybe(6):
            body = t.Integral(body, t.Number(0), t.Variable())
        return t.Integral(body, self.pick([t.Number(0), t.Name("b1")]), self.number(plate, 0))

    def outcome(self, name, predictor, condition):
        plain = super().outcome(name, predictor, condition)
        if name != "y" or self.maybe(3):
            return plain
        if self.maybe():
            law = t.Law("Between", (normal(apply("tanh", predictor)),))
            return t.Outcome("low", law, condition=plain.condition, others=("high",))
        first = chance(predictor)
        rest = [apply("*", apply("-", t.Number(1), first), t.Number(share)) for share in (0.25, 0.75)]
        law = t.Law("Multinomial", (t.Items((first, *rest)),))
        return t.Outcome("voles", law, condition=plain.condition, others=("mice", "shrews"))


class Censor(Author):
    def outcome(self, name, predictor, condition):
        plain = super().outcome(name, apply("tanh", predictor), condition)
        if name == "seen":
            return plain
        left = self.condition("row", 0)
        right = apply("and", self.condition("row", 0), apply("not", left))
        return replace(plain, law=t.Law("Censored", (plain.law, left, right)), logged=name == "y" and self.maybe())


@st.composite
def studies_with_shares(draw):
    """A Dirichlet's shares are those of a Multinomial, or entries that a condition of the row picks."""
    study = with_joint_columns(draw(studies()))
    author, (first, *others) = Author(draw, study.rows, lags=False), study.outcomes
    concentrations = t.Items(tuple(t.Number(author.pick((0.5, 1, 2.5))) for _ in range(3)))
    shares = t.Unknown("shares", (), t.Law("Dirichlet", (concentrations,)))
    entry = t.Entry("shares", apply("+", author.condition("row", 0), t.Number(author.pick((1, 2)))))
    if author.maybe():
        counts = t.Law("Multinomial", (t.Name("shares"),))
        others.append(t.Outcome("voles", counts, condition=first.condition, others=("mice", "shrews")))
    first = replace(first, law=normal(apply("+", first.law.arguments[0], entry), 4))
    questions = (t.Reduce("sum", apply("*", entry, t.Column("w"))),)
    return replace(study, unknowns=(*study.unknowns, shares), outcomes=(first, *others), questions=questions)


def with_joint_columns(study):
    """They are all blank where `y` is."""
    rng, rows = random.Random(0), []
    for row in study.rows:
        y = row["y"] or 0
        low, high = rng.choice([(y, y), (y, y + 0.5), (None, y), (y, None)])
        cells = {"low": low, "high": high} | {name: rng.randrange(6) for name in ("voles", "mice", "shrews")}
        rows.append(row | (dict.fromkeys(cells) if row["y"] is None else cells))
    return replace(study, rows=tuple(rows))


def test_integrals_and_joint_outcomes_give_the_interpreters_density_and_answers():
    styles = st.sampled_from([Style(), Style(shuffle=1), Style("joined")])
    for_most(agree, 20, studies(author=Surveyor).map(with_joint_columns), styles)


def test_dirichlet_shares_give_the_interpreters_density_and_answers():
    for_most(agree, 12, studies_with_shares())


def test_censored_outcomes_give_the_interpreters_density_on_any_scale():
    for_most(agree, 12, studies(author=Censor))
