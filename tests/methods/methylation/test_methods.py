import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from statsmodels.stats.weightstats import ttest_ind

from q2_batchcorrect import InputError, audit, check, combat_biseq, combat_m, combat_met, evaluate, limma, simulate
from q2_batchcorrect.data.methylation import probes, study
from q2_batchcorrect.interfaces.command import main
from q2_batchcorrect.stats.fdr import q_values
from tests.studies import read_shared, real_study

both = pytest.mark.parametrize("method", [combat_met, combat_m])


def chips(n_chips=6, size=8, n_probes=300, seed=0):
    """Betas with a shift and a spread for each chip, and four cases on each."""
    rng = np.random.default_rng(seed)
    chip = np.arange(n_chips * size) // size
    noise = rng.normal(0, 0.3, (len(chip), n_probes)) * rng.lognormal(0, 0.2, (n_chips, n_probes))[chip]
    logits = rng.normal(0, 2, n_probes) + rng.normal(0, 0.5, (n_chips, n_probes))[chip] + noise
    ids = [f"s{number}" for number in range(len(chip))]
    metadata = pd.DataFrame({"chip": chip, "group": np.arange(len(chip)) % 2 == 1}, ids)
    return pd.DataFrame(expit(logits), ids, [f"cg{number:05}" for number in range(n_probes)]), metadata


def t_test(betas, case):
    logits = logit(np.asarray(betas).clip(1e-4, 1 - 1e-4))
    logits = logits[:, ~np.isnan(logits).any(axis=0)]
    p_values, varying = np.ones(logits.shape[1]), np.ptp(logits, axis=0) > 0
    p_values[varying] = ttest_ind(logits[case][:, varying], logits[~case][:, varying])[1]
    return p_values


def assert_nominal(run, labels):
    p_values = [t_test(run(case), case) for case in labels]
    assert np.mean([(each < 0.05).mean() for each in p_values]) <= 0.065
    assert np.median([(q_values(each) <= 0.05).sum() for each in p_values]) == 0


def coin_flips(length, within=None):
    rng, case = np.random.default_rng(0), np.arange(length) % 2 == 1
    return [rng.permuted(case.reshape(-1, within or length), axis=1).ravel() for _ in range(20)]


@pytest.mark.parametrize(
    ("name", "method", "options"),
    [
        ("3plates-combat-met", combat_met, {}),
        ("3plates-combat-met-ref", combat_met, {"reference_batch": "plate1440"}),
        ("3plates-combat-met-mean-only", combat_met, {"mean_only": True}),
        ("3plates-combat-met-shrink", combat_met, {"shrink": True}),
        ("combat-met-mean-only", combat_met, {"mean_only": True}),
        ("3plates-mvalue-combat", combat_m, {}),
        ("mvalue-combat", combat_m, {}),
    ],
)
def test_published_mode_reproduces_the_r_package(name, method, options):
    (table, metadata), expected = real_study("meth-lusc", "beta"), read_shared(f"reference/meth-lusc/{name}")
    corrected = method(
        table.loc[expected.index, expected.columns], metadata, "plate", ["tissue"], as_published=True, **options
    ).table
    assert corrected.isna().equals(expected.isna())
    assert (abs(corrected - expected) > 1e-4).to_numpy().mean() < 0.001


@both
def test_all_eleven_plates_are_corrected(method):
    table, metadata = real_study("meth-lusc", "beta")
    result = method(table, metadata, "plate", ["tissue"])
    report = evaluate(table, result.table, metadata, "plate", ["tissue"])
    plate = report.metrics.query("table == 'corrected' and variable == 'plate'").set_index("metric")["value"]
    assert report.passed and plate["adjusted R2"] <= plate["adjusted chance R2"]
    assert (result.table != table).groupby(metadata["plate"]).mean().mean(axis=1).min() > 0.99


