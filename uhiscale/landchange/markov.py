"""Transition probabilities, and their value over another span of time."""

import math

import numpy as np


def transition_matrix(cells: np.ndarray) -> np.ndarray:
    """Row i holds the shares of class i that became each class. An unseen class persists."""
    totals = cells.sum(axis=1, keepdims=True)
    return np.where(totals > 0, cells / np.maximum(totals, 1), np.eye(len(cells)))


def rescaled(matrix: np.ndarray, intervals: float) -> np.ndarray:
    """The matrix for a number of its own intervals, whole or not.

    It is raised to the power first and repaired afterwards, which distorts least. Where no real
    power exists, as when a class has vanished, it lies between the whole powers on either side.
    """
    whole, part = math.floor(intervals), intervals % 1
    power = np.linalg.matrix_power(matrix, whole)
    if not part:
        return power
    eigenvalues = np.linalg.eigvals(matrix)
    if np.any((eigenvalues.real < 1e-9) & (np.abs(eigenvalues.imag) < 1e-9)):
        return np.asarray((1 - part) * power + part * power @ matrix)
    from scipy.linalg import fractional_matrix_power

    power = np.maximum(power @ fractional_matrix_power(matrix, part).real, 0)
    return np.asarray(power / power.sum(axis=1, keepdims=True))


def apportioned(shares: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Each row's total in whole cells, in proportion to its shares, by largest remainder."""
    exact = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300) * totals[:, np.newaxis]
    # Rounding keeps the last bits of a matrix power from deciding a tie.
    cells, remainders = np.divmod(np.round(exact, 5), 1)
    ranks = np.argsort(np.argsort(-np.round(remainders, 5), kind="stable"), kind="stable")
    return np.asarray(cells + (ranks < (totals - cells.sum(axis=1))[:, np.newaxis]), np.int64)
