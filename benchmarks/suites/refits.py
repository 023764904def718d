"""Many fits of one model, against nutpie's refits of the model that it compiled once."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import median

from benchmarks import answers, our_runners
from benchmarks.our_runners import OURS
from benchmarks.places import RUNS
from benchmarks.python_runners import python_peer, reference_answer, saved_timing
from benchmarks.race import Options, Race
from benchmarks.runner import Result, Runner
from benchmarks.simulate import Truth
from benchmarks.suites.suite import Suite, on_each
from benchmarks.verdict import Row, Target
from benchmarks.workloads import Workload

REFITS = 3
SPECIES_TIMED = 10
SWEPT = {
    "height": {"slope_sd": [0.1, 0.2, 0.5, 1.0], "spread": [2.0, 3.0, 5.0, 20.0, 50.0, 100.0]},
    "radon": {"slope_sd": [1.0, 2.5, 10.0, 25.0], "spread": [0.1, 0.25, 0.5, 2.0, 5.0, 10.0]},
}


def labelled(truths: Iterable[tuple[str, Truth]]) -> Truth:
    return {f"{label}:{name}": value for label, truth in truths for name, value in truth.items()}


def per_refit(runner: Runner) -> Runner:
    """The first fit pays for compiling and late imports, on both sides, and is left out."""

    def read(result: Result) -> Result:
        return replace(runner.read(result), seconds=median(saved_timing(runner.folder)["fits"][1:]))

    return replace(runner, read=read)


def refit(workload: Workload, options: Options) -> Row:
    race = f"refit-{workload.name}"
    folder = RUNS / race / OURS
    draws = [workload.redrawn(seed) for seed in range(1, REFITS + 2)]
    files = {draw.name: str(draw.data_file) for draw in draws}

    def read(result: Result) -> Result:
        fits = [answers.from_summary(folder / label, f"{label}:") for label in files]
        return replace(result, answer={name: estimate for fit in fits for name, estimate in fit.items()})

    ours = Runner(OURS, our_runners.script("refit", workload.config(), folder, *files.values()), folder, read=read)
    return Race(
        per_refit(ours),
        [per_refit(python_peer("nutpie", race, workload, new_data=files))],
        [Target(3, ["nutpie"], "3x")],
        labelled((draw.name, draw.truth) for draw in draws),
        stop_peers=False,
    ).run(options)


def sweep(ratio: int, workload: Workload, options: Options) -> Row:
    race, swept = f"sweep-{workload.name}", SWEPT[workload.name]
    variants = {
        f"variant{number}": dict(zip(swept, values, strict=True))
        for number, values in enumerate(product(*swept.values()), start=1)
    }
    return Race(
        our_runners.command(race, "sweep", workload.config("sweep", sensitivity=variants), read=answers.from_sweep),
        [python_peer("nutpie", race, workload, variants=variants)],
        [Target(ratio, ["nutpie"], f"{ratio}x")],
        labelled((label, workload.truth) for label in variants),
        partial(reference_answer, workload, variants=variants),
    ).run(options)


def species(workload: Workload, options: Options) -> Row:
    count = workload.table["species"].nunique()
    loop = python_peer("nutpie", "species", workload, species=SPECIES_TIMED)

    def read(result: Result) -> Result:
        rest = median(saved_timing(loop.folder)["fits"]) * (count - SPECIES_TIMED)
        note = f"{SPECIES_TIMED} species ran in {result.seconds:.1f} s, the median fit added for each of the rest"
        return replace(loop.read(result), seconds=result.seconds + rest, note=note)

    return Race(
        our_runners.command("species", "fit", workload.config(by="species")),
        [replace(loop, read=read)],
        [Target(10, ["nutpie"], "10x")],
        workload.truth,
        stop_peers=False,
    ).run(options)


REFIT = Suite(
    "refit",
    f"The median of {REFITS} refits on new data in one process: `bm.fit(bm.load(config, data=frame))` and `with_data`.",
    ["nutpie"],
    on_each(refit, "height", "logit-3k", "radon"),
)
SWEEP = Suite(
    "sweep",
    "`bayesmodels sweep` of 24 variants against one process that refits a compiled nutpie model 24 times.",
    ["nutpie"],
    on_each(partial(sweep, 10), "height") | on_each(partial(sweep, 5), "radon"),
)
SPECIES = Suite(
    "species",
    "Occupancy of 200 species at 200 sites: `by: species` against a loop over one compiled nutpie model.",
    ["nutpie"],
    on_each(species, "community"),
)
