"""Runners for PyMC on C, PyMC with nutpie, and Bambi."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import answers, peer_setup
from benchmarks.peers.job import FILL_CACHES, FULL, REFERENCE, Effort, Job
from benchmarks.places import PEER_PYTHON, RUNS
from benchmarks.runner import Runner
from benchmarks.workloads import Workload


def python_peer(peer: str, race: str, workload: Workload, effort: Effort = FULL, **refits: Any) -> Runner:
    def runner(folder: Path, effort: Effort) -> Runner:
        job = Job(workload.model, str(workload.data_file), str(folder), effort, workload.constants, **refits)
        return Runner(
            peer,
            [str(PEER_PYTHON), "-m", f"benchmarks.peers.run_{peer}", job.as_argument()],
            folder,
            read=lambda result: replace(result, answer=saved_answer(folder)),
            version=peer_setup.version(),
        )

    warm_up = runner(RUNS / f"warm-{workload.name}" / peer, FILL_CACHES)
    return replace(runner(RUNS / race / peer, effort), warm_up=warm_up)


def saved_answer(folder: Path) -> answers.Answer:
    with np.load(folder / "draws.npz") as draws:
        return answers.from_draws(draws)


def saved_timing(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "timing.json").read_text())


def reference_answer(workload: Workload, **refits: Any) -> answers.Answer:
    """An untimed, shorter nutpie fit, kept on disk, for races in which every peer was stopped."""
    if peer_setup.why_missing("nutpie"):
        return {}
    runner = python_peer(
        "nutpie", f"reference-{workload.name}{'-refits' * bool(refits)}", workload, REFERENCE, **refits
    )
    # Being its own warm-up makes it run once per version of the peers' code and data.
    once = replace(runner, warm_up=replace(runner, cache=runner.folder / "cache"))
    return saved_answer(runner.folder) if once.warm().state == "finished" else {}
