"""Runs the chains: warms them up, fits the proposal to them, and goes on until they can be trusted."""

import math
from dataclasses import replace

import numpy as np
from scipy import special

from bayesmodels.config.schema import Inference
from bayesmodels.inference import policy
from bayesmodels.inference.bridge import bridged
from bayesmodels.inference.diagnostics import Mixing, mixing_by_name
from bayesmodels.inference.field import checks
from bayesmodels.inference.field.approximation import Evidence, signs
from bayesmodels.inference.field.chain import DIVERGENT_ERROR, Chain, Run, State, more_kicks
from bayesmodels.inference.field.cholesky import Sketch
from bayesmodels.inference.field.conditional import Conditional, Field
from bayesmodels.inference.field.proposal import Proposal
from bayesmodels.inference.field.quadratic import Quadratic
from bayesmodels.inference.field.refusal import NoGaussian
from bayesmodels.inference.field.sketch import sketch_about
from bayesmodels.inference.mixture import Mixture
from bayesmodels.inference.mode import Mode
from bayesmodels.inference.posterior import Posterior, counted_unknowns, describe_peaks
from bayesmodels.records import frozen
from bayesmodels.system.parallel import parallel_map

WARM_UP_STEPS, MAX_WARM_UPS, WEIGHING_DRAWS, INTEGRATING_DRAWS = 100, 4, 150, 40
SPARE_MOVES = 1.25
"""The scores hold the hyperparameters back a little, so their moves give less than independent proposals would."""
SLACK = 0.1
"""In an acceptance rate: about what the noise of a warm-up can explain."""


@frozen()
class Sampler:
    field: Field
    quadratic: Quadratic
    sketch: Sketch | None
    proposal: Proposal | None
    share_moved: float = 1

    def run(
        self,
        states: list[State],
        rng: np.random.Generator,
        activity: str,
        draws: int,
        thinning: int = 1,
        adapt: bool = False,
    ) -> list[Run]:
        def task(job: tuple[State, np.random.Generator]) -> Run:
            chain = Chain(self.field, self.quadratic, self.sketch, self.proposal, *job)
            return chain.run(draws, thinning, adapt, self.share_moved)

        return parallel_map(task, list(zip(states, rng.spawn(len(states)))), f"{activity}; chains done", slow=True)


def sample(
    conditional: Conditional,
    peaks: list[Mode],
    tails: list[Mode],
    settings: Inference,
    rng: np.random.Generator,
    most_thinning: int = policy.MAX_FIELD_THINNING,
) -> Posterior:
    field, regions = conditional.field, _weighed(conditional, [*peaks, *tails], rng)
    sketch = sketch_about(conditional, peaks[0], rng)
    sampler = Sampler(field, conditional.quadratic, sketch, Proposal.over(regions) if len(field.hyper) else None)
    states = [_start(conditional, peaks[chain % len(peaks)], rng) for chain in range(settings.chains)]
    sampler, runs = _warmed_up(sampler, states, rng)
    needed = _moves_needed(runs, settings)
    states, thinning, kept = _with_same_kicks(runs), math.ceil(needed), list[Run]()
    if field.elimination.work + policy.WORK_OF_A_CELL * field.rest.plan.work > policy.DEAR_MOVE_WORK:
        sampler = replace(sampler, share_moved=min(SPARE_MOVES * needed / thinning, 1))
    if thinning > most_thinning:
        raise NoGaussian
    for _ in range(policy.MAX_FIELD_RUNS):
        draws = settings.draws // 2 if kept else settings.draws
        runs = sampler.run(states, rng, "Sampling", draws, thinning)
        runs = [_continued(old, new) for old, new in zip(kept, runs)] or runs
        points = np.vstack([run.points for run in runs])
        mixing = mixing_by_name(field.rest.plan.constrain(points), settings.chains)
        in_peaks = checks.mixing_of_peaks(regions[: len(peaks)], points[:, field.hyper], settings.chains)
        mixed = Mixing.joined([*mixing.values(), in_peaks])
        shortfall = max(mixed.shortfall, checks.longest_stay(runs) / policy.LONGEST_STAY)
        is_tail_unsure = np.any(mixed.ess_tail < policy.WANTED_TAIL_ESS) and checks.has_sticky_end(runs)
        divergences = int(np.sum(np.array([run.energy_errors for run in runs]) > DIVERGENT_ERROR))
        needs_kicks = divergences > 0 or checks.has_stalled(runs)
        if has_gaps := checks.has_gaps(sampler.proposal, runs):
            break
        has_room = thinning < most_thinning and shortfall * thinning <= most_thinning
        if needs_kicks and states[0].kicks < policy.MAX_KICKS:
            kicks = min(2 * states[0].kicks, policy.MAX_KICKS)
            states, kept = [replace(run.state, kicks=kicks) for run in runs], []
        elif (shortfall > 1 or is_tail_unsure) and has_room:
            states, kept, thinning = [run.state for run in runs], runs, 2 * thinning
        else:
            break
    reason = f"Sampled {counted_unknowns(field.rest.plan.size)}, with the effects as one sparse Gaussian field."
    posterior = Posterior("field", reason, settings.chains, points=points, mixing=mixing)
    posterior.diagnostics = {
        "thinning": len(runs[0].energy_errors) // settings.draws,
        "hyperparameters": len(field.hyper),
        "kicks": runs[0].state.kicks,
        "acceptance": float(np.mean([run.acceptances for run in runs])),
        "divergences": divergences,
        "modes": len(peaks),
    } | ({"hyperparameter_acceptance": float(np.mean([run.moved for run in runs]))} if sampler.proposal else {})
    posterior.problems = mixed.problems([*field.rest.plan.coordinates, *["the share of a peak"] * len(in_peaks.r_hat)])
    if needs_kicks or has_gaps or not _has_covered(conditional, sampler.proposal, regions, runs, rng):
        posterior.problems.append(
            "Part of the posterior is too unlike a Gaussian field to be explored. Use `method: auto`."
        )
    notable = sum(peak.log_mass > peaks[0].log_mass - policy.NOTABLE_LOG_MASS for peak in peaks)
    posterior.notes += filter(None, [describe_peaks(notable)])
    if not posterior.problems:
        at_posterior = np.concatenate([run.log_weights for run in runs])
        at_fresh = np.concatenate([run.fresh_log_weights for run in runs])
        posterior.adopt_evidence(*bridged(at_posterior, at_fresh, len(runs)))
    return posterior


