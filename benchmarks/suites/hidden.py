"""Models with a discrete unknown at each site."""

from dataclasses import replace
from functools import partial

from benchmarks import answers, our_runners
from benchmarks.compiled_runners import jags
from benchmarks.python_runners import python_peer, reference_answer, saved_timing
from benchmarks.race import Options, Race
from benchmarks.runner import Result, Runner
from benchmarks.suites.scale import growth
from benchmarks.suites.suite import Suite, on_each
from benchmarks.verdict import Row, Target
from benchmarks.workloads import Workload

ESS_WANTED = 1000
PEERS = ("nutpie", "jags")


def to_same_ess(runner: Runner) -> Runner:
    def read(result: Result) -> Result:
        result = runner.read(result)
        ess = answers.minimum_ess(result.answer)
        if ess is None or ess >= ESS_WANTED:
            return result
        further = saved_timing(runner.folder)["sampling"] * (ESS_WANTED / ess - 1)
        note = f"ran {result.seconds:.1f} s, sampling time scaled to ESS {ESS_WANTED:,}"
        return replace(result, seconds=result.seconds + further, note=note)

    return replace(runner, read=read)


def hidden(target: Target, workload: Workload, options: Options) -> Row:
    race = f"hidden-{workload.name}"
    return Race(
        our_runners.command(race, "fit", workload.config()),
        [to_same_ess(python_peer("nutpie", race, workload)), to_same_ess(jags(race, workload))],
        [target],
        workload.truth,
        partial(reference_answer, workload),
    ).run(options)


HIDDEN = Suite(
    "hidden",
    "Occupancy and N-mixture abundance with 4 visits a site. JAGS samples the states; nutpie has them summed out.",
    PEERS,
    on_each(partial(hidden, Target(2, PEERS, "2x the faster peer")), "occupancy-200", "abundance-200")
    | on_each(partial(hidden, Target(5, ["jags"], "5x JAGS")), "occupancy-1k", "abundance-1k")
    | on_each(growth, "occupancy-20k", "abundance-20k"),
)
