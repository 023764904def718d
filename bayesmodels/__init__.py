"""Bayesian models in textbook notation: from a YAML file to a checked posterior and a report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from bayesmodels.errors import InputError

if TYPE_CHECKING:
    from bayesmodels.api import (
        Analysis,
        Fit,
        build,
        calibrate,
        compare,
        design,
        export,
        fit,
        load,
        open_fit,
        simulate,
        sweep,
        write_design,
        write_predictions,
        write_report,
    )
    from bayesmodels.results.description.curves import fitted_curves
    from bayesmodels.results.description.likelihood import maximum_likelihood
    from bayesmodels.results.description.updating import updating
    from bayesmodels.results.goodness.verdict import goodness_of_fit
    from bayesmodels.results.priors import elicit
    from bayesmodels.results.simulation.predictive import predictive_checks

__all__ = [
    "Analysis",
    "Fit",
    "InputError",
    "build",
    "calibrate",
    "compare",
    "design",
    "elicit",
    "export",
    "fit",
    "fitted_curves",
    "goodness_of_fit",
    "load",
    "maximum_likelihood",
    "open_fit",
    "predictive_checks",
    "simulate",
    "sweep",
    "updating",
    "write_design",
    "write_predictions",
    "write_report",
]
_OUTSIDE_API = {
    "elicit": "results.priors",
    "fitted_curves": "results.description.curves",
    "goodness_of_fit": "results.goodness.verdict",
    "maximum_likelihood": "results.description.likelihood",
    "predictive_checks": "results.simulation.predictive",
    "updating": "results.description.updating",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that `bayesmodels --help` does not wait for pandas.
    if name in __all__:
        return getattr(import_module(f"bayesmodels.{_OUTSIDE_API.get(name, 'api')}"), name)
    raise AttributeError(f"module 'bayesmodels' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
