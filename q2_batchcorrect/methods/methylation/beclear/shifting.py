"""The default: BEclear's test in both directions and net of the covariates, then a shift of each flagged batch.

Erasing a batch, as the R package does, would erase its samples' own biology too.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from q2_batchcorrect.data.methylation.probes import Probes, from_logits
from q2_batchcorrect.data.methylation.profile import BetaProfile
from q2_batchcorrect.data.methylation.study import MethylationStudy
from q2_batchcorrect.methods.methylation.beclear.contrasts import LEAST_DIFFERENCE, MOST_Q, Contrasts
from q2_batchcorrect.methods.methylation.beclear.findings import NONE_FLAGGED, Flags
from q2_batchcorrect.methods.methylation.beclear.imputing import Imputer
from q2_batchcorrect.methods.methylation.columns import Crossing
from q2_batchcorrect.methods.methylation.probe_model import CLUSTERS, ProbeModel
from q2_batchcorrect.methods.shared.linear_fit import LinearFit
from q2_batchcorrect.methods.shared.protection import name_covariates
from q2_batchcorrect.spec.methylation_methods import BeclearOptions, ProbeOptions
from q2_batchcorrect.stats.variables import Variable

_LEAST_LOGIT = 4 * LEAST_DIFFERENCE  # The same difference at a beta of 0.5. Near 0 and 1 a smaller one counts.
_MARGIN = special.ndtri(1 - MOST_Q / 2)  # Standard errors from the middle batch.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Shifter:
    model: ProbeModel
    imputer: Imputer | None = None

    @classmethod
    def of(cls, study: MethylationStudy, options: BeclearOptions) -> "Shifter":
        """`study` has its batch columns arranged."""
        shared = ProbeOptions(batch_column=options.batch_column, protect=options.protect)
        shifter = cls(ProbeModel.of(study, shared, Crossing.of(study.design)))
        if not options.impute:
            return shifter
        logits = _bounded_logits(study.table.drawn, study.table.scale)
        shifts, _, _ = shifter.shifts(logits)
        return replace(shifter, imputer=Imputer.fit(logits - shifts))

    @property
    def columns(self) -> list[Variable]:
        """The finest batch column, and those crossed with it."""
        design = self.model.design
        crossed = [] if self.model.crossing is None else self.model.crossing.names
        return [design.batch, *(column for column in design.other_batches if column.name in crossed)]

    def __call__(self, probes: Probes) -> tuple[np.ndarray, np.ndarray]:
        logits = _bounded_logits(probes, self.model.scale)
        shifts, flags, details = self.shifts(logits)
        is_inside = logits == probes.logits(self.model.scale)  # No shift of a logit can move an exact 0 or 1.
        corrected = logits - shifts
        if self.imputer is not None:
            corrected = self.imputer(corrected)
        imputed = np.isnan(logits) & ~np.isnan(corrected)
        moved = (shifts != 0) & is_inside
        values = np.where(moved | imputed, from_logits(corrected, self.model.scale), probes.values)
        return values, flags.findings(details, imputed.sum(axis=1))

    def shifts(self, logits: np.ndarray) -> tuple[np.ndarray, Flags, np.ndarray]:
        """What to take from each cell, the flags, and each probe's detail."""
        crossing = self.model.crossing
        used, removed = self.model.screen.by_column(logits)
        if crossing is None:
            fit = LinearFit.of(logits, self.model.design, used)
        else:
            fit = LinearFit.of(logits, crossing.joint, crossing.terms(used))
        obstacles = fit.obstacles(reference=None, constant_is_fine=True)
        obstacles[(obstacles == "") & self.model.clustered(logits)] = f"left alone: {CLUSTERS}"
        movable = (obstacles == "")[:, None]

        shifts = np.zeros(logits.shape)
        flagged = []
        differences = []
        for column, own_effect, share in zip(self.columns, self._own_effects(logits, fit), removed.T, strict=True):
            offsets, outlying = _outlying_batches(np.where(movable, own_effect, np.nan), column)
            shifts += np.where(outlying, offsets * share[:, None], 0)[:, column.values]
            flagged.append(outlying)
            in_betas = special.expit(logits) - special.expit(logits - offsets[:, column.values])
            differences.append(_batch_means(in_betas, column)[0])
        flags = Flags(np.hstack(flagged), np.hstack(differences))

        details = "BEclear, shifted, with " + name_covariates(self.model.design, used)
        details[~flags.flagged.any(axis=1)] = NONE_FLAGGED
        return shifts, flags, np.where(obstacles == "", details, obstacles)

    def _own_effects(self, logits: np.ndarray, fit: LinearFit) -> Iterator[np.ndarray]:
        """For each batch column, the values less the covariates' part and that of every other batch column."""
        rest = logits - fit.covariate_part
        yield rest
        crossing = self.model.crossing
        if crossing is not None:
            residuals = rest - fit.intercepts[:, self.model.design.batch.values]
            for column in range(crossing.count):
                own = crossing.owners == column
                yield residuals + fit.slopes[:, own] @ crossing.joint.matrix[:, own].T


def _bounded_logits(probes: Probes, scale: str) -> np.ndarray:
    """As reports see them: the made-up logits of exact 0 and 1 would otherwise decide each mean."""
    return BetaProfile(probes, scale).logits


def _outlying_batches(logits: np.ndarray, column: Variable) -> tuple[np.ndarray, np.ndarray]:
    """Probes by batches: how far each mean is from the middle batch's, and which batches to move there.

    BEclear's test picks the probes. It cannot pick the batches: one odd batch makes the sound ones differ from
    "the rest" too, and several odd ones hide each other.
    """
    contrasts = Contrasts.of(logits, column)
    found = (contrasts.q_values <= MOST_Q) & (abs(contrasts.differences) >= _LEAST_LOGIT)

    means, sizes = _batch_means(logits, column)
    offsets = means - _middle(means, column.sizes * (sizes > 0))
    spreads, _ = _batch_means((logits - means[:, column.values]) ** 2, column)
    squares = np.nan_to_num(spreads) * sizes
    degrees = (sizes - 1).clip(0)
    pooled = squares.sum(axis=1, keepdims=True) / degrees.sum(axis=1, keepdims=True).clip(1)
    errors = np.sqrt(np.maximum(squares / degrees.clip(1), pooled) / sizes.clip(1))

    distances = np.nan_to_num(abs(offsets))
    is_furthest = distances >= distances.max(axis=1, keepdims=True) - _ROUNDING
    is_away = (distances > _MARGIN * errors) | (is_furthest & found)
    return offsets, found.any(axis=1, keepdims=True) & is_away & (sizes > 1) & (distances > _ROUNDING)


def _batch_means(values: np.ndarray, column: Variable) -> tuple[np.ndarray, np.ndarray]:
    """Probes by batches: the means, or NaN, and how many values each is of."""
    ordered = values.take(np.argsort(column.values, kind="stable"), axis=1)
    starts = np.cumsum(column.sizes) - column.sizes
    known = ~np.isnan(ordered)
    sizes = np.add.reduceat(known, starts, axis=1, dtype=np.int64)
    sums = np.add.reduceat(np.where(known, ordered, 0), starts, axis=1)
    return sums / np.where(sizes > 0, sizes, np.nan), sizes


def _middle(means: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's weighted median, as a column."""
    order = np.argsort(means, axis=1)
    below = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    half = below[:, -1:] / 2
    either_side = np.c_[(below >= half).argmax(axis=1), (below > half).argmax(axis=1)]
    return np.take_along_axis(means, np.take_along_axis(order, either_side, axis=1), axis=1).mean(axis=1, keepdims=True)
