"""Independence Metropolis from a proposal that is fitted to the posterior (Tierney 1994).

It is exact in the limit, needs no gradients, and its weights give the evidence. The draws form true Markov chains,
so R-hat and the effective sample sizes count a repeated draw as what it is.
"""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bayesmodels.config.schema import Inference
from bayesmodels.elimination.structure import multipliers
from bayesmodels.inference import policy
from bayesmodels.inference.diagnostics import Mixing, Weights, mixing_by_name
from bayesmodels.inference.mixture import Component, Mixture
from bayesmodels.inference.mode import Mode, curvature
from bayesmodels.inference.posterior import Posterior, counted_unknowns
from bayesmodels.inference.prior_points import Margin
from bayesmodels.inference.recover import Recovery, recover_packed
from bayesmodels.inference.shelves import with_ridges
from bayesmodels.inference.target import Target, independent_groups


class _Sample:
    """Proposals, in coordinates that are whitened at the best mode, with their weights."""

    def __init__(self, target: Target, mixture: Mixture, kept: int) -> None:
        self.target, self.mixture, self.kept = target, mixture, kept
        self.whitened = self.points = np.zeros((0, target.plan.size))
        self.logs, self.slacks = np.zeros(0), np.zeros(0)
        """A chain moves to a proposal unless its log weight is lower by more than its slack."""
        self._recoveries: list[Recovery] = []

    def grown_to(self, count: int, rng: np.random.Generator, activity: str) -> "_Sample":
        if count > len(self.logs):
            whitened = self.mixture.draw(rng, count - len(self.logs))
            density, points = self.target.density, self.target.mode.point + self.target.mode.move(whitened)
            proposed, slacks = self.mixture.log_density(whitened), rng.standard_exponential(len(points))

            def guess(numbers: np.ndarray, logs: np.ndarray) -> np.ndarray:
                """Two chains agree from the first proposal that both accept, so one begun here is seldom wrong."""
                return numbers[_held(logs - proposed[numbers], slacks[numbers], -np.inf).clip(0)]

            if density.plan.steps and count <= self.kept:  # most will be kept, so one pass serves for both jobs
                found = recover_packed(density, points, rng, activity, guess)
                self._recoveries.append(replace(found, sources=found.sources + len(self.logs)))
                logs = found.logs
            else:
                self._recoveries, logs = [], density.values(points, activity)
            self.whitened, self.points = np.vstack([self.whitened, whitened]), np.vstack([self.points, points])
            self.logs, self.slacks = np.append(self.logs, logs - proposed), np.append(self.slacks, slacks)
        return self

    def recovered_at(self, states: np.ndarray, rng: np.random.Generator) -> Recovery | None:
        """For a chain that is not thinned. Where it is not as was guessed, the steps' unknowns are drawn afresh."""
        if not self._recoveries:
            return None
        recovery = Recovery.joined(self._recoveries)
        if len(wrong := np.flatnonzero(states != recovery.sources)):
            recovery.overwrite(wrong, recover_packed(self.target.density, self.points[states[wrong]], rng))
        return recovery.unpacked()

    def chains(self, steps: int, count: int, rng: np.random.Generator) -> np.ndarray:
        """Which proposal each of `count` chains holds after each of its `steps`. Its start is picked by weight."""
        logs, states = self.logs[: count * steps], []
        for number, start in enumerate(rng.choice(len(logs), count, p=Weights(logs).shares)):
            own = slice(number * steps, (number + 1) * steps)
            held = _held(logs[own], self.slacks[own], logs[start])
            states.append(np.where(held < 0, start, held + own.start))
        return np.concatenate(states)

    @property
    def weights(self) -> Weights:
        return Weights(self.logs)

    def improved(self, rng: np.random.Generator, split: bool) -> "_Sample":
        """A pilot sample from a mixture that is refitted to this one."""
        shares = self.weights.shares[-20_000:]
        shares = np.minimum(shares, shares.mean() * np.sqrt(len(shares)))  # truncated, as in Ionides (2008)
        points, shares = self.whitened[-20_000:], shares / shares.sum()
        split = split and 2 * len(self.mixture.components) <= policy.MAX_SPLIT_COMPONENTS
        mixture = self.mixture.split(points, shares, rng) if split else self.mixture
        mixture = mixture.refitted(points, shares, steps=8 if len(mixture.components) > 1 else 2)
        return _Sample(self.target, mixture, self.kept).as_pilot(rng)

    def as_pilot(self, rng: np.random.Generator) -> "_Sample":
        """Grown until a mixture can be judged and fitted by it."""
        count = min(500 + 100 * self.target.plan.size, 2000) + min(300 * (len(self.target.regions) - 1), 15_000)
        return self.grown_to(count, rng, "Fitting the proposal")


