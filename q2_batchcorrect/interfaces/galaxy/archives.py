"""Write QIIME 2 artifacts and visualizations without QIIME 2, in its one archive format that has no provenance."""

import uuid
import zipfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from q2_batchcorrect.io.artifacts import semantic_type

_VERSION = "QIIME 2\narchive: 0\nframework: 2.0.5\n"  # Readers want a framework, so it is one of that format's time.
_METHYLATION_FILES = {
    "MethylationTable[Beta]": ("BetaDirectoryFormat", "beta.tsv"),
    "MethylationTable[MValue]": ("MValueDirectoryFormat", "m-values.tsv"),
    "MethylationTable[Methylated]": ("ReadsDirectoryFormat", "reads.tsv"),
}


class Contents(NamedTuple):
    semantic_type: str
    format: str
    files: dict[str, Path]  # By their names in the archive.


def write_archive(contents: Contents, path: Path) -> None:
    root = uuid.uuid4()
    description = f"uuid: {root}\ntype: {contents.semantic_type}\nformat: {contents.format}\n"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(f"{root}/VERSION", _VERSION)
        archive.writestr(f"{root}/metadata.yaml", description)
        for name, file in contents.files.items():
            archive.write(file, str(PurePosixPath(str(root), "data", name)))


def model(folder: Path) -> Contents:
    return Contents("BatchModel", "BatchModelDirectoryFormat", _files_in(folder))


def visualization(folder: Path) -> Contents:
    return Contents("Visualization", "null", _files_in(folder))


def distances(file: Path) -> Contents:
    return Contents("DistanceMatrix", "DistanceMatrixDirectoryFormat", {"distance-matrix.tsv": file})


def keyed_table(file: Path, semantic_type: str) -> Contents:
    return Contents(semantic_type, "KeyedTableDirectoryFormat", {"values.tsv": file})


def table_like(original: Path, folder: Path, percentiles: bool) -> Contents:
    """The table that a job left in `folder`, with the type of the artifact that it came from."""
    found = "FeatureTable[PercentileNormalized]" if percentiles else semantic_type(original)
    if found in _METHYLATION_FILES:
        format, name = _METHYLATION_FILES[found]
        return Contents(found, format, {name: folder / "table.tsv"})
    import h5py

    file = folder / "table.biom"
    return Contents(found, "BIOMV210DirFmt" if h5py.is_hdf5(file) else "BIOMV100DirFmt", {"feature-table.biom": file})


def _files_in(folder: Path) -> dict[str, Path]:
    return {path.name: path for path in sorted(folder.iterdir())}
