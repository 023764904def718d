"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import os
import sys
from collections.abc import Buffer
from typing import TextIO

from bayesmodels.cli import jobs, modelling, project, reporting, results, simulation
from bayesmodels.cli.group import main
from bayesmodels.errors import InputError

__all__ = ["jobs", "main", "modelling", "project", "reporting", "results", "simulation", "start"]


def start() -> None:
    """The installed script: `main`, in a process that is ours to tune."""
    # Work is spread over processes, so BLAS threads would only slow the imports.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Arrow's own allocator clears huge pages, which takes longer than reading a small file.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # Imports make over 200,000 objects that never die, and one scan of them takes as long as a small fit.
    gc.set_threshold(500_000)
    sys.stdout, sys.stderr = _sturdy(sys.stdout), _sturdy(sys.stderr)
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # registered first, so it runs after the libraries' own
    try:
        main(prog_name="bayesmodels")
    except SystemExit as end:
        if isinstance(end.code, int):
            statuses.append(end.code)
        raise


class _Redirected(io.FileIO):
    """A reader that has gone, as `head` goes, must not cost the results, the warnings or the exit status."""

    def write(self, content: Buffer) -> int:
        try:
            return super().write(content)
        except OSError as error:
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.fileno())
            if not isinstance(error, BrokenPipeError):
                raise InputError(f"cannot print: {error.strerror}.", "Send the output elsewhere.") from None
            return super().write(content)


def _sturdy(stream: TextIO | None) -> TextIO:
    """One that the shell closed is None. Into a file, Windows would write a code page that lacks most symbols."""
    if stream and stream.isatty():
        return stream
    file = _Redirected(stream.fileno(), "w", closefd=False) if stream else _Redirected(os.devnull, "w")
    return io.TextIOWrapper(
        io.BufferedWriter(file), "utf-8", stream.errors if stream else "replace", line_buffering=True
    )


def _leave(statuses: list[int]) -> None:
    """Spares Python the taking apart of a thousand modules, which is a twentieth of a small fit's time."""
    if statuses:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(statuses[0])
