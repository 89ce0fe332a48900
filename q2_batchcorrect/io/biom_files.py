"""BIOM files, in JSON or HDF5."""

import io
from pathlib import Path

import biom
import h5py

from q2_batchcorrect.data.marks import generator_of
from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.unreadable import reading


def is_biom(path: Path) -> bool:
    return ".biom" in path.name.lower() and path.suffix.lower() in (".biom", ".gz", ".json")


def read_biom(path: Path) -> biom.Table:
    with reading(path):
        try:
            table = biom.load_table(str(path))
        except (TypeError, ValueError, KeyError, OSError, biom.exception.BiomException) as error:
            raise InputError(f"{path.name} is not a readable BIOM file ({error}). Export it again.") from None
    if table.is_empty():
        raise InputError(f"{path.name} holds no BIOM table, or an empty one. Export it again.")
    if h5py.is_hdf5(path):
        with h5py.File(path, "r") as file:  # The library's reader leaves these in a form that its writer cannot take.
            for axis in ("observation", "sample"):
                groups = file[axis].get("group-metadata", {})
                typed = {name: (item.attrs.get("data_type", ""), item.asstr()[0]) for name, item in groups.items()}
                table.add_group_metadata(typed, axis)
    return table


def write_hdf5(table: biom.Table, path: Path) -> None:
    """By way of memory, since HDF5 crashes the process if the disk fills."""
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as file:
        table.to_hdf5(file, generator_of(table))
    path.write_bytes(buffer.getbuffer())
