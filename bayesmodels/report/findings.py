"""What the sections share, each computed once."""

from dataclasses import dataclass
from functools import cached_property

from bayesmodels.analysis.conflicts import prior_conflicts
from bayesmodels.analysis.fit import Fit
from bayesmodels.analysis.likelihood import MaximumLikelihood, maximum_likelihood
from bayesmodels.analysis.predictive import Check, predictive_checks
from bayesmodels.analysis.sweep import Sweep
from bayesmodels.report.wording import joined


@dataclass(frozen=True)
class Findings:
    fit: Fit
    sweep: Sweep

    @cached_property
    def best(self) -> MaximumLikelihood:
        return maximum_likelihood(self.fit)

    @cached_property
    def checks(self) -> dict[str, Check]:
        return predictive_checks(self.fit)

    @cached_property
    def conflicts(self) -> list[str]:
        """Where the priors rule out what the data say: parameter by parameter or, failing that, on the data's scale."""
        return list(prior_conflicts(self.fit, self.best).values()) or [
            f"Data simulated from the priors almost never have the observed {joined(names)} of `{outcome}`."
            for outcome, check in self.checks.items()
            if (names := check.surprises("prior"))
        ]

    @cached_property
    def misfits(self) -> list[str]:
        return [
            f"Data simulated from the fitted model almost never have the observed {joined(names)} of `{outcome}`."
            for outcome, check in self.checks.items()
            if (names := check.surprises("posterior"))
        ]
