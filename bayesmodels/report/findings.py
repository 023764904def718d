"""What the sections share, each computed once."""

from functools import cached_property

from bayesmodels.config.schema import BASELINE
from bayesmodels.records import frozen
from bayesmodels.results.description.likelihood import MaximumLikelihood, maximum_likelihood
from bayesmodels.results.fit import Fit
from bayesmodels.results.goodness.verdict import Goodness, goodness_of_fit
from bayesmodels.results.sensitivity.conflicts import prior_conflicts
from bayesmodels.results.sensitivity.power import has_prior_to_scale
from bayesmodels.results.sensitivity.sweep import Sweep
from bayesmodels.results.simulation.predictive import Check, predictive_checks


@frozen()
class Findings:
    fit: Fit
    sweep: Sweep

    @cached_property
    def best(self) -> MaximumLikelihood:
        return maximum_likelihood(self.fit)

    @cached_property
    def checks(self) -> dict[str, Check]:
        return {} if self.fit.model.has_added_rows else predictive_checks(self.fit)

    @property
    def has_prior_checks(self) -> bool:
        return any(check.prior is not None for check in self.checks.values())

    @cached_property
    def is_power_scaled(self) -> bool:
        return bool(self.sweep.power["prior"].notna().any()) and has_prior_to_scale(self.fit)

    @property
    def variants_passed(self) -> int:
        table = self.sweep.table
        return table["variant"][table["trustworthy"] & (table["variant"] != BASELINE)].nunique()

    @cached_property
    def conflicts(self) -> list[str]:
        """Where the priors rule out what the data say. Without estimates, that may show only on the data's scale."""
        found = list(prior_conflicts(self.fit, self.best).values())
        if found or len(self.best.table) or not self.fit.model.fitted:
            return found
        # Vague priors nearly always miss the data's spread, so only a missed centre counts.
        return [
            f"Data simulated from the priors almost never have the observed {centre} of `{outcome}`."
            for outcome, check in self.checks.items()
            for centre in check.statistics.index[:1]
            if centre in check.surprises("prior")
        ]

    @cached_property
    def goodness(self) -> Goodness:
        return goodness_of_fit(self.fit)
