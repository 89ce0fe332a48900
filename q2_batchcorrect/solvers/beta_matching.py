"""Carry values between beta, or beta-binomial, distributions at the same quantile."""

from typing import NamedTuple

import numpy as np

from q2_batchcorrect.solvers.compiled import borrowing_kernel, helper, kernel
from q2_batchcorrect.solvers.draws import uniform
from q2_batchcorrect.solvers.inputs import CellKeys
from q2_batchcorrect.solvers.special import MOST_TERMS, fraction_start, fraction_step, log_beta
from q2_batchcorrect.solvers.vectors import clip

MOST_LOGIT = 30.0
_FRACTION_TOLERANCE = 1e-8
_MOST_LOG_TAIL = -1e-12
_LONGEST_STEP = 4.0
_LEAST_BEND, _MOST_BEND = 0.5, 2.0  # Halley's step stays within a factor of two of Newton's.
_LAST_STEP = 0.02  # The method is cubic, so a step this small leaves an error of about its cube.
_STUCK = 1e-9
_MOST_STEPS = 100

_EDGE, _PUBLISHED_EDGE = 1e-9, 1e-4  # A count whose level is nearer to 1 than this is left alone.
_ROUNDING = 1e-12


class Betas(NamedTuple):
    """The shapes of a distribution for each feature and stratum."""

    a: np.ndarray
    b: np.ndarray


class Matching(NamedTuple):
    moved: np.ndarray  # Features by samples: the cells to overwrite.
    stratum: np.ndarray  # Of each sample.
    old: Betas
    new: Betas


class _Tails(NamedTuple):
    """The nearer tail at each of some values, written as the lower tail of Beta(a, b) at x."""

    a: np.ndarray
    b: np.ndarray
    x: np.ndarray
    side: np.ndarray  # 1 if it is the lower tail, and -1 if the upper.
    log_kernel: np.ndarray  # a log x + b log(1 - x)
    fraction: np.ndarray  # The tail's mass is kernel * fraction / (a * B(a, b)).
    top_before: np.ndarray  # Scratch, as in `fraction_step`.
    bottom_before: np.ndarray
    settled: np.ndarray  # 1 once its fraction has converged.


class _Scratch(NamedTuple):
    log_below: np.ndarray  # The tails that each sample is to keep.
    log_above: np.ndarray
    old_log_beta: np.ndarray  # For each stratum.
    new_log_beta: np.ndarray
    active: np.ndarray  # It starts with the samples that are still moving.


@helper
def _aim(tails: _Tails, place: int, a: float, b: float, logit: float) -> None:
    """Set up the nearer tail at this logit."""
    odds = np.exp(logit)
    rest = 1 / (1 + odds)
    lower = odds * rest * (a + b + 2) < a + 1
    tails.a[place], tails.b[place] = (a, b) if lower else (b, a)
    tails.x[place] = odds * rest if lower else rest
    tails.side[place] = 1.0 if lower else -1.0
    tails.log_kernel[place] = a * logit + (a + b) * np.log(rest)


@helper
def _fill_fractions(tails: _Tails, count: int) -> None:
    """The first `count` continued fractions, in step so as to vectorise. Each stops by itself, whatever the others."""
    a, b, x, _, _, top, top_before, bottom_before, settled = tails
    for i in range(count):
        top_before[i] = bottom_before[i] = top[i] = fraction_start(a[i], b[i], x[i])
        settled[i] = 0.0
    for m in range(1, MOST_TERMS):
        moving = 0
        for i in range(count):
            terms = fraction_step(m, a[i], b[i], x[i], top_before[i], bottom_before[i], top[i])
            is_moving = (settled[i] == 0) & (abs(terms[2] - top[i]) > _FRACTION_TOLERANCE * abs(terms[2]))
            moving += is_moving
            top_before[i], bottom_before[i] = terms[0], terms[1]
            top[i] = terms[2] if settled[i] == 0 else top[i]
            settled[i] = 0.0 if is_moving else 1.0
        if not moving:
            return


def match_betas(logits: np.ndarray, matching: Matching) -> None:
    """Overwrite the moved cells of `logits` (features by samples).

    Halley's method on the log of the nearer tail, which is concave in the logit and exact far into the tails.
    """
    length = logits.shape[1]
    n_strata = matching.old.a.shape[1]
    scratch = _Scratch(
        log_below=np.zeros(length),
        log_above=np.zeros(length),
        old_log_beta=np.zeros(n_strata),
        new_log_beta=np.zeros(n_strata),
        active=np.empty(length, np.int64),
    )
    _match_betas(logits, matching, _Tails(*np.zeros((len(_Tails._fields), length))), scratch)


