"""Lets the same command go on after a kill, where Snakemake would ask for --unlock and --rerun-incomplete."""

import time
from base64 import urlsafe_b64decode
from contextlib import suppress
from functools import cache
from pathlib import Path

from bayesmodels.errors import InputError, Where
from bayesmodels.workflow.study import INDEX, LOCK, RECEIPTS, RESULT_FILES

SNAKEMAKE_STATE = Path(".snakemake")


@cache
def claim(results: Path) -> object:
    """Keeps other runs out until this process ends. Unlike Snakemake's own lock, a kill cannot leave it behind."""
    import fcntl

    try:
        (results / RECEIPTS).mkdir(parents=True, exist_ok=True)
        lock = (results / RECEIPTS / LOCK).open("w")
    except OSError as error:
        raise InputError(
            f"cannot write here: {error.strerror}.", "Choose another folder.", Where(str(results))
        ) from None
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise InputError("another run is writing here.", "Wait for it to end.", Where(str(results))) from None
    except OSError:
        pass  # some cluster file systems have no locks, and each result is still written whole
    print(time.time_ns(), file=lock, flush=True)
    return lock


def clear_marks_of_killed_runs(results: Path) -> None:
    """Safe once `results` is claimed: no run that left them is alive, and each of our files appears whole."""

    def is_ours(name: str) -> bool:
        path = Path(name)
        in_a_folder = path.parent.parent == results and path.name in RESULT_FILES
        return in_a_folder or path.parent == results / RECEIPTS or path == results / INDEX

    for lock in SNAKEMAKE_STATE.glob("locks/*.lock"):
        with suppress(OSError):
            if any(map(is_ours, lock.read_text().splitlines())):
                lock.unlink()
    # A mark is named by its file's path in base 64, split into folders if it is long.
    for mark in (marks := SNAKEMAKE_STATE / "incomplete").rglob("[!@]*"):
        with suppress(OSError, ValueError):
            if is_ours(urlsafe_b64decode("".join(mark.relative_to(marks).parts).replace("@", "")).decode()):
                mark.unlink()
