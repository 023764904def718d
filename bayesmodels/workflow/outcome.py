"""How a study ended: its index page and its exit status."""

import textwrap
from collections import Counter
from pathlib import Path

from bayesmodels.errors import CRASHED, DONE
from bayesmodels.report.index import Entry, render_index
from bayesmodels.results.folder import read_record
from bayesmodels.system.files import read_json
from bayesmodels.workflow.study import INDEX, LOG, RECEIPTS, STATES, Job, Receipt, index_file

LINES_SHOWN = 8


def exit_status(jobs: list[Job]) -> int:
    return min((Receipt.read(job.receipt).status for job in jobs), key=list(STATES).index)


def summary(jobs: list[Job], results: Path) -> str:
    """For the terminal: what went wrong, and where to look."""
    receipts = {job: Receipt.read(job.receipt) for job in jobs}
    troubles = [
        f"\n{job.name}: {STATES[receipt.status]} (see {job.log})\n"
        + textwrap.indent("\n".join(receipt.message.splitlines()[:LINES_SHOWN]), "  ")
        for job, receipt in receipts.items()
        if receipt.status != DONE
    ]
    counts = Counter(STATES[receipt.status] for receipt in receipts.values())
    totals = " ".join(f"{state.capitalize()}: {count:,}." for state, count in counts.most_common())
    return "\n".join([*troubles, "", f"{totals} Open {results / INDEX}."])


def write_index(jobs: list[Job], results: Path) -> None:
    """Analyses from earlier runs keep their rows, as long as their configs are there."""
    for job in jobs:
        if Receipt.read(job.receipt).status == CRASHED:  # it may not have lived to do this
            job.publish_log()
    configs = (Path(Receipt.read(path).config) for path in (results / RECEIPTS).glob("*.json"))
    names = {job.name for job in jobs}
    earlier = [Job(config, results) for config in configs if config.is_file() and config.stem not in names]
    entries = [*map(_entry, jobs), *(_entry(job, is_stale=not job.is_current()) for job in earlier)]
    index_file(results).write({INDEX: render_index(sorted(entries, key=lambda entry: entry.name.casefold()))})


def _entry(job: Job, is_stale: bool = False) -> Entry:
    receipt = Receipt.read(job.receipt)
    state, message = STATES[receipt.status], receipt.message
    if is_stale and receipt.has_results:
        state, message = "out of date", "It has changed since it was last run."
    return Entry(
        name=job.name,
        title=job.title,
        state=state,
        message=message,
        tone="bad" if not receipt.has_results else "warn" if is_stale or receipt.status != DONE else "good",
        record=read_record(job.folder) if receipt.has_results and not is_stale else {},
        fits=read_json(job.folder / "checks.json").get("fits") if receipt.has_results and not is_stale else None,
        answer=receipt.answer,
        has_report=job.has("report.html"),
        has_log=job.log_file().owns(LOG),
    )
