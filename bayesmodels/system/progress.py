"""Lets long work say what it is doing, without knowing who is watching."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_watcher: ContextVar[Callable[[str], None] | None] = ContextVar("watcher", default=None)


def announce(activity: str) -> None:
    if watcher := _watcher.get():
        watcher(activity)


@contextmanager
def watched_by(watcher: Callable[[str], None] | None) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
