import numpy as np
import pandas as pd
from numpy.testing import assert_allclose

from q2_batchcorrect.stats.pooling import pool
from tests.studies import peer_file, shared_file


def test_pooling_equals_metafor_in_any_unit():
    effects, errors = (peer_file(f"pooling/{name}").to_numpy() for name in ("effects", "errors"))
    pooled = pool(effects, errors)
    for name, expected in peer_file("pooling/metafor").items():
        assert_allclose(getattr(pooled, name), expected, rtol=1e-6, atol=1e-8, err_msg=name)
    assert_allclose(pool(effects * 1e-6, errors * 1e-6).i2, pooled.i2, atol=1e-6)


def test_pooling_equals_metafor_on_five_cancer_studies():
    expected = pd.read_csv(shared_file("reference/crc/metafor.tsv.gz"), sep="\t", index_col=0)
    expected = expected.query("method == 'REML' and test == 'z'")
    studies = pd.read_csv(shared_file("reference/crc/lm-meta-studies.tsv.gz"), sep="\t")
    studies = studies.pivot(index="feature-id", columns="batch").loc[expected.index]
    pooled = pool(studies["coef"].to_numpy(), studies["stderr"].to_numpy())
    assert len(expected) == 476 and (pooled.batches == expected["k"]).all()
    assert_allclose(pooled.estimate, expected["coef"], rtol=1e-6)
    assert_allclose(pooled.standard_error, expected["stderr"], rtol=1e-6)
    assert_allclose(pooled.heterogeneity_p, expected["Q_pval"], rtol=1e-6)
    assert_allclose(pooled.i2, expected["I2"], atol=1e-6)
    # Where tau2 is 0 metafor stops just short of it, so compare on the scale of the pooled variance.
    assert (abs(pooled.tau2 - expected["tau2"]) < 1e-6 * expected["stderr"] ** 2).all()


def test_one_batch_passes_through_and_none_gives_nothing():
    pooled = pool(np.array([[2, np.nan, 5], [np.nan] * 3]), np.array([[0.5, 1, 0], [np.nan] * 3]))
    assert pooled.batches.tolist() == [1, 0]
    assert_allclose([pooled.estimate, pooled.standard_error], [[2, np.nan], [0.5, np.nan]])
    assert np.isnan([pooled.tau2, pooled.i2, pooled.heterogeneity_p]).all()
