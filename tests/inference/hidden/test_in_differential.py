import numpy as np
import pytest

import q2_batchcorrect as q2
from q2_batchcorrect.inference.differential import unrecorded
from tests.inference.hidden.unrecorded import discovery_rates, made

SEEDS = 8
MOST_FALSE = 0.1  # Over so few studies, the mean false share has a standard error of about 0.02.


@pytest.mark.parametrize("kind", ["counts", "betas"])
def test_factors_hold_the_false_discovery_rate_against_a_batch_that_follows_the_label(kind):
    assert discovery_rates(kind, None, 2, follows=0.8)[1] > 0.5
    for method in ("sva", "ruv"):
        found, false = discovery_rates(kind, method, SEEDS, follows=0.8)
        assert found > 0.2 and false < MOST_FALSE


def test_factors_gain_power_against_a_balanced_batch():
    plain, adjusted = (discovery_rates("betas", method, 4, batch=2) for method in (None, "sva"))
    assert adjusted[0] > plain[0] + 0.2 and adjusted[1] < MOST_FALSE


def test_with_no_factor_nothing_changes_and_the_notes_say_so():
    study = made("counts", batch=0, effect=2)
    plain = q2.differential(study.table, study.metadata, covariates=["group"])
    asked = q2.differential(study.table, study.metadata, covariates=["group"], hidden_factors="ruv")
    assert asked.effects.equals(plain.effects)
    assert "adjust for none" in asked.notes[0] and "none was found" in asked.methods


def test_each_shuffle_gets_its_own_factors(monkeypatch):
    labels = set()
    find_factors = unrecorded.find_factors

    def watched(signals, design, *arguments):
        labels.add(np.asarray(design.covariates[0].values).tobytes())
        return find_factors(signals, design, *arguments)

    monkeypatch.setattr(unrecorded, "find_factors", watched)
    study = made("betas", effect=2, follows=0.8)
    result = q2.differential(study.table, study.metadata, covariates=["group"], hidden_factors="sva")
    assert result.report.passed and len(labels) == 21
    assert "adjusted for 1 hidden factor" in result.methods and "Leek and Storey (2008)" in result.methods


def test_the_table_for_plots_is_known_as_corrected():
    study = made("betas")
    table = q2.hidden_factors(study.table, study.metadata, covariates=["group"]).table
    with pytest.warns(q2.DesignWarning, match="already been corrected"):
        q2.differential(table, study.metadata, covariates=["group"])
