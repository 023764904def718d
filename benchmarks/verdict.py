"""Whether a race met its targets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import geometric_mean

from benchmarks.our_runners import OURS
from benchmarks.runner import Result

MET, MISSED, UNDECIDED, WRONG, FAILED = "yes", "NO", "undecided", "WRONG ANSWER", "FAILED"


@dataclass(frozen=True)
class Target:
    """The fastest of `peers` must take `ratio` times as long as we do."""

    ratio: float
    peers: Sequence[str]
    text: str
    follow_to: float = 0  # a higher ratio to measure up to, where a mean over races needs it


@dataclass(frozen=True)
class Ratio:
    value: float
    lower_bound: bool

    def __str__(self) -> str:
        return f"{'> ' if self.lower_bound else ''}{self.value:.2f}x"

    def verdict(self, target: float) -> str:
        if self.value >= target:
            return MET
        return UNDECIDED if self.lower_bound else MISSED


@dataclass(frozen=True)
class Row:
    results: Mapping[str, Result]
    measured: Sequence[Ratio | str]  # one for each target
    targets: Sequence[str]
    verdict: str
    notes: Sequence[str] = field(default_factory=list)


def judge(results: Mapping[str, Result], targets: Sequence[Target], wrong: list[str], notes: list[str]) -> Row:
    texts = [target.text for target in targets]
    notes = [*wrong, *notes, *(f"{name}: {result.note}" for name, result in results.items() if result.note)]
    if results[OURS].state != "finished":
        return Row(results, [], texts, FAILED, notes)
    ratios = [ratio_to_fastest(results, target.peers) for target in targets]
    verdicts = [verdict_on(target, ratio, results) for target, ratio in zip(targets, ratios, strict=True)]
    return Row(results, [ratio or "none" for ratio in ratios], texts, WRONG if wrong else worst(verdicts), notes)


def verdict_on(target: Target, ratio: Ratio | None, results: Mapping[str, Result]) -> str:
    if ratio is None:
        return UNDECIDED
    verdict = ratio.verdict(target.ratio)
    absent = any(results[peer].state in ("failed", "missing") for peer in target.peers if peer in results)
    # An absent peer might have been the fastest.
    return UNDECIDED if verdict == MET and absent else verdict


def ratio_to_fastest(results: Mapping[str, Result], peers: Sequence[str]) -> Ratio | None:
    timed = [result for name, result in results.items() if name in peers and result.state in ("finished", "stopped")]
    if not timed:
        return None
    fastest = min(timed, key=lambda result: result.seconds)
    return Ratio(fastest.seconds / results[OURS].seconds, lower_bound=fastest.state == "stopped")


def worst(verdicts: Sequence[str]) -> str:
    return next((verdict for verdict in (FAILED, WRONG, MISSED, UNDECIDED) if verdict in verdicts), MET)


def geometric_mean_of(rows: Sequence[Row], target: float, text: str) -> Row:
    """Of each row's ratio for its first target."""
    ratios = [row.measured[0] for row in rows if row.measured and isinstance(row.measured[0], Ratio)]
    if len(ratios) < len(rows) or any(row.verdict == WRONG for row in rows):
        return Row({}, [], [text], UNDECIDED, ["a workload has no valid ratio"])
    mean = Ratio(geometric_mean(ratio.value for ratio in ratios), any(ratio.lower_bound for ratio in ratios))
    verdicts = [mean.verdict(target), *(UNDECIDED for row in rows if row.verdict == UNDECIDED)]
    return Row({}, [mean], [text], worst(verdicts))
