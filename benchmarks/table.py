"""Markdown for the results."""

from collections.abc import Iterable, Mapping, Sequence

from benchmarks.answers import minimum_ess
from benchmarks.our_runners import OURS
from benchmarks.runner import Result
from benchmarks.verdict import Ratio, Row

HEADINGS = {"pymc": "PyMC on C", "nutpie": "PyMC + nutpie", "bambi": "Bambi", "cmdstan": "CmdStan", "jags": "JAGS"}


def header(peers: Sequence[str]) -> str:
    names = ["Workload", OURS, *(HEADINGS.get(peer, peer) for peer in peers), "Measured", "Target", "Met", "Notes"]
    return f"{line(names)}\n{line('---' for _ in names)}"


def row_line(name: str, row: Row, peers: Sequence[str]) -> str:
    cells = [cell(runner, row.results) for runner in (OURS, *peers)]
    measured = "; ".join(map(str, row.measured))
    return line([name, *cells, measured, "; ".join(row.targets), row.verdict, "; ".join(row.notes)])


def cell(name: str, results: Mapping[str, Result]) -> str:
    if name not in results:
        return ""
    result = results[name]
    if result.state in ("failed", "missing"):
        return result.state
    stopped = result.state == "stopped"
    parts = [f"{'> ' if stopped else ''}{result.seconds:.{1 if result.seconds >= 1 else 3}f} s"]
    if name != OURS and results[OURS].state == "finished":
        parts.append(str(Ratio(result.seconds / results[OURS].seconds, stopped)))
    if (ess := minimum_ess(result.answer)) is not None:
        parts.append(f"ESS {ess:,.0f}")
    return ", ".join(parts)


def line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(text.replace('|', '/').replace('\n', ' ') for text in cells)} |"
