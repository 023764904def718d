"""Runners for bayesmodels."""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from benchmarks import answers
from benchmarks.places import BENCHMARKS, RUNS
from benchmarks.runner import Runner, digest

OURS = "bayesmodels"
SCRIPT = str(Path(sys.executable).with_name("bayesmodels"))


def command(
    race: str, verb: str, config: Path, *options: str, read: Callable[[Path], answers.Answer] = answers.from_summary
) -> Runner:
    folder = RUNS / race / OURS
    arguments = [SCRIPT, verb, str(config), "--out", str(folder), *options]
    runner = Runner(OURS, arguments, folder, read=lambda result: replace(result, answer=read(folder)))
    return warmed_by(runner, runner)


def script(module: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", f"benchmarks.ours.{module}", *map(str, arguments)]


def warmed_by(warm_up: Runner, runner: Runner) -> Runner:
    return replace(runner, warm_up=warm_up, version=version())


@cache
def version() -> str:
    spec = find_spec("bayesmodels")
    sources = sorted(Path(spec.origin).parent.rglob("*.py")) if spec and spec.origin else []
    return digest(path.read_text() for path in [*sources, BENCHMARKS / "models.py", BENCHMARKS / "workloads.py"])
