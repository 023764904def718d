"""Distributions, links and functions, one entry each. Importing a module of families registers its entries."""

from bayesmodels.system.imports import put_off

with put_off("numpy.f2py", "numpy.testing"):  # SciPy touches every name in NumPy
    import scipy.special  # noqa: F401

from bayesmodels.catalog import bounded, choices, composite, counts, positive, processes, real
from bayesmodels.catalog.family import FAMILIES, Family
from bayesmodels.catalog.functions import FUNCTIONS, LINKS, SCALES
from bayesmodels.catalog.reductions import REDUCTIONS

__all__ = [
    "FAMILIES",
    "FUNCTIONS",
    "LINKS",
    "REDUCTIONS",
    "SCALES",
    "Family",
    "bounded",
    "choices",
    "composite",
    "counts",
    "positive",
    "processes",
    "real",
]
