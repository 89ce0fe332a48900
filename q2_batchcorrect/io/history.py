"""Whether a table's file came from a correction, by its QIIME 2 provenance or by its folder's list of files."""

import re
import zipfile
from collections.abc import Callable
from pathlib import Path

from q2_batchcorrect.io.artifacts import is_artifact
from q2_batchcorrect.io.folders import written_beside
from q2_batchcorrect.io.unreadable import reading

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_INPUTS = re.compile(r"^ +inputs:(.*?)^ +parameters:", re.MULTILINE | re.DOTALL)
_OURS = re.compile(r"^ +plugin: .*plugins:batchcorrect'?$", re.MULTILINE)
_CORRECTED_OUTPUT = re.compile(r"^ +output-name: corrected_table$", re.MULTILINE)
_TABLE_TYPE = re.compile(r"^type: '?(FeatureTable|MethylationTable)\[", re.MULTILINE)


def is_corrected_file(path: Path) -> bool:
    if path.is_dir():
        return False
    if not is_artifact(path):
        written = written_beside(path)
        return path.resolve().stem == "table" and bool(written) and "truth.tsv" not in written  # Or it was simulated.
    with reading(path), zipfile.ZipFile(path) as archive:
        members = {name.partition("/provenance/")[2]: name for name in archive.namelist()}
        return _descends(lambda name: archive.read(members[name]).decode(errors="replace") if name in members else "")


def is_corrected_provenance(folder: Path) -> bool:
    def read(name: str) -> str:
        path = folder / name
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

    return _descends(read)


def _descends(read: Callable[[str], str]) -> bool:
    """Follows tables only: a raw table that was filtered by a correction's status is still raw."""
    waiting = [""]
    seen = set()
    while waiting:
        folder = waiting.pop()
        if folder in seen or not _TABLE_TYPE.search(read(f"{folder}metadata.yaml")):
            continue
        seen.add(folder)
        action = read(f"{folder}action/action.yaml")
        if _OURS.search(action) and _CORRECTED_OUTPUT.search(action):
            return True
        if inputs := _INPUTS.search(action):
            waiting += [f"artifacts/{uuid}/" for uuid in _UUID.findall(inputs[1])]
    return False
