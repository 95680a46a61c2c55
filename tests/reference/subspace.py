"""Matching pursuit, K-SVD's sweep and the bipartite graph, as the textbooks write them."""

import numpy as np


def omp(atoms, signal, n_nonzero):
    """The code of one signal, as a dense vector, and the energy that each choice explained."""
    support, code, gains, residual = [], np.zeros(len(atoms)), np.zeros(len(atoms)), signal
    for _ in range(n_nonzero):
        products = np.abs(atoms @ residual)
        if products.max() <= 1e-7 * np.linalg.norm(signal):
            break
        support.append(products.argmax())
        code[support] = np.linalg.lstsq(atoms[support].T, signal)[0]
        before, residual = residual, signal - code @ atoms
        gains[support[-1]] = before @ before - residual @ residual
    return code, gains


def sweep(atoms, signals, weights, codes):
    """Approximate K-SVD's update of each atom in turn (Rubinstein, Zibulevsky and Elad)."""
    atoms, codes = atoms.copy(), codes.copy()
    for atom in range(len(atoms)):
        users = codes[:, atom] != 0
        if users.any():
            left = (signals - codes @ atoms + np.outer(codes[:, atom], atoms[atom]))[users]
            pull = (weights * codes[:, atom])[users] @ left
            atoms[atom] = pull / np.linalg.norm(pull)
            codes[users, atom] = left @ atoms[atom]
    return atoms


def atom_graph(atoms, signals, weights, n_nonzero):
    """B D2^-1 B', where B holds each unit signal's weighted gains."""
    edges = np.array([omp(atoms, signal, n_nonzero)[1] for signal in signals]).T * weights
    return edges @ np.diag(1 / edges.sum(axis=0)) @ edges.T
