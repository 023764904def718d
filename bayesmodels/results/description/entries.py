"""The prior of each share of a Dirichlet and each correlation of an LKJ, which the model holds only as hidden parts."""

import math
from collections.abc import Iterator

from bayesmodels.arrays import Array
from bayesmodels.catalog import Family
from bayesmodels.catalog.bounded import Beta
from bayesmodels.catalog.domains import Domain
from bayesmodels.frontend.analysis import Analysis
from bayesmodels.frontend.laws import squeezed
from bayesmodels.language.syntax import Call
from bayesmodels.results.priors import fixed_prior


class Correlation(Family, listed=False):
    """A Beta, stretched to run from -1 to 1."""

    share: Beta
    support = Domain("above -1 and below 1", -1, 1)

    def logp(self, x: Array) -> Array:
        return self.share.log_density((x + 1) / 2) - math.log(2)

    def quantile(self, q: Array) -> Array:
        return 2 * self.share.quantile(q) - 1

    def expectation(self) -> Array:
        return 2 * self.share.expectation() - 1

    def deviation(self) -> Array:
        return 2 * self.share.deviation()


def _parts(analysis: Analysis) -> Iterator[tuple[str, bool, dict[str, Beta]]]:
    """Each Dirichlet or LKJ with fixed arguments: its name, whether it is an LKJ, and the priors of its parts."""
    model = analysis.model
    for statement in analysis.statements:
        hidden = [name for name, unknown in model.unknowns.items() if unknown.part_of == statement.name]
        parts = {name: law for name in hidden if isinstance(law := fixed_prior(model, name), Beta) and law.proper}
        if hidden and len(parts) == len(hidden) and isinstance(statement.right, Call):
            yield statement.name, squeezed(statement.right.name) == "lkj", parts


def entry_priors(analysis: Analysis) -> dict[str, Family]:
    """By label, such as `w[1]` or `R[a,b]`."""
    found: dict[str, Family] = {}
    for name, is_lkj, parts in _parts(analysis):
        labels, laws = [label for label in analysis.model.shown if label.startswith(f"{name}[")], list(parts.values())
        if is_lkj:  # the first partial correlation is a plain one, and LKJ treats all pairs alike
            found |= dict.fromkeys(labels, Correlation(share=laws[0]))
        else:
            weights = [*(law.a for law in laws), laws[-1].b]
            found |= {label: Beta(a=a, b=laws[0].a + laws[0].b - a) for label, a in zip(labels, weights)}
    return found


def flat_parts(analysis: Analysis) -> dict[str, Beta]:
    """The prior that each part would have under Dirichlet(1) or LKJ(1). These are flat, though their parts' are not."""
    found = {}
    for _, is_lkj, parts in _parts(analysis):
        eta = min(law.a for law in parts.values())
        for position, (name, law) in enumerate(parts.items()):
            shape = law.a - eta + 1
            found[name] = Beta(a=shape, b=shape) if is_lkj else Beta(a=1.0, b=float(len(parts) - position))
    return found
