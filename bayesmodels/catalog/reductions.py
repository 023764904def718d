"""Reductions along the last axis of an array, within groups."""

from collections.abc import Callable

import numpy as np

from bayesmodels.arrays import Array, broadcast, group_sum, is_known, largest, take, where
from bayesmodels.errors import InputError
from bayesmodels.records import frozen


@frozen()
class Groups:
    of_member: np.ndarray
    size: int
    counts: Array = True
    """Whether each member counts, where that differs from draw to draw."""


def _sum(x: Array, groups: Groups) -> Array:
    counted = x if groups.counts is True else where(groups.counts, x, 0.0)
    if not len(groups.of_member):
        return np.zeros(groups.size)
    return group_sum(counted, groups.of_member, groups.size)


def _count(groups: Groups) -> Array:
    return _sum(np.ones(len(groups.of_member)), groups)


def _mean(x: Array, groups: Groups) -> Array:
    return _sum(x, groups) / _count(groups)


def _sd(x: Array, groups: Groups) -> Array:
    squares = _sum(np.square(x - take(_mean(x, groups), groups.of_member)), groups)
    count = _count(groups)
    return np.sqrt(squares / where(count > 1, count - 1, np.nan))


def _max(x: Array, groups: Groups) -> Array:
    counted = x if groups.counts is True else where(groups.counts, x, -np.inf)
    if groups.size == 1 and len(groups.of_member):
        most = largest(broadcast(counted, groups.of_member.shape))
    elif is_known(counted):
        order = np.argsort(groups.of_member, kind="stable")
        present, starts = np.unique(groups.of_member[order], return_index=True)
        most = np.zeros((*np.shape(counted)[:-1], groups.size))
        if len(order):
            most[..., present] = np.maximum.reduceat(counted[..., order], starts, axis=-1)
    else:
        what = "a likelihood cannot hold the `min` or `max` of unknowns for each level."
        raise InputError(what, "Ask for it in a question, or use `mean`.")
    return where(_count(groups) > 0, most, np.nan)


REDUCTIONS: dict[str, Callable[[Array, Groups], Array]] = {
    "sum": _sum,
    "mean": _mean,
    "sd": _sd,
    "min": lambda x, groups: -_max(-x, groups),
    "max": _max,
}
