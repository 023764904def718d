"""The commands that draw."""

from pathlib import Path

from bayesmodels.cli.group import (
    config_argument,
    data_option,
    finish,
    main,
    method_option,
    out_folder,
    progress,
    seed_option,
)


@main.command()
@config_argument
@out_folder
@method_option
@seed_option
@data_option
def report(config: Path, out: Path, method: str | None, seed: int | None, data: tuple[Path, ...]) -> None:
    """Write report.html, first fitting and sweeping if the folder lacks that."""
    from bayesmodels import api
    from bayesmodels.cli import display

    with progress():
        fitted = api.fit_in(out, api.load(config, data or None), method, seed)
        swept = api.sweep_in(out, fitted)
        api.write_report(fitted, out / "report.html", swept)
    display.paragraph(f"Wrote {out / 'report.html'}.")
    display.problems(fitted.problems or swept.problems)
    finish(fitted.trustworthy and swept.trustworthy)
