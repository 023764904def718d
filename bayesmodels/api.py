"""What `import bayesmodels` offers. What a fit does not need is imported only when it is called for."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from bayesmodels.config.schema import Config, read_config
from bayesmodels.data.sources import Data, read_further_tables, read_tables
from bayesmodels.elimination.plan import check_summable
from bayesmodels.errors import InputError, Where
from bayesmodels.frontend.analysis import Analysis, resolve
from bayesmodels.frontend.planned import Sizes, Survey
from bayesmodels.results import fit as fits
from bayesmodels.results.fit import Fit
from bayesmodels.results.folder import data_paths, named, report_file
from bayesmodels.results.levels import Levels, fit_levels, sweep_levels
from bayesmodels.results.predict import Indices
from bayesmodels.results.rechecked import rechecked
from bayesmodels.results.sensitivity import sweep as sweeps
from bayesmodels.system.progress import logged

if TYPE_CHECKING:
    import pymc

    from bayesmodels.results.design.design import Design, Vary
    from bayesmodels.results.simulation.calibrate import Calibration
    from bayesmodels.results.simulation.simulate import Simulation

type Folder = str | PathLike[str]
type Described = Analysis | str | PathLike[str] | Mapping[str, Any]


def load(config: Described, data: Data | Sequence[Data] | None = None) -> Analysis:
    """Reads and checks an analysis, from a YAML file or a dict. `data`, a DataFrame or a path, replaces its data."""
    read = _config(config)
    if isinstance(config, Analysis) and data is None:
        return config
    try:
        tables, further = read_tables(read, data), read_further_tables(read)
    except InputError as error:
        raise InputError([*read.problems.found, *error.problems]) from None
    analysis = resolve(read, tables, further)
    check_summable(analysis.model)
    return analysis


def build(analysis: Described) -> "pymc.Model":
    """The model as a PyMC user would write it. The hidden states of groups are summed out."""
    from bayesmodels.translation import translate

    return translate(_single(analysis).model).run()


def export(analysis: Described, file: Folder) -> list[Path]:
    """Writes `build`'s model as a script that needs only PyMC. Returns its path, then that of any file of data."""
    from bayesmodels.translation import translate

    analysis, path = _single(analysis), Path(file)
    if path.suffix != ".py":
        raise InputError("the model is written as a Python script.", "End the name in .py.", Where(str(path)))
    if path.stem in ("pymc", "pytensor", "numpy", "arviz"):
        what = f"a script of this name would be imported in place of `{path.stem}`."
        raise InputError(what, "Give it another, such as model.py.", Where(str(path)))
    output = named(path, "script", inputs=data_paths(analysis))
    files = translate(analysis.model).files(path.name, analysis.title)
    output.write(files)
    return [path.with_name(name) for name in files]


@logged()
def fit(analysis: Described, method: str | None = None, seed: int | None = None, draws: int | None = None) -> Any:
    """A Fit or, with `by`, Levels, whose `[label]` is one. Look at `trustworthy` and `problems` before you use it."""
    analysis = load(analysis)
    settings = analysis.config.inference.changed(method=method, seed=seed, draws=draws)
    return fit_levels(analysis, settings) if analysis.levels else fits.fit_analysis(analysis, settings)


def open_fit(folder: Folder) -> Fit:
    """Opens what `fit.save` or `bayesmodels fit` wrote. It needs neither the config nor the data files."""
    return fits.open_fit(Path(folder))


@logged()
def sweep(analysis: Described | Fit | Levels) -> sweeps.Sweep:
    """Every parameter and question under every `sensitivity` variant, with power-scaling and conclusions in words."""
    fitted = analysis if isinstance(analysis, Fit | Levels) else fit(analysis)
    if isinstance(fitted, Levels):
        return sweep_levels(fitted)
    fitted, left_out = rechecked(fitted)
    swept = sweeps.sweep(fitted)
    return replace(swept, conclusions=[*swept.conclusions, *left_out])


@logged()
def compare(fits: Mapping[str, Fit | Folder] | Sequence[Fit | Folder]) -> pd.DataFrame:
    """Ranks fits of the same data by leave-one-out prediction. They go by their keys, folders or titles."""
    from bayesmodels.results import compare as comparison

    _refuse_levels(*(fits.values() if isinstance(fits, Mapping) else fits))
    if not isinstance(fits, Mapping):
        names = [item.analysis.title if isinstance(item, Fit) else Path(item).resolve().name for item in fits]
        if len(set(names)) < len(names):
            names = [f"{n}: {names[n - 1]}" if isinstance(item, Fit) else str(item) for n, item in enumerate(fits, 1)]
        fits = dict(zip(names, fits))
    return comparison.compare({name: item if isinstance(item, Fit) else open_fit(item) for name, item in fits.items()})


def simulate(
    analysis: Described,
    values: Mapping[str, float] | None = None,
    seed: int | None = None,
    sizes: Sizes | None = None,
    data: Data | Sequence[Data] | None = None,
) -> "Simulation":
    """Simulated outcomes for the data's rows, or for `sizes` of its indices. The data need no outcomes.

    Unknowns that are not among `values` are drawn from their priors.
    """
    from bayesmodels.results.simulation import simulate as simulation

    seed = _config(analysis).inference.changed(seed=seed).seed
    values = _plain(values)
    if isinstance(analysis, Analysis) and not sizes and data is None:
        return simulation.simulate(_single(analysis), seed, values)
    return simulation.simulate_survey(_survey(analysis, data, sizes or {}), sizes or {}, seed, values)


