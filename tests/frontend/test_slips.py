"""Models and questions that can be computed, but would not give what they evidently mean."""

import numpy as np
import pytest
from scipy import stats
from unfitted import answers, load, log_likelihood

import bayesmodels as bm
from bayesmodels.errors import InputError

DATA = {
    "y": [1, 2, 3, 5, 4, 7],
    "x": [0.1, 0.2, 0.3, 0.1, 0.2, 0.3],
    "k": [1, 2, 3, 1, 2, 3],
    "g": list("AABBCC"),
    "c": [0, 0, 1, 0, 0, 1],
}
LISTED = "m = [a, 20, 30]; a ~ Normal(0, 1); "
PAIR = "y ~ Normal(a + b, 1); (a, b)[g] ~ MvNormal([0, 0], "


def analysis(model, **keys):
    return load({"data": DATA, "model": model.replace("; ", "\n"), **keys})


def values(found, question):
    return [draws[0] for draws in answers(found, question).values()]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ("y ~ Normal(b, 1); b ~ Mixture([0.5, 0.5], [Choice([0]), Normal(0, 1)])", "spike and slab"),
        ("y ~ Normal(b, 1); b ~ Hurdle(0.5, Normal(0, 1), lower=-1)", "spike and slab"),
        ("c ~ Mixture([0.5, 0.5], [Choice([0]), Exponential(b)]); b ~ Gamma(1, 1)", "a density in another"),
        ("y ~ Hurdle(0.3, Censored(Poisson(b), right=c)); b ~ Gamma(1, 1)", "goes inside Censored"),
        ("y ~ Censored(Normal(b, 1), left=(y < 2.5)); b ~ Gamma(1, 1)", "is below `2.5`"),
        ("y ~ Normal(0, tau); tau <- pow(s, -2); s ~ Uniform(0, 10)", "looks like a precision"),
        ("y ~ Normal(0, x * tau); tau <- 1 / s^2; s ~ Uniform(0, 10)", "looks like a precision"),
        ("y ~ Laplace(0, x / s^2); s ~ Uniform(0, 10)", "looks like a precision"),
        ("y ~ Normal(m, 1 / (v + m * m)); v, m ~ Uniform(0, 10)", "looks like a precision"),
        ("y ~ Normal(0, vi + m); vi, m ~ Uniform(0, 10)", "looks like a variance"),
        ("y ~ Normal(0, s^2 / (1 - m^2)); s, m ~ Uniform(0, 1)", "looks like a variance"),
        ("y ~ Normal(m, tau.y); tau.y <- pow(x, -2); m ~ Uniform(0, 10)", "looks like a precision"),
        ("y ~ Normal(m, x^2 / 4); m ~ Uniform(0, 10)", "looks like a variance"),
        ("y ~ Normal(m, 1); m ~ Normal(0, pow(10, -2))", "looks like a precision"),
        ("y ~ Normal(0, tau); s = 1 / sqrt(tau); tau ~ Gamma(1, 1)", "looks like a precision"),
        ("y ~ LogNormal(0, 1 / (s * s)); s ~ Gamma(1, 1)", "looks like a precision"),
        ("y ~ Normal(0, v); s = sqrt(v); v ~ InverseGamma(1, 1)", "looks like a variance"),
        ("y ~ Normal(0, t^2 + x^2); t ~ Gamma(1, 1)", "looks like a variance"),
        ("y ~ Normal(0, v); v = t^2 + s^2 / 4; t, s ~ Gamma(1, 1)", "looks like a variance"),
        ("y ~ Normal(0, s^2 / x); s ~ Gamma(1, 1)", "looks like a variance"),
        ("y ~ Normal(0, 1 / (t^2 + x^2)); t ~ Gamma(1, 1)", "looks like a precision"),
        ("y ~ Censored(Exponential(b), c); b ~ Gamma(1, 1)", "on which side"),
        ("y ~ Gamma(shape, scale); shape, scale ~ Gamma(1, 1)", "stands where Gamma takes its `rate`"),
        ("y ~ Exponential(mean); mean ~ Gamma(1, 1)", "stands where Exponential takes its `rate`"),
        ("y ~ Exponential(mu); mu ~ Gamma(1, 1)", "`mu` stands where Exponential takes its `rate`"),
        ("y ~ Gamma(mu, s); mu, s ~ Gamma(1, 1)", "`mu` stands where Gamma takes its `shape`"),
        ("y ~ Weibull(s, rate); s, rate ~ Gamma(1, 1)", "`rate` stands where Weibull takes its `scale`"),
        ("y ~ StudentT(b * x, sigma, 4); b, sigma ~ Gamma(1, 1)", "`sigma` stands where StudentT takes its `loc`"),
        ("y ~ StudentT(a + b * x, s, 4); a, b, s ~ Gamma(1, 1)", "where StudentT takes its `df`"),
        ("y ~ StudentT(a * x, s * x, 4); a, s ~ Gamma(1, 1)", "where StudentT takes its `df`"),
        ("y ~ StudentT(m, s[g], d); log(m) = a * x; s[g] ~ Gamma(1, 1); a, d ~ Gamma(1, 1)", "`m` looks like"),
        ("y ~ StudentT(m[g], s[g], 4); m[g] ~ Gamma(1, 1); s[g] ~ Gamma(1, 1)", "where StudentT takes its `df`"),
        ("y ~ Normal(0, x + t^2); t ~ Gamma(1, 1)", "looks like a variance"),
        ("y ~ Normal(m, 1 / x^2); m ~ Gamma(1, 1)", "looks like a precision"),
        ("y ~ StudentT(m, s, d); m = a + b * x; a, b, s, d ~ Gamma(1, 1)", "`m` looks like the `loc`"),
        ("y ~ StudentT(u[g], s, d); u[g] ~ Gamma(1, 1); s, d ~ Gamma(1, 1)", "looks like the `loc`"),
        ("y ~ StudentT(m, s, d); m ~ Normal(170, 10); s, d ~ Gamma(1, 1)", "`m` looks like the `loc`"),
        ("y ~ Normal(u[g], 1); u[g] ~ StudentT(m, s, 4); m, s ~ Gamma(1, 1)", "`m` looks like the `loc`"),
        ("y ~ Weibull(m, s); log(m) = a + b * x; a, b, s ~ Gamma(1, 1)", "`m` looks like the `scale`"),
        ("y ~ LogLogistic(u[g], 2); u[g] ~ Gamma(1, 1)", "looks like the `scale`"),
        ("y ~ NegativeBinomial(r, exp(b * x)); r, b ~ Gamma(1, 1)", "looks like the `mean`"),
        ("x ~ Beta(m, s); logit(m) = b * k; b, s ~ Gamma(1, 1)", "`m` is a probability"),
        ("y ~ BetaBinomial(9, p, s); p ~ Beta(1, 1); s ~ Gamma(1, 1)", "`p` is a probability"),
        ("y ~ NegativeBinomial(p, r); p = r / (r + m); r, m ~ Gamma(1, 1)", "`p` is a probability"),
        ("y ~ Normal(0, tau); tau ~ Gamma(0.001, 0.001)", "looks like a precision"),
        ("y ~ LogNormal(0, precision); precision ~ Gamma(1, 1)", "looks like a precision"),
        ("y ~ Normal(0, sigma2); sigma2 ~ InverseGamma(2, 2)", "looks like a variance"),
        ("y ~ Normal(b, vi); vi = x; b ~ Normal(0, 1)", "looks like a variance"),
        ("y ~ neg_binomial(a, b); a, b ~ Gamma(1, 1)", "Stan's"),
        ("y ~ Gamma(mean=1, sd=b); b ~ Normal(0, 1)", "its prior allows other values"),
        ("y ~ Hurdle(p, DiscreteUniform(-9, 9)); p ~ Beta(1, 1)", "no negative values"),
        ("y ~ Gamma(mean=b, shape=2); b ~ Normal(0, 1)", "`b` is the `mean` of Gamma"),
        ("y ~ Gamma(2, scale=b); b ~ Normal(0, 1)", "`b` is the `scale` of Gamma"),
        ("x ~ Beta(mean=b, n=3); b ~ Gamma(1, 1)", "`b` is the `mean` of Beta"),
        (PAIR + "sd=[1, s], corr=0.2); s ~ Normal(0, 1)", "`s` is the `sd` of MvNormal"),
        (PAIR + "sd=[1, 1], corr=s); s ~ Normal(0, 1)", "`s` is the `corr` of MvNormal"),
        ("y ~ Censored(Poisson(b), left=(y < 3)); b ~ Gamma(1, 1)", "is below `3`"),
        (LISTED + "y ~ Normal(m[z], 1); z[g] ~ DiscreteUniform(0, 2)", "`z` can be 0"),
        (LISTED + "y ~ Normal(m[z + 1], 1); z[g] ~ Categorical([0.2, 0.3, 0.5])", "can be 4"),
        ("k ~ Categorical([a * b, a * (1 - b), 1 - b]); a, b ~ Beta(1, 1)", "must add up to 1"),
        ("y ~ Normal(a * where(log(x - 0.15) > 0, 1, 0), 1); a ~ Normal(0, 1)", "not a finite number"),
        ("y ~ Normal(a + b * k > 2, 1); a, b ~ Normal(0, 1)", "is one comparison"),
        ("c ~ Bernoulli(p); logit(p) = a + b * k == 2; a, b ~ Normal(0, 1)", "is one comparison"),
        ("y ~ Normal(a + b, 1); (a, b) ~ MvNormal([0, 0], sd=[1, 1], corr=-1.5)", "between -1 and 1"),
        ("y ~ Normal(a, 1) if x + 0.1 > 0.3; a ~ Normal(0, 1)", "a rounding error decides"),
    ],
)
def test_a_model_is_refused(model, message):
    with pytest.raises(InputError, match=message):
        analysis(model)


