"""Plain tables by sample or by feature. Each such output has its own semantic type, and all are stored alike."""

import pandas as pd
import qiime2
from q2_types.feature_data import FeatureData
from q2_types.sample_data import SampleData
from qiime2.plugin import SemanticType, ValidationError, model

from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.ports import BY_FEATURE, BY_SAMPLE, ID_HEADINGS

FILE_NAME = "values.tsv"
_PARENTS = {BY_SAMPLE: SampleData, BY_FEATURE: FeatureData}


class KeyedTableFormat(model.TextFileFormat):
    def _validate_(self, level: str) -> None:
        with self.open() as file:
            found = file.readline().rstrip("\n").partition("\t")[0]
        if found not in ID_HEADINGS.values():
            raise ValidationError(f"Line 1 must start with {' or '.join(ID_HEADINGS.values())}, not '{found}'.")


KeyedTableDirectoryFormat = model.SingleFileDirectoryFormat("KeyedTableDirectoryFormat", FILE_NAME, KeyedTableFormat)


def frame_to_stored(frame: pd.DataFrame) -> KeyedTableFormat:
    from q2_batchcorrect.io.output import write_frame

    stored = KeyedTableFormat()
    write_frame(frame, stored.path)
    return stored


def stored_to_frame(stored: KeyedTableFormat) -> pd.DataFrame:
    from q2_batchcorrect.io.output import read_keyed_table

    return read_keyed_table(stored.path)


def stored_to_metadata(stored: KeyedTableFormat) -> qiime2.Metadata:
    """Metadata has one row for an ID. So rows that share one go side by side, named by their first column."""
    frame = stored_to_frame(stored)
    if frame.index.has_duplicates:
        first = frame.columns[0]
        parts = frame.groupby(first, sort=False)
        frame = pd.concat([rows.drop(columns=first).add_suffix(f" ({name})") for name, rows in parts], axis=1)
    return qiime2.Metadata(frame.astype(dict.fromkeys(frame.select_dtypes(bool), str)))


_PORTS = {port.type_name: port for action in ACTIONS.values() for port in action.outputs if port.is_keyed}
_VARIANTS = {name: SemanticType(name, variant_of=_PARENTS[port.kind].field["type"]) for name, port in _PORTS.items()}
SEMANTIC_TYPES = {name: _PARENTS[port.kind][_VARIANTS[name]] for name, port in _PORTS.items()}

FORMATS = [KeyedTableFormat, KeyedTableDirectoryFormat]
TYPES = list(_VARIANTS.values())
STORED_AS = [(semantic_type, KeyedTableDirectoryFormat) for semantic_type in SEMANTIC_TYPES.values()]
TRANSFORMERS = [frame_to_stored, stored_to_frame, stored_to_metadata]
