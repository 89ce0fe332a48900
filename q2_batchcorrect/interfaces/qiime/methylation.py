"""Methylation's semantic types, formats and transformers."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd
from qiime2.plugin import SemanticType, ValidationError, model

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.interfaces.qiime.table_view import TableView
from q2_batchcorrect.spec.ports import READS

if TYPE_CHECKING:
    from q2_batchcorrect.io.probes import ProbeFile

MethylationTable = SemanticType("MethylationTable", field_names="content")
Beta = SemanticType("Beta", variant_of=MethylationTable.field["content"])
MValue = SemanticType("MValue", variant_of=MethylationTable.field["content"])
Methylated = SemanticType("Methylated", variant_of=MethylationTable.field["content"])
Coverage = SemanticType("Coverage", variant_of=MethylationTable.field["content"])


class ProbeTableFormat(model.TextFileFormat):
    """TSV or CSV, as the user saved it."""

    scale: str

    def file(self) -> "ProbeFile":
        from q2_batchcorrect.io.probes import ProbeFile

        return ProbeFile(self.path, self.scale)

    def _validate_(self, level: str) -> None:
        try:
            file = self.file()
            for block in [file.first_block] if level == "min" else file.blocks():
                if self.scale == READS:  # Without their coverage, reads can only be checked to be whole.
                    block = replace(block, coverage=block.values)
                block.check(self.scale, file.sample_ids)
        except InputError as error:
            raise ValidationError(
                f"{error} In QIIME 2 the type is the scale: Beta, MValue, Methylated or Coverage."
            ) from None


class BetaFormat(ProbeTableFormat):
    scale = "beta"


class MValueFormat(ProbeTableFormat):
    scale = "m-values"


class ReadsFormat(ProbeTableFormat):
    scale = READS


BetaDirectoryFormat = model.SingleFileDirectoryFormat("BetaDirectoryFormat", "beta.tsv", BetaFormat)
MValueDirectoryFormat = model.SingleFileDirectoryFormat("MValueDirectoryFormat", "m-values.tsv", MValueFormat)
ReadsDirectoryFormat = model.SingleFileDirectoryFormat("ReadsDirectoryFormat", "reads.tsv", ReadsFormat)

FORMATS = [BetaFormat, MValueFormat, ReadsFormat, BetaDirectoryFormat, MValueDirectoryFormat, ReadsDirectoryFormat]
TYPES = [MethylationTable, Beta, MValue, Methylated, Coverage]
STORED_AS = [
    (MethylationTable[Beta], BetaDirectoryFormat),
    (MethylationTable[MValue], MValueDirectoryFormat),
    (MethylationTable[Methylated], ReadsDirectoryFormat),
    (MethylationTable[Coverage], ReadsDirectoryFormat),
]


def _transformers(stored_as: Any) -> list[Callable[..., Any]]:
    def to_view(stored: stored_as) -> TableView:
        return TableView(stored.file())

    def to_frame(stored: stored_as) -> pd.DataFrame:
        return stored.file().to_frame()

    def from_frame(frame: pd.DataFrame) -> stored_as:
        from q2_batchcorrect.data.ids import require_numeric
        from q2_batchcorrect.io.output import write_numbers

        require_numeric(frame)
        stored = stored_as()
        write_numbers(frame.astype(float).T, "probe-id", stored.path)
        return stored

    def from_view(view: TableView) -> stored_as:
        if isinstance(view.table, pd.DataFrame):
            return from_frame(view.table)
        stored = stored_as()
        shutil.move(view.table.path, stored.path)
        return stored

    return [to_view, to_frame, from_frame, from_view]


TRANSFORMERS = [*_transformers(BetaFormat), *_transformers(MValueFormat), *_transformers(ReadsFormat)]