@pytest.mark.parametrize(
    ("law", "priors"),
    [
        ("Weibull(exp(b * x), s)", "b, s ~ Gamma(1, 1)"),
        ("Gamma(mu, s, upper=9)", "mu, s ~ Gamma(1, 1)"),
        ("NegativeBinomial(p, s)", "p ~ Beta(1, 1); s ~ Gamma(1, 1)"),
    ],
)
def test_the_call_that_a_refusal_offers_is_accepted(law, priors):
    with pytest.raises(InputError) as refusal:
        analysis(f"y ~ {law}; {priors}")
    offered = str(refusal.value).rpartition(", write ")[2].strip().removesuffix(".")
    assert analysis(f"y ~ {offered}; {priors}").rows_used == 6


@pytest.mark.parametrize(
    "model",
    [
        "y ~ Normal(u[g], s); u[g] ~ Normal(0, tau); tau, s ~ HalfNormal(1); precision = 1 / s^2; v = tau^2",
        "y ~ Normal(0, s); s = 1 / sqrt(tau); tau ~ Gamma(1, 1)",
        "y ~ Normal(0, sd=tau); tau = s^2; s ~ Gamma(1, 1)",
        "y ~ Normal(0, v); v = sqrt(t^2 + x^2); t ~ Gamma(1, 1)",
        "y ~ Normal(0, sqrt(s^2 / x)); s ~ Gamma(1, 1)",
        "y ~ Normal(0, a + b * x^2); a, b ~ Gamma(1, 1)",
        "y ~ Censored(Normal(b, 1), y <= 1); b ~ Gamma(1, 1)",
        "y ~ LogNormal(mean, scale); mean, scale ~ Gamma(1, 1)",
        "y ~ StudentT(k + 1, m, x); m ~ Normal(0, 1)",
        "y ~ Weibull(shape[g], s); shape[g] ~ Gamma(1, 1); s ~ Gamma(1, 1)",
        "y ~ Weibull(u[g], exp(b * x)); u[g] ~ Gamma(1, 1); b ~ Gamma(1, 1)",
        "y ~ NegativeBinomial(m, shape=u[g]); u[g] ~ Gamma(1, 1); m ~ Gamma(1, 1)",
        "y ~ NegativeBinomial(m, k); m ~ Gamma(1, 1)",
        "y ~ NegativeBinomial(mu, u[g]); u[g] ~ Gamma(1, 1); mu ~ Gamma(1, 1)",
        "y ~ Weibull(u[g], scale); u[g] ~ Gamma(1, 1); scale ~ Gamma(1, 1)",
        "y ~ StudentT(v[g], 0, s); v[g] ~ Gamma(2, 0.1); s ~ Gamma(1, 1)",
        "y ~ StudentT(d, a + b * x, 0.5); d, a, b ~ Gamma(1, 1)",
        "y ~ StudentT(d, m, 1); d ~ Gamma(2, 0.1); m ~ Normal(0, 1)",
        "y ~ Normal(0, sigma1); x ~ Normal(0, sigma2); sigma1, sigma2 ~ InverseGamma(3, 2)",
        "y ~ StudentT(nu + 2, m, 1); nu, m ~ Gamma(1, 1)",
        "y ~ StudentT(df=d, loc=m, scale=1); d, m ~ Gamma(1, 1)",
        "y ~ StudentT(d[g], a * x, s); d[g] ~ Gamma(2, 0.1); a, s ~ Gamma(1, 1)",
        "y ~ StudentT(d, m, s); d ~ Normal(20, 5, lower=1); m, s ~ Gamma(1, 1)",
        "y ~ StudentT(d, m, s); log(d) = a; a ~ Normal(2, 1); m, s ~ Gamma(1, 1)",
        "y ~ Normal(u[g], 1); u[g] ~ StudentT(d, 0, 1); d ~ Gamma(2, 0.1)",
        "y ~ StudentT(nu, mu, sigma); nu, mu, sigma ~ Gamma(0.01, 0.01)",
        "y ~ Normal(0, where(c, sigma1, sigma2)); sigma1, sigma2 ~ InverseGamma(2, 2)",
        "y ~ Normal(u[g], 1); u[g] ~ Normal(0, tau); tau ~ Gamma(2, 0.1)",
        "y ~ Exponential(rate=mu); mu ~ Gamma(1, 1)",
        "y ~ BetaBinomial(9, p * s, (1 - p) * s); p ~ Beta(1, 1); s ~ Gamma(1, 1)",
        "y ~ Gamma(shape, scale=scale); shape, scale ~ Gamma(1, 1)",
        "c ~ Mixture([0.5, 0.5], [Choice([0]), Gamma(2, b)]); b ~ Gamma(1, 1)",
        "y ~ Censored(Normal(b, 1), left=(y <= 1), right=(y >= 5)); b ~ Gamma(1, 1)",
        LISTED + "y ~ Normal(where(z > 0, m[z], 0), 1); z[g] ~ DiscreteUniform(0, 3)",
        LISTED + "y ~ Normal(where(k < 3, m[k + 1], 0), 1)",
        "c ~ Bernoulli(a + b * k > 2); a, b ~ Normal(0, 1)",
        "k ~ Categorical([a, b, 1 - a - b]); a, b ~ Uniform(0, 0.5)",
        "k ~ Categorical([1, exp(a), exp(-a)]); a ~ Normal(0, 1)",
        "k ~ Categorical([a, b, d]); a, b, d ~ Gamma(1, 1)",
        "k ~ Categorical([exp(-a), exp(-b), exp(-a - b)]); a, b ~ Normal(0, 1)",
        "y ~ Normal(z, 1); z ~ Categorical([0.3, 0.3, 0.3])",
        "y ~ Normal(z, 1); z ~ Categorical([0.13, 0.13, 0.13, 0.13, 0.13, 0.13, 0.25])",
        "y ~ Poisson(u[g]); u[g] ~ Gamma(shape, shape); shape ~ Gamma(1, 1)",
        "c ~ Censored(Normal(b, 1), left=(c < 0.001)); b ~ Gamma(1, 1)",
        "y ~ Censored(Poisson(b), left=(y < 2)); b ~ Gamma(1, 1)",
        "y ~ Gamma(mean=b, shape=2); b ~ Normal(10, 1)",
        PAIR + "sd=[t, t], corr=s); s ~ Uniform(-1, 1); t ~ HalfNormal(1)",
        LISTED + "y ~ Normal(m[min(k + 1, 3)], 1)",
        "k ~ Categorical(weights=[a, b, 0.5]); a, b ~ Beta(1, 1)",
    ],
)
def test_its_ordinary_neighbour_is_not(model):
    assert analysis(model).rows_used == 6


