"""The command group: exit statuses, the progress line, and the options that commands share."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from bayesmodels.errors import BAD_INPUT, INTERRUPTED, UNTRUSTWORTHY, InputError, Where
from bayesmodels.system.files import PARQUET, SPREADSHEETS
from bayesmodels.system.progress import logged, watched_by

FIRST = "init run check fit sweep report predict compare elicit simulate design calibrate export"
"""The order in which `--help` lists commands: that in which people meet them."""

PATH = click.Path(path_type=Path, readable=False)
config_argument = click.argument("config", type=PATH)
out_folder = click.option("--out", type=PATH, required=True, metavar="DIR", help="The folder to write to.")
data_option = click.option(
    "--data", type=PATH, multiple=True, metavar="FILE", help="Use this data in place of the config's."
)
seed_option = click.option("--seed", type=int, help="Override the config's seed.")
method_option = click.option("--method", help="auto (the default), exact, grid, laplace, proposal, field or nuts.")


def _csv_name(ctx: click.Context, param: click.Parameter, path: Path) -> Path:
    if path.suffix.lower() in (*SPREADSHEETS, *PARQUET):
        fix = "End the name in .csv. A spreadsheet opens that too."
        raise InputError(f"the table is written as CSV, not as {path.suffix}.", fix, Where(str(path)))
    return path


def out_csv(help: str = "The CSV file to write.") -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option("--out", type=PATH, required=True, metavar="FILE", callback=_csv_name, help=help)


out_file = out_csv()


def fitting_options(command: Callable[..., None]) -> Callable[..., None]:
    """What every command that may fit takes: CONFIG, --out, --method, --seed and --data."""
    return config_argument(out_folder(method_option(seed_option(data_option(command)))))


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            click.echo(error, err=True)
            ctx.exit(BAD_INPUT)
        except MemoryError:
            click.echo("There is not enough memory. Ask for fewer `draws`, or use a larger machine.", err=True)
            ctx.exit(BAD_INPUT)
        except KeyboardInterrupt:
            click.echo("Interrupted. No file is half written.", err=True)
            ctx.exit(INTERRUPTED)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(dict.fromkeys([*FIRST.split(), *self.commands]))


@click.group(cls=_Group, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="bayesmodels")
def main() -> None:
    """Bayesian models in textbook notation: from a YAML file to a checked posterior and a report.

    Exit status: 0 done; 2 bad input; 3 fitted, but not to be trusted.
    """


def finish(trustworthy: bool) -> None:
    if not trustworthy:
        click.get_current_context().exit(UNTRUSTWORTHY)


@contextmanager
def progress() -> Iterator[None]:
    """A spinner on a terminal; in a log, a line every few seconds."""
    if not sys.stderr.isatty():
        with logged():
            yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False, redirect_stderr=False) as line:
        task = line.add_task("Reading the config and its data")
        with watched_by(lambda activity: line.update(task, description=activity)):
            yield
