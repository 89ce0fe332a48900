"""Files as users save them give the clean file's result, or a message that names the cause."""

import gzip

import biom
import numpy as np
import pandas as pd
import pytest

from q2_batchcorrect import InputError
from q2_batchcorrect.data.counts.table import Table
from q2_batchcorrect.io.cells import number_cells
from q2_batchcorrect.io.metadata import read_metadata
from q2_batchcorrect.io.tables import read_table

SAMPLES, FEATURES = ["001", "1e5", "NA"], ["007", "None", "f 3", "f4"]
TABLE = pd.DataFrame([[1, 0, 3], [0, 5000, 6], [7, 8, 0], [1, 1, 1]], pd.Index(FEATURES, name="id"), SAMPLES)
METADATA = pd.DataFrame({"run": ["a", "b, c", "a"], "age": [41.5, 30, 7]}, pd.Index(SAMPLES, name="sample-id"))

SAVED = {
    "tsv": lambda frame: frame.to_csv(sep="\t"),
    "csv": lambda frame: frame.to_csv(),
    "quoted": lambda frame: frame.to_csv(quoting=1),
    "semicolons and decimal commas": lambda frame: frame.to_csv(sep=";", decimal=","),
    "byte-order mark and CRLF": lambda frame: "\ufeff" + frame.to_csv(lineterminator="\r\n"),
    "empty rows": lambda frame: "\n" + frame.to_csv().replace("\n", "\n,,\n\n"),
    "title": lambda frame: "Study 7, exported today\n\n" + frame.to_csv(),
    "padded title": lambda frame: "Study 7\t\t\n" + frame.to_csv(sep="\t"),
    "stray spaces": lambda frame: frame.to_csv(sep="\t").replace("\t", " \t "),
    "empty columns": lambda frame: "".join(f",{line},,\n" for line in frame.to_csv().splitlines()),
    "from R": lambda frame: frame.to_csv(sep="\t", index_label=False),
    "row numbers": lambda frame: frame.reset_index().to_csv(),
    "no corner": lambda frame: frame.rename_axis(None).to_csv(),
}


