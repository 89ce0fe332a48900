"""How QIIME 2 holds each kind of input and output."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import biom
import pandas as pd
import qiime2
import skbio
from q2_types.distance_matrix import DistanceMatrix
from q2_types.feature_data import FeatureData, Taxonomy
from q2_types.feature_table import FeatureTable, Frequency, PercentileNormalized, RelativeFrequency
from q2_types.ordination import PCoAResults
from q2_types.sample_data import SampleData
from q2_types.tree import Phylogeny, Rooted
from qiime2.plugin import Choices, List, Metadata, Str, TypeMap, TypeMatch, Visualization

from q2_batchcorrect.interfaces.qiime import keyed_tables, types
from q2_batchcorrect.interfaces.qiime.methylation import Beta, Coverage, Methylated, MethylationTable, MValue
from q2_batchcorrect.interfaces.qiime.table_view import TableView
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.ports import Port
from q2_batchcorrect.spec.simulations import METHYLATION_SCENARIOS, SimulateOptions


@dataclass(frozen=True)
class PortType:
    semantic_type: Any
    view: type
    output: Callable[[Any, str], Any] = getattr  # From the result and the output's name.


def _table(result: Any, name: str) -> TableView:
    return TableView(result.table)


def _log_ratios(result: Any, name: str) -> TableView:
    return TableView(result.log_ratios)


def _model(result: Any, name: str) -> BatchModel:
    return result if isinstance(result, BatchModel) else result.model


def _status(result: Any, name: str) -> types.CorrectionStatusDirectoryFormat:
    from q2_batchcorrect.io.output import write_account

    stored = types.CorrectionStatusDirectoryFormat()
    write_account(result, stored.path)
    return stored


def _report(result: Any, name: str) -> types.SavedReportDirectoryFormat:
    from q2_batchcorrect.report.html import write_report

    stored = types.SavedReportDirectoryFormat()
    write_report(result.report, stored.path)
    print(result.report.verdict)
    return stored


# The scenario decides the type of a simulated table.
_SCENARIOS = next(option.choices for option in describe(SimulateOptions) if option.name == "scenario")
SCENARIO, _SIMULATED = TypeMap(
    {
        Str % Choices(*(name for name in _SCENARIOS if name not in METHYLATION_SCENARIOS)): FeatureTable[Frequency],
        Str % Choices(*METHYLATION_SCENARIOS): MethylationTable[Beta],
    }
)

_VALUES = [FeatureTable[Frequency], FeatureTable[RelativeFrequency], MethylationTable[Beta], MethylationTable[MValue]]

_PORT_TYPES = {
    "abundances": PortType(FeatureTable[TypeMatch([Frequency, RelativeFrequency])], TableView, _table),
    "model": PortType(types.BatchModel, BatchModel, _model),
    "report": PortType(Visualization, types.SavedReportDirectoryFormat, _report),
    "counts": PortType(FeatureTable[Frequency], TableView, _table),
    "log_ratios": PortType(FeatureTable[types.CorrectedLogRatios], TableView, _log_ratios),
    "percentiles": PortType(FeatureTable[PercentileNormalized], TableView, _table),
    "any_abundances": PortType(FeatureTable[Frequency | RelativeFrequency], biom.Table),
    "any_table": PortType(
        FeatureTable[Frequency | RelativeFrequency] | MethylationTable[Beta | MValue | Methylated], TableView
    ),
    "values": PortType(TypeMatch(_VALUES), TableView, _table),
    "correctable": PortType(TypeMatch([*_VALUES, MethylationTable[Methylated]]), TableView, _table),
    "betas": PortType(MethylationTable[TypeMatch([Beta, MValue])], TableView, _table),
    "methylated": PortType(MethylationTable[Methylated], TableView, _table),
    "coverage": PortType(MethylationTable[Coverage], TableView),
    "simulated_table": PortType(_SIMULATED, TableView, _table),
    "ordination": PortType(PCoAResults, skbio.OrdinationResults),
    "metadata": PortType(Metadata, qiime2.Metadata),
    "phylogeny": PortType(Phylogeny[Rooted], skbio.TreeNode),
    "taxonomy": PortType(FeatureData[Taxonomy], pd.DataFrame),
    "distances": PortType(List[DistanceMatrix], skbio.DistanceMatrix),
    "distance_matrix": PortType(DistanceMatrix, skbio.DistanceMatrix, lambda result, name: result.distances),
    "status": PortType(FeatureData[types.CorrectionStatus], types.CorrectionStatusDirectoryFormat, _status),
    "simulated_metadata": PortType(SampleData[types.SimulatedDesign], pd.DataFrame),
    "simulated_truth": PortType(FeatureData[types.SimulatedTruth], pd.DataFrame),
}


def port_type(port: Port) -> PortType:
    if (port.name, port.kind) == ("corrected_table", "any_table"):  # What `evaluate` judges.
        return PortType(_PORT_TYPES[port.kind].semantic_type | FeatureTable[types.CorrectedLogRatios], TableView)
    if not port.is_keyed:
        return _PORT_TYPES[port.kind]

    def output(result: Any, name: str) -> pd.DataFrame:
        from q2_batchcorrect.io.output import keyed_table

        return keyed_table(result, port)

    return PortType(keyed_tables.SEMANTIC_TYPES[port.type_name], pd.DataFrame, output)
