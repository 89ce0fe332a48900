"""The published modes against the authors' own code, on the simulated studies of `tests/peers`.

ConQuR's comparisons are in `counts/test_conqur.py`.
"""

import numpy as np
import pytest

import q2_batchcorrect as q2
from tests.studies import bray_curtis_between, peer_file, peer_study


@pytest.mark.parametrize(
    ("name", "method", "options"),
    [
        ("combat", q2.combat, {}),
        ("limma", q2.limma, {}),
        ("plsda", q2.plsda, {}),
        ("plsda-canonical", q2.plsda, {"canonical": True}),
        ("plsda-weighted", q2.plsda, {"weighted": True}),
        ("plsda-sparse", q2.plsda, {"sparse_features": 5}),
    ],
)
def test_log_ratios_equal_r(name, method, options):
    result = method(*peer_study("counts"), "run", ["group"], **options, as_published=True)
    # R stops ComBat's iteration at a relative change of 1e-4.
    np.testing.assert_allclose(result.log_ratios, peer_file(f"counts/{name}").T, rtol=0, atol=1e-4)


def test_mean_centring_equals_its_definition():
    table, metadata = peer_study("counts")
    logs = np.log(table + 0.5)
    ratios = logs.sub(logs.mean(axis=1), axis=0)
    result = q2.mean_center(table, metadata, "run", ["group"], as_published=True)
    np.testing.assert_allclose(result.log_ratios, ratios - ratios.groupby(metadata["run"]).transform("mean"), atol=1e-9)


def test_mmuphin_equals_r_but_for_rounding():
    corrected = q2.mmuphin(*peer_study("counts"), "run", ["group"], as_published=True).table
    np.testing.assert_allclose(corrected, peer_file("counts/mmuphin").T, rtol=0, atol=1)


def test_combat_seq_is_close_to_r():
    corrected = q2.combat_seq(*peer_study("counts"), "run", ["group"], as_published=True).table
    expected = peer_file("counts/combat-seq").T
    assert bray_curtis_between(corrected, expected) < 0.001  # The dispersions are found on different grids.
    assert (corrected == 0).equals(expected == 0)


def test_percentiles_equal_the_authors_where_a_feature_was_seen():
    """Zeros are ranked at random. The authors leave a gap in a batch where a feature is rare, and we drop it."""
    table, metadata = peer_study("counts")
    expected = peer_file("counts/percentile").T.dropna(axis=1)
    ranks = q2.percentile(table, metadata, "run", "group", "control", as_published=True).table
    assert list(ranks) == list(expected) != list(table)
    seen = table[ranks.columns] > 0
    np.testing.assert_allclose(ranks[seen], expected[seen], rtol=0, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "method", "options"),
    [
        ("combat-met", q2.combat_met, {}),
        ("combat-met-reference", q2.combat_met, {"reference_batch": "plate1"}),
        ("combat-met-mean-only", q2.combat_met, {"mean_only": True}),
        ("combat-met-shrink", q2.combat_met, {"shrink": True}),
        ("combat-m", q2.combat_m, {}),
    ],
)
def test_betas_equal_r_and_missing_ones_stay_missing(name, method, options):
    corrected = method(*peer_study("betas"), "plate", ["group"], **options, as_published=True).table
    np.testing.assert_allclose(corrected, peer_file(f"betas/{name}").T, rtol=0, atol=1e-5)  # Kept to six decimals.


def test_methylated_reads_are_close_to_r():
    """R's simplex search stops short of the best fit. The correction itself moves a cell by 11 reads on average."""
    (table, metadata), coverage = peer_study("reads"), peer_file("reads/coverage").T
    corrected = q2.combat_biseq(table, metadata, coverage, "plate", ["group"], as_published=True).table
    gaps = abs(corrected - peer_file("reads/combat-biseq").T).to_numpy()
    assert gaps.max() <= 2 and gaps.mean() < 0.2
