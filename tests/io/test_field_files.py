"""The field's less common layouts: each gives the plain table's result, or a message that names the cause."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import qiime2

import q2_batchcorrect as q2
from q2_batchcorrect.interfaces.command import main
from q2_batchcorrect.interfaces.galaxy import runner
from q2_batchcorrect.io.probes import ProbeFile
from q2_batchcorrect.io.tables import read_table
from tests.studies import small_study

TABLE, METADATA = small_study(24, 12)
COUNTS = TABLE.T
METHYLATION = q2.simulate(scenario="methylation", n_samples=24, n_features=70)
BETAS = METHYLATION.table.set_axis(TABLE.index).T.round(4)


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(METADATA, "metadata.tsv")


def save(frame, name="table.tsv", above="", below="", **options):
    Path(name).write_text(above + frame.to_csv(sep="\t", **options) + below)
    return Path(name)


def run(action, *tables):
    return main([action, *map(str, tables), "metadata.tsv", "--batch-column", "run", "--output-dir", "out"])


def interleaved(parts):
    """For each sample, a column from each part."""
    columns = [frame[sample].rename(sample + ending) for sample in TABLE.index for ending, frame in parts.items()]
    return pd.concat(columns, axis=1)


def every_rank():
    """As MetaPhlAn lists them. One class is all of its phylum, as is usual."""
    clades = {}
    for number, species in enumerate(TABLE):
        phylum, group = ("p__A", "c__A") if number < 4 else ("p__B", f"c__B{number % 2}")
        lineage = ["k__Bacteria", phylum, group, f"s__{species}"]
        for depth in range(1, 5):
            clade = "|".join(lineage[:depth])
            clades[clade] = clades.get(clade, 0) + TABLE[species]
    return pd.DataFrame(clades)


@pytest.mark.parametrize(
    "respell",
    [
        lambda clade: clade.split("|")[-1],
        lambda clade: clade.replace("|", "."),
        lambda clade: clade.replace("__", "_"),
        lambda clade: re.sub(r"\b.__", "", clade),
        lambda clade: str(2 + list(every_rank()).index(clade)),
    ],
    ids=["last rank only", "through R", "Kraken 1", "LEfSe", "taxpasta"],
)
def test_ranks_that_cannot_be_told_apart_by_name_are_refused(respell):
    with pytest.raises(q2.InputError, match=r"Keep one rank"):
        q2.mmuphin(every_rank().rename(columns=respell), METADATA, "run")


@pytest.mark.parametrize("name", ["2", "k__Bacteria"])
def test_reads_placed_no_deeper_than_the_domain_are_one_more_feature(name):
    table = TABLE.rename(columns={TABLE.sum().idxmax(): name})
    result = q2.correct(table, METADATA, "run")
    assert result.table.shape == TABLE.shape
    equal_by_chance = table[:1] * 0 + 50
    assert q2.apply(equal_by_chance, METADATA, result.model).table.shape == (1, 12)


@pytest.mark.parametrize(
    ("label", "heading", "stated"), [("ASV", "numASVs", 12), (1, "numPhylos", 12), (1, "numOtus", 9)]
)
def test_mothur_s_own_columns_are_no_features_and_no_feature_is_lost(label, heading, stated):
    shared = pd.concat(
        [pd.DataFrame({"label": label, "Group": TABLE.index, heading: stated}, TABLE.index), TABLE], axis=1
    )
    assert read_table(save(shared, index=False)).column_ids == list(TABLE)


def test_humann_headings_may_have_several_endings():
    path = save(COUNTS.add_suffix("_Abundance-RPKs-CPM").rename_axis("# Gene Family"))
    assert read_table(path).column_ids == list(TABLE.index)


def test_a_sample_whose_heading_lacks_the_ending_is_not_passed_over(capsys):
    table = COUNTS.add_suffix("_Abundance").rename(columns={"s5_Abundance": "s5"})
    assert run("mmuphin", save(table.rename_axis("# Pathway"))) == 1
    assert "column 's5' is a sample" in capsys.readouterr().err


def test_a_sample_that_the_metadata_lacks_is_named_by_its_whole_heading(capsys):
    save(METADATA[1:].rename(lambda sample: f"{sample}_Abundance"), "metadata.tsv")
    assert run("mmuphin", save(COUNTS.add_suffix("_Abundance").rename_axis("# Pathway"))) == 1
    assert "lacks 1 sample of the table: 's0_Abundance'" in capsys.readouterr().err


@pytest.mark.parametrize("ending", ["_profile", ".bracken.tsv"])
def test_headings_made_from_file_names_are_explained(capsys, ending):
    assert run("mmuphin", save(COUNTS.add_suffix(ending))) == 1
    assert f"'s0{ending}' may be the metadata's 's0'" in capsys.readouterr().err


def test_a_corrected_bracken_table_can_be_read_again():
    described = pd.DataFrame({"taxonomy_id": range(900, 912), "taxonomy_lvl": "S"}, COUNTS.index)
    bracken = pd.concat([described, interleaved({"_num": COUNTS, "_frac": COUNTS / COUNTS.sum()})], axis=1)
    assert run("mmuphin", save(bracken.rename_axis("name"))) == 0
    again = read_table(Path("out/table.tsv"))
    assert again.column_ids == list(TABLE.index)
    assert dict(again.annotations)["taxonomy_id"][0] == "900"


@pytest.mark.parametrize("n_probes", [20, 70])
def test_a_whole_genomestudio_report_is_read_and_so_is_its_correction(n_probes):
    betas = BETAS[:n_probes]
    probes = pd.DataFrame({"Index": range(1, n_probes + 1), "TargetID": betas.index, "ProbeID_A": 5000}, betas.index)
    profile = pd.concat([probes, interleaved({".AVG_Beta": betas, ".Detection Pval": 0 * betas})], axis=1)
    above = "[Header]\nGSGX Version\t1.9.0\n[Samples Table]\n" + "1\ts\tgroup\n" * 96 + "[Sample Methylation Profile]\n"
    below = "[Control Probe Profile]\nTargetID\tProbeID\nSTAINING\t1\n"
    path = save(profile.assign(CHR=1, MAPINFO=77, GENE="A;B"), above=above, below=below, index=False)
    assert np.array_equal(ProbeFile(path).to_frame(), betas.T)
    assert run("combat-m", path) == 0
    again = ProbeFile(Path("out/table.tsv"))
    assert again.sample_ids == list(TABLE.index)
    assert again.layout.text_headings == ["CHR", "MAPINFO", "GENE"]


@pytest.mark.parametrize("heading", ["detectionP", "Detection P-value"])
def test_detection_p_values_are_no_samples(heading):
    path = save(interleaved({"": BETAS, f" {heading}": 0 * BETAS}).rename_axis("ID_REF"))
    assert ProbeFile(path).sample_ids == list(TABLE.index)


@pytest.mark.parametrize(
    ("action", "semantic_type", "table", "message"),
    [
        ("correct", "MethylationTable[Methylated]", METHYLATION.methylated.set_axis(TABLE.index), "coverage too"),
        ("mmuphin", "MethylationTable[Coverage]", METHYLATION.coverage.set_axis(TABLE.index), "methylat"),
        ("correct", "FeatureTable[PercentileNormalized]", TABLE, "is a FeatureTable[PercentileNormalized]"),
        ("combat-m", "FeatureTable[Frequency]", TABLE, "holds abundances"),
    ],
)
def test_an_artifact_is_taken_for_what_its_type_says(capsys, action, semantic_type, table, message):
    assert run(action, qiime2.Artifact.import_data(semantic_type, table).save("table.qza")) == 1
    assert message in capsys.readouterr().err


def test_galaxy_corrects_no_other_column_than_the_one_that_its_list_showed(monkeypatch, capsys):
    """R writes no heading above the IDs, so Galaxy lists 'c2: group' for the column that holds the runs."""
    save(METADATA, "metadata.tsv", index_label=False)
    Path("form").write_text(json.dumps({"batch_column": [2]}))
    inputs = f"--input table {save(COUNTS)} tabular --input metadata metadata.tsv tabular"
    monkeypatch.setattr(sys, "argv", ["batchcorrect-galaxy", "mmuphin", "form", *inputs.split()])
    assert runner.main() == 1
    assert "no heading above the sample IDs" in capsys.readouterr().err
