"""The command line: picks races, runs them, and prints each row as it finishes."""

import argparse
import compileall
import os
import platform
import signal
import sys
from collections.abc import Callable, Sequence
from datetime import datetime

from benchmarks import table
from benchmarks.peer_setup import ALL_PEERS
from benchmarks.peers.job import CORES
from benchmarks.places import OUT, ROOT
from benchmarks.race import Options
from benchmarks.suites import SUITES
from benchmarks.suites.suite import Suite
from benchmarks.verdict import MET, Row


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Races bayesmodels against its peers on simulated data. Exits 0 when every target is met.",
        epilog="suites:\n" + "\n".join(f"  {suite.name}: {' '.join(suite.races)}" for suite in SUITES),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="SUITE, WORKLOAD or SUITE:WORKLOAD (default: all)")
    parser.add_argument("--repeats", type=int, default=1, metavar="N", help="report the median of N rounds")
    parser.add_argument("--peers", nargs="*", choices=ALL_PEERS, default=ALL_PEERS, help="default: all")
    parser.add_argument(
        "--least-limit", type=float, default=10, metavar="SECONDS", help="stop no peer sooner (default: 10)"
    )
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if not any(chosen(suite, [name]) for suite in SUITES)]:
        parser.error(f"no suite or workload is called {', '.join(unknown)}; --help lists them")
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    return arguments


def chosen(suite: Suite, names: Sequence[str]) -> list[str]:
    return [race for race in suite.races if not names or {suite.name, race, f"{suite.name}:{race}"} & set(names)]


def confine_to_cores() -> str:
    """Every runner inherits the affinity, so none gains from threads on a larger machine."""
    if not hasattr(os, "sched_setaffinity"):
        return f"{os.cpu_count()} cores, not confined"
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:CORES])
    return f"{len(os.sched_getaffinity(0))} cores"


def run_suite(suite: Suite, races: Sequence[str], options: Options, emit: Callable[[str], None]) -> list[Row]:
    emit(f"\n## {suite.name}\n\n{suite.description}\n\n{table.header(suite.peers)}")
    rows = []
    for name in races:
        rows.append(suite.races[name](options))
        emit(table.row_line(name, rows[-1], suite.peers))
    if suite.overall and len(races) == len(suite.races):
        rows.append(suite.overall(rows))
        emit(table.row_line("all", rows[-1], suite.peers))
    return rows


def main() -> int:
    arguments = parse_arguments()
    options = Options(arguments.repeats, arguments.peers, arguments.least_limit)
    # Runners are in process groups of their own; unwinding is what ends them.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    OUT.mkdir(exist_ok=True)
    compileall.compile_dir(ROOT / "bayesmodels", quiet=1)  # as installing does, and as the peers have
    path = OUT / f"results-{datetime.now():%Y%m%d-%H%M%S}.md"
    with path.open("w") as file:

        def emit(text: str) -> None:
            print(text, flush=True)
            print(text, file=file, flush=True)

        emit(
            f"# Benchmarks\n\nSimulated data. {platform.system()} {platform.machine()}, {confine_to_cores()}, "
            f"Python {platform.python_version()}, median of {options.repeats}. A ratio is the peer's time over ours; "
            "ESS is the minimum bulk ESS; `>` marks a peer that was stopped."
        )
        rows = [
            row
            for suite in SUITES
            if (races := chosen(suite, arguments.names))
            for row in run_suite(suite, races, options, emit)
        ]
        met = sum(row.verdict == MET for row in rows)
        emit(f"\n{met} of {len(rows)} rows meet their targets.")
    print(f"Saved in {path.relative_to(ROOT)}", file=sys.stderr)
    return 0 if met == len(rows) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
