"""Times one command, with every process that it starts."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

MEMORY_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Timed:
    seconds: float
    status: int | None  # None when it was stopped at the limit
    peak_bytes: int


def time_command(
    command: Sequence[str], *, cwd: Path, variables: Mapping[str, str], log: Path, limit: float, watch_memory: bool
) -> Timed:
    with log.open("w") as output:
        start = time.perf_counter()
        child = subprocess.Popen(
            command,
            cwd=cwd,
            env=os.environ | dict(variables),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    ends: list[float] = []

    # `wait(timeout)` polls, which would add up to 50 ms to a short run; a blocking wait does not.
    def wait_for_end() -> None:
        child.wait()
        ends.append(time.perf_counter())

    waiter = threading.Thread(target=wait_for_end)
    waiter.start()
    peak = 0
    try:
        while waiter.is_alive() and (left := start + limit - time.perf_counter()) > 0:
            if watch_memory:
                peak = max(peak, tree_memory(child.pid))
            waiter.join(min(left, MEMORY_POLL_SECONDS) if watch_memory else left)
        stopped = waiter.is_alive()
    finally:
        # Chains and compilers outlive their parent, and would slow the next runner.
        with suppress(ProcessLookupError):
            os.killpg(child.pid, signal.SIGKILL)
        waiter.join()
    return Timed(limit, None, peak) if stopped else Timed(ends[0] - start, child.returncode, peak)


def tree_memory(pid: int) -> int:
    """Proportional set size where the system has it, so that pages shared after a fork count once."""
    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            with suppress(psutil.Error):
                memory = process.memory_full_info()
                total += getattr(memory, "pss", memory.rss)
    return total
