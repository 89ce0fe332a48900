import numpy as np
import pytest

import q2_batchcorrect as q2
from q2_batchcorrect.assess.validating.held_out_methylation import held_out_probes, predicting_study
from q2_batchcorrect.data.opening import open_study
from q2_batchcorrect.spec.corrections import CorrectOptions

ARRAYS = q2.simulate(scenario="array", n_samples=64, n_features=200)
DESIGN = {"batch_column": "batch", "covariates": ["group"], "other_batch_columns": ["position"]}


def test_a_real_group_carries_to_a_new_chip_and_a_shuffled_one_does_not():
    assert q2.validate(ARRAYS.table, ARRAYS.metadata, **DESIGN).passed
    shuffled = ARRAYS.metadata.assign(group=np.random.default_rng(0).permutation(ARRAYS.metadata["group"]))
    assert not q2.validate(ARRAYS.table, shuffled, **DESIGN).passed


def test_a_held_out_chip_is_corrected_as_by_apply_and_without_its_labels():
    is_held = (ARRAYS.metadata["batch"] == ARRAYS.metadata["batch"].iloc[-1]).to_numpy()
    table = ARRAYS.table.fillna(0.5)
    model = q2.fit(table[~is_held], ARRAYS.metadata, **DESIGN)
    betas = q2.apply(table, ARRAYS.metadata[["batch", "position"]], model).table.to_numpy()
    logits = np.log(betas / (1 - betas))

    options = CorrectOptions(**DESIGN)
    relabelled = ARRAYS.metadata.assign(group=ARRAYS.metadata["group"].mask(is_held, "case"))
    study = predicting_study(open_study(table, relabelled, options))
    found = held_out_probes(study, options, np.flatnonzero(~is_held), np.flatnonzero(is_held), np.ones(64, bool))
    assert found["corrected"].dense() == pytest.approx(logits - logits.min(axis=0), abs=1e-4)  # It is float32.


def test_reads_in_two_batches_are_validated():
    study = q2.simulate(scenario="methylation", n_samples=80, n_features=300)
    report = q2.validate(study.methylated, study.metadata, "batch", ["group"], coverage=study.coverage)
    assert "both a random forest and a linear model carry" in report.verdict


@pytest.mark.parametrize("protect", [CorrectOptions.protect, "always"])
def test_one_training_batch_is_a_target_for_betas_with_exact_zeros(protect):
    simulated = q2.simulate(scenario="methylation", n_samples=80, n_features=300, mean_shift=15)
    assert (simulated.table == 0).any(axis=None)
    options = CorrectOptions(batch_column="batch", covariates=["group"], protect=protect)
    study = predicting_study(open_study(simulated.table, simulated.metadata, options))
    tables = held_out_probes(study, options, np.arange(40), np.arange(40, 80), np.ones(80, bool))
    gaps = {name: abs(each.dense()[:40].mean(0) - each.dense()[40:].mean(0)).mean() for name, each in tables.items()}
    assert gaps["corrected"] < gaps["raw"]