def test_a_column_of_variances_is_no_sd():
    with pytest.raises(InputError, match="looks like a variance"):
        analysis("y ~ Normal(b, variance); b ~ Normal(0, 1)", data=DATA | {"variance": DATA["x"]})


@pytest.mark.parametrize(
    ("law", "centre"),
    [("Normal(a, var=tau)", 0.3), ("StudentT(4, a, tau)", 0.3), ("LogNormal(a, tau)", np.exp(0.3))],
)
def test_groups_with_no_spread_are_all_at_their_centre(law, centre):
    model = f"y ~ Normal(u[g], 1); u[g] ~ {law}; a ~ Normal(0, 1); tau ~ HalfNormal(1)"
    found = analysis(model, hypotheses={"Alike": {"tau": 0}})
    alike = found.varied(found.config.hypotheses["Alike"])
    assert log_likelihood(alike, a=[0.3]) == pytest.approx(stats.norm.logpdf(DATA["y"], centre))


def test_a_bound_of_0_keeps_the_zeros():
    found = analysis("c ~ ZeroInflated(0.3, Normal(a, 1), lower=0); a ~ Normal(0, 1)")
    with np.errstate(divide="ignore"):
        assert log_likelihood(found)[0] == pytest.approx(np.log(0.3 / (0.3 + 0.7 * stats.norm.cdf(1))))


