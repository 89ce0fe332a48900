import gzip
from pathlib import Path

import pandas as pd
import pytest

import q2_batchcorrect as q2
from q2_batchcorrect.data.methylation import probes
from q2_batchcorrect.data.methylation.probes import FrameSource
from q2_batchcorrect.interfaces.command import main
from q2_batchcorrect.io.bismark import lines, merging
from q2_batchcorrect.io.bismark.names import sample_ids
from q2_batchcorrect.spec.limits import LIMITS
from tests.bismark_files import write_bismark

GOOD = "chr1\t10\t10\t75\t3\t1\nchr1\t20\t20\t0\t0\t2\n"


def folder_of(tmp_path, **texts):
    for name, text in texts.items():
        (tmp_path / f"{name}.cov").write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path


def test_files_are_merged_by_site_in_the_genomes_order(tmp_path, monkeypatch):
    for module in (probes, merging):
        monkeypatch.setattr(module, "BLOCK_CELLS", 24)  # So that there are several blocks and stripes.
    monkeypatch.setattr(lines, "_LINES_AT_ONCE", 7)
    methylated, coverage, _ = write_bismark(tmp_path / "reads")
    reads = q2.read_bismark(tmp_path / "reads")
    for table, expected in zip(reads, (methylated, coverage), strict=True):
        pd.testing.assert_frame_equal(table.to_frame(), expected, check_dtype=False, check_names=False)
        drawn, count = table.draw(25, seed=3)
        wanted, _ = FrameSource(expected).draw(25, seed=3)
        assert (drawn.ids, drawn.values.tolist(), count) == (wanted.ids, wanted.values.tolist(), 60)


def test_a_folder_is_corrected_as_its_two_tables_are(tmp_path):
    methylated, coverage, metadata = write_bismark(tmp_path / "reads")
    metadata.to_csv(tmp_path / "metadata.tsv", sep="\t")
    expected = q2.combat_biseq(methylated, metadata, coverage, "batch").table
    reads = q2.read_bismark(tmp_path / "reads")
    assert (q2.combat_biseq(reads.methylated, metadata, reads.coverage, "batch").table == expected).all(axis=None)

    files = [str(tmp_path / name) for name in ("reads", "metadata.tsv")]
    assert main(["combat-biseq", *files, "--batch-column", "batch", "--output-dir", str(tmp_path / "out")]) == 0
    for name, frame in {"table": expected, "coverage": coverage}.items():
        assert (frame == pd.read_csv(tmp_path / f"out/{name}.tsv", sep="\t", index_col=0).T).all(axis=None)


@pytest.mark.parametrize(
    ("name", "known", "expected"),
    [
        ("s1.cov", [], "s1"),
        ("mouse_1.bismark.cov.gz", ["mouse"], "mouse_1"),
        ("s1_1_val_1_bismark_bt2_pe.deduplicated.bismark.cov.gz", [], "s1"),
        ("s1_1_val_1_bismark_bt2_pe.deduplicated.bismark.cov.gz", ["s1", "s1_1"], "s1_1"),
        ("s1_trimmed.fq.gz_bismark_bt2.bismark.cov", [], "s1"),
        ("CpG_context_s1.bedGraph.gz.bismark.zero.cov", [], "s1"),
        ("s1_bismark_hisat2.CpG_report.txt.gz", [], "s1"),
        ("liver_S3_L001_R1_001_val_1_bismark_bt2_pe.bismark.cov.gz", [], "liver_S3_L001"),
        ("liver_S3_L001_R1_001_val_1_bismark_bt2_pe.bismark.cov.gz", ["Liver"], "liver"),
    ],
)
def test_a_sample_is_named_after_its_file(name, known, expected):
    assert sample_ids([Path(name)], known) == [expected]


