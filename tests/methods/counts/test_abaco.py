import sys

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse, stats
from torch.distributions import Normal, kl_divergence

from q2_batchcorrect import InputError, abaco, evaluate
from q2_batchcorrect.methods.counts.abaco import training
from q2_batchcorrect.methods.counts.abaco.likelihood import Counts, log_likelihood, normal_kl
from q2_batchcorrect.methods.counts.abaco.network import Network, Samples
from q2_batchcorrect.methods.counts.abaco.recipe import PUBLISHED
from q2_batchcorrect.metrics import mixing
from q2_batchcorrect.metrics.distances import table_distances
from tests.studies import DESIGNS, bray_curtis_r2, real_study, scorecard, small_study

RIVALS = {"anaerobic": (0.720, 0.410), "sewage": (0.767, 0.678), "ibd": (0.578, 0.467)}  # Best kBET and iLISI.
QUICK = {"training_length": 0.2, "device": "cpu"}


def mixing_scores(table, labels):
    batch = pd.factorize(labels[table.index])[0]
    counts = mixing.neighbour_counts(table_distances(sparse.csr_matrix(table.to_numpy()), 1)["Aitchison"], batch)
    return mixing.kbet(counts, batch), mixing.ilisi(counts)


@pytest.mark.parametrize("inflated", [False, True])
def test_likelihoods_agree_with_scipy(inflated):
    rng = np.random.default_rng(0)
    means, sizes, zeros = rng.lognormal(2, 3, (9, 30)), rng.lognormal(0, 1, (9, 30)), rng.random((9, 30)) * inflated
    distribution = stats.nbinom(sizes, sizes / (sizes + means))
    counts = distribution.rvs(random_state=0) * (rng.random((9, 30)) > 0.4)
    expected = np.log(zeros * (counts == 0) + (1 - zeros) * distribution.pmf(counts)).sum()
    fitted = Counts(
        torch.from_dlpack(means).log(), torch.from_dlpack(sizes), torch.from_dlpack(zeros).logit() if inflated else None
    )
    assert log_likelihood(torch.from_dlpack(counts * 1.0), fitted).item() == pytest.approx(expected, rel=1e-8)


def test_kl_agrees_with_torch():
    mean, variance, centre, spread = torch.rand(4, 7, 5, generator=torch.Generator().manual_seed(0)) + 0.1
    expected = kl_divergence(Normal(mean, variance.sqrt()), Normal(centre, spread.sqrt())).sum(1)
    assert torch.allclose(normal_kl(mean, variance, centre, spread), expected, atol=1e-5)


@pytest.mark.parametrize("prior", ["vamp", "gaussians"])
@pytest.mark.parametrize(
    ("phase", "parts"),
    [
        (training.first_phase, {"encoder", "decoder", "prior"}),
        (training.second_phase, {"encoder", "decoder", "discriminator"}),
        (training.third_phase, {"decoder"}),
    ],
)
def test_each_phase_changes_only_its_own_parameters(prior, phase, parts):
    torch.manual_seed(0)
    counts, codes = torch.poisson(torch.full((12, 6), 3.0)), torch.arange(12)
    network = Network(PUBLISHED, counts[:2], torch.zeros(6), 3, 4, prior, True)
    before = {name: value.clone() for name, value in network.named_parameters()}
    phase(network, PUBLISHED)(Samples(counts, counts, torch.zeros(12, 1), torch.eye(3)[codes % 3], codes % 2), 0.0)
    assert {name.split(".")[0] for name, value in network.named_parameters() if not value.equal(before[name])} == parts


@pytest.mark.parametrize("likelihood", ["zinb", "nb"])
@pytest.mark.parametrize("prior", ["vamp", "gaussians", "normal"])
def test_a_seed_fixes_every_variant(study, prior, likelihood):
    first, again, other = (
        abaco(*study, "run", ["group"], prior=prior, likelihood=likelihood, random_seed=seed, **QUICK)
        for seed in (0, 0, 1)
    )
    assert first.table.equals(again.table) and not first.table.equals(other.table)
    assert first.latent.samples.shape == (90, 16)


@pytest.mark.parametrize("name", RIVALS)
def test_default_mixes_batches_and_keeps_biology(name):
    table, metadata = real_study(name)
    corrected = abaco(table, metadata, **DESIGNS[name], device="cpu").table
    assert np.greater(mixing_scores(corrected, metadata[DESIGNS[name]["batch_column"]]), RIVALS[name]).all()
    report = evaluate(table, corrected, metadata, **DESIGNS[name], permutations=199)
    assert [each.passed for each in report.findings[1:5]] == [True] * 4 and corrected.any().all()
    batch = report.metrics[report.metrics["variable"] == DESIGNS[name]["batch_column"]].query("distance == 'Aitchison'")
    r2, chance = (batch[batch["metric"] == metric].set_index("table")["value"] for metric in ("R2", "chance R2"))
    assert (r2 - chance)["corrected"] < 0.2 * (r2 - chance)["raw"]


def test_default_invents_nothing():
    scorecard("ibd", "--action", "abaco", "--checks", "null", "confounded")


def test_minibatches_serve_a_large_table():
    table, metadata = small_study(700)
    assert bray_curtis_r2(abaco(table, metadata, "run", **QUICK).table, metadata["run"]) < 0.01


def test_groups_coded_as_two_numbers_equal_the_same_groups_named(study):
    table, metadata = study
    coded = metadata.assign(group=(metadata["group"] == metadata["group"].max()) + 1)
    named, numbered = (abaco(table, each, "run", ["group"], **QUICK).table for each in (metadata, coded))
    assert named.equals(numbered)


def test_refusals_name_the_fix(study, monkeypatch):
    with pytest.raises(InputError, match=r"'age' is numeric.*categorical_covariates"):
        abaco(*study, "run", ["age"])
    with pytest.raises(InputError, match="'age' is numeric"):
        abaco(*study, "run", ["group", "age"], as_published=True)
    with pytest.raises(InputError, match="loss stopped being a number"):
        abaco(study[0] * 10**6, study[1], "run", as_published=True, learning_speed=1000, **QUICK)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="finds no GPU"):
        abaco(*study, "run", device="cuda")
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match="pip install torch"):
        abaco(*study, "run")


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
def test_the_result_holds_on_a_gpu(study):
    result = abaco(*study, "run", ["group"], device="cuda")
    assert any("on the GPU" in note for note in result.notes) and mixing_scores(result.table, study[1]["run"])[0] > 0.9
