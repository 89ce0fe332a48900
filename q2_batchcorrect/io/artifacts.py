"""Read QIIME 2 artifacts, with or without QIIME 2."""

import zipfile
from pathlib import Path, PurePosixPath

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.unreadable import reading
from q2_batchcorrect.spec.ports import READS

_ABUNDANCES = ("FeatureTable[Frequency]", "FeatureTable[RelativeFrequency]")
_TABLES = (*_ABUNDANCES, "MethylationTable")
# For each kind of input, the semantic types that it may have.
_TYPES = {
    "model": ("BatchModel",),
    "phylogeny": ("Phylogeny",),
    "taxonomy": ("FeatureData[Taxonomy]",),
    "distances": ("DistanceMatrix",),
    "distance_matrix": ("DistanceMatrix", *_ABUNDANCES),
    "metadata": ("SampleData",),
}
SCALES = {
    "MethylationTable[Beta]": "beta",
    "MethylationTable[MValue]": "m-values",
    "MethylationTable[Methylated]": READS,
    "MethylationTable[Coverage]": READS,
}


def is_artifact(path: Path) -> bool:
    return path.suffix.lower() == ".qza"


def semantic_type(path: Path) -> str:
    with reading(path), zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if PurePosixPath(name).parts[1:] == ("metadata.yaml",)]
        lines = archive.read(names[0]).decode().splitlines() if names else []
    types = [line.removeprefix("type:").strip(" '\"") for line in lines if line.startswith("type:")]
    if not types:
        raise InputError(f"{path.name} is no QIIME 2 artifact. Export it again.")
    return types[0]


def unpack(path: Path, port_kind: str, folder: Path) -> Path:
    """The artifact's one data file or, if it has several, their folder."""
    found = semantic_type(path)
    wanted = _TYPES.get(port_kind, _TABLES)
    if not found.startswith(wanted):
        raise InputError(f"{path.name} is a {found}, but a {' or '.join(wanted)} is needed here.")
    with reading(path), zipfile.ZipFile(path) as archive:
        members = [member for member in archive.infolist() if PurePosixPath(member.filename).parts[1:2] == ("data",)]
        files = [Path(archive.extract(member, folder)) for member in members if not member.is_dir()]
    if not files:
        raise InputError(f"{path.name} holds no data. Export it again.")
    return files[0] if len(files) == 1 else files[0].parent
