"""A model that no runner has compiled before."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from benchmarks import our_runners
from benchmarks.compiled_runners import cmdstan
from benchmarks.peer_setup import PYTHON_PEERS
from benchmarks.places import CACHES
from benchmarks.python_runners import python_peer, reference_answer
from benchmarks.race import Options, Race
from benchmarks.runner import Runner, empty
from benchmarks.suites.engine import PEERS
from benchmarks.suites.scale import failed, judged
from benchmarks.suites.suite import Suite
from benchmarks.verdict import Row, Target
from benchmarks.workloads import WORKLOADS, Workload

SEEN, UNSEEN = WORKLOADS["height"], WORKLOADS["logit-3k"]
LONGEST_COMPILE = 20


def runner_for(name: str, race: str, workload: Workload) -> Runner:
    if name == our_runners.OURS:
        return our_runners.command(race, "fit", workload.config())
    return python_peer(name, race, workload)


def with_empty_caches(name: str) -> Runner:
    cache = CACHES / f"empty-{name}"
    return replace(runner_for(name, "empty-caches", UNSEEN), cache=cache, prepare=partial(empty, cache), warm_up=None)


def with_one_model_seen(name: str) -> Runner:
    cache, snapshot = CACHES / f"one-model-{name}", CACHES / f"one-model-{name}-snapshot"
    earlier = runner_for(name, "seen-model", SEEN)
    assert earlier.warm_up

    def forget_everything() -> None:
        empty(cache)
        shutil.rmtree(snapshot, ignore_errors=True)

    # Caches hold absolute paths, so the snapshot must go back to where it was made.
    def restore() -> None:
        if not snapshot.exists():
            shutil.copytree(cache, snapshot)
        shutil.rmtree(cache)
        shutil.copytree(snapshot, cache)

    warm_up = replace(earlier.warm_up, cache=cache, prepare=forget_everything)
    return replace(runner_for(name, "new-model", UNSEEN), cache=cache, prepare=restore, warm_up=warm_up)


def first_run(runner: Callable[[str], Runner], target: Target, options: Options) -> Row:
    peers = [cmdstan("first-run", UNSEEN, compiled=False) if peer == "cmdstan" else runner(peer) for peer in PEERS]
    return Race(runner(our_runners.OURS), peers, [target], UNSEEN.truth, partial(reference_answer, UNSEEN)).run(options)


def long_model(options: Options) -> Row:
    """Compiling is what a first run takes beyond a second."""
    workload, cache = WORKLOADS["in-a-row"], CACHES / "long-model"
    again = replace(our_runners.command("long-model", "fit", workload.config()), cache=cache)
    first, second = replace(again, prepare=partial(empty, cache)).run(), again.run()
    targets, seconds = [f"compiles in {LONGEST_COMPILE} s"], first.seconds - second.seconds
    if failure := failed([first, second], targets):
        return failure
    return judged(workload, first, seconds <= LONGEST_COMPILE, [f"{seconds:.1f} s"], targets, "40 unknowns in a row")


FIRST_RUN = Suite(
    "first-run",
    "The logit on 3,000 rows, compilation included: with caches that have seen only the height model, and with none.",
    PEERS,
    {
        "new-model": partial(first_run, with_one_model_seen, Target(4, PYTHON_PEERS, "4x the fastest Python peer")),
        "empty-caches": partial(first_run, with_empty_caches, Target(4, PYTHON_PEERS, "4x the fastest Python peer")),
        "long-model": long_model,
    },
)
