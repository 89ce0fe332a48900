"""Semantic types, and the files that each is stored as."""

import qiime2
from q2_types.feature_data import FeatureData
from q2_types.feature_table import BIOMV210DirFmt, FeatureTable
from q2_types.sample_data import SampleData
from qiime2.plugin import SemanticType, ValidationError, model

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.io.model import load_model

CorrectionStatus = SemanticType("CorrectionStatus", variant_of=FeatureData.field["type"])
SimulatedDesign = SemanticType("SimulatedDesign", variant_of=SampleData.field["type"])
SimulatedTruth = SemanticType("SimulatedTruth", variant_of=FeatureData.field["type"])
CorrectedLogRatios = SemanticType("CorrectedLogRatios", variant_of=FeatureTable.field["content"])
BatchModel = SemanticType("BatchModel")
SavedReport = SemanticType("SavedReport")

STATUS_COLUMNS = ["feature-id", "outcome", "detail", "zeros_filled", "values_zeroed"]


class CorrectionStatusFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        with self.open() as file:
            found = file.readline().rstrip("\n").split("\t")
        if found[: len(STATUS_COLUMNS)] != STATUS_COLUMNS:
            raise ValidationError(f"Line 1 must name the columns {STATUS_COLUMNS}, but names {found}.")


class NonEmptyFormat(model.BinaryFileFormat):
    def _validate_(self, level: str) -> None:
        if not self.path.stat().st_size:
            raise ValidationError("The file is empty.")


class CorrectionStatusDirectoryFormat(model.DirectoryFormat):
    status = model.File("status.tsv", format=CorrectionStatusFormat)
    samples = model.File("samples.tsv", format=NonEmptyFormat)
    notes = model.File("notes.txt", format=NonEmptyFormat)


class SimulationFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        try:
            qiime2.Metadata.load(str(self))
        except qiime2.metadata.MetadataFileError as error:
            raise ValidationError(str(error)) from None


SimulationDirectoryFormat = model.SingleFileDirectoryFormat("SimulationDirectoryFormat", "values.tsv", SimulationFormat)


class SavedReportDirectoryFormat(model.DirectoryFormat):
    parts = model.FileCollection(r".+\.(html|tsv|png|pdf)", format=NonEmptyFormat)

    @parts.set_path_maker
    def part_path(self, name: str) -> str:
        return name


class BatchModelDirectoryFormat(model.DirectoryFormat):
    description = model.File("model.json", format=NonEmptyFormat)
    arrays = model.File("arrays.npz", format=NonEmptyFormat)

    def _validate_(self, level: str) -> None:
        try:
            load_model(self.path)
        except InputError as error:
            raise ValidationError(str(error)) from None


FORMATS = [
    SavedReportDirectoryFormat,
    BatchModelDirectoryFormat,
    CorrectionStatusFormat,
    NonEmptyFormat,
    CorrectionStatusDirectoryFormat,
    SimulationFormat,
    SimulationDirectoryFormat,
]
TYPES = [CorrectionStatus, SimulatedDesign, SimulatedTruth, CorrectedLogRatios, BatchModel, SavedReport]
STORED_AS = [
    (BatchModel, BatchModelDirectoryFormat),
    (SavedReport, SavedReportDirectoryFormat),
    (FeatureData[CorrectionStatus], CorrectionStatusDirectoryFormat),
    (FeatureTable[CorrectedLogRatios], BIOMV210DirFmt),
    (SampleData[SimulatedDesign], SimulationDirectoryFormat),
    (FeatureData[SimulatedTruth], SimulationDirectoryFormat),
]
