"""No correction spreads what the blanks explain, or is bent by it."""

from importlib.util import find_spec

import numpy as np
import pytest

import q2_batchcorrect as q2
from tests.controlled import EXCLUDED, with_blanks

pytestmark = pytest.mark.filterwarnings("ignore::q2_batchcorrect.errors.DesignWarning")

MODES = [
    *[("correct", {"zeros": zeros}) for zeros in ("keep", "trim", "match")],
    ("correct", {"zeros": "match", "reference_batch": "b0"}),
    *[(name, {"reference_batch": "b0"}) for name in ("conqur", "nb_cqr")],
    ("tune_conqur", {"reference_batches": ["b0"]}),
    ("abaco", {"training_length": 0.02}),
    *[(name, {}) for name in ("combat_seq", "mmuphin", "combat", "limma", "mean_center")],
]


def shares(table):
    return table.div(table.sum(axis=1), axis=0)


@pytest.mark.parametrize(("name", "options"), MODES)
def test_a_contaminant_stays_where_it_was_and_is_named(name, options):
    if name == "abaco" and find_spec("torch") is None:
        pytest.skip("needs PyTorch")
    table, metadata = with_blanks(stray=0.5)
    result = getattr(q2, name)(table, metadata, **EXCLUDED, **options)
    assert (result.table["kit"] > 0).equals(table["kit"] > 0)
    assert np.allclose(shares(result.table)["kit"], shares(table)["kit"], atol=1e-4, equal_nan=True)  # One read.
    named = result.status["detail"][result.status["detail"].str.contains("likely contaminant")]
    assert list(named.index) == ["kit"]
    assert "4 of 4 blanks of batch 'b0'" in named["kit"]
    assert any("decontam" in note for note in result.notes)


@pytest.mark.parametrize(("name", "options"), [MODES[0], MODES[2], MODES[4], MODES[8]])
def test_the_other_features_are_corrected_as_if_it_had_been_filtered_out(name, options):
    table, metadata = with_blanks(stray=0.5)
    result, filtered = (
        getattr(q2, name)(each, metadata, **EXCLUDED, **options) for each in (table, table.iloc[:, :-1])
    )
    assert result.table.iloc[:, :-1].equals(filtered.table)


def test_a_published_method_is_not_changed_but_names_it():
    table, metadata = with_blanks(stray=0.5)
    result = q2.limma(table, metadata, as_published=True, **EXCLUDED)
    assert result.table.equals(
        q2.limma(table, metadata, as_published=True, exclude_kinds=["blank=other"], **EXCLUDED).table
    )
    assert "can spread it" in result.status["detail"]["kit"]


def test_log_ratios_keep_the_contaminated_run_apart():
    table, metadata = with_blanks()
    means = q2.limma(table, metadata, **EXCLUDED).log_ratios["kit"].groupby(metadata["batch"]).mean()
    assert means["b0"] - means["b1"] == pytest.approx(np.log(400 / 0.5), abs=0.5)


def test_a_stored_model_holds_it_without_the_blanks(tmp_path):
    table, metadata = with_blanks(stray=0.5)
    result = q2.correct(table, metadata, zeros="match", **EXCLUDED)
    result.model.save(tmp_path / "model")
    samples = table[metadata["type"] == "sample"][::7]
    applied = q2.apply(samples, metadata, model=q2.BatchModel.load(tmp_path / "model"))
    assert applied.table.equals(result.table.loc[samples.index])
    assert applied.status["detail"]["kit"].startswith("likely contaminant")


@pytest.mark.parametrize("as_shares", [False, True])
def test_a_sample_of_nothing_but_contaminant_comes_back_as_it_was(as_shares):
    table, metadata = with_blanks()
    table.iloc[:3, :-1] = 0
    table = shares(table).fillna(0) if as_shares else table
    result = q2.correct(table, metadata, **EXCLUDED)
    assert result.table[:3].equals(table[:3])
    assert np.allclose(result.table.sum(axis=1), table.sum(axis=1))


@pytest.mark.parametrize("zeros", ["keep", "match"])
def test_a_new_batch_is_corrected_around_what_its_own_blanks_explain(zeros, tmp_path):
    table, metadata = with_blanks(dirty=(2,), stray=3)
    is_new = metadata["batch"] == "b2"
    table.loc[~is_new & (metadata["type"] == "blank"), "kit"] = 0
    model = q2.fit(table[~is_new], metadata, zeros=zeros, **EXCLUDED)
    result = q2.extend(table, metadata, model=model)
    assert np.allclose(shares(result.table[is_new])["kit"], shares(table[is_new])["kit"], atol=1e-4)
    assert result.table[~is_new].equals(q2.apply(table[~is_new], metadata, model=model).table)
    assert "batch 'b2'" in result.status["detail"]["kit"]
    assert "'kit' as a likely contaminant" in result.report.verdict
    result.model.save(tmp_path / "model")
    late = q2.apply(table.loc[["s050"]], metadata, model=q2.BatchModel.load(tmp_path / "model"))
    assert late.table.equals(result.table.loc[["s050"]])
