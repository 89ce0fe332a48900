"""`fit`, `apply` and `extend` on methylation."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import q2_batchcorrect as q2
from q2_batchcorrect.data.methylation import model as stored
from q2_batchcorrect.data.methylation import probes
from q2_batchcorrect.io.probes import ProbeFile
from tests.arrays import BOTH, array_study
from tests.studies import small_study

pytestmark = pytest.mark.filterwarnings("ignore::q2_batchcorrect.DesignWarning")
CASE = np.r_[np.random.default_rng(0).permutation(80) % 2 == 1, np.arange(16) % 2 == 1]


@pytest.fixture(scope="module")
def study():
    made = array_study(12, biology=np.outer(CASE, np.arange(400) < 40), factors=0.15)
    made.metadata["group"] = np.where(CASE, "case", "control")
    made.table.mask(np.random.default_rng(0).random((96, 400)) < 0.01, inplace=True)
    return made


@pytest.fixture(scope="module")
def trained(study):
    return q2.correct(study.table[:80], study.metadata, covariates=["group"], **BOTH)


def test_one_sample_alone_equals_its_row_without_its_label(study, trained, tmp_path):
    q2.fit(study.table[:80], study.metadata, covariates=["group"], **BOTH).save(tmp_path / "model")
    model = q2.BatchModel.load(tmp_path / "model")
    for row in range(0, 80, 7):
        alone = q2.apply(study.table.iloc[[row], ::-1], study.metadata[["chip", "position"]], model).table
        assert alone.equals(trained.table.iloc[[row], ::-1])


def test_reads_alone_equal_their_row_and_a_new_batch_is_corrected():
    study = array_study(chip=0.6, position=0)
    rng = np.random.default_rng(0)
    coverage = pd.DataFrame(rng.integers(0, 200, (48, 400)), *study.table.axes)
    reads = pd.DataFrame(rng.binomial(coverage, study.table), *study.table.axes)
    result = q2.correct(reads[:40], study.metadata, "chip", coverage=coverage[:40])
    assert q2.apply(reads[5:6], study.metadata, result.model, coverage=coverage[5:6]).table.equals(result.table[5:6])
    later = q2.extend(reads[40:], study.metadata, result.model, coverage=coverage[40:])
    target = (result.table / coverage[:40]).mean()
    before, after = (abs((each / coverage[40:]).mean() - target).mean() for each in (reads[40:], later.table))
    assert after < 0.5 * before
    assert later.report.passed
    with pytest.raises(q2.InputError, match="for methylated reads"):
        q2.apply(study.table, study.metadata, result.model)


def test_extend_corrects_new_chips_and_moves_no_earlier_value(study, trained, tmp_path):
    later = q2.extend(study.table[80:], study.metadata, trained.model)
    offsets = study.offsets(trained.table)
    assert study.error(later.table, offsets) < 0.6 * study.error(study.table[80:], offsets)
    assert later.report.passed
    assert later.table.equals(q2.apply(study.table[80:], study.metadata, trained.model).table)
    assert later.table[:8].equals(q2.apply(study.table[80:88], study.metadata, trained.model).table)
    later.model.save(tmp_path / "model")
    again = q2.apply(study.table, study.metadata, q2.BatchModel.load(tmp_path / "model")).table
    assert again.equals(pd.concat([trained.table, later.table]))


def test_a_new_chip_is_corrected_as_far_as_its_samples_go(study, trained):
    offsets = study.offsets(trained.table)
    first = study.table[80:81]
    errors = [
        study.error(q2.apply(study.table[80 : 80 + size], study.metadata, trained.model).table[:1], offsets)
        for size in (1, 3, 8)
    ]
    assert study.error(first, offsets) > errors[0] > errors[1] > errors[2]


def test_a_new_chip_without_an_effect_stays_where_it_is():
    study = array_study(12, chip=0, position=0, factors=0.3)
    model = q2.fit(study.table[:80], study.metadata, "chip")
    for rows in (slice(80, 81), slice(80, 96)):
        assert study.error(q2.apply(study.table[rows], study.metadata, model).table, 0) < 0.05


def test_a_chip_of_cases_stops_and_keeps_its_biology_once_it_is_read(study, trained):
    shifts = np.random.default_rng(0).normal(0, 0.3, 400)
    cases = expit(logit(study.truth[CASE][-12:]) + shifts)
    metadata = study.metadata.assign(chip="late", position="R01C01").loc[cases.index]
    with pytest.raises(q2.InputError, match="case mix is unlike"):
        q2.extend(cases, metadata, trained.model)
    table = q2.apply(cases, metadata, trained.model, use_covariates=True).table
    assert (logit(table).mean() - logit(trained.table[~CASE[:80]]).mean())[:40].mean() == pytest.approx(1, abs=0.12)


def test_a_new_chip_without_values_is_refused(study, trained):
    with pytest.raises(q2.InputError, match="'c10' has no value"):
        q2.extend(study.table[72:88].mask(study.metadata["chip"] == "c10", axis=0), study.metadata, trained.model)


def test_another_tissue_is_not_passed(study, trained):
    strangers = expit(logit(study.table[80:88]) + np.random.default_rng(0).normal(0, 2.5, 400))
    assert not q2.extend(strangers, study.metadata, trained.model).report.passed


def test_probes_that_the_model_lacks_pass_through_and_are_counted(study, trained):
    table = study.table[:80].iloc[:, 100:].assign(new1=0.25, new2=study.table.iloc[:80, 0])
    result = q2.apply(table, study.metadata, trained.model)
    assert result.table.iloc[:, :300].equals(trained.table.iloc[:, 100:])
    assert result.table.iloc[:, 300:].equals(table.iloc[:, 300:])
    assert result.status.loc["new1", "detail"] == "not in the model"
    assert any("passed through unchanged: 2 probes" in note for note in result.notes)
    with pytest.raises(q2.InputError, match="shares few probes"):
        q2.apply(table.add_prefix("x"), study.metadata, trained.model)


def test_epic_v2_names_are_matched_either_way(study, trained):
    table = study.table.add_suffix("_TC21").assign(cg00003_BC11=study.table["cg00003"])
    result = q2.apply(table[:80], study.metadata, trained.model)
    assert np.array_equal(result.table.iloc[:, :400], trained.table, equal_nan=True)
    assert result.table["cg00003_BC11"].equals(trained.table["cg00003"])
    assert any("_TC21: 401 probes" in note for note in result.notes)
    assert q2.extend(table[80:], study.metadata, trained.model).model.feature_ids.equals(trained.model.feature_ids)
    backwards = q2.apply(study.table, study.metadata, q2.fit(table, study.metadata, "chip")).status
    assert list(backwards.index[backwards["detail"] == "not in the model"]) == ["cg00003"]


def test_a_model_of_the_other_kind_is_refused(study, trained):
    counts, metadata = small_study()
    with pytest.raises(q2.InputError, match="this model is for methylation"):
        q2.apply(counts, metadata, trained.model)
    with pytest.raises(q2.InputError, match="this model is for abundances"):
        q2.apply(study.table, study.metadata, q2.fit(counts, metadata, "run"))
    with pytest.raises(q2.InputError, match="for beta values, not reads"):
        q2.apply(counts, metadata, trained.model, coverage=counts)


def test_files_in_blocks_and_a_model_on_disk_equal_python(study, trained, tmp_path, monkeypatch):
    expected = q2.extend(study.table[72:], study.metadata, trained.model).table
    monkeypatch.setattr(probes, "BLOCK_CELLS", 4000)
    monkeypatch.setattr(stored, "_MOST_BYTES_IN_MEMORY", 50_000)
    for name, table in {"first": study.table[:80], "later": study.table[72:]}.items():
        table.T.to_csv(tmp_path / name, sep="\t")
    first = q2.correct(
        ProbeFile(tmp_path / "first", None, tmp_path / "1.tsv"), study.metadata, covariates=["group"], **BOTH
    )
    first.model.save(tmp_path / "model")
    model = q2.BatchModel.load(tmp_path / "model")
    later = q2.extend(ProbeFile(tmp_path / "later", None, tmp_path / "2.tsv"), study.metadata, model)
    assert np.allclose(first.table.to_frame(), trained.table, atol=2e-8, rtol=0, equal_nan=True)
    assert np.allclose(later.table.to_frame(), expected, atol=2e-8, rtol=0, equal_nan=True)


@pytest.mark.parametrize("harm", ["cut", "changed"])
def test_a_damaged_model_is_refused(trained, tmp_path, harm):
    trained.model.save(tmp_path / "model")
    path = tmp_path / "model" / "arrays.npz"
    if harm == "cut":
        path.write_bytes(path.read_bytes()[:-500])
    else:
        np.savez(path, probes=trained.model.probes.rows.table[::-1])
    with pytest.raises(q2.InputError, match="damaged"):
        q2.BatchModel.load(tmp_path / "model")
