"""Files from the field's own tools, and damaged ones, through the plain command."""

import os
import re
import unicodedata
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import qiime2

import q2_batchcorrect as q2
from q2_batchcorrect.interfaces.command import main
from q2_batchcorrect.io.metadata import read_metadata
from q2_batchcorrect.io.probes import ProbeFile
from q2_batchcorrect.io.tables import read_table
from tests.studies import shared_file, small_study

TABLE, METADATA = small_study(24, 12)
COUNTS = TABLE.T.rename_axis("feature-id")
BETAS = q2.simulate(scenario="methylation", n_samples=24, n_features=70).table.set_axis(TABLE.index).T.round(4)


def tsv(frame, **options):
    return frame.to_csv(sep="\t", **options)


def interleaved(**parts):
    return pd.concat(
        [frame[[name]].add_suffix(suffix) for name in TABLE.index for suffix, frame in parts.items()], axis=1
    )


@pytest.fixture
def run(tmp_path, monkeypatch):
    def run(action, table, metadata=None, batch="run", name="table.txt"):
        Path(name).write_bytes(table if isinstance(table, bytes) else table.encode())
        Path("metadata.txt").write_text(metadata or tsv(METADATA), encoding="utf-8")
        if main([action, name, "metadata.txt", "--batch-column", batch, "--output-dir", "out", "--overwrite"]):
            return None
        return pd.read_csv("out/table.tsv", sep="\t", index_col=0)

    monkeypatch.chdir(tmp_path)
    return run


