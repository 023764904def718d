"""The table of distributions, written from the catalog."""

from bayesmodels.catalog import FAMILIES, Family
from bayesmodels.catalog.composite import Mixture, Wrapper
from bayesmodels.catalog.elicit import can_elicit
from bayesmodels.catalog.joint import ProcessFamily
from bayesmodels.catalog.real import Cauchy
from bayesmodels.frontend.multivariate import DESCRIBED

INTRODUCTION = """# Distributions

`bayesmodels distributions` prints this page from the catalog. Arguments go by position or by name. Any distribution of
one number also takes `lower=` and `upper=`, which truncate it and renormalise. `between=[a, b]` puts 95% of the mass
there with equal tails, and `mass=` changes the share.

| Distribution | What it is | Values | Also given by |
|---|---|---|---|
"""


def distributions_page() -> str:
    rows = [*map(_row, FAMILIES.values()), *((f"`{call}`", about, "", "") for call, about in DESCRIBED.items())]
    return INTRODUCTION + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _row(family: type[Family]) -> tuple[str, str, str, str]:
    if issubclass(family, ProcessFamily):
        calls = ", ".join(f"`{call}`" for call in family.calls)
        kind = "a function" if family.is_function else "a number a level"
        return calls, " ".join((family.__doc__ or "").split()), f"[{kind}](curves.md)", ""
    forms = [", ".join(f"{name}=" for name in form) for form in family.forms]
    if can_elicit(family):
        forms += ["between="] if "sd" in family.parameters or family is Cauchy else ["mean=, sd=", "between="]
    values = "as its parts" if issubclass(family, Wrapper | Mixture) else family.support.words
    call, about = f"`{family.name}({', '.join(family.parameters)})`", " ".join((family.__doc__ or "").split())
    return call, about, values, "; ".join(f"`{form}`" for form in dict.fromkeys(forms))
