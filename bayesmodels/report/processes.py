"""What a Spline, a GP, an ICAR and a Related are, for readers who do not know the language of the config."""

from bayesmodels.catalog.processes import GP
from bayesmodels.model.model import Model
from bayesmodels.model.processes import Areas, Function, Process, Relatedness
from bayesmodels.results.fit import Fit

_KERNELS = {
    "exponential": "an exponential",
    "matern32": "a Matérn 3/2",
    "matern52": "a Matérn 5/2",
    "squared_exponential": "a squared-exponential",
}


def explained(model: Model) -> list[str]:
    """A sentence for each."""
    return [_sentence(process) for process in model.processes.values()]


def _sentence(process: Process) -> str:
    name, index = f"`{process.name}`", " by ".join(process.key.indices)
    if isinstance(process, Areas):
        return (
            f"{name} is an intrinsic conditional autoregression over the neighbours listed in `{process.table}`: in "
            "each connected part the effects add up to 0, and the geometric mean of their variances is sd²."
        )
    if isinstance(process, Relatedness):
        return f"The effects {name} are jointly Normal about 0, with a covariance of sd² times `{process.table}`."
    assert isinstance(process, Function)
    subject = f"For each level of `{index}`, {name}" if index else f"The function {name}"
    if process.law.family is GP:
        return (
            f"{subject} is a Gaussian process about 0, with {_KERNELS[process.law.fixed['kernel']]} kernel whose "
            "length scale is in the units of its arguments."
        )
    if process.period:
        return (
            f"{subject} is a periodic cubic smoothing spline about 0, whose root-mean-square size a priori is `bend`."
        )
    return (
        f"{subject} is a cubic smoothing spline: a straight line, whose change over the data’s range is Normal with sd "
        "`trend`, plus twice-integrated white noise, whose root-mean-square departure from a line is `bend`."
    )


def resolution(fit: Fit) -> list[str]:
    """How finely the functions were fitted, if not exactly."""
    sentences = []
    for name, size in fit.result.diagnostics.get("resolution", {}).items():
        is_gp = fit.model.functions[name].law.family is GP
        how = f"by a nearest-neighbour (Vecchia) approximation with {size}" if is_gp else f"with {size}"
        checked = ", and checked at posterior draws that more would not change the results" if fit.trustworthy else ""
        sentences.append(f"We fitted `{name}` {how}{checked}.")
    return sentences
