"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import os
import sys

from bayesmodels.cli import jobs, modelling, project, reporting, results, simulation
from bayesmodels.cli.group import main

__all__ = ["jobs", "main", "modelling", "project", "reporting", "results", "simulation", "start"]


def start() -> None:
    """The installed script: `main`, in a process that is ours to tune."""
    # Work is spread over processes, so BLAS threads would only slow the imports.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator clears huge pages, which takes longer than reading a small file.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports make over 200,000 objects that never die, and one scan of them takes as long as a small fit.
    gc.set_threshold(500_000)
    for stream in (sys.stdout, sys.stderr):  # into a file, Windows would write a code page that lacks most symbols
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # registered first, so it runs after the libraries' own
    try:
        main(prog_name="bayesmodels")
    except SystemExit as end:
        if isinstance(end.code, int):
            statuses.append(end.code)
        raise


def _leave(statuses: list[int]) -> None:
    """Spares Python the taking apart of a thousand modules, which is a twentieth of a small fit's time."""
    if statuses:
        for stream in filter(None, (sys.stdout, sys.stderr)):  # one that the shell closed is None
            stream.flush()
        os._exit(statuses[0])