@pytest.mark.parametrize(
    ("model", "row", "chance"),
    [
        ("y ~ Mixture([1, 1], [Choice([0]), Poisson(a)], lower=1)", 0, 1 / (np.e - 1)),
        ("(y, y9) ~ Between(Mixture([1, 1], [Choice([0]), Poisson(a)]))", 0, (stats.poisson.cdf(9, 1) - 1 / np.e) / 2),
        ("x ~ Censored(Choice([0.1, 0.2, 0.3], [a, 1, 2]), right=c)", 2, 0.5),
        ("c ~ Censored(Hurdle(0.3, LogNormal(a, 1)), left=(c == 0))", 0, 0.3),
        ("c ~ Censored(Hurdle(0.3, Normal(a, 1)), right=(c == 0))", 0, 0.3 + 0.7 * stats.norm.cdf(1)),
        ("y ~ Censored(Exponential(a), right=c, lower=x)", 2, np.exp(0.3 - 3)),
    ],
)
def test_a_bound_takes_in_the_chance_of_its_own_value(model, row, chance):
    found = analysis(f"{model}; a ~ Gamma(1, 1)", data=DATA | {"y9": [9] * 6})
    with np.errstate(divide="ignore"):
        assert np.exp(log_likelihood(found)[row]) == pytest.approx(chance)


