"""One Markov chain. Each step moves the hyperparameters with the scores held, and then the scores.

Holding the scores carries the whole field along with the hyperparameters, which removes the funnel between them. Both
moves are accepted or rejected on the true density.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from bayesmodels.catalog.numerics import LOG_2PI
from bayesmodels.inference import policy
from bayesmodels.inference.field.cholesky import Sketch
from bayesmodels.inference.field.conditional import Conditional, Field
from bayesmodels.inference.field.proposal import Proposal
from bayesmodels.inference.field.quadratic import Quadratic
from bayesmodels.records import frozen

TURNS = (0.42 * np.pi, 0.62 * np.pi)
"""The range of a trajectory's angle. A quarter turn gives an independent draw from a Gaussian."""
DIVERGENT_ERROR = 1000
"""In energy, as in Stan."""
SPREAD_FORCE = 3
"""The squared length past which a force counts as strong, however many scores it is spread over."""
ADAPT_EVERY = 12
DRAWS_A_WEIGHT = 4
"""One proposal in so many is also tried with fresh scores, for the evidence."""


@frozen()
class State:
    hyper: np.ndarray
    z: np.ndarray
    kicks: int
    """In a trajectory."""


@dataclass
class Run:
    """What a stretch of chain leaves. The lists have an entry for each move of their kind."""

    state: State
    points: np.ndarray
    log_weights: np.ndarray
    """At each of `points`: the true density over that of the proposal and the Gaussian."""
    fresh_log_weights: list[float] = field(default_factory=list)
    """The same, at independent draws from those two."""
    hyper: list[np.ndarray] = field(default_factory=list)
    moved: list[bool] = field(default_factory=list)
    moved_to: list[np.ndarray] = field(default_factory=list)
    """The hyperparameters after each of their moves, whether it was taken or not."""
    energy_errors: list[float] = field(default_factory=list)
    failures: list[np.ndarray] = field(default_factory=list)
    """Proposals for which there was no Gaussian, or no density could be computed."""

    @property
    def acceptances(self) -> np.ndarray:
        return np.exp(-np.maximum(self.energy_errors, 0))


class Chain:
    def __init__(
        self,
        field: Field,
        quadratic: Quadratic,
        sketch: Sketch | None,
        proposal: Proposal | None,
        state: State,
        rng: np.random.Generator,
    ) -> None:
        """There is no `proposal` if there are no hyperparameters."""
        self.proposal, self.rng, self.z, self.kicks = proposal, rng, state.z, state.kicks
        self.current, self.spare = (Conditional(field, quadratic, sketch, is_of_chain=True) for _ in range(2))
        self.current.move_to(state.hyper)
        self.log_density, self.point = self.current.log_density(self.z)
        self.log_proposal = float(proposal.log_density(state.hyper[None])[0]) if proposal else 0.0

    @property
    def state(self) -> State:
        return State(self.current.hyper, self.z, self.kicks)

    def run(self, draws: int, thinning: int = 1, adapt: bool = False, share_moved: float = 1) -> Run:
        """New hyperparameters are proposed in `share_moved` of the steps, which are evenly spread."""
        run = Run(self.state, np.empty((draws, len(self.point) - 1)), np.empty(draws))
        proposed = self.proposal.draw(self.rng, draws * thinning) if self.proposal else np.zeros((draws * thinning, 0))
        log_proposals = self.proposal.log_density(proposed) if self.proposal else np.zeros(len(proposed))
        changed = 0
        for step, (hyper, log_proposal) in enumerate(zip(proposed, log_proposals)):
            if int((step + 1) * share_moved) > (moves := int(step * share_moved)):
                self._move_hyper(hyper, log_proposal, run, not adapt and moves % (DRAWS_A_WEIGHT * thinning) == 0)
            run.energy_errors.append(self._move_scores())
            run.hyper.append(self.point[self.current.field.hyper])
            if adapt and (step + 1) % ADAPT_EVERY == 0 and _is_too_low(run.acceptances[changed:]):
                self.kicks, changed = more_kicks(self.kicks), step + 1
            if (step + 1) % thinning == 0:
                run.points[step // thinning] = self.point[:-1]
                run.log_weights[step // thinning] = _log_weight(self.log_density, self.log_proposal, self.z)
        return replace(run, state=self.state)

    def _move_hyper(self, hyper: np.ndarray, log_proposal: float, run: Run, is_weighed: bool) -> None:
        there = self.spare if self.proposal else self.current
        is_gaussian = not self.proposal or there.move_to(hyper)
        if is_weighed:
            z = self.rng.standard_normal(len(self.z))
            log_weight = _log_weight(there.log_density(z)[0], log_proposal, z) if is_gaussian else -np.inf
            run.fresh_log_weights.append(log_weight)
        if not self.proposal:
            return
        log_density, point = there.log_density(self.z) if is_gaussian else (-np.inf, self.point)
        if not there.is_computable(point, log_density):
            run.failures.append(hyper)
            log_density = -np.inf
        gain = (log_density - log_proposal) - (self.log_density - self.log_proposal)
        run.moved.append(bool(gain > -self.rng.standard_exponential()))
        if run.moved[-1]:
            self.current, self.spare = there, self.current
            self.log_density, self.log_proposal, self.point = log_density, log_proposal, point
        run.moved_to.append(self.current.hyper)

    def _move_scores(self) -> float:
        """Hamiltonian motion under the Gaussian is a rotation, and the rest of the density gives it kicks.

        Each kick comes midway through its turn (Casas, Sanz-Serna and Shaw 2022). Returns the error in energy.
        """
        momentum = self.rng.standard_normal(len(self.z))
        angle, phase = self.rng.uniform(*TURNS) / self.kicks, self.z + 1j * momentum
        half_turn = np.exp(-0.5j * angle)
        for kick in range(self.kicks):
            phase *= half_turn**2 if kick else half_turn
            force = self.current.force(phase.real)
            phase.imag += angle * force if self.kicks > 1 else single_kick(force, angle)
        phase *= half_turn
        z, last_momentum = phase.real.copy(), phase.imag.copy()
        log_density, point = self.current.log_density(z)
        error = self.log_density - log_density + 0.5 * float(last_momentum @ last_momentum - momentum @ momentum)
        if error < self.rng.standard_exponential():
            self.z, self.log_density, self.point = z, log_density, point
        return error if error < np.inf else np.inf


def single_kick(force: np.ndarray, angle: float) -> np.ndarray:
    """The change of momentum, if a trajectory has only one kick. Any function of the force would keep the chain exact.

    A weak force is mostly skew, a cubic in the scores. Against that, a kick of the whole angle is worse than none, and
    the softer one leaves a fifth of its variance in energy. A strong force marks a long tail, and it takes the whole
    kick to get out of one.
    """
    softer = np.sin(angle) * np.cos(angle / 2)
    squares = np.square(force)
    strength = np.minimum(np.maximum(squares, squares.sum() / SPREAD_FORCE - 1), 1)
    return (softer + (angle - softer) * strength) * force


def _is_too_low(acceptances: np.ndarray) -> bool:
    return bool(acceptances.mean() + 2 * acceptances.std() / np.sqrt(len(acceptances)) < policy.LEAST_FIELD_ACCEPTANCE)


def more_kicks(kicks: int) -> int:
    return min(kicks + 1 + kicks // 3, policy.MAX_KICKS)


def _log_weight(log_density: float, log_proposal: float, z: np.ndarray) -> float:
    return log_density - log_proposal + 0.5 * (float(z @ z) + len(z) * LOG_2PI)
