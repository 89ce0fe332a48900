import csv

from q2_batchcorrect.interfaces.galaxy.plain_files import tabs_to_commas
from q2_batchcorrect.io.cells import quoted


def test_a_table_keeps_its_cells_as_csv(tmp_path):
    rows = [["", "s 1", "s,2"], ["plain", "1", "NA"], ['a "b"\nc\td\ne', "2", "3"], ["last", "0.5", ""]]
    (tmp_path / "table.tsv").write_text("".join("\t".join(map(quoted, row)) + "\n" for row in rows))
    tabs_to_commas(tmp_path / "table.tsv", tmp_path / "table.csv")
    with open(tmp_path / "table.csv", newline="") as file:
        assert list(csv.reader(file)) == rows