COUNT_FILES = {
    "Bracken": tsv(
        pd.concat(
            [
                pd.DataFrame({"taxonomy_id": range(12), "taxonomy_lvl": "S"}, COUNTS.index),
                interleaved(_num=COUNTS, _frac=COUNTS / COUNTS.sum()),
            ],
            axis=1,
        ).rename_axis("name")
    ),
    "taxpasta": tsv(
        COUNTS.assign(name="x", rank="species", id_lineage=2)
        .iloc[:, [24, 25, 26, *range(24)]]
        .set_axis(range(900, 912))
        .rename_axis("taxonomy_id")
    ),
    "HUMAnN": tsv(
        pd.concat([COUNTS, (COUNTS // 2).rename(lambda name: f"{name}|g__A.s__A_b")])
        .add_suffix("_Abundance-RPKs")
        .rename_axis("# Gene Family")
    ),
    "MetaPhlAn 2": tsv(
        pd.concat(
            [
                pd.DataFrame("Metaphlan2_Analysis", ["#SampleID"], COUNTS.columns),
                COUNTS.sum().to_frame("k__B").T,
                COUNTS.rename(lambda name: f"k__B|s__{name}"),
            ]
        ).rename_axis("ID")
    ),
    "GTDB ranks": tsv(
        pd.concat([COUNTS.sum().to_frame("d__B").T, COUNTS.rename(lambda name: f"d__B;s__{name}")]).rename_axis(
            "clade_name"
        )
    ),
}


@pytest.mark.parametrize("tool", COUNT_FILES)
def test_abundances(run, tool):
    found, expected = run("mmuphin", COUNT_FILES[tool]), run("mmuphin", tsv(COUNTS))
    assert len(found) == 12 and abs(found[TABLE.index].to_numpy() - expected.to_numpy()).max() <= 1


def test_humann_headings_may_be_the_sample_ids(run):
    metadata = tsv(METADATA.rename(lambda name: f"{name}_Abundance-RPKs"))
    assert run("mmuphin", COUNT_FILES["HUMAnN"], metadata).shape == (12, 24)


def test_mothur_wants_one_label(run, capsys):
    wide = TABLE.rename_axis("Group").reset_index().assign(label="0.01", numOtus=12).iloc[:, [13, 0, 14, *range(1, 13)]]
    narrow = tsv(wide.iloc[:, :9].assign(label="0.03", numOtus=6), index=False, header=False)
    assert run("mmuphin", tsv(wide, index=False) + narrow) is None
    assert "line 26" in (error := capsys.readouterr().err) and "Keep the lines of one label" in error
    assert run("mmuphin", tsv(wide[:0], index=False) + narrow).shape == (24, 6)


GEO = '!Series_title\t"x"\n' * 70 + "!Sample_status" + '\t"Public"' * 24 + "\n!series_matrix_table_begin\n"
BETA_FILES = {
    "GEO": GEO + tsv(BETAS.rename_axis("ID_REF"), quoting=2) + "!series_matrix_table_end\n",
    "GenomeStudio": "[Header]\nGSGX Version\t1.9.0\n[Sample Methylation Profile]\n"
    + tsv(interleaved(**{".AVG_Beta": BETAS, ".Detection Pval": 0 * BETAS}).rename_axis("TargetID")),
    "sites": tsv(
        BETAS.assign(chr=["chr1", "chr2"] * 35, start=np.arange(70) // 2, end=9).iloc[:, [24, 25, 26, *range(24)]],
        index=False,
    ),
}


@pytest.mark.parametrize("tool", BETA_FILES)
def test_betas(run, tool):
    found, expected = run("combat-m", BETA_FILES[tool]), run("combat-m", tsv(BETAS))
    assert found.index.is_unique and found[TABLE.index].to_numpy() == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize("joined_by", ["Sentrix", "Basename"])
def test_an_illumina_sheet_is_joined_by_chip_and_position(run, joined_by):
    chips, rows = 204792770010 + np.arange(24) // 8, [f"R0{1 + number % 8}C01" for number in range(24)]
    names = [f"{chip}_{row}" for chip, row in zip(chips, rows, strict=True)]
    columns = {
        "Sentrix": {"Sentrix_ID": chips, "Sentrix_Position": rows},
        "Basename": {"Basename": [f"idat/1/{name}" for name in names]},
    }
    sheet = (
        "[Header],,\nProject Name,P,\n,,\n[Data],,\n"
        + METADATA.rename_axis("Sample_Name").assign(**columns[joined_by]).to_csv()
    )
    found = run("combat-m", BETAS.set_axis(names, axis=1).to_csv(), sheet)
    assert found.to_numpy() == pytest.approx(run("combat-m", tsv(BETAS)).to_numpy())


def test_an_artifact_is_read_without_qiime(run, capsys, tmp_path):
    artifact = Path(qiime2.Artifact.import_data("FeatureTable[Frequency]", TABLE).save(str(tmp_path / "a.qza")))
    assert run("mmuphin", artifact.read_bytes(), name="table.qza").equals(run("mmuphin", tsv(COUNTS)))
    with zipfile.ZipFile(tmp_path / "tree.qza", "w") as archive:
        archive.writestr("id/metadata.yaml", "uuid: id\ntype: Phylogeny[Rooted]\n")
    assert run("mmuphin", (tmp_path / "tree.qza").read_bytes(), name="table.qza") is None
    assert "is a Phylogeny[Rooted]" in capsys.readouterr().err


@pytest.mark.parametrize("labels", [("1E2", "10E1", "1E3"), ("1", "01", "001"), ("+1", "1", "2")])
def test_labels_that_are_equal_as_numbers_stay_apart(run, capsys, labels):
    metadata = METADATA.assign(run=np.resize(labels, 24))
    assert run("mmuphin", tsv(COUNTS), tsv(metadata)) is not None and "run (3 groups)" in capsys.readouterr().out


def test_a_number_in_scientific_notation_is_still_a_number(tmp_path):
    (tmp_path / "metadata.tsv").write_text(tsv(METADATA.assign(dose=np.resize(["1e6", "2e7", "0.50", "1e6"], 24))))
    assert "dose (numeric)" in q2.mmuphin(TABLE, read_metadata(tmp_path / "metadata.tsv"), "run", ["dose"]).notes[0]


def test_composed_and_decomposed_letters_are_one_label(run, capsys):
    labels = ["Köln", unicodedata.normalize("NFD", "Köln"), "Bonn"]
    assert run("mmuphin", tsv(COUNTS), tsv(METADATA.assign(run=np.resize(labels, 24)))) is not None
    assert "run (2 groups)" in capsys.readouterr().out


def test_insdc_terms_are_missing_values(run, capsys):
    lines = tsv(METADATA.astype(str).assign(age="missing", site=["not provided"] * 2 + ["a", "b"] * 11)).splitlines()
    directives = ["#q2:types\t\t\tnumeric\t", "#q2:missing\t\t\tINSDC:missing\tINSDC:missing"]
    metadata = "\n".join([lines[0], *directives, *lines[1:]])
    assert run("mmuphin", tsv(COUNTS), metadata) is not None and run("mmuphin", tsv(COUNTS), metadata, "site") is None
    assert "no value for 2 samples" in capsys.readouterr().err


def test_comments_above_the_header(run):
    assert run("mmuphin", tsv(COUNTS), "# exported from\tLIMS\ton\ttoday\n" + tsv(METADATA)) is not None


def test_a_pipe_is_refused_as_one(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(q2.InputError, match="is a pipe"):
        read_table(tmp_path / "pipe")


def test_a_respelled_id_is_in_the_notes(run):
    run("mmuphin", tsv(COUNTS.rename({"f0": "=1+1"})))
    assert "1 ID gained a leading '" in Path("out/notes.txt").read_text()


@pytest.mark.parametrize("seed", range(200))
def test_a_damaged_table_gives_its_features_or_names_the_line(tmp_path, seed):
    rng, separator = np.random.default_rng(seed), "\t,;"[seed % 3]
    frame = [COUNTS, COUNTS.assign(taxonomy="k__A p__B"), BETAS][rng.integers(3)]
    lines = frame.to_csv(sep=separator).splitlines()
    damaged = rng.choice(np.arange(1, len(lines)), rng.integers(1, 3), replace=False)
    for place in damaged:
        cells, kind = lines[place].split(separator), rng.integers(4)
        spot = [rng.integers(1, len(cells) - 1), len(cells) - 1][rng.integers(2)]
        if kind < 2:
            cells[spot] = '"' + cells[spot] if kind else cells[spot] + '"'
        else:
            cells = (
                cells[:spot]
                if kind == 2
                else [
                    *cells[: max(spot - 1, 1)],
                    "".join(cells[max(spot - 1, 1) : max(spot + 1, 3)]),
                    *cells[max(spot + 1, 3) :],
                ]
            )
        lines[place] = separator.join(cells)
    (tmp_path / "table.txt").write_text("\n".join(lines) + "\n")
    try:
        path = tmp_path / "table.txt"
        found = ProbeFile(path).to_frame().columns if frame is BETAS else read_table(path).row_ids
    except q2.InputError as error:
        assert int(re.search(r"line (\d+)", str(error))[1]) - 1 in damaged
    else:
        assert list(found) == list(frame.index)


@pytest.mark.parametrize(
    ("name", "outcome"),
    [
        *dict.fromkeys(["metaphlan-gtdb.txt", "metaphlan.biom", "metaphlan2.txt", "table.qza"], 40).items(),
        *{"bracken.tsv": 40, "taxpasta.tsv": 40, "humann.tsv": 21, "humann.biom": 21}.items(),
        *{"betas-chr-start.tsv": 200, "geo-series-matrix.txt": 60, "genomestudio.txt": 60}.items(),
        ("unclosed-quote.tsv", "line 31"),
        ("total-reads.tsv", "'total_reads' adds up"),
        ("betas-percent.tsv", "option scale"),
        ("mothur-two-labels.shared", "one label"),
    ],
)
def test_collected_cases(run, capsys, name, outcome):
    is_betas = outcome in (60, 200)
    metadata = shared_file(f"cases/files/{'betas-' * is_betas}metadata.tsv").read_text()
    found = run(
        "combat-met" if is_betas else "mmuphin", shared_file(f"cases/files/{name}").read_bytes(), metadata, name=name
    )
    assert outcome in capsys.readouterr().err if isinstance(outcome, str) else len(found) == outcome


VALID = sorted(Path(qiime2.__file__).parent.glob("metadata/tests/data/valid/*"))


@pytest.mark.parametrize(
    "path", [path for path in VALID if path.name not in ("minimal.tsv", "no-columns.tsv")], ids=lambda path: path.name
)
def test_metadata_is_read_as_qiime_reads_it(path):
    expected = qiime2.Metadata.load(str(path)).to_dataframe()
    found = read_metadata(path)
    assert list(found.index) == list(expected.index) and list(found) == list(expected)
    assert np.array_equal(found.isna(), expected.isna())
