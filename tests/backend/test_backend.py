"""The compiled density, and the PyMC model that users get."""

import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from models import GROUPS, LINE, OCCUPANCY, groups, line, load, survey

from bayesmodels.backend.compiled import Density
from bayesmodels.backend.trace import trace
from bayesmodels.catalog import FAMILIES, FUNCTIONS, Family, domains
from bayesmodels.elimination.plan import make_plan

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def python(code, **environment):
    return subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, env=os.environ | environment
    )


def check_against_numpy(model):
    """The C code must give what the same formulas give on arrays, and a gradient that matches its own differences."""
    plan = make_plan(model)
    density, point = Density(plan), np.random.default_rng(0).uniform(-0.4, 0.4, plan.size)
    values = plan.constrain(point[None])
    expected = sum(factor.log_density(values).sum() for factor in model.factors)
    steps = 1e-6 * np.eye(plan.size)
    up, down = (np.hstack(list(plan.constrain(point + sign * steps).values())) for sign in (1, -1))
    value, gradient = density.gradient(point)
    assert value == pytest.approx(expected + np.linalg.slogdet((up - down) / 2e-6)[1], abs=1e-6)
    assert gradient == pytest.approx(
        [(density.value(point + s) - density.value(point - s)) / 2e-6 for s in steps], rel=1e-4, abs=1e-4
    )


def test_the_loops_give_the_same_on_entries_that_are_not_adjacent(monkeypatch):
    plan = make_plan(load(OCCUPANCY, survey()).model)
    point = np.full(plan.size, 0.3)
    value, gradient = Density(plan).gradient(point)
    monkeypatch.setattr(np, "require", lambda array, dtype, _: np.stack([array, array + 1], -1).astype(dtype)[..., 0])
    assert np.hstack(Density(plan).gradient(point)) == pytest.approx([value, *gradient])


def test_pytensor_has_our_loops_only_while_our_source_is_written():
    import pytensor.tensor as pt

    from bayesmodels.backend import compiler, loops

    def source(array):
        return compiler._linker([array], [pt.exp(array)]).get_dynamic_module().code()

    for array in (pt.dvector(), pt.dmatrix()):
        with loops.vectorisable_loops():
            assert "ivdep" in source(array)
        assert "ivdep" not in source(array)


@pytest.mark.slow
def test_every_family_compiles_with_unknown_arguments():
    written = {domains.REAL: "m", domains.POSITIVE: "s", domains.NON_NEGATIVE: "s", domains.PROBABILITY: "inv_logit(m)"}
    special_cases = {
        "Uniform": "m - 5, s + 5",
        "Pareto": "s / 100, s",
        "Hypergeometric": "9, 4, 3",
        "DiscreteUniform": "0, 5",
    }
    lines, data = ["m ~ Normal(0, 1)", "s ~ Gamma(2, 2)"], {}
    for family in (family for family in FAMILIES.values() if family.scipy is not Family.scipy):
        arguments = special_cases.get(family.name) or ", ".join(written.get(d, "4") for d in family.parameters.values())
        lines.append(f"y{family.name} ~ {family.name}({arguments})")
        data[f"y{family.name}"] = [0, 1] if family.support.whole else [0.3, 0.8]
    check_against_numpy(load("\n".join(lines), data).model)


@pytest.mark.slow
def test_built_families_and_tails_compile():
    model = """
        a ~ Hurdle(inv_probit(m), NegativeBinomial(s, 2))
        b ~ Censored(Gamma(s + 1, s), right=flag)
        c ~ Censored(StudentT(4, m, s), left=flag)
        d ~ Normal(m, s, lower=-1, upper=3)
        e ~ Categorical(w)
        f ~ Ordered(m * flag, cuts)
        g ~ Mixture(w, [Normal(m, 1), LogNormal(m, s), Normal(2, s)])
        h ~ ZeroInflated(inv_cloglog(m), Poisson(s))
        w ~ Dirichlet(2)
        cuts ~ Normal(0, 2)
        m ~ Normal(0, 1)
        s ~ Gamma(2, 2, lower=0.1)
    """
    data = {"a": [0, 2, 5], "b": [1, 900, 2], "c": [0.5, -3, 1], "d": [0, 1, 2], "e": [1, 3, 2], "f": [1, 2, 3]}
    check_against_numpy(load(model, data | {"g": [-1, 0.5, 2], "h": [0, 1, 3], "flag": [0, 1, 0]}).model)


