"""Every command and Python call, on inputs that are large in one way each, and on four kinds of model at two sizes."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks import answers, our_runners
from benchmarks.our_runners import OURS, SCRIPT
from benchmarks.places import RUNS
from benchmarks.python_runners import saved_timing
from benchmarks.race import Options
from benchmarks.runner import Runner
from benchmarks.suites.scale import failed, measure
from benchmarks.suites.suite import Suite
from benchmarks.verdict import MET, WRONG, Row
from benchmarks.workloads import WORKLOADS

TWO_VARIANTS = {"sensitivity": {"intercept": {"b0": ["Normal(0, 1)", "Normal(0, 10)"]}}}
SHAPES: dict[str, tuple[str, dict[str, Any]]] = {
    "small": ("poisson", TWO_VARIANTS),
    "rows": ("logit-100k", TWO_VARIANTS),
    "groups": ("many-groups", TWO_VARIANTS),
    "predictors": ("many-predictors", TWO_VARIANTS),
    "questions": ("height", {"questions": {f"q{k}": f"P(y(age={k / 125}) > 70)" for k in range(500)}}),
    "variants": ("height", {"sensitivity": {"slope": {"slope_sd": np.geomspace(0.01, 3, 300).round(4).tolist()}}}),
    "seasons-small": ("seasons-60", TWO_VARIANTS),
    "seasons": ("seasons", TWO_VARIANTS),
    "curves-small": ("curves-800", TWO_VARIANTS),
    "curves": ("curves", TWO_VARIANTS),
    "areas-small": ("areas-169", TWO_VARIANTS),
    "areas": ("areas", TWO_VARIANTS),
    "surface-small": ("spatial-occupancy-100", TWO_VARIANTS),
    "surface": ("spatial-occupancy", TWO_VARIANTS),
}
TARGETS = ["every call succeeds"]


def calls(shape: str, options: Options) -> Row:
    name, sections = SHAPES[shape]
    workload, root = WORKLOADS[name], RUNS / f"calls-{shape}"
    config, data = workload.config(shape, **sections), workload.data_file

    def command(verb: str, *arguments: object, out: str | None = "") -> Runner:
        written = [] if out is None else ["--out", root / verb / out]
        return Runner(OURS, list(map(str, [SCRIPT, verb, *arguments, *written])), root / verb)

    fit = command("fit", config)
    runners = {
        "fit": our_runners.warmed_by(fit, fit),
        "check": command("check", config, out=None),
        "sweep": command("sweep", config),
        "report": command("report", config),
        "run": replace(command("run", config), cwd=root),
        "predict": command("predict", root / "fit", data, out="predictions.csv"),
        "compare": command("compare", root / "fit", root / "sweep", out="comparison.csv"),
        "simulate": command("simulate", config, out="simulated.csv"),
        "Python": Runner(OURS, our_runners.script("each_call", config, data, root / "python"), root / "python"),
    }
    results = {verb: measure(runner, options) for verb, runner in runners.items()}
    if failure := failed(list(results.values()), TARGETS):
        return failure
    seconds = {verb: result.seconds for verb, result in results.items() if verb not in ("fit", "Python")}
    seconds |= {f"{call}()": spent for call, spent in saved_timing(root / "python").items()}
    ratios = [f"{call} {spent / results['fit'].seconds:.2f}x" for call, spent in seconds.items()]
    miss = answers.miss_of_truth(answers.from_summary(root / "fit"), workload.truth)
    peak = f"at most {max(result.peak_bytes for result in results.values()) / 1e9:.2f} GB"
    return Row({OURS: results["fit"]}, ratios, TARGETS, WRONG if miss else MET, [miss or peak])


CALLS = Suite(
    "calls",
    "The time of `bayesmodels fit`, and each other command and Python call as a multiple of it.",
    [],
    {shape: partial(calls, shape) for shape in SHAPES},
)