def test_a_new_observation_needs_possible_arguments():
    with pytest.raises(InputError, match="must be a whole number"):
        analysis("c ~ Binomial(k, p); p ~ Beta(1, 1)").question("c(k=2.5)")


def test_a_draw_that_where_cannot_decide_has_no_answer():
    found = analysis("y ~ Normal(a, 1); a ~ Normal(0, 1)")
    with np.errstate(invalid="ignore"):
        assert np.isnan(values(found, "sum(x, where=(log(a * x - 0.15) > 0))")).all()


GRID = {
    "data": {"a": 3, "b": 5, "n": 10},
    "model": "a ~ Binomial(n, pA)\nb ~ Binomial(n, pB)",
    "priors": {"pA, pB": "Choice([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])"},
}


def test_rounding_decides_no_test_or_decision_on_a_grid():
    fit = bm.fit(GRID | {"decisions": {"switch": "pB - pA - 0.1", "stay": 0, "never": "log(pA) - 9"}})
    tenths = np.arange(10)
    weights = np.outer(stats.binom.pmf(3, 10, tenths / 10), stats.binom.pmf(5, 10, tenths / 10))
    gaps = tenths - tenths[:, None]
    above, at = (weights[chosen].sum() / weights.sum() for chosen in (gaps > 1, gaps == 1))
    questions = ["P(pB - pA > 0.1)", "P(pB - pA - 0.1 >= 0)", "P(pB == pA + 0.1)"]
    assert [fit.ask(text).mean for text in questions] == pytest.approx([above, above + at, at])
    assert fit.decisions["switch"]["p_best"] == pytest.approx(above + at / 2)
    assert fit.trustworthy  # the data rule out pA = 0, where a utility is infinite


