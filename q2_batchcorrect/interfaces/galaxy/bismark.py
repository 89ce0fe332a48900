"""Merge a Galaxy collection of Bismark files into the two tables that the other tools take."""

from pathlib import Path

from q2_batchcorrect.errors import InputError, counted

TOOL = "merge_bismark"


def merge_collection(listing: Path, out: Path) -> str:
    """`listing` has a line for each dataset: its path, a tab, and its name in the collection."""
    from q2_batchcorrect.io.bismark import read_bismark

    folder = Path("in")
    folder.mkdir()
    for line in filter(str.strip, listing.read_text(encoding="utf-8").splitlines()):
        path, _, name = line.strip().partition("\t")
        link = folder / _file_name(name)
        if link.exists():
            raise InputError(f"The collection holds '{name}' twice. Keep one dataset for each sample.")
        link.symlink_to(Path(path).resolve())
    methylated, coverage = read_bismark(folder)
    out.mkdir()
    methylated.save(out / "methylated.tsv")
    coverage.save(out / "coverage.tsv")
    return f"Merged {counted(len(coverage.sample_ids), 'sample')} at {counted(len(coverage.merged), 'site')}."


def _file_name(name: str) -> str:
    """Galaxy unpacks a file and keeps its name."""
    from q2_batchcorrect.io.bismark.names import is_bismark_file

    if "/" in name or name.startswith("."):
        raise InputError(f"'{name}' cannot name a sample: it holds a slash or starts with a dot. Rename the dataset.")
    unpacked = name.removesuffix(".gz")
    return unpacked if is_bismark_file(Path(unpacked)) else f"{unpacked}.cov"