def run(target: Target, settings: Inference, rng: np.random.Generator) -> Posterior:
    plan, kept = target.plan, settings.chains * settings.draws
    sample = _fitted_sample(target, kept, rng)
    target = sample.target
    reason = f"Drew {counted_unknowns(plan.size)} from a fitted proposal, with Metropolis steps."
    posterior = Posterior("proposal", reason, settings.chains, points=target.scatter(rng, kept))
    posterior.problems = ["No proposal could be fitted to this posterior. Use `method: auto` or `nuts`."]
    thinning = refits = 0
    least = policy.LEAST_EFFICIENCY_ON_SHELVES if len(target.regions) > 1 else policy.LEAST_EFFICIENCY
    while (efficiency := sample.weights.efficiency) > least and thinning < policy.MAX_PROPOSAL_THINNING:
        # A chain with these weights has about e / (2 - e) effective draws a step.
        needed = math.ceil(policy.WANTED_ESS * (2 - efficiency) / (efficiency * kept))
        thinning = min(max(2 * thinning, needed), policy.MAX_PROPOSAL_THINNING)
        weights = sample.grown_to(kept * thinning, rng, "Drawing").weights
        states = sample.chains(settings.draws * thinning, settings.chains, rng)
        longest = np.bincount(states).max()
        posterior.points = sample.points[states[thinning - 1 :: thinning]]
        posterior.mixing = mixing_by_name(plan.constrain(posterior.points), settings.chains)
        mixed = Mixing.joined(posterior.mixing.values())
        log_mean, posterior.log_normaliser_error = weights.log_mean
        posterior.log_normaliser = log_mean + target.mode.log_width
        acceptance = float(np.mean(states[1:] != states[:-1]))
        posterior.diagnostics = {"proposals": len(states), "acceptance": acceptance, "pareto_k": weights.pareto_k}
        posterior.problems = mixed.problems(plan.coordinates)
        if not weights.are_reliable() or longest > policy.LONGEST_STAY * len(states):
            posterior.problems.append(
                f"The proposal misses part of the posterior (Pareto k {weights.pareto_k:.2f}). Use `method: auto`."
            )
            if (refits := refits + 1) > 3:
                break
            sample, thinning = sample.improved(rng, split=refits > 1 or plan.size <= policy.MAX_SPLIT_AT_ONCE), 0
        elif not posterior.problems and not (mixed.ess_tail < policy.WANTED_TAIL_ESS).any():
            posterior.recovery = sample.recovered_at(states, rng)
            break
        elif thinning == 1 and not refits and plan.size <= policy.MAX_SPLIT_AT_ONCE:
            # A few heavy weights in one tail hold the chain up, and cost less to mend than to outlast.
            refitted, refits = sample.improved(rng, split=True), 1
            if refitted.weights.efficiency > weights.efficiency:
                sample, thinning = refitted, 0
    return posterior


def _pilot(target: Target, kept: int, rng: np.random.Generator) -> _Sample:
    regions = target.regions
    if target.plan.size > policy.RECENTRED_FROM and len(regions) == 1:
        regions = [_recentred(target, rng)]
    return _Sample(target, _mixture_at(regions, target.mode), kept).as_pilot(rng)


def _fitted_sample(target: Target, kept: int, rng: np.random.Generator) -> _Sample:
    size = target.plan.size
    sample = chosen = _pilot(target, kept, rng)
    # Refitting cannot find the end of a thin, curved ridge, since nothing is proposed there.
    weights = sample.weights
    is_uneven = weights.efficiency < policy.TRACE_BELOW_EFFICIENCY or weights.largest > policy.TRACE_WEIGHT
    if (is_uneven or target.patches) and (margins := _traced(target)):
        sample = chosen = _pilot(target := with_ridges(target, margins), kept, rng)
    for attempt in range(5):
        efficiency = sample.weights.efficiency
        is_hopeless = efficiency == 0 or (size > policy.RECENTRED_FROM and efficiency < 0.02)
        if efficiency > policy.GOOD_EFFICIENCY or is_hopeless:
            break
        sample = sample.improved(rng, split=attempt in (1, 3) and size <= 20)
        if size > policy.RECENTRED_FROM and sample.weights.efficiency < efficiency:  # too few draws to refit so much
            break
        chosen = max(chosen, sample, key=lambda sample: sample.weights.efficiency)
    return chosen


def _traced(target: Target) -> list[Margin]:
    """All of a few unknowns. Among more, the scales that multiply effects, as in `s * u[site]`, and so make funnels."""
    plan = target.plan
    if plan.size <= policy.MAX_TRACED:
        return target.margins
    if plan.size > policy.MAX_PROPOSED_WITH_GROUPS:
        return []
    names = multipliers(plan.laws, {u.name for u in plan.free if not u.key.is_single})
    starts = {place.start for name, place in plan.slices.items() if name in names}
    return [margin for margin in target.margins if margin.coordinate in starts][: policy.MAX_TRACED]


def _mixture_at(modes: list[Mode], best: Mode) -> Mixture:
    shares = np.maximum(special.softmax([mode.log_mass for mode in modes]), 0.05 / len(modes))
    inverse = np.linalg.inv(best.root / best.scales[:, None]) / best.scales
    df = 10.0 + 3 * len(best.point)
    return Mixture(
        [Component(s, inverse @ (m.point - best.point), inverse @ m.root, df) for s, m in zip(shares, modes)]
    )


def _recentred(target: Target, rng: np.random.Generator) -> Mode:
    """With many unknowns, skew puts the bulk of the posterior too far from its mode for weights to find it.

    The gradient averages 0 over a posterior, so Newton steps on its average over the proposal lead there.
    """
    mode, gradient = target.mode, target.density.gradient
    for _ in range(2):
        moves = mode.move(rng.standard_normal((100, target.plan.size)))
        values, slopes = zip(*(gradient(mode.point + move) for move in (*moves, *-moves)))
        centre = mode.point + mode.move(mode.pull_back(np.mean(slopes, axis=0)))
        if not np.isfinite([*values, target.density.value(centre)]).all():
            break
        mode = curvature(gradient, centre, mode.scales, independent_groups(target.plan))
    return mode


def _held(log_weights: np.ndarray, slacks: np.ndarray, before: float) -> np.ndarray:
    """Which proposal a chain holds after each step; -1 while it is still at the one with the log weight `before`."""
    logs, accepted, current = log_weights.tolist(), np.arange(len(log_weights)), float(before)
    for proposal, threshold in enumerate((log_weights + slacks).tolist()):
        if threshold > current:
            current = logs[proposal]
        else:
            accepted[proposal] = -1
    return np.maximum.accumulate(accepted)
