"""The versions that a result depends on, found without importing the libraries."""

import platform
from functools import cache
from importlib.metadata import version

PACKAGES = ("bayesmodels", "pymc", "pytensor", "nutpie", "numpy", "scipy")


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in PACKAGES} | {"python": platform.python_version()}
