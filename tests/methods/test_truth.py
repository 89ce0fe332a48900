"""Every correction against a known truth. A new method is tested as soon as it is declared."""

import numpy as np
import pytest
from scipy import stats

import q2_batchcorrect as q2
from q2_batchcorrect.spec.methods import JUDGED
from q2_batchcorrect.spec.ports import ABUNDANCES, READS
from tests.methods.known_truth import PLANTED, UNBIASED, corrections, kind_of, known_study, takes_option

SIZE = {"n_batches": 3, "batch_size": 150, "n_features": 50}
# These take a zero for a low abundance. Where features are truly absent, that swamps their estimates.
NEED_EVERY_FEATURE_PRESENT = {"limma", "mean_center", "plsda"}
# Of the raw table's error. With 150 samples in a batch, chance alone leaves about a fifth.
MOST_ERROR = 0.5
MOST_ERROR_OF = {
    "plsda": 0.55,  # It removes whole components, and with them some of each sample's own variation.
    READS: 0.6,  # Half of the raw error is the sampling of reads, which no correction undoes.
}
MOST_MOVED = 0.2  # Of how far a sample lies from the average one.

every_method = pytest.mark.parametrize(("name", "options"), corrections(JUDGED))


def study_for(name, options, batch_effect):
    least_prevalence = 1 if name in NEED_EVERY_FEATURE_PRESENT else 0.3
    return known_study(kind_of(name, options), **SIZE, batch_effect=batch_effect, least_prevalence=least_prevalence)


def gap(first, second):
    return abs(first - second).mean()


def planted_effect(levels, study):
    case = (study.metadata["group"] == "case").to_numpy()
    return levels[case, :PLANTED].mean() - levels[~case, :PLANTED].mean()


@every_method
def test_the_table_comes_closer_to_the_truth_and_keeps_the_planted_effect(name, options):
    study = study_for(name, options, batch_effect=1)
    target = {"reference_batch": UNBIASED} if takes_option(name, "reference_batch") else {}
    corrected = study.corrected(name, ["group"], **options, **target)
    error = gap(corrected, study.truth) / gap(study.levels(study.table), study.truth)
    assert error < MOST_ERROR_OF.get(READS if study.takes == READS else name, MOST_ERROR)
    assert planted_effect(corrected, study) == pytest.approx(planted_effect(study.truth, study), rel=0.12)


@every_method
def test_without_a_batch_effect_samples_stay_near_where_they_were(name, options):
    study = study_for(name, options, batch_effect=0)
    moved = gap(study.corrected(name, ["group"], **options), study.levels(study.table))
    assert moved < MOST_MOVED * gap(study.truth, study.truth.mean(axis=0))


@pytest.mark.parametrize("batch_effect", [0, 1.5])
def test_percentiles_put_the_samples_of_all_batches_in_their_true_order(batch_effect):
    study = known_study(ABUNDANCES, **SIZE, batch_effect=batch_effect, least_prevalence=1)
    ranks = q2.percentile(study.table, study.metadata, "run", "group", "control").table.to_numpy()

    def agreement(values):
        return np.mean([stats.spearmanr(*pair)[0] for pair in zip(values.T, study.truth.T, strict=True)])

    assert agreement(ranks) > 0.9
    assert not batch_effect or agreement(study.levels(study.table)) < 0.85
