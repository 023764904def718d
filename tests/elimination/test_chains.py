"""Compiled chains and nested states, against a sum over every path and a dense multivariate Normal."""

from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from models import load
from scipy import special, stats

from bayesmodels.backend.compiled import Density
from bayesmodels.cli import main
from bayesmodels.elimination.plan import EVERY_INTEGRATOR, make_plan
from bayesmodels.inference.recover import recover

DRAWS = 4000
bernoulli = stats.bernoulli.pmf


def planned(text, data, **keys):
    return make_plan(load(text, data, **keys).model, EVERY_INTEGRATOR)


def by_name(plan, point):
    return dict(zip(plan.coordinates, point, strict=True))


def assert_value_and_gradient(density, point, expected):
    steps = 1e-5 * np.eye(len(point))
    slopes = [(expected(point + step) - expected(point - step)) / 2e-5 for step in steps]
    value, gradient = density.gradient(point)
    assert [value, density.value(point)] == pytest.approx([expected(point)] * 2, rel=1e-10)
    assert gradient == pytest.approx(slopes, rel=1e-6, abs=1e-6)


def by_member(plan, values):
    """Each member's draws, under the name that a summary gives it."""
    frames = [pd.DataFrame(draws, columns=plan.model.element_names(name)) for name, draws in values.items()]
    return pd.concat(frames, axis=1)


def drawn(density, point):
    return by_member(density.plan, recover(density, np.tile(point, (DRAWS, 1)), np.random.default_rng(0)).values)


def every_path(length):
    """In the order of the binary numbers that they spell."""
    return np.array(list(product([0, 1], repeat=length)))


def log_prior_of_logits(point):
    """Beta(2, 2) on each chance, with the Jacobian of its logit."""
    chances = special.expit(point)
    return np.sum(stats.beta.logpdf(chances, 2, 2) + np.log(chances * (1 - chances)))


def log_likelihood(groups):
    return sum(np.log(joint.sum()) for _, joint in groups)


def assert_paths_in_proportion(draws, groups):
    """Whole paths are counted, since states that were right only one at a time would give the wrong turnover."""
    assert sorted(draws) == sorted(member for members, _ in groups for member in members)
    for members, joint in groups:
        numbers = draws[members].to_numpy(int) @ 2 ** np.arange(len(members))[::-1]
        least, most = stats.binom.interval(1 - 1e-6, DRAWS, joint / joint.sum())
        counts = np.bincount(numbers, minlength=len(joint))
        assert np.all((least <= counts) & (counts <= most)), members

    # A history that two groups share is summed once, but each has states of its own.
    for (one, _), (other, _) in combinations(groups, 2):
        covariances = np.cov(draws[one].T, draws[other].T)[: len(one), len(one) :]
        assert covariances == pytest.approx(0, abs=5 * 0.25 / np.sqrt(DRAWS))


# A study is a plan and its oracle. Given the chances, that yields each group's members, and the joint probability of
# the group's data with each of their paths.

SEASONS = """
    z[site, first] ~ Bernoulli(psi)
    z[site, year] ~ Bernoulli(where(z[site, year - 1], stay, arrive))
    seen ~ Bernoulli(z[site, year] * p)
    psi, stay, arrive, p ~ Beta(2, 2)
"""
# Nobody went out in year 3. Sites b and c have one history, d missed its first year and e its last.
VISITS = {
    "a": {1: [1, 0], 2: [0, 0], 4: [0, 1], 5: [1, 1]},
    "b": {1: [0, 0], 2: [0, 0], 4: [0, 0], 5: [0, 0]},
    "c": {1: [0, 0], 2: [0, 0], 4: [0, 0], 5: [0, 0]},
    "d": {2: [1], 4: [0, 0, 0], 5: [0, 1]},
    "e": {1: [0, 1], 4: [0]},
}


def occupancy_with_a_missed_year():
    def sites(psi, stay, arrive, p):
        z = every_path(5)
        prior = bernoulli(z[:, 0], psi) * bernoulli(z[:, 1:], np.where(z[:, :-1], stay, arrive)).prod(axis=1)
        for site, years in VISITS.items():
            visits = [bernoulli(seen, z[:, year - 1] * p) for year in years for seen in years[year]]
            yield [f"z[{site},{year}]" for year in range(1, 6)], prior * np.prod(visits, axis=0)

    rows = [(site, year, seen) for site, years in VISITS.items() for year in years for seen in years[year]]
    data = pd.DataFrame(rows, columns=["site", "year", "seen"]).sample(frac=1, random_state=0)
    return planned(SEASONS, data), sites


