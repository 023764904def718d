"""What is wrong with a curve, a map of neighbours or a matrix is said, with its place."""

import pandas as pd
import pytest

import bayesmodels as bm

DATA = {"y": [1.5, 2, 3, 4], "x": [1, 2, 4, 8], "two": [5, 5, 6, 6], "g": list("abcd"), "h": list("ppqq")}
MATRIX = "g,a,b,c,d\na,1,.5,0,0\nb,.5,1,0,0\nc,0,0,1,0\nd,0,0,0,1\n"
PAIRS = "one,other\na,b\nb,c\nc,d\n"


def load(prior, tmp_path, table=PAIRS, **keys):
    (tmp_path / "t.csv").write_text(table)
    model = f"y ~ Normal(f + s, 1)\n{prior}\ns ~ HalfNormal(1)"
    return bm.load({"model": model, "tables": {"t": str(tmp_path / "t.csv")}, **keys}, pd.DataFrame(DATA))


@pytest.mark.parametrize(
    ("prior", "words"),
    [
        ("f ~ Spline(two, trend=1, bend=1)", "too few distinct values of `two`"),
        ("f ~ Spline(x, bend=1, period=1)", "within one period"),
        ("f ~ GP(two, sd=1, length=1)", "too few distinct"),
        ("f ~ Spline(x, bend=1)", "needs `trend=`"),
        ("f ~ Spline(x, trend=1, bend=1, period=5)", "has no trend"),
        ("f ~ Spline(x, trend=1, bend=1, k=10)", "no argument `k`"),
        ("f ~ Spline(x, two, trend=1, bend=1)", "use GP"),
        ("f ~ Spline(x, trend=1, bend=-1)", "must be above 0"),
        ("f ~ Spline(x, trend=1, bend=b)\nb ~ Normal(0, 1)", "`b` is the `bend` of Spline"),
        ("f ~ Spline(x, trend=1, bend=s * x)", "varies with `x`"),
        ("f ~ Spline(x * s, trend=1, bend=1)", "function of the data's columns"),
        ("f ~ Spline(log(x - 1), trend=1, bend=1)", "not a finite number"),
        ("f ~ Spline(g, trend=1, bend=1)", "`g`"),
        ("f ~ GP(x, sd=1, length=0)", "must be above 0"),
        ("f ~ GP(x, sd=1, length=1, kernel=matern)", "not a kernel"),
        ("f = Spline(x, trend=1, bend=1)", "set equal to a distribution"),
        ("f ~ Mixture([0.5, 0.5], [GP(x, sd=1, length=1), Normal(0, 1)])", "is a whole prior"),
        ("f = k(x=s)\nk ~ GP(x, sd=1, length=1)", "only at known values"),
        ("f = integral(k(x=r), r, 0, 1)\nk ~ Spline(x, trend=1, bend=1)", "cannot be integrated over"),
        ("f ~ ICAR(t, sd=1)", "levels of one index"),
        ("f[g] ~ ICAR(near, sd=1)", "not an entry of `tables`"),
        ("f[g] ~ ICAR(t, sd=x)", "must be one number"),
    ],
)
def test_a_mistake_in_the_statement(prior, words, tmp_path):
    with pytest.raises(bm.InputError, match=words) as caught:
        load(prior, tmp_path)
    assert all(problem.where for problem in caught.value.problems)


@pytest.mark.parametrize(
    ("family", "table", "words"),
    [
        ("ICAR", PAIRS + "d,e\n", "neighbour, `e`, that is no `g`.*row 5"),
        ("ICAR", PAIRS + ",a\n", "`one` is missing, in row 5"),
        ("ICAR", PAIRS + "d,d\n", "its own neighbour"),
        ("ICAR", PAIRS.removeprefix("one,other\n"), "a header is needed"),
        ("ICAR", "one,other,weight\na,b,2\n", "two columns"),
        ("Related", MATRIX.replace("d", "e"), "lacks the `g` `d`"),
        ("Related", MATRIX.replace("b,.5", "b,.4"), "not symmetric"),
        ("Related", MATRIX.replace(".5", "1.5"), "not positive definite: that shows at `b`"),
        ("Related", MATRIX.replace(".5", "1"), "not positive definite"),
        ("Related", MATRIX.replace("1", "0"), "distances"),
        ("Related", MATRIX.replace("a,1,.5", "a,1,"), "has no number"),
        ("Related", MATRIX.replace("\nd,", "\nc,"), "more than once"),
        ("Related", MATRIX.replace("\nd,", "\ne,"), "not in the header"),
        ("Related", PAIRS, "no square matrix"),
    ],
)
def test_a_mistake_in_the_table(family, table, words, tmp_path):
    with pytest.raises(bm.InputError, match=f"(?s)t.csv.*{words}"):
        load(f"f[g] ~ {family}(t, sd=s)", tmp_path, table)


@pytest.mark.parametrize(
    ("prior", "table", "question", "words"),
    [
        ("f[g] ~ ICAR(t, sd=s)", PAIRS, "f[new]", "known only for a `g` of the fitted data"),
        ("f[g] ~ Related(t, sd=s)", MATRIX, "f(g=new)", "that is in the table `t`"),
        ("f[g] ~ Related(t, sd=s)", MATRIX, "f[e]", "no level `e`"),
        ("f ~ GP(x, sd=s, length=1)", PAIRS, "f(x=s)", "only at known values"),
        ("f[h] ~ GP(x, sd=s, length=1)", PAIRS, "f(x=3)", "varies with h"),
        ("f[h] ~ GP(x, sd=s, length=1)", PAIRS, "f(x=3, h=r)", "no level `r`"),
    ],
)
def test_a_question_that_has_no_answer(prior, table, question, words, tmp_path):
    with pytest.raises(bm.InputError, match=words):
        load(prior, tmp_path, table).question(question)


@pytest.mark.parametrize(
    ("prior", "left"),
    [
        ("f ~ Spline(x, trend=1, bend=s)", ["f@trend"]),
        ("f[h] ~ Spline(x, bend=2 * s, period=9)", []),
        ("f ~ GP(x, sd=s, length=1)", []),
        ("f = u + v\nu[g] ~ ICAR(t, sd=s * sqrt(w))\nv[g] ~ Normal(0, s * sqrt(1 - w))\nw ~ Beta(2, 2)", []),
    ],
)
def test_a_scale_that_is_pinned_to_zero_leaves_its_part_out(prior, left, tmp_path):
    analysis = load(prior, tmp_path, hypotheses={"None": {"s": 0}})
    assert analysis.varied(analysis.config.hypotheses["None"]).model.fitted == left


@pytest.mark.parametrize("prior", ["Spline(x, trend=1, bend=1)", "GP(x, sd=1, length=1)"])
def test_a_design_cannot_know_the_truth_of_a_function_of_an_outcome(prior):
    keys = {"model": f"y ~ Normal(b + f, 1)\nf ~ {prior}\nx ~ Normal(0, 1)\nb ~ Normal(0, n)", "constants": {"n": 1}}
    with pytest.raises(bm.InputError, match="`f` is a function of the outcome `x`"):
        bm.design(keys | {"data": {"x": [0.1, 0.5, 0.7, 1.2], "y": [1.5, 2, 3, 1]}}, vary={"n": [1, 2]})
