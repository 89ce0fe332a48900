"""Measure one new batch's bias, and keep an account of the evidence."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from q2_batchcorrect.data.added import Bridge, Evidence
from q2_batchcorrect.data.counts.model import Baseline
from q2_batchcorrect.data.specimens import Specimens
from q2_batchcorrect.methods.counts.correct.baseline import places_among
from q2_batchcorrect.methods.counts.correct.bridging import Bridges, without_bias
from q2_batchcorrect.methods.counts.correct.new_bias import OwnSamples, bias_against
from q2_batchcorrect.methods.counts.correct.specimens import Named

_FOLDS = 4  # In which replicates are left out, to be judged.


@dataclass(frozen=True)
class NewBatch:
    rows: np.ndarray  # In the table.
    shares: sparse.csr_matrix
    grains: np.ndarray
    columns: np.ndarray  # Of the covariates. They are 0 where the training samples' mix is assumed.
    is_comparable: np.ndarray  # A sample of a group that the model never saw says nothing of the bias.
    named: Named | None  # Its samples and mocks that repeat an earlier specimen.

    def own_samples(self, replicates: np.ndarray) -> OwnSamples:
        chosen = np.flatnonzero(self.is_comparable & ~np.isin(self.rows, replicates))
        covariates = self.columns[chosen].sum(axis=0) / max(len(chosen), 1)
        return OwnSamples(self.shares[chosen], self.grains[chosen], covariates)


def measure(batch: NewBatch, baseline: Baseline, n_training: int, earlier: Specimens) -> tuple[np.ndarray, Evidence]:
    """The log bias."""
    named = batch.named
    own = batch.own_samples(np.empty(0) if named is None else named.rows)
    found = bias_against(baseline, n_training, own, None)
    accounts: tuple[Bridge, ...] = ()
    if named is not None:
        places = [earlier.labels.index(specimen) for specimen in named.specimens]
        bridges = Bridges(named.shares, named.grains, earlier.profiles[places], earlier.runs[places], baseline)
        is_used = ~bridges.swapped(found.log_bias)
        used = np.flatnonzero(is_used)
        after = bridges.distances(found.log_bias)
        own = batch.own_samples(named.rows[used])
        folds = np.unique(places, return_inverse=True)[1][used] % _FOLDS
        for fold in np.unique(folds):
            others = used[folds != fold]
            without = bias_against(baseline, n_training, own, bridges.take(others) if len(others) else None)
            after[used[folds == fold]] = bridges.distances(without.log_bias)[used[folds == fold]]
        found = bias_against(baseline, n_training, own, bridges.take(used) if len(used) else None)
        before = bridges.distances(np.zeros_like(found.log_bias))
        accounts = tuple(map(Bridge, named.metadata.index, named.specimens, is_used.tolist(), before, after))
    return found.log_bias, Evidence(
        size=found.size,
        usual_size=float(np.sqrt(baseline.spread)),
        measured=found.measured,
        from_bridges=found.from_bridges,
        offset_before=own.offset(baseline, n_training, np.zeros_like(found.log_bias)),
        offset_after=own.offset(baseline, n_training, found.log_bias),
        places_before=places_among(baseline, batch.shares),
        places_after=places_among(baseline, without_bias(batch.shares, found.log_bias)),
        bridges=accounts,
    )