def test_a_cpg_report_stands_in_for_a_missing_coverage_file(tmp_path):
    report = "chr1\t10\t+\t1\t4\tCG\tCGA\nchr1\t11\t-\t0\t0\tCG\tCGT\n"
    for name in "ab":
        (tmp_path / f"{name}.CpG_report.txt").write_text(report)
    coverage = q2.read_bismark(folder_of(tmp_path, a=GOOD)).coverage.to_frame()
    assert coverage.to_dict("index") == {"a": {"chr1:10": 4, "chr1:20": 2}, "b": {"chr1:10": 5, "chr1:20": 0}}


def test_headings_empty_lines_and_windows_are_read(tmp_path):
    text = "\ufeff# made by hand\nchr\tstart\tend\tpercent\tC\tT\n" + GOOD.replace("\n", "\t\n  \n")
    frame = q2.read_bismark(folder_of(tmp_path, a=GOOD, b=text.replace("\n", "\r\n"))).methylated.to_frame()
    assert frame.to_numpy().tolist() == [[3, 0], [3, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "b.cov has no read"),
        ("chr1\t9\t10\t75\n", "line 1: Bismark writes 6 columns.*has 4"),
        (GOOD + "chr1\t30\t30\t50\t1", "line 3: .* has 5. If the file was cut short"),
        (GOOD + "chr1\t30\t30\t50\t1\t1\t1\n", "line 3: .* has 7"),
        (GOOD + "\nchr1\t30\t30\t50\t\t1\n", "line 4: no methylated reads"),
        (GOOD + "chr1\t30\t30\t50\t1.5\t1.5\n", "line 3: '1.5' as the methylated reads is no whole number"),
        (GOOD + "chr1\t30\t30\t50\t-1\t-1\n", "line 3: '-1' as the methylated reads"),
        (GOOD + "chr1\t30\t30\t75\t3\t4\n", "line 3: '75' as the percentage does not follow"),
        (GOOD + GOOD, "lists the site chr1:10 twice"),
        (GOOD.replace("chr", ""), "a.cov has the chromosome 'chr1', and b.cov '1'"),
        ("chr1\t9\t10\t75\t3\t1\n", "--zero_based"),
        ("chr1\t10\t10\t0\t0\t0\n", "no read at any site"),
        (gzip.compress(GOOD.encode()), "must end in .gz"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    with pytest.raises(q2.InputError, match=message):
        q2.read_bismark(folder_of(tmp_path, a=GOOD, b=text))


def test_a_bad_folder_is_refused(tmp_path, monkeypatch):
    with pytest.raises(q2.InputError, match="holds no Bismark file"):
        q2.read_bismark(tmp_path)
    (tmp_path / "a.cov.gz").write_bytes(gzip.compress(GOOD.encode())[:-9])
    with pytest.raises(q2.InputError, match=r"a\.cov\.gz is damaged"):
        q2.read_bismark(tmp_path)
    with pytest.raises(q2.InputError, match="are both sample 'a'"):
        q2.read_bismark(folder_of(tmp_path, a=GOOD))
    (tmp_path / "a.cov.gz").unlink()
    monkeypatch.setitem(LIMITS, "features", (3, ""))
    with pytest.raises(q2.InputError, match=r"up to b\.cov list more than the limit of 3 sites"):
        q2.read_bismark(folder_of(tmp_path, b=GOOD.replace("chr1", "chr2")))


@pytest.mark.parametrize(
    ("action", "table", "message"),
    [
        ("check", "a.cov", "Give the folder"),
        ("conqur", ".", "use `correct`"),
        ("combat-biseq", "a.tsv", "coverage too"),
    ],
)
def test_the_command_says_what_to_give(tmp_path, capsys, action, table, message):
    files = [str(folder_of(tmp_path, a=GOOD) / name) for name in (table, "metadata.tsv")]
    assert main([action, *files, "--batch-column", "batch", "--output-dir", str(tmp_path / "out")]) == 1
    assert message in capsys.readouterr().err