def save(tmp_path, text, name="file.txt"):
    (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
    return tmp_path / name


def read(path):
    table = Table.from_user(read_table(path).oriented(SAMPLES).to_biom()).source
    return pd.DataFrame(table.matrix_data.toarray(), table.ids("observation"), table.ids())


def is_the_table(found):
    return list(found.index) == FEATURES and list(found.columns) == SAMPLES and np.array_equal(found, TABLE)


@pytest.mark.parametrize("how", SAVED)
@pytest.mark.parametrize("frame", [TABLE, TABLE.T.rename_axis("sample").astype(float)], ids=["features", "samples"])
def test_table(tmp_path, how, frame):
    assert is_the_table(read(save(tmp_path, SAVED[how](frame))))


@pytest.mark.parametrize("how", SAVED)
def test_metadata(tmp_path, how):
    found = read_metadata(save(tmp_path, SAVED[how](METADATA)), set(SAMPLES))
    assert found.to_dict() == METADATA.to_dict()


WIDE = pd.DataFrame(np.arange(12).reshape(4, 3) % 5, pd.Index(["a", "b", "c", "d"], name="taxa"), SAMPLES)
LINEAGES = ["k__A", "k__B", "k__C", "k__D"]


@pytest.mark.parametrize(
    "frame",
    [
        WIDE.assign(notes=["", "checked", "", ""]).reset_index(),
        WIDE.reset_index().iloc[:, [1, 2, 3, 0]],
        WIDE.reset_index().iloc[:, [1, 0, 2, 3]],
        WIDE.reset_index().assign(Taxonomy=LINEAGES).iloc[:, [4, 0, 1, 2, 3]],
        WIDE.reset_index().assign(source="gut").iloc[:, [4, 1, 2, 0, 3]],
        WIDE.reset_index().rename_axis("No.").rename(lambda row: row + 1).reset_index(),
        WIDE.T.rename_axis("sample").assign(site="gut").reset_index().iloc[:, [5, 1, 2, 3, 4, 0]],
        WIDE.T.rename_axis("Group").reset_index().assign(label=0.03, numOtus=4).iloc[:, [5, 0, 6, 1, 2, 3, 4]],
    ],
    ids=["notes", "IDs last", "IDs second", "taxonomy first", "label first", "numbered", "samples last", "mothur"],
)
def test_ids_and_text_may_stand_anywhere(tmp_path, frame):
    assert read(save(tmp_path, frame.to_csv(index=False))).to_dict() == WIDE.to_dict()


def test_numeric_ids_stay_the_ids_beside_their_taxonomy(tmp_path):
    table = WIDE.set_axis([4479944, 12, 907, 3]).rename_axis("greengenes").assign(taxonomy=LINEAGES)
    assert list(read(save(tmp_path, table.to_csv())).index) == ["4479944", "12", "907", "3"]


def test_text_is_written_back(tmp_path):
    table = read_table(save(tmp_path, WIDE.assign(notes=["", "=1", "a\tb", ""]).to_csv())).oriented(SAMPLES)
    table.write_tsv(tmp_path / "again.tsv")
    assert read_table(tmp_path / "again.tsv").annotations == [("notes", ["", "=1", "a\tb", ""])]


def test_a_table_that_holds_metadata_is_not_corrected_as_features(tmp_path):
    table = WIDE.T.assign(Age=[41, 30, 7])
    with pytest.raises(InputError, match="both have the columns 'Age'"):
        read_table(save(tmp_path, table.to_csv())).oriented(SAMPLES, METADATA.columns)
    with pytest.raises(InputError, match=r"column 'sex' holds text .* among numbers"):
        read(save(tmp_path, table.assign(sex="f").iloc[:, [4, 5, 0, 1, 2, 3]].to_csv()))


def test_lines_longer_than_the_csv_modules_cell_limit(tmp_path):
    table = pd.DataFrame(1, SAMPLES, ["an unknown", *(f"feature{number}" for number in range(30_000))])
    assert read(save(tmp_path, table.to_csv())).shape == (30_001, 3)


def test_numbers_are_written_exactly():
    numbers = np.random.default_rng(0).normal(size=5000) * 10.0 ** np.random.default_rng(1).integers(-30, 30, 5000)
    numbers = np.r_[numbers, numbers.round(), 10, 1e20, 0]
    assert [float(cell) for cell in number_cells(numbers).split("\t")] == numbers.tolist()


def test_gzip_and_excel(tmp_path):
    assert is_the_table(read(save(tmp_path, gzip.compress(TABLE.to_csv().encode()), "table.csv.gz")))
    TABLE.to_excel(tmp_path / "table.xlsx", startrow=2, startcol=1)
    assert is_the_table(read(tmp_path / "table.xlsx"))
    METADATA.assign(run=pd.to_datetime(["2024-03-05"] * 3)).to_excel(tmp_path / "metadata.xlsx")
    assert read_metadata(tmp_path / "metadata.xlsx").to_dict() == METADATA.assign(run="2024-03-05").to_dict()


def test_biom_in_all_three_forms(tmp_path):
    table = biom.Table(TABLE.to_numpy(), FEATURES, SAMPLES, [{"taxonomy": ["k__A", "p__B"]}] * 4)
    with biom.util.biom_open(str(tmp_path / "hdf5.biom"), "w") as file:
        table.to_hdf5(file, "test")
    assert is_the_table(read(tmp_path / "hdf5.biom"))
    assert is_the_table(read(save(tmp_path, table.to_json("test"), "json.biom")))
    converted = save(tmp_path, table.to_tsv("taxonomy", "taxonomy", metadata_formatter="; ".join))
    assert is_the_table(read(converted))
    read_table(converted).write_tsv(tmp_path / "again.tsv")
    assert (tmp_path / "again.tsv").read_text().splitlines()[1] == "007\t1\t0\t3\tk__A; p__B"


def test_metaphlan_gives_one_rank(tmp_path):
    clades = {"UNCLASSIFIED": 10, "k__B": 90, "k__B|g__A": 90, "k__B|g__A|s__x": 60, "k__B|g__A|s__x|t__1": 60}
    rows = "".join(
        f"{name}\t2|1\t{share}\t{share}\t{share}\n" for name, share in (clades | {"k__B|g__A|s__y": 30}).items()
    )
    found = read(save(tmp_path, f"#mpa_vJan21\nclade_name\tNCBI_tax_id\t001\t1e5\tNA\n{rows}"))
    assert found["001"].to_dict() == {"UNCLASSIFIED": 10, "k__B|g__A|s__x": 60, "k__B|g__A|s__y": 30}


def test_qiime_directives_and_comments(tmp_path):
    text = "#SampleID\trun\tage\tchip\n#q2:types\tcategorical\tnumeric\t\n# note\na\t4.1\t3\t007\nb\t5.0\tNA\t008\n"
    found = read_metadata(save(tmp_path, text))
    assert list(found["run"]) == ["4.1", "5.0"] and list(found["chip"]) == ["007", "008"]
    assert found["age"].isna().tolist() == [False, True]


def test_sample_ids_need_not_come_first(tmp_path):
    assert read_metadata(save(tmp_path, METADATA.reset_index().to_csv()), set(SAMPLES)).index.tolist() == SAMPLES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "holds no table"),
        (TABLE.to_csv().encode("utf-16"), "not UTF-8"),
        (TABLE.to_csv().replace("5000", "lots"), "line 3, column '1e5': 'lots' is not a number"),
        (TABLE.to_csv().replace("5000", ""), "line 3.*column '1e5' has no value"),
        (TABLE.to_csv().replace("5000", "5,000"), "line 3: 5 cells, but the header has 4"),
        (TABLE.to_csv(sep="\t").replace("5000", "5,000"), "thousands separator or a decimal comma"),
        (TABLE.to_csv().replace("5000", "5.001"), "5.001 look like counts with a point between the thousands"),
        (TABLE.to_csv().replace("f4", "f 3"), "repeats the feature IDs 'f 3'"),
        (TABLE.to_csv() + "Total,9,5009,10\n", "'Total' adds up"),
        (TABLE.add_prefix("run-").to_csv(), "names none of the metadata's samples"),
        (TABLE.add_prefix("X").to_csv(), "'X001' may be the metadata's '001'. R changes"),
        (TABLE.assign(NA="failed").to_csv(), "column 'NA' is a sample, but does not read as measurements"),
        (WIDE.rename_axis("genus").reset_index().iloc[:, ::-1].to_csv(index=False), "column 'NA' is a sample"),
        (TABLE.iloc[:3].set_axis(SAMPLES).to_csv(), "Both the rows and the columns"),
    ],
)
def test_refusals(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(save(tmp_path, text))


@pytest.mark.parametrize("name", ["table.biom", "table.xlsx", "table.tsv.gz"])
def test_damaged_files_are_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(save(tmp_path, b"\x00\x01 not that", name))
