"""Methylation's semantic types and formats, and a view that holds either kind of table."""

import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import biom
import pandas as pd
from q2_types.feature_table import BIOMV210Format
from qiime2.plugin import SemanticType, ValidationError, model

from q2_batchcorrect.errors import InputError

MethylationTable = SemanticType("MethylationTable", field_names="content")
Beta, MValue, Methylated, Coverage = (
    SemanticType(name, variant_of=MethylationTable.field["content"])
    for name in ("Beta", "MValue", "Methylated", "Coverage")
)


@dataclass(frozen=True)
class AnyTable:
    """A biom.Table, or a methylation table as a DataFrame or as a file that is read in blocks."""

    table: Any


class ProbeTableFormat(model.TextFileFormat):
    """TSV or CSV, as the user saved it."""

    scale: str

    def file(self) -> Any:
        from q2_batchcorrect.io.probes import ProbeFile

        return ProbeFile(self.path, self.scale)

    def _validate_(self, level: str) -> None:
        try:
            file = self.file()
            for block in [file.first_block] if level == "min" else file.blocks():
                (replace(block, coverage=block.values) if self.scale == "reads" else block).check(
                    self.scale, file.sample_ids
                )
        except InputError as error:
            raise ValidationError(
                f"{error} In QIIME 2 the type is the scale: Beta, MValue, Methylated or Coverage."
            ) from None


class BetaFormat(ProbeTableFormat):
    scale = "beta"


class MValueFormat(ProbeTableFormat):
    scale = "m-values"


class ReadsFormat(ProbeTableFormat):
    scale = "reads"


BetaDirectoryFormat = model.SingleFileDirectoryFormat("BetaDirectoryFormat", "beta.tsv", BetaFormat)
MValueDirectoryFormat = model.SingleFileDirectoryFormat("MValueDirectoryFormat", "m-values.tsv", MValueFormat)
ReadsDirectoryFormat = model.SingleFileDirectoryFormat("ReadsDirectoryFormat", "reads.tsv", ReadsFormat)

FORMATS = [BetaFormat, MValueFormat, ReadsFormat, BetaDirectoryFormat, MValueDirectoryFormat, ReadsDirectoryFormat]
TYPES = [MethylationTable, Beta, MValue, Methylated, Coverage]
STORED_AS = [
    (MethylationTable[Beta], BetaDirectoryFormat),
    (MethylationTable[MValue], MValueDirectoryFormat),
    (MethylationTable[Methylated | Coverage], ReadsDirectoryFormat),
]


def biom_to_any(stored: BIOMV210Format) -> AnyTable:
    from q2_batchcorrect.io.biom_files import read_biom

    return AnyTable(read_biom(stored.path))


def any_to_biom(view: AnyTable) -> BIOMV210Format:
    from q2_batchcorrect.io.biom_files import write_hdf5

    stored, table = BIOMV210Format(), view.table
    write_hdf5(
        biom.Table(table.T.to_numpy(), table.columns, table.index) if isinstance(table, pd.DataFrame) else table,
        Path(str(stored)),
    )
    return stored


def _transformers(stored_as: Any) -> list[Any]:
    def to_any(stored: stored_as) -> AnyTable:
        return AnyTable(stored.file())

    def to_frame(stored: stored_as) -> pd.DataFrame:
        return stored.file().to_frame()

    def from_frame(frame: pd.DataFrame) -> stored_as:
        from q2_batchcorrect.data.ids import require_numeric
        from q2_batchcorrect.io.output import write_numbers

        require_numeric(frame)
        stored = stored_as()
        write_numbers(frame.astype(float).T, "probe-id", stored.path)
        return stored

    def from_any(view: AnyTable) -> stored_as:
        if isinstance(view.table, pd.DataFrame):
            return from_frame(view.table)
        stored = stored_as()
        shutil.move(view.table.path, stored.path)
        return stored

    return [to_any, to_frame, from_frame, from_any]


TRANSFORMERS = [
    biom_to_any,
    any_to_biom,
    *(each for kind in (BetaFormat, MValueFormat, ReadsFormat) for each in _transformers(kind)),
]