@borrowing_kernel
def _match_betas(logits: np.ndarray, matching: Matching, tails: _Tails, scratch: _Scratch) -> None:
    moved, stratum, old, new = matching
    log_below, log_above, old_log_beta, new_log_beta, active = scratch
    length = logits.shape[1]
    n_strata = old.a.shape[1]
    for feature in range(len(logits)):
        values = logits[feature]
        old_a, old_b = old.a[feature], old.b[feature]
        new_a, new_b = new.a[feature], new.b[feature]
        count = 0
        for i in range(length):
            if moved[feature, i]:
                active[count] = i
                _aim(tails, count, old_a[stratum[i]], old_b[stratum[i]], values[i])
                count += 1
        if not count:
            continue
        for k in range(n_strata):
            old_log_beta[k] = log_beta(old_a[k], old_b[k])
            is_repeat = k > 0 and new_a[k] == new_a[k - 1] and new_b[k] == new_b[k - 1]
            new_log_beta[k] = new_log_beta[k - 1] if is_repeat else log_beta(new_a[k], new_b[k])
        _fill_fractions(tails, count)
        for place in range(count):
            i = active[place]
            k = stratum[i]
            near = tails.log_kernel[place] - old_log_beta[k] + np.log(tails.fraction[place] / tails.a[place])
            near = min(near, _MOST_LOG_TAIL)
            far = np.log(1 - np.exp(near))
            log_below[i], log_above[i] = (near, far) if tails.side[place] > 0 else (far, near)
            # A logit is about normal, with mean log(a / b) and variance 1 / a + 1 / b.
            stretch = np.sqrt((1 / new_a[k] + 1 / new_b[k]) / (1 / old_a[k] + 1 / old_b[k]))
            guess = np.log(new_a[k] / new_b[k]) + stretch * (values[i] - np.log(old_a[k] / old_b[k]))
            values[i] = clip(guess, -MOST_LOGIT, MOST_LOGIT)

        for _ in range(_MOST_STEPS):
            for place in range(count):
                i = active[place]
                _aim(tails, place, new_a[stratum[i]], new_b[stratum[i]], values[i])
            _fill_fractions(tails, count)
            still_moving = 0
            for place in range(count):
                i = active[place]
                a, b = tails.a[place], tails.b[place]
                hazard = a / tails.fraction[place]  # The log tail's slope, away from its own end.
                wanted = log_below[i] if tails.side[place] > 0 else log_above[i]
                excess = tails.log_kernel[place] - new_log_beta[stratum[i]] - np.log(hazard) - wanted
                bend = 1 - excess * (a - (a + b) * tails.x[place] - hazard) / (2 * hazard)
                step = clip(excess / hazard / clip(bend, _LEAST_BEND, _MOST_BEND), -_LONGEST_STEP, _LONGEST_STEP)
                before = values[i]
                values[i] = clip(before - tails.side[place] * step, -MOST_LOGIT, MOST_LOGIT)
                is_far = abs(excess) > _LAST_STEP or abs(step) > _LAST_STEP
                active[still_moving] = i
                still_moving += is_far and abs(values[i] - before) > _STUCK
            count = still_moving
            if not count:
                break


@helper
def _walk(a: float, b: float, reads: int, last: int, level: float) -> tuple[int, float, float]:
    """Add up a beta-binomial's mass until count `last`, or until it reaches `level`.

    Returns the count, and the mass below it and at it.
    """
    log_at = log_beta(a, b + reads) - log_beta(a, b)
    at = np.exp(log_at)
    below = 0.0
    for count in range(last):
        if below + at >= level:
            return count, below, at
        below += at
        ratio = (reads - count) * (count + a) / ((count + 1) * (reads - count - 1 + b))
        if at > 1e-200:
            at *= ratio
        else:  # Too small to multiply up.
            log_at += np.log(ratio)
            at = np.exp(log_at) if log_at < 0 and below < 1e-150 else 0.0
    return last, below, at


@kernel
def match_reads(
    methylated: np.ndarray, coverage: np.ndarray, matching: Matching, as_published: bool, keys: CellKeys
) -> None:
    """Overwrite the moved cells of `methylated`.

    As published, a count's level is the top of its probability mass, which pushes counts up. By
    default it is a random point within that mass.
    """
    moved, stratum, old, new = matching
    edge = _PUBLISHED_EDGE if as_published else _EDGE
    for feature in range(len(methylated)):
        for i in range(methylated.shape[1]):
            if not moved[feature, i]:
                continue
            cell = feature, stratum[i]
            reads = int(coverage[feature, i])
            _, below, at = _walk(old.a[cell], old.b[cell], reads, int(methylated[feature, i]), np.inf)
            level = below + at * (1.0 if as_published else uniform(keys.samples[i], keys.features[feature]))
            if 0 < level <= 1 - edge:
                methylated[feature, i] = _walk(new.a[cell], new.b[cell], reads, reads, level * (1 - _ROUNDING))[0]
