"""ConQuR's other way to fit presence: lasso logistic regression, with the penalty chosen by cross-validation."""

import numpy as np

from q2_batchcorrect.solvers.compiled import helper, kernel
from q2_batchcorrect.solvers.linear import predict
from q2_batchcorrect.solvers.logistic import Binomials, fit_logistic
from q2_batchcorrect.solvers.vectors import fill

_N_PENALTIES = 12  # Each is half the one before.
_HOPELESS = 2.0  # The search stops once the held-out log-likelihood is this far below its best.


@helper
def _column_totals(by_fold: np.ndarray) -> np.ndarray:
    totals = np.zeros(by_fold.shape[1])
    for fold in range(len(by_fold)):
        for stratum in range(len(totals)):
            totals[stratum] += by_fold[fold, stratum]
    return totals


@helper
def _largest_penalty(data: Binomials, ridge: np.ndarray) -> float:
    """The least that leaves every slope at zero. A slope that its ridge holds at zero does not count."""
    present = total = 0.0
    for stratum in range(len(data.trials)):
        present += data.successes[stratum]
        total += data.trials[stratum]
    largest = 0.0
    for j in range(len(data.columns)):
        score = 0.0
        for stratum in range(len(data.trials)):
            score += data.columns[j, stratum] * (data.successes[stratum] - data.trials[stratum] * present / total)
        if ridge[j + 1] < 1:
            largest = max(largest, abs(score))
    return largest


@helper
def _best_penalty(whole: Binomials, successes: np.ndarray, trials: np.ndarray, ridge: np.ndarray) -> float:
    """`successes` and `trials` are those of the `whole`, fold by fold."""
    n_folds, n_strata = trials.shape
    training = Binomials(whole.group, whole.columns, np.zeros(n_strata), np.zeros(n_strata))
    fits = np.zeros((n_folds, len(ridge)))  # Each fold starts from its fit at the last penalty.
    lasso = np.zeros(len(ridge))
    logits = np.zeros(n_strata)
    best = penalty = _largest_penalty(whole, ridge)
    least_loss = np.inf
    for _ in range(_N_PENALTIES):
        fill(lasso[1:], penalty * (n_folds - 1) / n_folds)
        loss = 0.0
        for fold in range(n_folds):
            for i in range(n_strata):
                training.successes[i] = whole.successes[i] - successes[fold, i]
                training.trials[i] = whole.trials[i] - trials[fold, i]
            fit_logistic(training, ridge, lasso, fits[fold])
            predict(whole.group, whole.columns, fits[fold], logits)
            for i in range(n_strata):
                if trials[fold, i]:
                    loss += trials[fold, i] * np.logaddexp(0.0, logits[i]) - successes[fold, i] * logits[i]
        if loss < least_loss:
            best = penalty
            least_loss = loss
        elif loss > least_loss + _HOPELESS:
            break
        penalty /= 2
    return best


@kernel
def fit_lasso_presence(successes: np.ndarray, trials: np.ndarray, columns: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    """An intercept and slopes, at the lasso penalty with the least cross-validated deviance.

    `successes` is features by folds by strata, and `trials` folds by strata. `columns` are standardised.
    """
    fits = np.zeros((len(successes), len(columns) + 1))
    lasso = np.zeros(len(columns) + 1)
    one_group = np.zeros(trials.shape[1], np.int64)
    all_trials = _column_totals(trials)
    for feature in range(len(successes)):
        whole = Binomials(one_group, columns, _column_totals(successes[feature]), all_trials)
        fill(lasso[1:], _best_penalty(whole, successes[feature], trials, ridge[feature]))
        fit_logistic(whole, ridge[feature], lasso, fits[feature])
    return fits
