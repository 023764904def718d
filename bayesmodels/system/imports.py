"""Keeps a library from importing what we never use, since imports are most of a small fit's time."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from types import ModuleType


@contextmanager
def put_off(*names: str) -> Iterator[None]:
    """An import of these modules within the block gets a stand-in, which imports the real one if anyone uses it."""
    with ExitStack() as stack:
        for name in names:
            if name not in sys.modules:
                stack.enter_context(_stand_in_for(name))
        yield


@contextmanager
def _stand_in_for(name: str) -> Iterator[None]:
    stand_in = ModuleType(name)
    places = [(sys.modules, name)]
    if "." in name:
        package, _, member = name.rpartition(".")
        places.append((vars(import_module(package)), member))

    def withdraw() -> None:
        for place, key in places:
            if place.get(key) is stand_in:
                del place[key]

    def from_the_real_one(attribute: str) -> object:
        if attribute.startswith("__"):  # whatever inspects all modules asks for these
            raise AttributeError(attribute)
        withdraw()
        return getattr(import_module(name), attribute)

    vars(stand_in)["__getattr__"] = from_the_real_one
    for place, key in places:
        place[key] = stand_in
    try:
        yield
    finally:
        withdraw()
