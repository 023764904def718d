"""Reports on configs in one process, until the time is up. Arguments: SECONDS OUT CONFIG..."""

import sys
import time
from pathlib import Path

from bayesmodels.cli import main as bayesmodels


def report(config: Path, folder: Path) -> object:
    try:
        return bayesmodels(["report", str(config), "--out", str(folder)], standalone_mode=False)
    except SystemExit as stop:
        return stop.code


def main(seconds: float, out: Path, *configs: Path) -> None:
    deadline = time.perf_counter() + seconds
    for config in configs:
        if status := report(config, out / config.stem):
            sys.exit(f"The report on {config.name} ended with status {status}.")
        if time.perf_counter() > deadline:
            break


if __name__ == "__main__":
    main(float(sys.argv[1]), *map(Path, sys.argv[2:]))
