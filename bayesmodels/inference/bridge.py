"""The evidence from posterior draws, by bridge sampling (Meng and Wong 1996)."""

import numpy as np
from scipy import special

from bayesmodels.inference import policy
from bayesmodels.inference.diagnostics import mean_error
from bayesmodels.inference.target import Target

CORRELATED_UP_TO = 60
"""With more dimensions, fitted correlations are noisy, and those at the mode are tried first."""


def bridge_evidence(target: Target, points: np.ndarray, chains: int, rng: np.random.Generator) -> tuple[float, float]:
    """The log evidence and its error."""
    size = points.shape[1]
    estimate, error = _bridged(target, points, chains, rng, fit_correlations=size <= CORRELATED_UP_TO)
    if not error < policy.GOOD_BRIDGE_ERROR and CORRELATED_UP_TO < size < len(points) // 8:
        other, its_error = _bridged(target, points, chains, rng, fit_correlations=True)
        estimate, error = (estimate, error) if error < its_error else (other, its_error)
    return estimate, error


def _bridged(
    target: Target, points: np.ndarray, chains: int, rng: np.random.Generator, fit_correlations: bool
) -> tuple[float, float]:
    size, mode = points.shape[1], target.mode
    by_chain = mode.steps_to(points).reshape(chains, -1, size)
    half = by_chain.shape[1] // 2
    fitting, testing = by_chain[:, :half].reshape(-1, size), by_chain[:, half:].reshape(-1, size)
    mean, sd = fitting.mean(axis=0), fitting.std(axis=0)
    noise, scores, log_width = rng.standard_normal(testing.shape), (testing - mean) / sd, np.log(sd).sum()
    moves = noise
    if fit_correlations:
        root = np.linalg.cholesky(np.atleast_2d(np.corrcoef(fitting.T)) + 1e-12 * np.eye(size))
        moves, scores = noise @ root.T, np.linalg.solve(root, scores.T).T
        log_width += np.log(np.diag(root)).sum()

    def log_ratios(steps: np.ndarray, scores: np.ndarray) -> np.ndarray:
        normal = -0.5 * np.sum(scores**2, axis=1) - size / 2 * np.log(2 * np.pi) - log_width
        return target.density.values(mode.point + mode.move(steps), "Estimating the evidence") + mode.log_width - normal

    return bridged(log_ratios(testing, scores), log_ratios(mean + sd * moves, noise), chains)


def bridged(at_posterior: np.ndarray, at_normal: np.ndarray, chains: int) -> tuple[float, float]:
    """From the log ratios of the density to a normalised one, at the chains' draws and at draws from that one."""
    estimate = float(np.median(at_posterior))
    for _ in range(1000):
        from_normal, from_posterior = special.expit(at_normal - estimate), special.expit(estimate - at_posterior)
        step = np.clip(np.log(from_normal.mean() / from_posterior.mean()), -50, 50)
        estimate += step / 2
        if abs(step) < 1e-8:
            break
    errors = from_normal.std() / np.sqrt(len(at_normal)), mean_error(from_posterior[:, None], chains)[0]
    error = float(np.hypot(errors[0] / from_normal.mean(), errors[1] / from_posterior.mean()))
    return float(estimate), error
