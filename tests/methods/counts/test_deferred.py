"""The methods on log-ratios make their counts only when asked."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import q2_batchcorrect as q2
from q2_batchcorrect.data.marks import correction_cautions
from q2_batchcorrect.methods.counts import combat, log_ratios
from tests.studies import small_study


def test_counts_are_made_once_and_only_when_asked_for(monkeypatch):
    keep_totals, calls = log_ratios.keep_totals, []
    monkeypatch.setattr(log_ratios, "keep_totals", lambda *given: calls.append(1) or keep_totals(*given))
    table, metadata = small_study()
    result = q2.combat(table, metadata, "run", ["group"])
    assert result.log_ratios.shape == table.shape and "ComBat" in result.methods and "table" in dir(result)
    assert not calls
    assert (
        correction_cautions(result.table) and len(result.status) == table.shape[1] and "Corrected" in result.notes[-1]
    )
    assert len(calls) == 1
    with pytest.raises(AttributeError, match="tabel"):
        _ = result.tabel


def test_a_result_does_not_follow_later_changes_to_its_input():
    table, metadata = small_study()
    expected = q2.combat(table.copy(), metadata, "run")
    result = q2.combat(table, metadata, "run")
    table.iloc[0] = 1
    table.drop(columns=table.columns[0], inplace=True)
    table.index = table.index[::-1]
    pd.testing.assert_frame_equal(result.table, expected.table)
    pd.testing.assert_frame_equal(result.log_ratios, expected.log_ratios)


def test_a_result_can_be_pickled_and_replaced():
    result = q2.limma(*small_study(), "run")
    for other in (pickle.loads(pickle.dumps(result)), replace(result, notes=())):
        assert other.table.equals(result.table) and other.log_ratios.equals(result.log_ratios)
        assert other.methods == result.methods


@pytest.mark.parametrize("protect", ["evidence", "always"])
def test_combat_by_blocks_equals_combat_at_once(monkeypatch, protect):
    table, metadata = small_study()
    at_once = q2.combat(table, metadata, "run", ["group"], protect=protect)
    # Backwards, the draw is not taken for the whole table, and yet gives the same priors.
    monkeypatch.setattr(combat, "even_draw", lambda *shape: slice(None, None, -1))
    monkeypatch.delattr(combat, "from_adjusted")
    by_blocks = q2.combat(table, metadata, "run", ["group"], protect=protect)
    np.testing.assert_allclose(by_blocks.log_ratios, at_once.log_ratios, atol=1e-10)
    assert by_blocks.table.equals(at_once.table)
