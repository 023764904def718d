"""Single fits with warm caches."""

import math
import sys
from dataclasses import replace
from functools import partial

from benchmarks import our_runners
from benchmarks.compiled_runners import cmdstan
from benchmarks.peer_setup import PYTHON_PEERS
from benchmarks.places import RUNS
from benchmarks.python_runners import python_peer, reference_answer
from benchmarks.race import Options, Race
from benchmarks.runner import Runner
from benchmarks.suites.suite import Suite, on_each
from benchmarks.verdict import WRONG, Row, Target, geometric_mean_of
from benchmarks.workloads import Workload, write_config

PEERS = (*PYTHON_PEERS, "cmdstan")
EACH = Target(4, PYTHON_PEERS, "4x the fastest Python peer", follow_to=40)
HARDEST = Target(10, PEERS, "10x every peer")


def engine(targets: list[Target], workload: Workload, options: Options) -> Row:
    race = f"engine-{workload.name}"
    # The nonlinear curve is not a regression formula.
    able = [peer for peer in PYTHON_PEERS if (peer, workload.model) != ("bambi", "growth")]
    return Race(
        our_runners.command(race, "fit", workload.config()),
        [*(python_peer(peer, race, workload) for peer in able), cmdstan(race, workload)],
        targets,
        workload.truth,
        partial(reference_answer, workload),
    ).run(options)


def nuts(workload: Workload, options: Options) -> Row:
    race = f"nuts-{workload.name}"
    return Race(
        our_runners.command(race, "fit", workload.config(), "--method", "nuts"),
        [python_peer("pymc", race, workload)],
        [Target(2, ["pymc"], "2x")],
        workload.truth,
        partial(reference_answer, workload),
    ).run(options)


def conjugate(options: Options) -> Row:
    content = {"data": {"k": [37], "n": 120}, "model": "k ~ Binomial(n, p)", "priors": {"p": "Beta(2, 2)"}}
    exact_mean = (2 + 37) / (2 + 2 + 120)
    imports = Runner("imports", [sys.executable, "-c", "import pandas, xarray"], RUNS / "conjugate" / "imports")
    row = Race(
        our_runners.command("conjugate", "fit", write_config("beta-binomial", content)),
        [imports],
        [Target(0.5, ["imports"], "0.5x (at most twice as long)")],
        {"p": exact_mean},
    ).run(options)
    p = row.results[our_runners.OURS].answer.get("p")
    if p is None:
        return row
    if math.isclose(p.mean, exact_mean, rel_tol=1e-9):
        return replace(row, notes=["the mean is exact"])
    return replace(row, verdict=WRONG, notes=[f"p is {p.mean}, not {exact_mean}"])


ENGINE = Suite(
    "engine",
    "`bayesmodels fit` against each peer's whole process, with warm caches and CmdStan already compiled.",
    PEERS,
    on_each(partial(engine, [EACH]), "height", "logit-3k", "radon", "height-100k", "poisson")
    | on_each(partial(engine, [EACH]), "multilevel-logit", "crossed", "nonlinear")
    | on_each(partial(engine, [EACH, HARDEST]), "correlated", "logit-50k"),
    overall=partial(geometric_mean_of, target=8, text="8x the fastest Python peer, as a geometric mean"),
)
LARGE = Suite(
    "large",
    "The same race on 2,000 groups, and on 400 correlated predictors.",
    PEERS,
    on_each(partial(engine, [EACH, HARDEST]), "many-groups", "many-predictors"),
)
NUTS = Suite(
    "nuts",
    "`bayesmodels fit --method nuts` against PyMC's NUTS on C.",
    ["pymc"],
    on_each(nuts, "height", "logit-3k", "radon"),
)
CONJUGATE = Suite(
    "conjugate",
    'A conjugate fit against `python -c "import pandas, xarray"`.',
    ["imports"],
    {"beta-binomial": conjugate},
)