@pytest.mark.parametrize(
    ("prior", "weights"),
    [
        ("Choice([0.5, 1, 1.5, 2], lower=0.7)", {1: 1, 1.5: 1, 2: 1}),
        ("Mixture([1, 1], [Choice([0, 1]), Choice([1, 1.5])])", {0: 1, 1: 2, 1.5: 1}),
        ("ZeroInflated(0.5, DiscreteUniform(-3, -2))", {-3: 1, -2: 1, 0: 2}),
        ("Hurdle(0.5, Choice([0, 0.5, 1.5]))", {0: 2, 0.5: 1, 1.5: 1}),
        ("Mixture([1, 1], [Choice([0]), Binomial(2, 0.5)], lower=0.5)", {1: 2, 2: 1}),
    ],
)
def test_a_changed_choice_keeps_its_values(prior, weights):
    fit = bm.fit({"data": {"y": 1.2}, "model": "y ~ Normal(u, 1)", "priors": {"u": prior}})
    options, weights = np.array([*weights.items()]).T
    assert fit.ask("u").mean == pytest.approx(np.average(options, weights=weights * stats.norm.pdf(1.2, options)))
    law, ranks = fit.analysis.model.priors["u"], (np.arange(120) + 0.5) / 120
    with np.errstate(divide="ignore"):
        means = [np.mean(law.quantile(ranks)), law.expectation()]
    assert means == pytest.approx([np.average(options, weights=weights)] * 2)


def test_rounding_decides_no_test_of_a_new_count():
    found = analysis("c ~ Binomial(k, p); p ~ Beta(1, 1)")
    assert answers(found, "P(0.1 * c(k=3) > 0.3)", p=[1])["Q"] == [0]
    assert answers(found, "P(mean(c() / 10 - 0.2) == 0)", p=[1])["Q"] == [1]


@pytest.mark.parametrize(
    ("prior", "same"),
    [("Pareto(1, 2.1, lower=2)", stats.pareto(2.1, scale=2)), ("StudentT(2.5, 0, 1, upper=0)", None)],
)
def test_a_truncated_law_keeps_the_moments_of_its_far_tail(prior, same):
    law = analysis(f"y ~ Normal(a, 1); a ~ {prior}").model.priors["a"]
    square = same.moment(2) if same else stats.t(2.5).var()
    assert law.expectation() ** 2 + law.deviation() ** 2 == pytest.approx(square, rel=1e-4)


def test_a_censored_row_has_one_probability_on_every_scale():
    rescaled = analysis("log(y) ~ Censored(Normal(b, 1), right=c); b ~ Normal(0, 1)")
    law = stats.lognorm(1, scale=np.e)
    assert log_likelihood(rescaled) == pytest.approx(np.where(DATA["c"], law.logsf(DATA["y"]), law.logpdf(DATA["y"])))


@pytest.mark.parametrize(
    ("question", "message"),
    [
        ("mean(mu(k=k + 1))", "can be 4, which is no level of `k`"),
        ("a * mean(m[c + 3])", "can be 4, which is no entry of `m`"),
        ("mean(mu(x=x + 0.1))", "a rounding error decides"),
        ("a * sum(center(x) == 0)", "a rounding error decides"),
        ("sd(mu(x=0.3, k=1))", "is one number"),
        ("a * sum(x, where=(log(x - 0.15) > 0))", "neither true nor false"),
    ],
)
def test_a_question_is_refused(question, message):
    model = LISTED + "y ~ Normal(mu, 1); mu = dot(b, k) + a * (x > 0.3); b ~ Normal(0, 1)"
    with pytest.raises(InputError, match=message):
        analysis(model, columns={"k": {"levels": [1, 2, 3]}}).question(question)


def test_a_calculated_setting_means_what_it_would_if_typed():
    found = analysis("y ~ Normal(mu, 1); mu = a[x] + 10 * x + 100 * (x > 0.3); a[x] ~ Normal(0, s); s ~ Gamma(1, 1)")
    assert values(found, "mu(x=[0.3, 0.1 * 3, max(x)])") == pytest.approx([6, 6, 6])
    found = analysis("y ~ Normal(s, 1); s[c, k] ~ Normal(0, 1)")
    assert values(found, "s(c=1, k=max(k))") == [3]


