"""The Snakemake workflow against the same reports made by one Python process."""

import shutil
from pathlib import Path

from benchmarks import our_runners
from benchmarks.our_runners import OURS, SCRIPT
from benchmarks.peers.job import CORES
from benchmarks.places import RUNS
from benchmarks.race import Options, Results, median_of, warm_and_run
from benchmarks.runner import LONGEST_RUN, Result, Runner
from benchmarks.suites.suite import Suite
from benchmarks.verdict import Row, Target, judge
from benchmarks.workloads import WORKLOADS, Workload

ONE_PROCESS = "one process"
STUDY_SECONDS = 60
KINDS = ("height", "logit-3k", "radon", "poisson", "occupancy-200", "nonlinear")
MOST_OF_EACH_KIND = 20


def one_process(folder: Path, workloads: list[Workload], seconds: float) -> Runner:
    configs = [workload.config() for workload in workloads]
    # Under our own name, it shares the workflow's caches.
    return Runner(OURS, our_runners.script("report_in_turn", seconds, folder, *configs), folder)


def workflow_on(workloads: list[Workload]) -> Runner:
    study = RUNS / "workflow" / OURS

    def lay_out() -> None:
        (study / "configs").mkdir()
        for workload in workloads:
            shutil.copy(workload.config(), study / "configs")
            shutil.copy(workload.data_file, study / "configs")

    def read(result: Result) -> Result:
        if (reports := len(list(study.rglob("report.html")))) != len(workloads):
            raise ValueError(f"{reports} reports for {len(workloads)} configs")
        return result

    return Runner(OURS, [SCRIPT, "run", "configs", "--cores", str(CORES)], study, read, lay_out, cwd=study)


def workflow(options: Options) -> Row:
    """The study is as many configs as one process gets through in a minute, so it stays that size on any machine."""
    study = [WORKLOADS[kind].redrawn(seed) for seed in range(1, MOST_OF_EACH_KIND + 1) for kind in KINDS]
    folder = RUNS / "workflow" / "one-process"
    warm_up = one_process(RUNS / "workflow" / "warm-up", study[: len(KINDS)], LONGEST_RUN)
    rounds: list[Results] = []
    for _ in range(options.repeats):
        baseline = one_process(folder, study, LONGEST_RUN if rounds else STUDY_SECONDS)
        result = warm_and_run(our_runners.warmed_by(warm_up, baseline))
        if result.state != "finished":
            rounds.append({OURS: result})
            break
        study = study[: len(list(folder.glob("*/report.html")))]
        rounds.append({OURS: workflow_on(study).run(), ONE_PROCESS: result})
    target = Target(1 / 1.5, [ONE_PROCESS], "0.67x (at most 1.5 times as long)")
    return judge(median_of(rounds), [target], [], [f"{len(study)} configs"])


WORKFLOW = Suite(
    "workflow",
    f"`bayesmodels run --cores {CORES}` against one Python process that writes the same reports in about a minute.",
    [ONE_PROCESS],
    {"study": workflow},
)
