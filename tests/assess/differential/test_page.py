"""The report of `differential`."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import q2_batchcorrect as q2
from q2_batchcorrect.assess.differential import sections
from q2_batchcorrect.data.opening import open_study
from q2_batchcorrect.inference.differential import counts
from q2_batchcorrect.inference.differential.community import count_community, differences
from q2_batchcorrect.inference.differential.question import Question
from q2_batchcorrect.spec.differential import DifferentialOptions
from tests.studies import small_study

DESIGN = {"batch_column": "run", "covariates": ["group"]}


def whole_tests(table, metadata, **options):
    study = open_study(table, metadata, DifferentialOptions(**options))
    community = count_community(study, np.arange(len(table)), 0)
    return community, differences(community, Question.of(study.design), 0)


def test_the_page_states_the_findings_and_names_them(study, tmp_path):
    table, metadata = study
    taxonomy = pd.Series("k__Bacteria; g__<b>Blautia", table.columns)
    result = q2.differential(table, metadata, **DESIGN, taxonomy=taxonomy, false_discovery_rate=0.1)
    found = (result.effects["q_value"] <= 0.1).sum()
    result.effects["q_value"] = 0.0
    report = result.report
    assert report.passed and report.verdict.startswith(f"{found} of ") and "rate of 10%" in report.verdict
    page = report.save(tmp_path).read_text()
    assert "<title>g__&lt;b&gt;Blautia (f0)</title>" in page and "<b>" not in page
    assert "Benjamini and Hochberg (1995)" in page and "Anderson (2001)" in page
    assert {"volcano.pdf", "forest.png", "qq.png"} <= {path.name for path in tmp_path.iterdir()}
    assert len(pd.read_csv(tmp_path / "findings.tsv", sep="\t")) == found
    assert len(pd.read_csv(tmp_path / "by-batch.tsv", sep="\t")) == len(result.by_batch)


def test_a_test_that_finds_shuffled_labels_is_not_to_be_trusted(study, monkeypatch):
    sound = counts.estimate

    def too_eager(*arguments, **options):
        estimates = sound(*arguments, **options)
        return replace(estimates, p_value=estimates.p_value**3)

    monkeypatch.setattr(counts, "estimate", too_eager)
    report = q2.differential(*study, **DESIGN).report
    assert not report.passed and report.look == "fail" and report.verdict.startswith("Do not trust")


def test_a_study_that_cannot_be_shuffled_says_so(tmp_path):
    table, metadata = small_study(4, n_batches=1)
    report = q2.differential(table, metadata, covariates=["group"]).report
    assert not report.passed and report.look == "cannot-tell"
    report.save(tmp_path)


def test_a_large_table_gives_the_smallest_p_values_by_batch(study, monkeypatch):
    monkeypatch.setattr(sections, "MOST_BY_BATCH", 12)
    result = q2.differential(*study, **DESIGN)
    parts = {getattr(part, "name", ""): part for section in result.report.sections for part in section.parts}
    smallest = result.effects["p_value"].nsmallest(4).index
    assert parts["by-batch"].frame.equals(result.by_batch.loc[smallest]) and "4 smallest" in parts["by-batch"].caption


def test_a_measure_is_tested_as_by_a_linear_model(study):
    table, metadata = study
    community, found = whole_tests(table, metadata, batch_column="run", covariates=["group", "age"])
    data = metadata.sort_index().assign(shannon=community.measures["Shannon diversity"])
    fit = smf.ols("shannon ~ I(1 * (group == 'case')) + age + run", data).fit()
    name = "I(1 * (group == 'case'))"
    assert found["Shannon diversity"].changes["case vs control"] == pytest.approx(fit.params[name])
    assert found["Shannon diversity"].test.pseudo_f == pytest.approx(fit.tvalues[name] ** 2)
    assert found["Bray-Curtis"].test.p_value <= 0.01


def tied_to_batch(table, metadata, rng):
    metadata["label"] = rng.random(len(table)) < np.where(metadata["run"] == "run0", 0.85, 0.2)
    return table, {}


def shallower(table, metadata, rng):
    metadata["label"] = rng.random(len(table)) < 0.5
    return table.mask(metadata["label"], rng.binomial(table, 0.03), axis=0), {}


def tied_to_covariate(table, metadata, rng):
    metadata["label"] = rng.random(len(table)) < np.where(metadata["group"] == "case", 0.85, 0.15)
    return table, {"covariates": ["label", "group"]}


def repeated(table, metadata, rng):
    subjects = np.arange(len(table)) % 15
    metadata["mouse"] = subjects
    metadata["label"] = (rng.permutation(15) % 2 == 0)[subjects]
    return pd.DataFrame(rng.poisson(table.to_numpy()[subjects]), table.index), {"subject_column": "mouse"}


@pytest.mark.parametrize("trap", [tied_to_batch, shallower, tied_to_covariate, repeated])
def test_the_samples_as_a_whole_do_not_differ_by_a_meaningless_label(trap):
    p_values = []
    for seed in range(20):
        table, metadata = small_study(60, seed=seed, rarity=2.5)
        table, options = trap(table, metadata, np.random.default_rng(seed))
        found = whole_tests(table, metadata, **{"batch_column": "run", "covariates": ["label"]} | options)[1]
        p_values.append([each.test.p_value for each in found.values()])
    assert ((np.array(p_values) <= 0.05).sum(axis=0) <= 4).all()  # Chance gives more 3 times in 1,000.


def test_methylation_is_tested_as_a_whole_and_gives_its_inflation_factor():
    study = q2.simulate(scenario="methylation", n_samples=40, n_features=200)
    betas = study.table.mask(study.metadata["group"] == study.metadata["group"].max(), study.table**0.7, axis=0)
    result = q2.differential(betas, study.metadata, "batch", ["group"])
    assert "(Smyth 2004)" in result.methods and "Smyth (2004)" in result.methods
    report = result.report
    answers = {finding.question: finding.passed for finding in report.findings}
    assert answers["Does mean methylation differ?"] and answers["Does the methylation profile differ?"]
    assert "tested probes" in report.verdict and "inflation factor" in report.verdict
