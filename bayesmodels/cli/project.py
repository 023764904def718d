"""The commands that set up a study and run it."""

import json
import os
from argparse import Namespace
from pathlib import Path
from urllib.parse import quote

import click

from bayesmodels.cli.group import PATH, main
from bayesmodels.errors import InputError, printable


def _example_names(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from bayesmodels.workflow.starter import examples

    return [name for name in [*examples(), "all"] if name.startswith(typed)]


@main.command()
@click.argument("folder", type=PATH, default=".", metavar="[DIR]")
@click.option(
    "--example",
    "names",
    multiple=True,
    default=["baby_height"],
    show_default=True,
    metavar="NAME",
    shell_complete=_example_names,
    help="The example to start from, or `all`. May be repeated.",
)
@click.option("--list", "only_list", is_flag=True, help="List the examples, and write nothing.")
def init(folder: Path, names: tuple[str, ...], only_list: bool) -> None:
    """Start a project from an example.

    It writes a config, its data and a Snakefile, and never overwrites a file.
    """
    import shlex
    import subprocess

    from bayesmodels.system.files import write_whole
    from bayesmodels.workflow.starter import examples, project_files
    from bayesmodels.workflow.study import Job

    if only_list:
        for name, config in examples().items():
            click.echo(f"{name:<18}{Job(config, folder).title}")
        return
    files = {folder / path: content for path, content in project_files(list(names)).items()}
    new = [path for path in files if not os.path.lexists(path)]
    for path in new:
        write_whole(path, files[path])
    for path in files:
        click.echo(printable(f"Wrote {path}" if path in new else f"Kept  {path}, which was already there"))
    join = subprocess.list2cmdline if os.name == "nt" else shlex.join
    go_there = "" if folder.resolve() == Path.cwd() else f"{join(['cd', str(folder)])} && "
    click.echo(printable(f"\nNext: {go_there}bayesmodels run"))


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", nargs=-1, type=click.Path(readable=False), metavar="[CONFIG or FOLDER...] [FLAGS...]")
@click.option("--out", type=PATH, default="results", show_default=True, metavar="DIR", help="The folder to write to.")
@click.option("--cores", metavar="N", help="How many cores to use.  [default: all]")
@click.option("--slurm", is_flag=True, help="Submit the jobs to Slurm, with the shipped profile.")
@click.pass_context
def run(ctx: click.Context, arguments: tuple[str, ...], out: Path, cores: str | None, slurm: bool) -> None:
    """Take each config to a report, redoing only what changed.

    With no path, it runs the folder `configs`, or else this one. Other flags go on to Snakemake: -n, for one, shows
    what would run.
    """
    from bayesmodels.workflow import RULES, SLURM_PROFILE
    from bayesmodels.workflow.outcome import exit_status
    from bayesmodels.workflow.resume import SNAKEMAKE_STATE, claim
    from bayesmodels.workflow.study import INDEX, find_jobs, index_file

    paths, asked = _parsed(list(arguments))
    flags = list(arguments)
    for path in paths:
        flags.remove(path)
    if cores and cores != "all" and not (cores.isdecimal() and int(cores)):
        raise InputError(f"`{cores}` is not a number of cores.", "Give 1 or more, or `all`.")
    jobs = find_jobs(paths, out)
    if not os.access(SNAKEMAKE_STATE if SNAKEMAKE_STATE.exists() else ".", os.W_OK):
        what = "`run` keeps Snakemake's state in the current folder, which is read-only."
        raise InputError(what, "Run it from another, and give the path of the configs.")
    if not asked.dryrun:
        index_file(out).check([INDEX])
        claim(out.resolve())
    settings = "encoded=" + quote(json.dumps({"configs": paths, "results": str(out), "refit": asked.forceall}), safe="")
    defaults = ["--profile", SLURM_PROFILE] if slurm else []
    if cores or not (slurm or _choose_cores(flags)):
        defaults += ["--cores", cores or "all"]
    is_quiet = not (flags or slurm)  # each job says how it ended, which is all that most people need
    defaults += ["--keep-going", "--scheduler", "greedy", *(["--quiet", "all"] if is_quiet else [])]

    before = _written_at(out / INDEX)
    status = _snakemake(["index", "--snakefile", RULES, "--config", settings, *defaults, *flags], is_quiet)
    has_run = _written_at(out / INDEX) not in (before, None)
    ctx.exit((has_run and exit_status(jobs)) or status)


def _parsed(arguments: list[str]) -> tuple[list[str], Namespace]:
    """The paths, and Snakemake's own reading of its flags, which can be shortened and run together."""
    if not any(argument.startswith("-") for argument in arguments):  # the parser takes a while to build
        return arguments, Namespace(dryrun=False, forceall=False)
    from snakemake.cli import get_argument_parser

    asked, rest = get_argument_parser().parse_known_args(arguments)
    if unknown := [argument for argument in rest if argument.startswith("-")]:
        fix = "A seed or a method goes under `inference` in the config. `snakemake --help` lists the flags."
        raise InputError(f"neither `run` nor Snakemake has the flag `{unknown[0]}`.", fix)
    if asked.snakefile or asked.directory or asked.config:
        raise InputError("`run` sets Snakemake's file, folder and config itself.", "Call `snakemake` to set them.")
    if asked.touch:
        fix = "Leave it out. An analysis is redone only if its config, its data or a version has changed."
        raise InputError("`--touch` changes dates, and `run` goes by content.", fix)
    return [*(asked.targets or ()), *rest], asked


def _choose_cores(flags: list[str]) -> bool:
    return any(flag.startswith(("-c", "-j", "--jobs", "--profile", "--workflow-profile")) for flag in flags)


def _written_at(path: Path) -> int | None:
    return path.stat().st_mtime_ns if path.exists() else None


def _snakemake(arguments: list[str], is_quiet: bool) -> int:
    """In this process, so that a kill leaves no Snakemake behind."""
    import logging
    import signal

    from snakemake.cli import main as snakemake
    from snakemake.logging import logger

    was_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    def show_error(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR and not was_interrupted:
            click.echo(record.getMessage(), err=True)
        return True

    if is_quiet:  # --quiet hides Snakemake's own errors too
        logger.addFilter(show_error)
    signal.signal(signal.SIGINT, interrupt)
    try:
        snakemake(arguments)
    except SystemExit as stop:
        if was_interrupted:  # Snakemake reports Ctrl-C as an ordinary failure
            raise KeyboardInterrupt from None
        return int(stop.code or 0)
    return 0


@main.command()
def schema() -> None:
    """Print the JSON Schema of a config, for editors."""
    from bayesmodels.config.schema import json_schema
    from bayesmodels.system.files import json_text

    click.echo(json_text(json_schema()), nl=False)


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes commands in a shell.

    In ~/.bashrc, for one: eval "$(bayesmodels completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(main, {}, "bayesmodels", "_BAYESMODELS_COMPLETE").source())
