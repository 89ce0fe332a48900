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

from q2_batchcorrect.interfaces.qiime import types
from q2_batchcorrect.interfaces.qiime.methylation import AnyTable, Beta, Coverage, Methylated, MethylationTable, MValue
from q2_batchcorrect.io.model import BatchModel
from q2_batchcorrect.spec.declaring import describe
from q2_batchcorrect.spec.simulations import SimulateOptions


@dataclass(frozen=True)
class Kind:
    semantic_type: Any
    view: type
    output: Callable[[Any, str], Any] = getattr  # From the result and the output's name.


def _any_table(result: Any, name: str) -> AnyTable:
    return AnyTable(result.table)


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
_SCENARIOS = next(each.choices for each in describe(SimulateOptions) if each.name == "scenario")
SCENARIO, _SIMULATED = TypeMap(
    {
        Str % Choices(*(name for name in _SCENARIOS if name != "methylation")): FeatureTable[Frequency],
        Str % Choices("methylation"): MethylationTable[Beta],
    }
)

KINDS = {
    "abundances": Kind(FeatureTable[TypeMatch([Frequency, RelativeFrequency])], AnyTable, _any_table),
    "model": Kind(types.BatchModel, BatchModel, lambda result, name: getattr(result, name, result)),
    "report": Kind(Visualization, types.SavedReportDirectoryFormat, _report),
    "counts": Kind(FeatureTable[Frequency], AnyTable, _any_table),
    "percentiles": Kind(FeatureTable[PercentileNormalized], AnyTable, _any_table),
    "any_abundances": Kind(FeatureTable[Frequency | RelativeFrequency], biom.Table),
    "any_table": Kind(
        FeatureTable[Frequency | RelativeFrequency] | MethylationTable[Beta | MValue | Methylated], AnyTable
    ),
    "betas": Kind(MethylationTable[TypeMatch([Beta, MValue])], AnyTable, _any_table),
    "methylated": Kind(MethylationTable[Methylated], AnyTable, _any_table),
    "coverage": Kind(MethylationTable[Coverage], AnyTable),
    "simulated_table": Kind(_SIMULATED, AnyTable, _any_table),
    "ordination": Kind(PCoAResults, skbio.OrdinationResults),
    "metadata": Kind(Metadata, qiime2.Metadata),
    "phylogeny": Kind(Phylogeny[Rooted], skbio.TreeNode),
    "taxonomy": Kind(FeatureData[Taxonomy], pd.DataFrame),
    "distances": Kind(List[DistanceMatrix], skbio.DistanceMatrix),
    "distance_matrix": Kind(DistanceMatrix, skbio.DistanceMatrix, lambda result, name: result.distances),
    "status": Kind(FeatureData[types.CorrectionStatus], types.CorrectionStatusDirectoryFormat, _status),
    "simulated_metadata": Kind(SampleData[types.SimulatedDesign], pd.DataFrame),
    "simulated_truth": Kind(FeatureData[types.SimulatedTruth], pd.DataFrame),
}