def test_every_function_compiles():
    calls = [
        f"{name}({', '.join(['q', 'x', 'q'][: f.arity])})"
        for name, f in FUNCTIONS.items()
        if name.isidentifier() and not f.is_condition and name != "where"
    ]
    mean = (
        " + ".join(call for call in calls if not call.startswith("negative"))
        + " + where(q > x, q, x) + (q > x or not q < 0.1) + x^q + sd(u) + max(u) + u[2]"
    )
    data = {"x": [0.2, 0.9, 0.7], "y": [1, 2, 3]}
    check_against_numpy(load(f"y ~ Normal({mean}, 5)\nq ~ Beta(2, 2)\nu[row] ~ Normal(0, 1)", data).model)


def test_fits_run_as_c_without_numba_and_leave_pytensor_as_it_was(tmp_path):
    done = python(
        """
        import sys, pytensor
        settings = lambda: [getattr(pytensor.config, n) for n in ("linker", "mode", "cxx", "floatX", "on_opt_error")]
        before = settings()
        import bayesmodels as bm
        from bayesmodels.backend import compiled
        from bayesmodels.elimination.plan import make_plan
        analysis = bm.load({"data": {"y": [1, 3]}, "model": "y ~ Cauchy(m, 1)", "priors": {"m": "Normal(0, 9)"}})
        assert bm.fit(analysis).record["backend"] == "c"
        assert settings() == before and "numba" not in sys.modules
        # While the density and its gradient are computed, no Python function runs but our two-line wrapper.
        density, called = compiled.Density(make_plan(analysis.model)), []
        sys.setprofile(lambda frame, event, _: called.append(frame.f_code.co_name) if event == "call" else None)
        density.gradient([0.5])
        sys.setprofile(None)
        assert called == ["gradient", "__call__"], called
        """,
        BAYESMODELS_CACHE=str(tmp_path),
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert list(tmp_path.rglob("*.so"))


@pytest.mark.slow
def test_nuts_spares_the_import_of_arviz_and_leaves_nutpie_able_to_use_it():
    done = python("""
        import sys
        import bayesmodels as bm
        assert bm.fit({"data": {"k": [3, 1]}, "model": ["k ~ Binomial(30, p)", "p ~ Beta(2, 5)"]}, "nuts").trustworthy
        assert "arviz" not in sys.modules
        import arviz
        assert sys.modules["nutpie.sample"].arviz.from_dict is arviz.from_dict
    """)
    assert done.returncode == 0, done.stderr


def test_help_check_and_conjugate_fits_do_not_import_pymc(tmp_path):
    (tmp_path / "a.yaml").write_text("data: {k: 3}\nmodel: k ~ Binomial(9, p)\npriors:\n  p: Beta(1, 1)\n")
    done = python(f"""
        import os, sys
        from bayesmodels.cli import main
        os.chdir({str(tmp_path)!r})
        main(["--help"], standalone_mode=False)
        assert "pandas" not in sys.modules
        for words in (["check", "a.yaml"], ["fit", "a.yaml", "--out", "out"], ["elicit", "Gamma(between=[2, 9])"]):
            main(words, standalone_mode=False)
        assert not {{"pymc", "pytensor", "arviz"}} & sys.modules.keys()
    """)
    assert done.returncode == 0, done.stderr
    assert "Beta(4, 7)" in done.stdout


def test_one_compiled_function_serves_other_data_and_priors():
    def signature(model, data):
        return trace(make_plan(load(model, data).model)).signature

    assert signature(GROUPS, groups()) == signature(
        GROUPS.replace("Normal(0, 2)", "Normal(1, 7)"), groups(22, 9, seed=1)
    )
    assert signature(LINE, line()) != signature(LINE.replace("HalfNormal", "HalfCauchy"), line())


def test_a_module_that_was_compiled_for_some_groups_serves_another_number():
    plans = [make_plan(load(GROUPS, groups(count)).model) for count in (9, 14)]
    assert trace(plans[0]).signature == trace(plans[1]).signature
    for plan in plans:
        check_against_numpy(plan.model)


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (GROUPS, groups()),
        (OCCUPANCY.replace("* p)", "* inv_logit(e[site]))\ne[site] ~ Normal(0, p)"), survey()),
        ("y ~ Normal(u[g], 1)\nu[g] ~ Gamma(2, r, lower=0.1)\nr ~ HalfNormal(1)", groups()),
    ],
)
def test_the_compiler_is_told_no_length_that_the_key_leaves_out(model, data):
    from pytensor.graph.traversal import ancestors

    from bayesmodels.backend import builder, compiler

    record = trace(make_plan(load(model, data).model))
    built, _ = builder.build_model(record, compiler._Inputs(record))
    lengths = {length for node in ancestors([built.logp()]) for length in getattr(node.type, "shape", ())}
    assert None in lengths
    assert max(lengths - {None}, default=0) <= 2  # a matrix's shape is itself a vector of two