@logged()
def design(
    analysis: Described,
    vary: "Vary",
    values: Mapping[str, float] | None = None,
    truth: Fit | Folder | None = None,
    replicates: int = 200,
    method: str | None = None,
    seed: int | None = None,
    data: Data | Sequence[Data] | None = None,
) -> "Design":
    """Simulates and fits a survey of each size, as in `vary={"site": [50, 100], "visit": [2, 4]}`.

    The true values are `values`, then draws from a pilot's fit if that is the `truth`, and then draws from the priors.
    """
    from bayesmodels.results.design import design as designs

    sizes, settings = designs.crossed(vary), _config(analysis).inference.changed(method=method, seed=seed)
    if not isinstance(truth, Fit | str | PathLike | None):
        raise InputError("the `truth` is one fit, or its folder.", "Give true numbers as `values`.")
    pilot = truth if isinstance(truth, Fit | None) else open_fit(truth)
    return designs.design(_survey(analysis, data, sizes[0]), sizes, _plain(values), pilot, settings, replicates)


def write_design(found: "Design", folder: Folder) -> None:
    """Writes `design.csv` and its figure, with each replicate's estimates and the sentences."""
    from bayesmodels.plots.design import design_png
    from bayesmodels.results.design.design import design_files

    design_files(Path(folder), found.inputs).write({**found.files(), "design.png": design_png(found)})


@logged()
def calibrate(
    analysis: Described, replicates: int = 200, method: str | None = None, seed: int | None = None
) -> "Calibration":
    """Fits data that are simulated from the priors, and checks that the true values are recovered."""
    from bayesmodels.results.simulation import calibrate as calibration

    analysis = _single(analysis)
    return calibration.calibrate(analysis, analysis.config.inference.changed(method=method, seed=seed), replicates)


@logged()
def write_report(analysis: Described | Fit | Levels, file: Folder, swept: sweeps.Sweep | None = None) -> None:
    """Writes the report, one HTML file, first fitting and sweeping if that is still to do."""
    from bayesmodels import report

    path = Path(file)
    if not isinstance(analysis, Fit | Levels):
        analysis = load(analysis)
        report_file(path, None, data_paths(analysis))  # refused before the fit, if at all
    fitted = analysis if isinstance(analysis, Fit | Levels) else fit(analysis)
    if swept and swept.of_fit["hashes"] != fitted.analysis.hashes:
        raise InputError("this sweep is of another analysis.", "Sweep this fit, or leave `swept` out.")
    if isinstance(fitted, Fit):
        fitted, _ = rechecked(fitted)
    output = report_file(path, fitted.record, data_paths(fitted.analysis))
    output.write({path.name: report.compose(fitted, swept or sweep(fitted)).html()})


@logged()
def write_predictions(
    fit: Fit,
    data: Data,
    file: Folder,
    average: Indices = (),
    new: Indices = (),
    draws: int | None = None,
    coordinates: Sequence[str] | None = None,
    figures: str = "png",
) -> pd.DataFrame:
    """Writes what `fit.predict` gives. Beside it go that many `draws`, and maps if two `coordinates` are named."""
    from bayesmodels.workflow import predictions

    _refuse_levels(fit)
    inputs = [] if isinstance(data, pd.DataFrame) else [Path(data)]
    files = predictions.Files(Path(file), draws, coordinates, figures)
    return predictions.write(fit, fit.prediction(data, average, new), files, inputs)


def _plain(values: Mapping[str, float] | None) -> dict[str, float]:
    """They may be a Series, such as a summary's means."""
    return {} if values is None else dict(values)


def _refuse_levels(*fitted: object) -> None:
    if any(isinstance(own, Levels) for own in fitted):
        raise InputError("with `by`, this is many fits.", "Pick one level's, as in fit[label].")


def _config(described: Described) -> Config:
    if isinstance(described, Analysis):
        described.require_model()
        return described.config
    if not isinstance(described, Mapping | str | PathLike):
        raise InputError(f"an analysis is given by a file's path or a dict, not by a {type(described).__name__}.")
    return read_config(described if isinstance(described, Mapping) else Path(described))


def _survey(described: Described, data: Data | Sequence[Data] | None, sizes: Sizes) -> Survey:
    if isinstance(described, Analysis) and data is None:
        return Survey(described.config, described.dataset.tables, described.further_tables, sizes)
    return Survey.read(_config(described), data, sizes)


def _single(described: Described) -> Analysis:
    if (analysis := load(described)).levels:
        raise InputError(
            "with `by`, this is many models.", "Remove `by`, or in Python pick one: analysis.for_level(label)."
        )
    return analysis


def _html(value: Analysis | Fit) -> str:
    from bayesmodels.report.notebook import to_html

    return to_html(value)


# Notebooks look for this method. It is added here because the layers below know nothing of HTML.
Analysis._repr_html_ = Fit._repr_html_ = _html  # type: ignore[attr-defined]
