import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import orthogonal_mp

from eddyline.cluster.subspace.dictionary import directions, from_atoms
from eddyline.cluster.subspace.ksvd import ksvd, refit_atoms, seed_atoms
from eddyline.cluster.subspace.pursuit import encode
from tests.reference import subspace as reference

seeds = st.integers(0, 2**32)


@given(seeds, st.integers(1, 70), st.integers(2, 40), st.integers(1, 8))
def test_codes_match_least_squares_on_the_greedy_support(seed, n_atoms, features, n_nonzero):
    random = np.random.default_rng(seed)
    dictionary = from_atoms(random.normal(size=(n_atoms, features)))
    signals = random.normal(size=(10, features))
    codes = encode(dictionary, signals, n_nonzero)
    expected = np.array([reference.omp(dictionary.atoms, row, n_nonzero) for row in signals])
    assert_allclose(codes.dense(n_atoms), expected[:, 0], atol=1e-7)
    assert_allclose(
        codes._replace(coefficients=codes.gains).dense(n_atoms), expected[:, 1], atol=1e-7
    )
    residuals = signals - expected[:, 0] @ dictionary.atoms
    assert_allclose(codes.errors, np.linalg.norm(residuals, axis=1), atol=1e-7)


def test_codes_match_scikit_learns():
    random = np.random.default_rng(0)
    dictionary, signals = from_atoms(random.random((120, 34))), random.random((200, 34))
    expected = orthogonal_mp(dictionary.atoms.T, signals.T, n_nonzero_coefs=5).T
    assert_allclose(encode(dictionary, signals, 5).dense(120), expected, atol=1e-9)


@pytest.mark.parametrize("unit", [1e-100, 1, 1e99])
def test_repeated_and_free_atoms_are_never_needed(unit):
    dictionary = from_atoms(np.array([[0, 0, 0], [1, 0, 0], [-2, 0, 0], [1, 1e-9, 0.0]]))
    codes = encode(dictionary, np.array([[3.0, 0, 4], [0, 0, 1], [0, 0, 0]]) * unit, 3)
    assert_allclose(codes.dense(4) / unit, [[0, 3, 0, 0], [0] * 4, [0] * 4])
    assert_allclose(codes.errors / unit, [4, 1, 0])


def test_codes_do_not_depend_on_how_rows_are_shared_among_threads():
    random = np.random.default_rng(0)
    dictionary, signals = from_atoms(random.random((20, 6))), random.random((20_000, 6))
    whole, tail = encode(dictionary, signals, 3), encode(dictionary, signals[15_000:], 3)
    for of_whole, of_tail in zip(whole, tail, strict=True):
        assert_array_equal(of_whole[15_000:], of_tail)


@given(seeds, st.integers(1, 30), st.integers(1, 4))
def test_a_sweep_matches_the_reference(seed, n_atoms, n_nonzero):
    random = np.random.default_rng(seed)
    dictionary = from_atoms(random.normal(size=(n_atoms, 9)))
    signals, weights = random.normal(size=(40, 9)), random.uniform(0.1, 10, 40)
    codes = encode(dictionary, signals, n_nonzero)
    expected = reference.sweep(dictionary.atoms, signals, weights, codes.dense(n_atoms))
    assert_allclose(refit_atoms(dictionary.atoms, signals, weights, codes), expected, atol=1e-9)


def test_ksvd_recovers_most_of_a_planted_dictionary():
    random = np.random.default_rng(0)
    planted = directions(random.normal(size=(20, 30)))
    pairs = planted[random.integers(20, size=(1500, 2))]
    signals = directions(np.einsum("sp,spf->sf", random.normal(size=(1500, 2)), pairs))
    weights = np.ones(1500)
    atoms = ksvd(seed_atoms(signals, weights, 20, random), signals, weights, 2, 30).atoms
    assert np.mean(np.abs(planted @ atoms.T).max(axis=1) > 0.99) >= 0.75


def test_seeding_takes_each_direction_once():
    signals = np.repeat(np.vstack([np.eye(3), -np.eye(3)]), 50, axis=0)
    atoms = seed_atoms(signals, np.ones(300), 8, np.random.default_rng(0))
    assert_array_equal(np.abs(atoms).sum(axis=0), [1, 1, 1])
    assert not atoms[3:].any()