def test_shares_of_numbered_classes_are_not_picked_by_position():
    found = analysis("c ~ Categorical(w); w ~ Dirichlet(1)")
    assert answers(found, "w[0]", **{"w@1": [0.2]})["Q"] == [0.2]
    with pytest.raises(InputError, match="go by their classes"):
        found.question("w[2]")


@pytest.mark.parametrize("columns", [{}, {"y": ["NA"] * 3}], ids=["absent", "blank"])
def test_an_outcome_is_not_scaled_before_it_is_simulated(columns):
    model = "y ~ Normal(a, 1)\nz ~ Normal(a * standardize(y), 1)\na ~ Normal(0, 1)"
    with pytest.raises(InputError, match="yet to be simulated"):
        bm.simulate({"model": model, "data": {"x": [1, 2, 3], **columns}})


def under(overrides, model):
    found = analysis(model, hypotheses={"other": overrides})
    return found.varied(found.config.hypotheses["other"])


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ({"p[A]": "p[B]", "p[B]": "p[C]"}, [3, 3, 3]),
        ({"p[A]": "p[b]", "p[B]": "p[C]"}, [3, 3, 3]),
        ({"p[B]": "2 * p[A]", "p[A]": 0.25}, [0.25, 0.5, 3]),
        ({"p[B]": "p[A]", "p": "Normal(0, 5)"}, [1, 1, 3]),
    ],
)
def test_pins_hold_in_any_order(overrides, expected):
    for ordered in (overrides, dict(reversed(overrides.items()))):
        assert values(under(ordered, "y ~ Normal(p[g], 1); p[g] ~ Normal(0, 1)"), "p(g=each)") == expected


def test_a_new_group_has_the_mean_when_groups_do_not_differ():
    model = "y ~ Normal(a, 1); a[g] ~ Normal(7 * m, tau); m, tau ~ Gamma(1, 1)"
    assert values(under({"tau": 0}, model), "a[new]") == [7]


def test_a_pinned_coefficient_is_still_one_of_them():
    model = "y ~ Normal(dot(b, x, k, c), 1); b ~ Normal(0, 1)"
    assert values(under({"b[x]": 5}, model), "sum(b^2)") == [25 + 1 + 4]
    with pytest.raises(InputError, match="fixed as a whole"):
        under({"b[x]": 5, "b": 0}, model)


def test_a_definition_of_two_indices_is_one_number_once_its_columns_are_set():
    data = {"site": list("AABB"), "year": [1, 2, 1, 2], "area": [3, 3, 5, 5], "y": [1, 2, 3, 4]}
    model = "y ~ Normal(u, 1)\nu[site, year] ~ Normal(m, 1)\nm = a[year] + area\na[year] ~ Normal(0, 1)"
    found = load({"data": data, "model": model})
    assert values(found, "m(year=2, area=10)") == [12]
    assert values(found, "sum(m(year=2, area=10))") == [24]


@pytest.mark.parametrize("question", ["mean(mu(x=x(k=3)))", "mean(y(x=x()))"])
def test_a_new_mediator_is_set_in_every_row_or_refused(question):
    model = "y ~ Normal(mu, 1e-9); mu = b * x; x ~ Normal(k, 1e-9); b ~ Normal(0, 1)"
    assert values(analysis(model), question) == pytest.approx([3 if "k" in question else 2])
    with pytest.raises(InputError, match="repeats only the rows in which `x` was fitted"):
        values(analysis(model, data=DATA | {"x": [1, None, 3, 1, 2, 3]}), question)


SURVIVAL = "z[g, first] = 1; z[g, t] ~ Bernoulli(z[g, t - 1] * phi[t]); y ~ Bernoulli(z / 2); phi[t] ~ Beta(1, 1)"
HISTORIES = {"g": list("aaabbb"), "t": [1, 2, 3] * 2, "y": [1, 0, 1, 1, 1, 0]}


