"""Runs bayesmodels and its peers one after another, and stops a peer once it can no longer change the verdict."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from benchmarks import answers, peer_setup
from benchmarks.our_runners import OURS
from benchmarks.runner import LONGEST_RUN, Result, Runner
from benchmarks.verdict import Row, Target, judge

# A peer runs a little past the deciding time, so that its lower bound clears the target.
LIMIT_MARGIN = 1.05

type Results = dict[str, Result]


@dataclass(frozen=True)
class Options:
    repeats: int
    peers: Sequence[str]
    least_limit: float


@dataclass(frozen=True)
class Race:
    ours: Runner
    peers: Sequence[Runner]
    targets: Sequence[Target]
    truth: Mapping[str, float] = field(default_factory=dict)
    reference: Callable[[], answers.Answer] | None = None
    stop_peers: bool = True

    def run(self, options: Options) -> Row:
        results = median_of([self._round(options) for _ in range(options.repeats)])
        return judge(results, self.targets, *self._check_answer(results))

    def _round(self, options: Options) -> Results:
        results = {OURS: warm_and_run(self.ours)}
        if results[OURS].state != "finished":
            return results
        for peer in self.peers:
            if reason := why_absent(peer.name, options):
                results[peer.name] = Result("missing", note=reason)
            else:
                results[peer.name] = warm_and_run(peer, max(options.least_limit, self._limit(peer.name, results)))
        return results

    def _limit(self, peer: str, results: Results) -> float:
        if not self.stop_peers:
            return LONGEST_RUN
        return LIMIT_MARGIN * max((deciding_time(t, results) for t in self.targets if peer in t.peers), default=0)

    def _check_answer(self, results: Results) -> tuple[list[str], list[str]]:
        """Returns what is wrong with our answer, and notes on how it was checked."""
        if results[OURS].state != "finished" or not self.truth:
            return [], []
        ours = results[OURS].answer
        others = {name: result.answer for name, result in results.items() if name != OURS and result.answer}
        if not others and self.reference and (reference := self.reference()):
            others = {"an untimed nutpie fit": reference}
        found = {f"{name} disagrees": answers.disagreement(ours, theirs) for name, theirs in others.items()}
        found["far from the truth"] = answers.miss_of_truth(ours, self.truth)
        wrong = [f"{kind}: {detail}" for kind, detail in found.items() if detail]
        return wrong, [] if wrong else [f"means agree with {', '.join(others) or 'the simulated truth only'}"]


def why_absent(peer: str, options: Options) -> str | None:
    if peer in peer_setup.ALL_PEERS and peer not in options.peers:
        return "left out by --peers"
    return peer_setup.why_missing(peer)


def deciding_time(target: Target, results: Results) -> float:
    """Past this, a peer is either beaten by the target's ratio or not the fastest of its group."""
    rivals = [result.seconds for name, result in results.items() if name in target.peers and result.state == "finished"]
    return min([max(target.ratio, target.follow_to) * results[OURS].seconds, *rivals])


def warm_and_run(runner: Runner, limit: float = LONGEST_RUN, watch_memory: bool = False) -> Result:
    warmed = runner.warm()
    return runner.run(limit, watch_memory) if warmed.state == "finished" else warmed


def median_of(rounds: Sequence[Results]) -> Results:
    names = dict.fromkeys(name for results in rounds for name in results)
    return {name: median([results[name] for results in rounds if name in results]) for name in names}


def median(results: Sequence[Result]) -> Result:
    """The run of median time, with the highest peak memory of any. One failure fails them all."""
    if failures := [result for result in results if result.state in ("failed", "missing")]:
        return failures[0]
    faster_half = sorted(results, key=lambda result: result.seconds)[: (len(results) + 1) // 2]
    middle = replace(faster_half[-1], peak_bytes=max(result.peak_bytes for result in results))
    return replace(middle, state="stopped") if any(result.state == "stopped" for result in faster_half) else middle