def survival_from_capture_histories():
    text = """
        marked = min(visit, where=seen, by=bird)
        alive[bird, marked] = 1
        alive[bird, visit] ~ Bernoulli(alive[bird, visit - 1] * where(visit == 3, flood, phi))
        seen ~ Bernoulli(alive[bird, visit] * p) if visit > marked
        phi, flood, p ~ Beta(2, 2)
    """
    histories = dict(zip("abcdefg", ["10100", "10000", "10000", "01011", "01.00", "00110", "00001"]))

    def birds(phi, flood, p):
        for bird, history in histories.items():
            visits = range(history.index("1") + 1, 6)
            alive = every_path(len(visits))
            joint = alive[:, 0].astype(float)
            for step, visit in enumerate(visits[1:], start=1):
                joint *= bernoulli(alive[:, step], alive[:, step - 1] * (flood if visit == 3 else phi))
                if history[visit - 1] != ".":
                    joint *= bernoulli(int(history[visit - 1]), alive[:, step] * p)
            yield [f"alive[{bird},{visit}]" for visit in visits], joint

    data = {"bird": list(histories), "history": list(histories.values())}
    return planned(text, data, wide={"seen": "digits(history)"}), birds


def survival_with_spells_away():
    text = """
        alive[bird, marked] = 1
        alive[bird, visit] ~ Bernoulli(alive[bird, visit - 1] * phi)
        here[bird, marked] = 1
        here[bird, visit] ~ Bernoulli(where(here[bird, visit - 1], stay, 0.3))
        seen ~ Bernoulli(alive * here * 0.6) if visit > marked
        phi, stay ~ Beta(2, 2)
    """
    histories = {"a": [1, 0, 1], "b": [0, 1, 0]}

    def birds(phi, stay):
        for bird, seen in histories.items():
            marked = seen.index(1)
            alive, here = np.split(every_path(2 * (3 - marked)), 2, axis=1)
            moves = bernoulli(alive[:, 1:], alive[:, :-1] * phi) * bernoulli(
                here[:, 1:], np.where(here[:, :-1], stay, 0.3)
            )
            joint = (
                alive[:, 0]
                * here[:, 0]
                * (moves * bernoulli(seen[marked + 1 :], (alive * here)[:, 1:] * 0.6)).prod(axis=1)
            )
            yield [f"{name}[{bird},{visit}]" for name in ("alive", "here") for visit in range(marked, 3)], joint

    rows = [(bird, visit, own, seen.index(1)) for bird, seen in histories.items() for visit, own in enumerate(seen)]
    return planned(text, pd.DataFrame(rows, columns=["bird", "visit", "seen", "marked"])), birds


def three_levels_of_nesting():
    text = """
        z[pond] ~ Bernoulli(psi)
        dna[pond, bottle] ~ Bernoulli(z[pond] * theta)
        found ~ Bernoulli(dna[pond, bottle] * p)
        psi, theta, p ~ Beta(2, 2)
    """
    assays = {"a": [[1, 0], [0, 0], [0, 0]], "b": [[0, 0], [0], [0, 0]], "c": [[0, 0], [1, 1], [0, 1, 0]]}

    def ponds(psi, theta, p):
        z, dna = np.split(every_path(4), [1], axis=1)
        prior = bernoulli(z[:, 0], psi) * bernoulli(dna, z * theta).prod(axis=1)
        for pond, bottles in assays.items():
            results = [bernoulli(found, dna[:, bottle] * p) for bottle, own in enumerate(bottles) for found in own]
            yield [f"z[{pond}]", *(f"dna[{pond},{bottle}]" for bottle in range(3))], prior * np.prod(results, axis=0)

    rows = [(pond, bottle, found) for pond in assays for bottle, own in enumerate(assays[pond]) for found in own]
    return planned(text, pd.DataFrame(rows, columns=["pond", "bottle", "found"])), ponds


@pytest.mark.parametrize(
    "study",
    [occupancy_with_a_missed_year, survival_from_capture_histories, survival_with_spells_away, three_levels_of_nesting],
)
def test_a_step_sums_and_draws_every_path(study):
    (plan, oracle), rng = study(), np.random.default_rng(1)
    chances, (step,) = by_name(plan, rng.uniform(0.2, 0.8, plan.size)), plan.steps
    groups, values = list(oracle(**chances)), {name: np.full((DRAWS, 1), chance) for name, chance in chances.items()}
    logs, conditional = step.integrate(values)
    assert logs.sum(axis=-1) == pytest.approx(log_likelihood(groups), rel=1e-10)
    assert_paths_in_proportion(by_member(plan, step.recover(conditional, values, DRAWS, rng)[0]), groups)
    shared = [array[:1] for array in conditional]  # as when nothing else is unknown
    assert_paths_in_proportion(by_member(plan, step.recover(shared, values, DRAWS, rng)[0]), groups)


