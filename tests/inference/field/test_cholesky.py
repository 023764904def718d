"""The sparse factor against NumPy's dense one."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from bayesmodels.inference.field.cholesky import Cholesky, Elimination, Layout


def positive_definite(size, density, seed):
    """With a dense row and column, as an intercept gives."""
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(size, size)) * (rng.random((size, size)) < density)
    root[:, 0] = rng.normal(size=size)
    return root.T @ root + np.eye(size)


def factored(matrix, layout):
    cholesky, (rows, columns) = Cholesky(layout, len(matrix)), np.nonzero(np.tril(matrix))
    cholesky.entries[layout.places(rows, columns)] = matrix[rows, columns]
    return cholesky, cholesky.factorise()


def eliminated(matrix):
    return Elimination.by_minimum_degree(sparse.csr_array(matrix != 0), np.arange(len(matrix)))


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(1, 150), st.sampled_from([0, 0.01, 0.03, 0.3]), st.integers(0, 999), st.booleans())
def test_it_gives_the_determinant_and_a_root_of_the_inverse(size, density, seed, by_fill):
    matrix = positive_definite(size, density, seed)
    elimination = eliminated(matrix).by_minimum_fill() if by_fill else eliminated(matrix)
    cholesky, log_determinant = factored(matrix, Layout(elimination.order, elimination.filled()))
    assert 2 * log_determinant == pytest.approx(np.linalg.slogdet(matrix)[1], abs=1e-8)
    root = np.array([cholesky.solve_upper(unit) for unit in np.eye(size)]).T
    assert np.allclose(root @ root.T, np.linalg.inv(matrix), atol=1e-10)
    assert np.allclose([cholesky.solve_lower(unit) for unit in np.eye(size)], root, atol=1e-10)


def test_minimum_fill_needs_less_work_on_a_surface():
    points = np.random.default_rng(0).random((800, 2))
    by_degree = eliminated(np.linalg.norm(points[:, None] - points, axis=-1) < 0.1)
    by_fill = by_degree.by_minimum_fill()
    assert sorted(by_fill.order) == list(range(800))
    assert by_fill.work < 0.9 * by_degree.work


def test_a_matrix_that_is_not_positive_definite_has_no_determinant():
    matrix = np.array([[1.0, 2.0], [2.0, 1.0]])
    elimination = eliminated(matrix)
    assert np.isnan(factored(matrix, Layout(elimination.order, elimination.filled()))[1])


def test_a_stretch_mends_an_incomplete_factor_of_crossed_effects():
    rng, count = np.random.default_rng(0), 150
    design = np.hstack([np.eye(count)[rng.integers(count, size=4000)] for _ in range(2)])
    matrix = 10 * design.T @ design + np.eye(2 * count)
    elimination = eliminated(matrix).by_degree()
    cholesky, _ = factored(matrix, Layout(elimination.order, elimination.unfilled()))

    def root():
        return np.array([cholesky.solve_upper(unit) for unit in np.eye(2 * count)]).T

    assert np.linalg.cond(root().T @ matrix @ root()) > 30
    stretch = cholesky.stretch_for(lambda x: matrix @ x)
    cholesky = Cholesky(layout := Layout(elimination.order, elimination.unfilled()), 2 * count)
    cholesky.entries[layout.places(*np.nonzero(matrix))], cholesky.stretch = matrix[np.nonzero(matrix)], stretch
    assert -cholesky.factorise() == pytest.approx(np.linalg.slogdet(root())[1])
    assert np.linalg.cond(root().T @ matrix @ root()) < 3
