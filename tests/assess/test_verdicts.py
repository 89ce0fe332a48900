import io

import numpy as np
import pandas as pd
import pytest
import skbio
from scipy.spatial.distance import pdist

from q2_batchcorrect import InputError, check, conqur, evaluate
from tests.studies import DESIGNS, bray_curtis_r2, read_shared, real_study, small_study

DESIGN = {"batch_column": "run", "covariates": ["group"]}


def metric(report, table, variable, name, distance=""):
    return report.metrics.set_index(["table", "variable", "metric", "distance"])["value"][
        table, variable, name, distance
    ]


def test_check_says_go_ahead(study):
    report = check(*study, **DESIGN)
    assert report.passed and report.verdict.startswith("Go ahead")
    assert metric(report, "raw", "run", "R2", "Bray-Curtis") == pytest.approx(bray_curtis_r2(study[0], study[1]["run"]))


@pytest.mark.parametrize("seed", range(3))
def test_check_finds_no_need_in_one_real_batch_split_at_random(seed):
    table, metadata = real_study("crc")
    metadata = metadata[metadata["studyID"] == "ZellerG_2014"]
    metadata = metadata.assign(half=np.random.default_rng(seed).permutation(len(metadata)) % 2)
    assert check(table.loc[metadata.index], metadata, "half", ["study_condition"]).verdict.startswith("No need")


def test_check_explains_huntington():
    report = check(*real_study("huntington"), "cage", ["genotype"])
    assert not report.passed and report.verdict.startswith("Cannot be corrected: 'genotype' is confounded with 'cage'")


@pytest.mark.parametrize(
    ("runs", "cause"),
    [(["a"] * 90, "only one batch"), (["a"] * 89 + ["b"], "one sample each"), (range(90), "its own value")],
)
def test_check_reports_on_designs_that_corrections_refuse(study, runs, cause, tmp_path):
    report = check(study[0], study[1].assign(run=runs), **DESIGN)
    assert not report.passed and cause in report.verdict
    assert cause in report.save(tmp_path).read_text()


def test_repeated_measures_do_not_pass_for_a_batch_effect():
    table, metadata = small_study(16, n_batches=2, batch_effect=0)
    table = pd.DataFrame(np.random.default_rng(0).poisson(np.repeat(table.to_numpy(), 6, axis=0)))
    metadata = metadata.iloc[np.repeat(range(16), 6)].reset_index()
    assert check(table, metadata, "run").verdict.startswith("Go ahead")
    assert check(table, metadata, "run", subject_column="sample-id").verdict.startswith("No need")


def test_evaluate_passes_a_correction_and_fails_none(study):
    table, metadata = study
    report = evaluate(table, conqur(table, metadata, **DESIGN).table, metadata, **DESIGN)
    assert report.passed and report.verdict.startswith("The correction worked")
    assert list(report.metrics) == ["table", "variable", "metric", "distance", "value"]
    untouched = evaluate(table, table.div(table.sum(axis=1), axis=0), metadata, **DESIGN)
    assert not untouched.passed and "incomplete" in untouched.verdict


def test_evaluate_fails_noise_though_it_mixes_well(study):
    table, metadata = study
    noise = pd.DataFrame(np.random.default_rng(0).permuted(table, axis=0), table.index, table.columns)
    report = evaluate(table, noise, metadata, **DESIGN)
    assert not report.passed and "worse" in report.verdict and "no longer resemble themselves" in report.verdict
    assert metric(report, "corrected", "run", "kBET") > 0.9


def test_evaluate_says_worse_when_one_distance_grows(study):
    table, metadata = study
    corrected = conqur(table, metadata, **DESIGN).table
    corrected.loc[metadata["run"] == "run1"] += 1
    report = evaluate(table, corrected, metadata, **DESIGN)
    assert "worse" in report.verdict and "Jaccard" in report.verdict and "Bray-Curtis" not in report.verdict


def test_evaluate_names_emptied_samples(study):
    table, metadata = study
    corrected = table.mul(table.index != "s3", axis=0)
    assert "samples were emptied (1)" in evaluate(table, corrected, metadata, **DESIGN).verdict


@pytest.mark.parametrize(
    ("name", "tool", "fault"), [("sewage", "abaco", "biology was lost"), ("crc", "mmuphin", "presence/absence")]
)
def test_evaluate_finds_the_faults_of_published_tools(name, tool, fault):
    table, metadata = real_study(name)
    report = evaluate(table, read_shared(f"reference/{name}/{tool}"), metadata, **DESIGNS[name])
    assert not report.passed and fault in report.verdict


def test_replicates_agree_as_measured_elsewhere():
    table, metadata = real_study("costea")
    report = evaluate(table, table, metadata, "protocol", replicate_column="specimen")
    assert metric(report, "raw", "specimen", "replicate ratio", "Bray-Curtis") == pytest.approx(0.70, abs=0.005)


def test_evaluate_lists_ids_that_differ(study):
    table, metadata = study
    with pytest.raises(InputError, match=r"sample only in the table: 's3'.*feature only in the corrected table: 'new'"):
        evaluate(table, table.drop("s3").assign(new=1), metadata, **DESIGN)


def test_phylogeny_and_own_distances_are_measured(study):
    table, metadata = study
    tree = skbio.TreeNode.read(io.StringIO(f"({','.join(f'{name}:1' for name in table)});"))
    own = skbio.DistanceMatrix(pdist(table[::-1] > 0, "jaccard"), table.index[::-1])
    report = evaluate(table, table, metadata, "run", ["age"], phylogeny=tree, distances=own, corrected_distances=own)
    for name in ("Unweighted UniFrac", "Your distance 1"):  # On a star tree, UniFrac is Jaccard.
        assert metric(report, "raw", "run", "R2", name) == pytest.approx(metric(report, "raw", "run", "R2", "Jaccard"))
    assert metric(report, "raw", "age", "forest RMSE") == pytest.approx(metadata["age"].std(), rel=0.2)
    with pytest.raises(InputError, match="phylogeny lacks 1 feature of the table: 'new'"):
        check(table.assign(new=1), metadata, "run", phylogeny=tree)


def test_a_subsample_is_declared():
    report = check(*small_study(2100, 8), "run", permutations=199)
    assert any("subsample of 2,000 of the 2,100 samples" in note for note in report.notes)
