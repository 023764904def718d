"""Tables and figures to HTML, through templates. Matplotlib is imported only when a report is made."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bayesmodels.report.page import Page
    from bayesmodels.results.fit import Fit
    from bayesmodels.results.levels import Levels
    from bayesmodels.results.sensitivity.sweep import Sweep


def compose(fitted: "Fit | Levels", sweep: "Sweep") -> "Page":
    """The report, which gives its `html()` and its `figure_files(kind)`."""
    from bayesmodels.report import levels, sections
    from bayesmodels.results.levels import Levels
    from bayesmodels.system.parallel import single_threaded_blas

    with single_threaded_blas():  # on products this small, further threads only spin
        return levels.page(fitted, sweep) if isinstance(fitted, Levels) else sections.page(fitted, sweep)