@both
@pytest.mark.parametrize("design", ["meth-lusc", "chips", "balanced chips", "balanced chips of four"])
def test_defaults_keep_false_positives_nominal(method, design):
    size = 4 if "four" in design else 8
    table, metadata = real_study("meth-lusc", "beta") if design == "meth-lusc" else chips(48 // size, size, 1000)
    table, batch = table.iloc[:, :1000], "plate" if design == "meth-lusc" else "chip"
    labels = coin_flips(len(table), size if "balanced" in design else None)
    assert_nominal(
        lambda case: method(table, metadata.loc[table.index].assign(coin=case), batch, ["coin"]).table, labels
    )


def test_biseq_is_nominal_removes_a_shift_and_keeps_planted_effects():
    made = simulate(scenario="methylation", mean_shift=10, precision_fold=5)
    real, case = (made.truth["group_effect"] > 0).to_numpy(), (made.metadata["group"] == "case").to_numpy()

    def run(labels, sites=slice(None)):
        reads, coverage = made.methylated.loc[:, sites], made.coverage.loc[:, sites]
        return combat_biseq(reads, made.metadata.assign(coin=labels), coverage, "batch", ["coin"]).table / coverage

    assert_nominal(lambda labels: run(labels, ~real), coin_flips(20))
    before, after = (
        each.groupby(made.metadata["batch"]).mean().diff().iloc[1].abs().mean() for each in (made.table, run(case))
    )
    assert after < 0.25 * before
    effects = [(each[case].mean() - each[~case].mean())[real].mean() for each in (made.table, run(case))]
    assert effects[1] > 0.9 * effects[0]


@both
def test_order_threads_and_blocks_do_not_matter(method, monkeypatch):
    table, metadata = chips()
    monkeypatch.setattr(study, "MOST_DRAWN", 100)
    expected = method(table, metadata, "chip", ["group"], threads=1).table
    monkeypatch.setattr(probes, "BLOCK_CELLS", 1000)
    assert (
        method(table.iloc[::-1, ::-1], metadata, "chip", ["group"], threads=3).table.iloc[::-1, ::-1].equals(expected)
    )


@both
def test_awkward_probes(method):
    table, metadata = chips()
    rng, first = np.random.default_rng(0), metadata["chip"] == 0
    table = table.mask(rng.random(table.shape) < 0.02).assign(
        constant=0.5,
        missing=np.nan,
        constant_in_one=table["cg00001"].mask(first, 0.3),
        only_in_one=table["cg00002"].where(first),
        absent_from_one=table["cg00003"].mask(first),
        boundary=np.r_[0, 1, 1e-12, rng.beta(1, 40, 45)],
        outlier=np.r_[0.999, rng.normal(0.02, 0.001, 47)],
        genotype=rng.choice([0.05, 0.5, 0.95], 48) + rng.normal(0, 0.01, 48),
    )
    result = method(table, metadata, "chip", ["group"])
    assert "run `differential` on the raw table" in result.notes[-1]
    alone = ["constant", "missing", "constant_in_one", "only_in_one", "genotype"]
    assert list(result.status.index[result.status["outcome"] == "unchanged"]) == alone
    assert result.table[alone].equals(table[alone]) and "genotype" in result.status.loc["genotype", "detail"]
    assert result.table.isna().equals(table.isna())
    assert result.table.min().min() > 0 and result.table.max().max() < 1
    assert result.status["largest_shift"].to_numpy() == pytest.approx(
        abs(result.table - table).max().fillna(0), abs=1e-6
    )


@both
def test_a_lone_sample_has_only_its_mean_corrected_and_a_reference_stays(method):
    table, metadata = chips()
    metadata.loc["s0", "chip"] = 9
    corrected = method(table, metadata, "chip", reference_batch="1").table
    assert corrected[8:16].equals(table[8:16])
    assert abs(corrected.loc["s0"] - table[8:16].mean()).mean() < abs(table.loc["s0"] - table[8:16].mean()).mean()


@both
@pytest.mark.parametrize(
    ("scale", "convert"),
    [("percent", lambda betas: 100 * betas), ("m-values", lambda betas: np.log2(betas / (1 - betas)))],
)
def test_other_scales_are_named_and_then_taken(method, scale, convert):
    table, metadata = chips()
    with pytest.raises(InputError, match=f"set scale to '{scale}'"):
        method(convert(table), metadata, "chip")
    expected = convert(method(table, metadata, "chip").table)
    assert np.allclose(method(convert(table), metadata, "chip", scale=scale).table, expected, atol=1e-4)


def test_epic_versions_that_share_no_names_are_refused():
    table, metadata = chips(2)
    merged = pd.concat([table[:8], table[8:].add_suffix("_TC21")])
    with pytest.raises(InputError, match=r"EPIC v2 adds a suffix.*_TC21"):
        combat_met(merged, metadata, "chip")
    assert "in two or more: 33.3%" in combat_met(merged.join(table.add_prefix("x")), metadata, "chip").notes[1]


def test_reads_above_coverage_are_refused_with_the_cell():
    made = simulate(scenario="methylation", n_features=20)
    made.methylated.loc["sample03", "feature07"] = 999
    with pytest.raises(InputError, match="'feature07' in sample 'sample03' is 999 of"):
        combat_biseq(made.methylated, made.metadata, made.coverage, "batch")


def test_reports_know_betas_and_count_methods_refuse_them():
    table, metadata = chips()
    assert "M-values" in check(table, metadata, "chip", ["group"]).verdict
    assert audit(table, metadata, "chip", ["group"], shuffles=8).passed
    assert not audit(table, metadata, "chip", ["group"], method="combat_m", as_published=True, shuffles=8).passed
    with pytest.raises(InputError, match="Use `correct`"):
        limma(table, metadata, "chip")


@pytest.mark.parametrize("turned", [False, True])
def test_file_to_file_equals_python(tmp_path, monkeypatch, turned):
    table, metadata = chips()
    table = table.mask(np.eye(48, 300, dtype=bool))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(study, "MOST_DRAWN", 100)
    (table if turned else table.T).to_csv("betas.csv.gz", sep=";", decimal=",", na_rep="NA")
    metadata.to_csv("metadata.csv")
    assert main("combat-met betas.csv.gz metadata.csv --batch-column chip --shrink --output-dir out".split()) == 0
    written = pd.read_csv("out/table.tsv", sep="\t", index_col=0)
    assert np.allclose(
        written if turned else written.T, combat_met(table, metadata, "chip", shrink=True).table, equal_nan=True
    )
    assert main("evaluate betas.csv.gz out/table.tsv metadata.csv --batch-column chip --output-dir out".split()) == 0
    assert "a random 100 of the 300 probes" in (tmp_path / "out/report/index.html").read_text()


def test_probe_annotations_are_written_back(tmp_path, monkeypatch):
    table, metadata = chips()
    monkeypatch.chdir(tmp_path)
    notes = pd.DataFrame({"chr": 1 + np.arange(300) // 20, "pos": 1000 * np.arange(300), "gene": "TP53"}, table.columns)
    notes.join(table.T.rename(columns=str.upper)).rename_axis("IlmnID").reset_index().to_csv("betas.csv")
    metadata.to_csv("metadata.csv")
    assert main("combat-met betas.csv metadata.csv --batch-column chip --output-dir out".split()) == 0
    written = pd.read_csv("out/table.tsv", sep="\t", index_col="IlmnID")
    assert written.iloc[:, 48:].equals(notes)
    assert np.allclose(written.iloc[:, :48].T, combat_met(table, metadata, "chip").table)


def test_reads_go_from_file_to_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main("simulate --scenario methylation --n-features 50 --output-dir .".split()) == 0
    assert (
        main("combat-biseq methylated.tsv metadata.tsv coverage.tsv --batch-column batch --output-dir out".split()) == 0
    )
    made = simulate(scenario="methylation", n_features=50)
    expected = combat_biseq(made.methylated, made.metadata, made.coverage, "batch").table
    assert pd.read_csv("out/table.tsv", sep="\t", index_col=0).T.equals(expected)


def test_a_file_cut_short_is_not_read_as_missing_values(tmp_path, monkeypatch, capsys):
    table, metadata = chips()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "betas.csv").write_text(table.T.to_csv()[:-400])
    metadata.to_csv("metadata.csv")
    assert main("combat-met betas.csv metadata.csv --batch-column chip --output-dir out".split()) == 1
    assert "line 301: only" in capsys.readouterr().err and not (tmp_path / "out").exists()
