"""Fits a quadratic in the hyperparameters to the Cholesky factor, which spares most moves a factorisation.

Any triangular matrix maps the scores to the field with a known Jacobian. So a rough one costs acceptance, not accuracy.
"""

import numpy as np

from bayesmodels.inference.field.cholesky import Sketch
from bayesmodels.inference.field.conditional import Conditional
from bayesmodels.inference.mode import Mode

MOST_HYPERPARAMETERS = 3
WORK_OF_A_TERM = 4
"""For each entry, in the multiplications of a factorisation. A sketch is read from memory, which is the slower."""
REACH = 1.5
"""In sds, beyond the root of the number of hyperparameters. Under 2% of a Normal lies further out."""
POINTS_A_TERM, TRIALS = 3, 8
MAX_LOG_ERROR = 0.5
"""As a root mean square at the edge of its reach, where it is worst."""


def sketch_about(conditional: Conditional, peak: Mode, rng: np.random.Generator) -> Sketch | None:
    """None if it would save little, or is too rough."""
    field, layout, size = conditional.field, conditional.field.layout, len(peak.point)
    terms = (size + 1) * (size + 2) // 2
    is_dear = field.is_complete and field.elimination.work > WORK_OF_A_TERM * terms * layout.entries
    if not (is_dear and 0 < size <= MOST_HYPERPARAMETERS):
        return None
    reach = np.sqrt(size) + REACH
    parts, columns = (np.zeros((terms, layout.entries)), np.zeros((terms, layout.size))), layout.columns()
    sketch = Sketch(peak.point, np.linalg.inv(reach * peak.root), *parts)
    directions = rng.standard_normal((POINTS_A_TERM * terms + TRIALS, size))
    at_edge = 0.99 * reach * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    points = peak.point + peak.move(at_edge[TRIALS:] * np.sqrt(np.linspace(0, 1, POINTS_A_TERM * terms))[:, None])
    for point, weights in zip(points, np.linalg.pinv(list(map(sketch.terms_at, points))).T):
        if not conditional.move_to(point):
            return None
        for coefficients, values in zip(parts, conditional.cholesky.parts(columns)):
            for own, weight in zip(coefficients, weights):  # a term at a time, since each may take tens of megabytes
                own += weight * values
    errors = _errors(conditional, sketch, peak.point + peak.move(at_edge[:TRIALS]), rng)
    return sketch if np.sqrt(np.mean(np.square(errors))) < MAX_LOG_ERROR else None


def _errors(exact: Conditional, sketch: Sketch, points: np.ndarray, rng: np.random.Generator) -> list[float]:
    """In the log density of random scores."""
    sketched, errors = Conditional(exact.field, exact.quadratic, sketch), []
    for point in points:
        z = rng.standard_normal(exact.field.layout.size)
        is_gaussian = exact.move_to(point) and sketched.move_to(point)
        errors.append(sketched.log_density(z)[0] - exact.log_density(z)[0] if is_gaussian else np.inf)
    return errors
