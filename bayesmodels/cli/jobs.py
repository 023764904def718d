"""The hidden commands that the workflow's rules call."""

import sys
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click

from bayesmodels.cli.group import PATH, config_argument, main
from bayesmodels.errors import BAD_INPUT, CRASHED, DONE, UNTRUSTWORTHY, InputError, listing, printable
from bayesmodels.system.progress import logged

if TYPE_CHECKING:
    from bayesmodels.workflow.study import Job

results_option = click.option("--results", type=PATH, required=True)


@main.command(hidden=True)
@config_argument
@results_option
@click.option("--refit", type=bool, default=False)
def workflow_job(config: Path, results: Path, refit: bool) -> None:
    """Fit, sweep and report, and leave a receipt however that ends. Standard error is the log."""
    from bayesmodels.workflow.study import STATES, Job, Receipt

    job = Job(config, results)
    fingerprint = job.fingerprint()  # taken first, so that an edit made during the fit is not missed
    answer = ""
    try:
        with logged(printable(f"{job.name}: "), sys.stdout), redirect_stdout(sys.stderr):
            problems, answer = _analyse(job, refit)
        status, message = UNTRUSTWORTHY if problems else DONE, "\n".join(problems)
    except InputError as error:
        click.echo(error, err=True)
        status, message = BAD_INPUT, str(error)
    except Exception as error:
        traceback.print_exc()
        status, message = CRASHED, f"{type(error).__name__}: {error}"
    sys.stderr.flush()
    job.publish_log()
    Receipt(str(config), fingerprint, status, message, job.fit_checksum(), answer).save(job.receipt)
    click.echo(printable(f"{job.name}: {STATES[status]}"))


def _analyse(job: "Job", refit: bool) -> tuple[list[str], str]:
    """What went wrong, and the first answer."""
    from bayesmodels import api
    from bayesmodels.cli import display
    from bayesmodels.workflow import steps
    from bayesmodels.workflow.study import LOG

    job.log_file().write({LOG: f"Until this analysis ends, its log is {job.live_log}.\n"})
    analysis = api.load(job.config)
    steps.check_report(job.folder, analysis)
    fitted = steps.fit_to(job.folder, analysis) if refit else steps.fit_in(job.folder, analysis)
    display.show(fitted)
    swept = steps.sweep_in(job.folder, fitted, again=refit)
    steps.report_in(job.folder, fitted, swept)
    if not fitted.problems:
        display.problems(swept.problems)
    return fitted.problems or swept.problems, display.first_answer(fitted)


@main.command(hidden=True)
@click.argument("paths", type=PATH, nargs=-1)
@results_option
def workflow_index(paths: tuple[Path, ...], results: Path) -> None:
    """Write the index, and say what went wrong."""
    from bayesmodels.workflow.outcome import summary, write_index
    from bayesmodels.workflow.study import find_jobs

    jobs = find_jobs(paths, results)
    write_index(jobs, results)
    click.echo(printable(summary(jobs, results)))


@main.command(hidden=True)
@click.argument("paths", type=PATH, nargs=-1)
@results_option
def workflow_status(paths: tuple[Path, ...], results: Path) -> None:
    """Fail if other rules must not build on these analyses."""
    from bayesmodels.workflow.outcome import exit_status
    from bayesmodels.workflow.study import STATES, find_jobs

    jobs = find_jobs(paths, results)
    if status := exit_status(jobs):
        logs = listing(job.log for job in jobs if exit_status([job]) == status)
        click.echo(printable(f"{STATES[status].capitalize()}: see {logs}."), err=True)
    sys.exit(status)
