"""Which files of a folder are Bismark's, and which sample each one is."""

import re
from collections.abc import Iterable
from pathlib import Path

from q2_batchcorrect.design.joining import folded
from q2_batchcorrect.errors import InputError

COVERAGE_FILE = re.compile(r"(?i)(.+)\.cov(\.txt)?(\.gz)?")
REPORT_FILE = re.compile(r"(?i)(.+)\.CpG_report\.txt(\.gz)?")
_ADDED_IN_FRONT = re.compile(r"^CpG_context_")
# Each step of Trim Galore and Bismark adds to its input's name. Paired reads are named after the first of the two.
_ADDED = re.compile(
    r"(?i)(?<=.)(\.(bismark|zero|cov|bedGraph|gz|txt|bam|sam|fastq|fq|CpG_report|merged_CpG_evidence)"
    r"|[._](deduplicated|trimmed|sorted)|_bismark(_bt2|_hisat2|_mm2)?(_pe|_se)?|_val_1)$"
)
_FIRST_OF_PAIR = re.compile(r"(?<=.)[._](R1(_001)?|1)$")
# What a sequencer adds could be part of an ID, so it goes only if the metadata knows the rest.
_FROM_SEQUENCER = re.compile(r"(?<=.)[._](R1(_001)?|L00\d|S\d+)$")


def is_bismark_file(path: Path) -> bool:
    is_hidden = path.name.startswith(".")
    return not is_hidden and bool(COVERAGE_FILE.fullmatch(path.name) or REPORT_FILE.fullmatch(path.name))


def sample_files(folder: Path) -> list[Path]:
    """Bismark makes a sample's CpG report from its coverage file, so of the two only that is read."""
    if not folder.is_dir():
        raise InputError(f"{folder} is no folder. Give the folder that holds one Bismark file for each sample.")
    paths = sorted(filter(is_bismark_file, folder.iterdir()))
    if not paths:
        raise InputError(
            f"The folder {folder} holds no Bismark file. Give a table, or a folder with one file for each sample, "
            "ending in .cov, .cov.gz or .CpG_report.txt.gz. Folders within it are not searched."
        )
    covered = {_shortened(path)[-1] for path in paths if COVERAGE_FILE.fullmatch(path.name)}
    return [path for path in paths if COVERAGE_FILE.fullmatch(path.name) or _shortened(path)[-1] not in covered]


def sample_ids(paths: list[Path], known_samples: Iterable[str] = ()) -> list[str]:
    """The longest form of each file's name that the metadata knows, or else the name less all the usual endings."""
    known = set(map(folded, known_samples))
    files: dict[str, Path] = {}
    for path in paths:
        name = next((name for name in possible_names(path) if folded(name) in known), _shortened(path)[-1])
        if name in files:
            raise InputError(
                f"{files[name].name} and {path.name} are both sample '{name}'. Keep one file for each sample: "
                "merge a sample's lanes, or rename the files."
            )
        files[name] = path
    return list(files)


def possible_names(path: Path) -> list[str]:
    """The longest first."""
    names = _shortened(path)
    while _FROM_SEQUENCER.search(names[-1]):
        names.append(_FROM_SEQUENCER.sub("", names[-1]))
    return names


def _shortened(path: Path) -> list[str]:
    """The file's name, and what is left after each ending is taken off."""
    match = COVERAGE_FILE.fullmatch(path.name) or REPORT_FILE.fullmatch(path.name)
    assert match is not None
    names = [path.name, match[1], _ADDED_IN_FRONT.sub("", match[1])]
    while ending := _ADDED.search(names[-1]):
        names.append(names[-1][: ending.start()])
        if ending[0] == "_val_1":
            names.append(_FIRST_OF_PAIR.sub("", names[-1]))
    return names
