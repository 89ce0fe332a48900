import numpy as np
import pytest
import statsmodels.formula.api as smf
from scipy import sparse, stats
from statsmodels.stats.anova import anova_lm

from q2_batchcorrect.design.model_matrix import Design
from q2_batchcorrect.spec.options import DesignOptions
from q2_batchcorrect.stats.evidence import effect_probability
from q2_batchcorrect.stats.ranks import sparse_ranks


def test_p_values_equal_statsmodels(study):
    table, metadata = study
    design = Design.read(metadata, DesignOptions(batch_column="run", covariates=["group", "age"]))
    found = design.tests.p_values(sparse.csc_matrix(table.to_numpy(float)))
    for feature in (0, 10, 39):
        model = smf.ols("y ~ run + group + age", metadata.assign(y=table.iloc[:, feature])).fit()
        assert found[:, feature] == pytest.approx(anova_lm(model, typ=2)["PR(>F)"][:3].to_numpy(), rel=1e-7)


def test_sparse_ranks_equal_scipy_up_to_a_shift():
    dense = np.random.default_rng(0).poisson(np.linspace(0, 9, 12), (30, 12)).astype(float)
    values = sparse.csc_matrix(dense)
    values.data = sparse_ranks(values.indptr, values.data, 30)
    assert np.ptp(values.toarray() - stats.rankdata(dense, axis=0), axis=0).max() == 0


def test_evidence_finds_planted_effects_and_none_in_noise():
    p_values = np.random.default_rng(0).random((2, 500))
    p_values[1, :50] *= 1e-5
    probability = effect_probability(p_values)
    assert probability[0].max() < 0.5
    assert probability[1, :50].min() > 0.9 and probability[1, 50:].mean() < 0.1
