"""Store a correction of methylation."""

import zipfile
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from q2_batchcorrect.data.counts.model import Coding
from q2_batchcorrect.data.methylation.model import N_MEASURES, Outcome, ProbeColumn, ProbeMaps, ProbeRows, new_table
from q2_batchcorrect.io.stored import MISMATCH, Arrays, require

_TABLE = "probes"


def map_settings(maps: ProbeMaps) -> dict[str, Any]:
    settings = {field.name: getattr(maps, field.name) for field in fields(maps) if field.name != "rows"}
    return settings | {"columns": [*map(asdict, maps.columns)], "codings": [*map(asdict, maps.codings)]}


def map_arrays(maps: ProbeMaps) -> Arrays:
    return {_TABLE: maps.rows.table}


def read_map_arrays(path: Path) -> Arrays:
    """A piece at a time, into a table that need not fit in memory."""
    with zipfile.ZipFile(path) as archive, archive.open(f"{_TABLE}.npy") as file:
        np.lib.format.read_magic(file)
        shape, by_column, dtype = np.lib.format.read_array_header_1_0(file)
        require(len(shape) == 2 and not by_column and dtype == np.float32, MISMATCH)
        require(shape[0] * shape[1] * dtype.itemsize <= archive.getinfo(file.name).file_size, MISMATCH)
        table = new_table(shape)
        for piece in ProbeRows(table, 0).pieces():
            table[piece] = np.frombuffer(file.read(table[piece].nbytes), dtype).reshape(table[piece].shape)
            require(np.isfinite(table[piece]).all(), "an array is not finite")
    return {_TABLE: table}


def assemble_maps(settings: dict[str, Any], arrays: Arrays, n_probes: int) -> ProbeMaps:
    maps = ProbeMaps(**settings, rows=ProbeRows(arrays[_TABLE], len(settings["score_deviations"])))
    columns = [ProbeColumn(**column) for column in settings["columns"]]
    places = sorted(place for column in columns for place in column.places)
    require(places == list(range(len(places))), MISMATCH)
    require(all(len(column.places) == len(column.batches) for column in columns), MISMATCH)
    require(maps.rows.table.shape == (n_probes, N_MEASURES + maps.rows.n_loadings + 2 * len(places)), MISMATCH)
    require(np.isin(maps.rows.outcomes, list(Outcome)).all(), MISMATCH)
    return replace(maps, columns=columns, codings=[Coding(**coding) for coding in settings["codings"]])
