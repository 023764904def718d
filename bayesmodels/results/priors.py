"""What each prior says, in numbers."""

import numpy as np
import pandas as pd

from bayesmodels.arrays import is_known
from bayesmodels.catalog import Family
from bayesmodels.config.schema import Interval, read_config
from bayesmodels.errors import InputError
from bayesmodels.frontend.analysis import Analysis, resolve
from bayesmodels.frontend.multivariate import DESCRIBED
from bayesmodels.language.text import target_text, to_text
from bayesmodels.model.expr import columns_in
from bayesmodels.model.model import Model
from bayesmodels.records import frozen
from bayesmodels.results.summary import of_marginal

CENTRAL_95 = Interval(0.95, "eti")


@frozen()
class Elicited:
    law: Family
    mean: float
    sd: float
    median: float
    lower: float
    upper: float

    @property
    def parameters(self) -> dict[str, float]:
        arguments = getattr(self.law, "dist", self.law).arguments()
        return {name: float(value) for name, value in arguments.items() if isinstance(value, float)}

    def __repr__(self) -> str:
        if not self.law.proper:
            return f"{self.law.describe()}: improper, so it has no mean and no range"
        moments = ", ".join(
            f"{n} {v:.4g}" if np.isfinite(v) else f"no {n}" for n, v in (("mean", self.mean), ("sd", self.sd))
        )
        return (
            f"{self.law.describe()}: {moments}, median {self.median:.4g}, 95% from {self.lower:.4g} to {self.upper:.4g}"
        )


def described(law: Family) -> Elicited:
    with np.errstate(all="ignore"):
        return Elicited(law, *(of_marginal(law, CENTRAL_95, 1)[0].tolist() if law.proper else [np.nan] * 5))


def elicit(text: str) -> Elicited:
    if any(text.strip().lower().startswith(call.split("(")[0].lower()) for call in DESCRIBED):
        raise InputError("this is a distribution of several numbers.", "Fit a config that has only priors to see them.")
    return described(resolve(read_config({"priors": {"x": text}}), []).model.priors["x"])


def fixed_prior(model: Model, name: str) -> Family | None:
    """An unknown's prior, if it rests on no other unknown and is the same for all levels."""
    is_plain = name in model.unknowns and not (model.unknowns[name].starts or model.is_process(name))
    prior = model.priors[name] if is_plain else None
    return prior if prior and all(is_known(array) and np.size(array) == 1 for array in prior.arrays()) else None


def prior_table(analysis: Analysis) -> pd.DataFrame:
    """Each prior as written, with its own parameters, mean and central 95% range where it has them."""
    rows = []
    for statement in analysis.statements:
        if statement.relation == "~" and statement.name not in analysis.model.outcomes:
            row: dict[str, object] = {
                "parameter": target_text(statement),
                "prior": to_text(statement.right),
                "solved": "",
            }
            prior = fixed_prior(analysis.model, statement.name) if len(statement.names) == 1 else None
            # With `by`, the model is that of one level, and a prior that reads the data is another at each.
            if prior and not (analysis.levels and columns_in(analysis.model.unknowns[statement.name].law)):
                numbers = described(prior)
                row |= {"mean": numbers.mean, "lower": numbers.lower, "upper": numbers.upper}
                row["solved"] = (
                    "improper" if not prior.proper else "" if prior.describe() == row["prior"] else prior.describe()
                )
            rows.append(row)
    return pd.DataFrame(rows, columns=["parameter", "prior", "solved", "mean", "lower", "upper"])
