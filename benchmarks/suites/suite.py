"""A suite is one table of results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from benchmarks.race import Options
from benchmarks.verdict import Row
from benchmarks.workloads import WORKLOADS, Workload

type Races = dict[str, Callable[[Options], Row]]


@dataclass(frozen=True)
class Suite:
    name: str
    description: str
    peers: Sequence[str]
    races: Mapping[str, Callable[[Options], Row]]
    overall: Callable[[Sequence[Row]], Row] | None = None


def on_each(race: Callable[[Workload, Options], Row], *workloads: str) -> Races:
    return {name: partial(race, WORKLOADS[name]) for name in workloads}