def test_a_mean_over_steps_takes_in_none_that_keeps_its_prior():
    fixed = analysis(SURVIVAL, data=HISTORIES)
    assert values(fixed, "mean(phi, where=(t > min(t)))") == pytest.approx([2.5])
    assert values(fixed, "mean(phi, by=t)") == pytest.approx([1, 2, 3])
    with pytest.raises(InputError, match=r"takes in `phi\[1\]`, which no data inform"):
        fixed.question("exp(sum(log(phi)))")
    with pytest.raises(InputError, match="which no data inform"):
        analysis(f"{SURVIVAL}; usual = mean(phi)", data=HISTORIES)
    shared = analysis(SURVIVAL.replace("Beta(1, 1)", "Beta(k, 1); k ~ Gamma(2, 1)"), data=HISTORIES)
    assert values(shared, "mean(phi)") == pytest.approx([2])


def test_a_condition_must_leave_out_the_very_step_that_keeps_its_prior():
    lagged = analysis(SURVIVAL.replace("* phi[t]", "* phi[t - 1]"), data=HISTORIES)
    with pytest.raises(InputError, match=r"where=\(t != 3\)"):
        lagged.question("mean(phi, where=(t > min(t)))")
    assert values(lagged, "mean(phi, where=(t != 3))") == pytest.approx([1.5])
    by_group = analysis(SURVIVAL.replace("phi[t]", "phi[g, t]"), data=HISTORIES)
    with pytest.raises(InputError, match=r"takes in `phi\[a,1\]`"):
        by_group.question("mean(phi, where=(g == a))")


def test_steps_that_share_a_fitted_sd_may_be_averaged_however_it_is_written():
    effects = "logit(phi[t]) = s * u[t]; u[t] ~ Normal(0, 1); s ~ HalfNormal(1)"
    non_centred = analysis(SURVIVAL.replace("phi[t] ~ Beta(1, 1)", effects), data=HISTORIES)
    assert values(non_centred, "mean(logit(phi))") == pytest.approx([2])


@pytest.mark.parametrize("law", ["Poisson(lam)", "NegativeBinomial(lam, 2)"])
def test_a_count_with_an_infinite_mean_has_no_value(law):
    power = analysis(f"y ~ {law}; log(lam) = -b * log(t); b ~ Normal(0, 1)", data=HISTORIES)
    with np.errstate(all="ignore"):
        assert np.isnan(values(power, "y(t=0)")).all()
    assert np.isfinite(values(power, "y(t=1)")).all()


def test_messages_name_a_range_or_a_setting_that_helps():
    with pytest.raises(InputError, match=r"such that log\(y\) is from 5 to inf"):
        analysis("log(y) ~ Normal(b, 1, lower=5); b ~ Normal(0, 1)")
    with pytest.raises(InputError, match=r"th\(row=new, x=\.\.\.\)"):
        analysis("y ~ Normal(th[row], 1); th[row] ~ Normal(x, 1)").question("th[new]")
    with pytest.raises(InputError, match=r'use v\[g\] \* \(g != "a"\)'):
        analysis("y ~ Normal(v[g], 1); v[a] = 0; v[g] ~ Normal(0, 1)", data=HISTORIES)
    with pytest.raises(InputError, match="Add a column of the hours"):
        analysis("hours(y) ~ Normal(b, 1); b ~ Normal(0, 1)", data={"y": ["06:30", "07:15"]})


def test_a_sum_of_unknowns_estimates_the_blank_cells_that_it_runs_over():
    data = HISTORIES | {"x": [1, None, 3, 1, 2, 3]}
    model = "y ~ Normal(sum(b * x, by=g{}), 1); x ~ Normal(2, 1); b ~ Normal(0, 1)"
    found = analysis(model.format(""), data=data).model.likelihood("y")
    density = found.log_density({"b": np.array([[0.5]]), "x_missing": np.array([[6.0]])})
    assert density[0] == pytest.approx(stats.norm.logpdf(data["y"], [5, 5, 5, 3, 3, 3]))
    assert "x_missing" not in analysis(model.format(", where=(t != 2)"), data=data).model.unknowns


def test_a_mean_over_lagged_steps_reads_what_the_model_reads():
    lagged = analysis(SURVIVAL.replace("* phi[t]", "* phi[t - 1]"), data=HISTORIES)
    assert values(lagged, "mean(phi[t - 1])") == pytest.approx([1.5])
