"""`frozen`, the decorator of the package's dataclasses."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import dataclass_transform


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def frozen[T](*, eq: bool = True, repr: bool = True, kw_only: bool = False) -> Callable[[type[T]], type[T]]:
    """A dataclass that mypy holds to be frozen. Guards at run time would double the time it takes to import."""
    return dataclass(eq=eq, unsafe_hash=eq, repr=repr, kw_only=kw_only)