def _weighed(conditional: Conditional, regions: list[Mode], rng: np.random.Generator) -> list[Mode]:
    """By importance sampling, since the draws will be held against these masses.

    The bound that found them is tighter where the field is more nearly Gaussian, so it favours small sds.
    """
    if len(regions) == 1:
        return regions
    scores, weighed = rng.standard_normal((WEIGHING_DRAWS, len(conditional.field.coordinates))), []
    for region in regions:
        is_gaussian = conditional.move_to(region.point)
        logs = [conditional.log_density(z)[0] + z @ z / 2 for z in scores] if is_gaussian else [-np.inf]
        weighed.append(replace(region, log_density=float(special.logsumexp(logs))))
    return weighed


def _has_covered(
    conditional: Conditional, proposal: Proposal | None, regions: list[Mode], runs: list[Run], rng: np.random.Generator
) -> bool:
    """A tail's Normal has the breadth of its peak, and so can overstate it. The masses are then integrated."""
    if not proposal or checks.has_covered(proposal, [region.log_mass for region in regions], runs):
        return True
    height, parts = Evidence(conditional, signs(rng, 1, conditional.field)[0]), proposal.first.components
    log_masses = []
    for region, part in zip(regions, parts):
        points = (alone := Mixture([part])).draw(rng, INTEGRATING_DRAWS)
        claims = part.log_density(points) - special.logsumexp([own.log_density(points) for own in parts], axis=0)
        weights = np.array(list(map(height, points))) + claims - alone.log_density(points)
        level = region.log_density - height(region.point)  # a bound is looser in some regions than in others
        log_masses.append(float(special.logsumexp(weights)) + level if np.isfinite(level) else region.log_mass)
    return checks.has_covered(proposal, log_masses, runs)


def _start(conditional: Conditional, peak: Mode, rng: np.random.Generator) -> State:
    """Chains are shared among the peaks, so that R-hat shows it if they cannot pass between them."""
    step, z = peak.move(rng.standard_normal(len(peak.point))), rng.standard_normal(len(conditional.field.coordinates))
    for share in 0.5 ** np.arange(30):
        if conditional.move_to(hyper := peak.point + share * step) and conditional.log_density(share * z)[0] > -np.inf:
            break
    return State(hyper, share * z, kicks=1)


def _warmed_up(sampler: Sampler, states: list[State], rng: np.random.Generator) -> tuple[Sampler, list[Run]]:
    visited, before = [np.zeros((0, len(sampler.field.hyper)))] * len(states), 0.0
    for number in range(MAX_WARM_UPS):
        runs = sampler.run(states, rng, "Warming up", WARM_UP_STEPS * (1 + number), adapt=True)
        states, late = _with_same_kicks(runs), slice(WARM_UP_STEPS // 2, None)
        is_settled = np.mean([run.acceptances[late] for run in runs]) > policy.LEAST_FIELD_ACCEPTANCE - SLACK
        if sampler.proposal:
            dropped = 0 if number else WARM_UP_STEPS // 5
            visited = [np.vstack([own, run.hyper[dropped:]]) for own, run in zip(visited, runs)]
            acceptance = np.mean([run.moved for run in runs])
            is_settled &= acceptance > policy.GOOD_HYPERPARAMETER_ACCEPTANCE or acceptance < before + SLACK / 2
            sampler, before = replace(sampler, proposal=sampler.proposal.improved(np.vstack(visited), rng)), acceptance
        if is_settled or states[0].kicks == policy.MAX_KICKS:
            break
    return sampler, runs


def _with_same_kicks(runs: list[Run]) -> list[State]:
    kicks = math.ceil(np.median([run.state.kicks for run in runs]))
    if any(error > DIVERGENT_ERROR for run in runs for error in run.energy_errors[WARM_UP_STEPS // 2 :]):
        kicks = more_kicks(kicks)
    return [replace(run.state, kicks=kicks) for run in runs]


def _moves_needed(runs: list[Run], settings: Inference) -> float:
    """For each draw. With a share a of independent proposals taken, a move gives a / (2 - a) effective draws."""
    acceptance = max(np.mean([run.moved or [True] for run in runs]), 0.01)
    return float(policy.WANTED_ESS * (2 - acceptance) / (acceptance * settings.chains * settings.draws))


def _continued(old: Run, new: Run) -> Run:
    """The `new` run is thinned twice as much, so the `old` one gives up every other draw."""
    return Run(
        new.state,
        np.vstack([old.points[::2], new.points]),
        np.r_[old.log_weights[::2], new.log_weights],
        **{name: own + vars(new)[name] for name, own in vars(old).items() if isinstance(own, list)},
    )
