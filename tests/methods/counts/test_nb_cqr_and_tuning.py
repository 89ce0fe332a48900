import numpy as np
import pytest

from q2_batchcorrect import check, conqur, correct, nb_cqr, tune_conqur
from q2_batchcorrect.methods.counts import nb_cqr as nb_cqr_method
from q2_batchcorrect.methods.counts.conqur.block import BlockFits
from tests.studies import DESIGNS, real_study, scorecard, small_study


def test_nb_cqr_passes_the_scorecard():
    scorecard("--action", "nb_cqr", "--checks", "floor", "null", "confounded")


def test_tuning_passes_the_scorecard():
    scorecard("cardia", "--action", "tune_conqur", "--checks", "floor", "null", "confounded")


@pytest.mark.parametrize("action", [conqur, correct])
def test_kruskal_wallis_rule_takes_the_steadiest_typical_batch(action):
    table, metadata = small_study(160, n_batches=4, batch_effect=0)
    scale = np.random.default_rng(0).lognormal(0, 1, 160) ** metadata["run"].isin(["run0", "run3"])
    table = table.mul(100 * scale * np.where(metadata["run"] == "run1", 1.6, 1), axis=0).round()
    notes = action(table, metadata, "run", reference_rule="kruskal-wallis").notes
    assert any(note.startswith("Reference batch: 'run2', with the lowest robust CV") for note in notes)


def test_the_rule_still_chooses_when_every_batch_differs():
    table, metadata = small_study(n_batches=2)
    table.loc[metadata["run"] == "run1"] *= 100
    assert any(
        "tells each from the rest" in note
        for note in conqur(table, metadata, "run", reference_rule="kruskal-wallis").notes
    )


def test_nb_cqr_says_what_it_could_not_fit(study, monkeypatch):
    table, metadata = study
    table["twice"] = 9 * table.index.isin(["s1", "s2"])
    real = nb_cqr_method.fit_non_zeros

    def fail_unless_shared(*given):
        real(*given)
        sharing, usable = given[3:5]
        usable[sharing.any(axis=1)] = False

    monkeypatch.setattr(nb_cqr_method, "fit_non_zeros", fail_unless_shared)
    result = nb_cqr(table, metadata, "run", ["group"])
    assert result.table["twice"].equals(table["twice"]) and "too few non-zero" in result.status.loc["twice", "detail"]
    assert "one dispersion for all batches" in result.status.loc["f0", "detail"]
    assert any("Kruskal-Wallis" in note for note in result.notes)


@pytest.mark.parametrize("name", ["cardia", "anaerobic"])
def test_tuning_is_no_worse_than_untuned_or_raw(name):
    table, metadata = real_study(name)

    def batch_r2(values):
        metrics = check(values, metadata, DESIGNS[name]["batch_column"], permutations=199).metrics
        return metrics.query("metric == 'R2'").set_index("distance")["value"][["Bray-Curtis", "Aitchison", "Jaccard"]]

    tuned, untuned = (batch_r2(action(table, metadata, **DESIGNS[name]).table) for action in (tune_conqur, conqur))
    assert (tuned <= untuned).all() and (tuned <= batch_r2(table)).all()


def test_a_failed_candidate_is_skipped_and_listed(study, monkeypatch, tmp_path):
    def fail(*given):
        raise np.linalg.LinAlgError("singular")

    monkeypatch.setattr(BlockFits, "_lasso_presence", fail)
    result = tune_conqur(*study, "run", reference_batches=["run1"])
    assert "singular" in result.report.save(tmp_path).read_text()
    assert result.report.passed and not result.status["detail"].str.contains("lasso logistic").any()