@pytest.mark.parametrize(
    "study",
    [
        survival_from_capture_histories,
        pytest.param(occupancy_with_a_missed_year, marks=pytest.mark.slow),
        pytest.param(three_levels_of_nesting, marks=pytest.mark.slow),
    ],
)
def test_a_compiled_density_sums_and_draws_every_path(study):
    plan, oracle = study()

    def groups_at(point):
        return list(oracle(**by_name(plan, special.expit(point))))

    density, point = Density(plan), np.random.default_rng(1).normal(0, 0.8, plan.size)
    assert_value_and_gradient(density, point, lambda at: log_prior_of_logits(at) + log_likelihood(groups_at(at)))
    assert_paths_in_proportion(drawn(density, point), groups_at(point))


def test_a_normal_random_walk():
    text = """
        level[first] ~ Normal(2, 3)
        level[year] ~ Normal(level[year - 1], tau)
        flow ~ Normal(level[year], sigma)
        tau, sigma ~ LogNormal(0, 1)
    """
    year, flow = np.array([0, 1, 1, 4, 5, 6]), np.array([1.2, 2.9, 2.1, 4.4, 3.0, 5.1])
    plan, point, steps = planned(text, {"year": year, "flow": flow}), np.array([-0.3, 0.2]), np.arange(7)
    density = Density(plan)

    def covariances(point):
        sds = by_name(plan, np.exp(point))
        of_levels = 3**2 + sds["tau"] ** 2 * np.minimum.outer(steps, steps)
        return of_levels, of_levels[np.ix_(year, year)] + sds["sigma"] ** 2 * np.eye(len(year))

    def expected(point):
        return stats.norm.logpdf(point).sum() + stats.multivariate_normal.logpdf(flow - 2, cov=covariances(point)[1])

    assert_value_and_gradient(density, point, expected)

    of_levels, of_flows = covariances(point)
    gain = of_levels[:, year] @ np.linalg.inv(of_flows)
    errors = drawn(density, point)[[f"level[{step}]" for step in steps]].to_numpy() - (2 + gain @ (flow - 2))
    whitened = np.linalg.solve(np.linalg.cholesky(of_levels - gain @ of_levels[year]), errors.T)
    assert whitened.mean(axis=1) == pytest.approx(0, abs=4 / np.sqrt(DRAWS))
    assert np.cov(whitened) == pytest.approx(np.eye(len(steps)), abs=4 * np.sqrt(2 / DRAWS))


def test_a_hundred_thousand_steps_do_not_underflow():
    """On arrays, which run the kernel that a compiled density holds, and spare the time of compiling one."""
    text = """
        s[first] ~ Bernoulli(0.3)
        s[t] ~ Bernoulli(where(s[t - 1], stay, 0.1))
        y ~ Normal(3 * s[t], 1)
        stay ~ Beta(2, 2)
    """
    y = np.random.default_rng(0).normal(1, 2, 100_000)
    (step,) = planned(text, {"t": np.arange(len(y)), "y": y}).steps

    # The likelihood is a product of one matrix for each step, multiplied here in pairs and in logs.
    emissions = stats.norm.logpdf(y[:, None, None], [0, 3])
    matrices = emissions + np.log([[0.9, 0.1], [0.2, 0.8]])
    matrices[0] = emissions[0] + np.log([0.7, 0.3])
    while (count := len(matrices)) > 1:
        pairs = np.logaddexp.reduce(matrices[: count - 1 : 2, :, :, None] + matrices[1::2, None], axis=2)
        matrices = np.concatenate([pairs, matrices[count - count % 2 :]])

    found = step.integrate({"stay": np.array([[0.8]])})[0].sum()
    assert -np.inf < found < -100_000
    assert found == pytest.approx(special.logsumexp(matrices[0, 0]), rel=1e-10)


@pytest.mark.parametrize(
    "states",
    [
        ["z[site] ~ Bernoulli(0.5)", "seen ~ Bernoulli(z[site] * awake[observer] * p)"],
        [
            "z[site, first] ~ Bernoulli(0.5)",
            "z[site, year] ~ Bernoulli(where(z[site, year - 1], 0.8, 0.2))",
            "seen ~ Bernoulli(z[site, year] * awake[observer] * p)",
        ],
    ],
    ids=["one season", "a chain"],
)
def test_check_refuses_crossed_states(states, tmp_path):
    rows = pd.DataFrame(product("ab", "xy", [1, 2]), columns=["site", "observer", "year"])
    rows.assign(seen=[1, 0, 0, 1, 0, 0, 1, 0]).to_csv(tmp_path / "visits.csv", index=False)
    statements = [*states, "awake[observer] ~ Bernoulli(0.9)", "p ~ Beta(2, 2)"]
    (tmp_path / "crossed.yaml").write_text("\n  ".join(["data: visits.csv\nmodel: |", *statements]))
    result = CliRunner().invoke(main, ["check", str(tmp_path / "crossed.yaml")])
    assert result.exit_code == 2
    assert "their plates cross" in " ".join(result.stderr.split())
