"""Commands that do more than fit, against Bambi's fit alone."""

from dataclasses import replace
from functools import partial

from benchmarks import our_runners
from benchmarks.python_runners import python_peer, reference_answer
from benchmarks.race import Options, Race
from benchmarks.runner import Result
from benchmarks.suites.suite import Suite, on_each
from benchmarks.verdict import Row, Target
from benchmarks.workloads import Workload

REPLICATES = 200
BAMBI_FITS = 5
REPORT_SECTIONS = {
    "questions": {
        "Grows over 10 cm a year": "P(b1 > 10)",
        "Mean height at three": "mu(age=3)",
        "A three-year-old is under 80 cm": "P(y(age=3) < 80)",
    },
    "sensitivity": {"vague": {"b0": "Uniform(-100, 100)", "b1": "Uniform(-100, 100)"}, "noise": {"spread": [2, 5, 50]}},
    "hypotheses": {"Ten a year": {"b1": 10}},
}


def report(workload: Workload, options: Options) -> Row:
    return Race(
        our_runners.command("report", "report", workload.config("report", **REPORT_SECTIONS)),
        [python_peer("bambi", "report", workload)],
        [Target(1, ["bambi"], "1x")],
        workload.truth,
        partial(reference_answer, workload),
    ).run(options)


def calibrate(workload: Workload, options: Options) -> Row:
    def times_five(result: Result) -> Result:
        return replace(result, seconds=BAMBI_FITS * result.seconds, note=f"one whole process, times {BAMBI_FITS}")

    config = workload.config()
    ours = our_runners.command("calibrate", "calibrate", config, "--replicates", str(REPLICATES), read=lambda _: {})
    return Race(
        our_runners.warmed_by(our_runners.command("warm-calibrate", "fit", config), ours),
        [replace(python_peer("bambi", "calibrate", workload), read=times_five)],
        [Target(1, ["bambi"], "1x")],
        stop_peers=False,
    ).run(options)


REPORT = Suite(
    "report",
    "`bayesmodels report` from nothing, with questions, variants and a hypothesis, against Bambi's fit alone.",
    ["bambi"],
    on_each(report, "height"),
)
CALIBRATE = Suite(
    "calibrate",
    f"`bayesmodels calibrate --replicates {REPLICATES}` against {BAMBI_FITS} Bambi fits.",
    ["bambi"],
    on_each(calibrate, "logit-3k"),
)
