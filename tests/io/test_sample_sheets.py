import pytest

import q2_batchcorrect as q2
from q2_batchcorrect.io.metadata import read_metadata
from q2_batchcorrect.io.output import write_sample_sheet

STUDY = q2.simulate(scenario="array", n_samples=16, n_features=4)


@pytest.mark.parametrize("prefix", ["", "X", "GSM123_"])
@pytest.mark.parametrize("decimals", ["", ".00"])
def test_a_sheet_is_joined_by_chip_and_position(tmp_path, prefix, decimals):
    sheet = STUDY.sample_sheet.assign(Sentrix_ID=STUDY.sample_sheet["Sentrix_ID"] + decimals)
    write_sample_sheet(sheet[::-1], tmp_path / "sheet.csv")
    columns = prefix + STUDY.table.index
    groups = read_metadata(tmp_path / "sheet.csv", set(columns)).loc[columns, "Sample_Group"]
    assert groups.tolist() == STUDY.metadata["group"].tolist()


def test_rounded_barcodes_are_named_as_the_reason_that_nothing_matches(tmp_path):
    write_sample_sheet(STUDY.sample_sheet.assign(Sentrix_ID="2.045E+11"), tmp_path / "sheet.csv")
    with pytest.raises(q2.InputError, match="line 6: a spreadsheet has rounded the Sentrix_ID"):
        read_metadata(tmp_path / "sheet.csv", set(STUDY.table.index))
