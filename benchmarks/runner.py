"""A runner is one side of a race: a command, how to warm its caches, and how to read what it wrote."""

import hashlib
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from benchmarks.answers import Answer
from benchmarks.places import CACHES, ROOT
from benchmarks.process import time_command

LONGEST_RUN = 900.0


@dataclass(frozen=True)
class Result:
    state: Literal["finished", "stopped", "failed", "missing"]
    seconds: float = 0.0
    answer: Answer = field(default_factory=dict)
    peak_bytes: int = 0
    note: str = ""


@dataclass(frozen=True)
class Runner:
    name: str
    command: list[str]
    folder: Path  # emptied before each run
    read: Callable[[Result], Result] = lambda result: result
    prepare: Callable[[], object] = lambda: None
    warm_up: "Runner | None" = None
    version: str = ""  # a warm-up is repeated when this changes
    cache: Path | None = None
    cwd: Path = ROOT

    @property
    def cache_folder(self) -> Path:
        return self.cache or CACHES / self.name

    def warm(self) -> Result:
        if self.warm_up is None:
            return Result("finished")
        stamp = self.warm_up.cache_folder / "warmed" / digest([self.version, *self.warm_up.command])
        if stamp.exists():
            return Result("finished")
        progress(f"warming {self.name}: {self.folder.parent.name}")
        result = replace(self.warm_up, read=lambda result: result).run()
        if result.state != "finished":
            return Result("failed", note=result.note or "its warm-up did not end")
        stamp.parent.mkdir(parents=True, exist_ok=True)
        stamp.touch()
        return result

    def run(self, limit: float = LONGEST_RUN, watch_memory: bool = False) -> Result:
        empty(self.folder)
        self.prepare()
        log = self.folder.with_name(f"{self.folder.name}.log")
        failure = f"see {log.relative_to(ROOT)}"
        try:
            timed = time_command(
                self.command, cwd=self.cwd, variables=self._variables(), log=log, limit=limit, watch_memory=watch_memory
            )
            if timed.status is None:
                return Result("stopped", timed.seconds, peak_bytes=timed.peak_bytes)
            if timed.status != 0:
                return Result("failed", note=f"exit status {timed.status}, {failure}")
            return self.read(Result("finished", timed.seconds, peak_bytes=timed.peak_bytes))
        except (OSError, KeyError, ValueError) as error:
            return Result("failed", note=f"{type(error).__name__}: {error}, {failure}".replace(f"{ROOT}/", ""))

    def _variables(self) -> dict[str, str]:
        cache = self.cache_folder
        return {
            "BAYESMODELS_CACHE": str(cache / "bayesmodels"),
            "PYTENSOR_FLAGS": f"base_compiledir={shlex.quote(str(cache / 'pytensor'))}",
            "NUMBA_CACHE_DIR": str(cache / "numba"),
            "XDG_CACHE_HOME": str(cache / "other"),
        }


def empty(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)


def digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(texts).encode()).hexdigest()[:16]


def progress(message: str) -> None:
    print(f"({message})", file=sys.stderr, flush=True)
