"""An orthonormal basis for a `Comparison`, in the space where its weighted rows are independent."""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_helper, helper, inlined
from q2_batchcorrect.solvers.inputs import Comparison
from q2_batchcorrect.solvers.vectors import dot

_ALIASED = 1e-10  # Of a column's sum of squares.
_INVOLVED = 1e-6  # A column's part in a dependence.


class Whitening(NamedTuple):
    root: np.ndarray  # Of each row's weight. It is 0 where the value is missing.
    sizes: np.ndarray  # Each subject's rows with a value.
    pull: np.ndarray  # For each subject, the share of its sum that is taken from each of its rows.


class Basis(NamedTuple):
    intercepts: np.ndarray  # Of unit length within each group. They are never multiplied out.
    directions: np.ndarray  # A row for each column; zeros for one that the earlier ones determine.
    recipes: np.ndarray  # Each direction, as a combination of the columns.
    estimable: np.ndarray  # For each column, whether the others leave it something of its own.
    spare: int  # Residual degrees of freedom.
    log_determinant: float  # What the restricted likelihood needs beside the residuals.


@inlined
def whitening_of(weights: np.ndarray, model: Comparison) -> Whitening:
    root = np.zeros(len(weights))
    sizes = np.zeros(len(model.stratum))
    pull = np.zeros(len(model.stratum))
    for i in range(len(weights)):
        root[i] = np.sqrt(weights[i])
        sizes[model.subject[i]] += weights[i] > 0
    odds = model.correlation / (1 - model.correlation)
    if odds > 0:
        for subject in range(len(sizes)):
            pull[subject] = (1 - 1 / np.sqrt(1 + sizes[subject] * odds)) / max(sizes[subject], 1)
    return Whitening(root, sizes, pull)


@helper
def whiten(values: np.ndarray, whitening: Whitening, model: Comparison) -> np.ndarray:
    root = whitening.root
    white = np.zeros(len(values))
    for i in range(len(values)):
        white[i] = root[i] * values[i] if root[i] > 0 else 0.0
    if model.correlation > 0:
        taken = np.zeros(len(model.stratum))
        for i in range(len(values)):
            taken[model.subject[i]] += whitening.pull[model.subject[i]] * white[i]
        for i in range(len(values)):
            white[i] -= taken[model.subject[i]] if root[i] > 0 else 0.0
    return white


@helper
def absorb(vector: np.ndarray, intercepts: np.ndarray, group: np.ndarray) -> None:
    """Take out the groups' intercepts."""
    levels = np.zeros(len(group))
    for i in range(len(group)):
        levels[group[i]] += intercepts[i] * vector[i]
    for i in range(len(group)):
        vector[i] -= intercepts[i] * levels[group[i]]


@borrowing_helper
def add_multiple(vector: np.ndarray, multiple: float, other: np.ndarray) -> None:
    for i in range(len(vector)):
        vector[i] += multiple * other[i]


@inlined
def basis_of(whitening: Whitening, model: Comparison) -> Basis:
    """By Gram and Schmidt's method."""
    n_columns, length = model.columns.shape
    spare = 0
    log_determinant = 0.0
    odds = model.correlation / (1 - model.correlation)
    for size in whitening.sizes:
        spare += int(size)
        log_determinant += np.log1p(size * odds) if odds > 0 else 0.0

    intercepts = whiten(np.ones(length), whitening, model)
    squares = np.zeros(length)
    for i in range(length):
        squares[model.group[i]] += intercepts[i] ** 2
    for i in range(length):
        if intercepts[i] != 0:
            intercepts[i] /= np.sqrt(squares[model.group[i]])
        if squares[i] > 0:
            spare -= 1
            log_determinant += np.log(squares[i])

    directions = np.zeros((n_columns, length))
    recipes = np.zeros((n_columns, n_columns))
    estimable = np.ones(n_columns, np.bool_)
    for j in range(n_columns):
        column = whiten(model.columns[j], whitening, model)
        whole = dot(column, column)
        absorb(column, intercepts, model.group)
        recipe = np.zeros(n_columns)
        recipe[j] = 1.0
        for k in range(j):
            shared = dot(column, directions[k])
            add_multiple(column, -shared, directions[k])
            add_multiple(recipe, -shared, recipes[k])
        left = dot(column, column)
        if left > _ALIASED * whole:
            add_multiple(directions[j], 1 / np.sqrt(left), column)
            add_multiple(recipes[j], 1 / np.sqrt(left), recipe)
            spare -= 1
            log_determinant += np.log(left)
        else:
            for k in range(j + 1):
                estimable[k] &= abs(recipe[k]) < _INVOLVED
    return Basis(intercepts, directions, recipes, estimable, spare, log_determinant)
