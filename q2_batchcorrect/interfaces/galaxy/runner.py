"""What the Galaxy tools run. Options arrive as a JSON file, so no text of a user's meets a shell.

Outputs are left in `out/` under fixed names. If QIIME 2 is installed and every input is an artifact, the plugin runs,
and provenance is kept; otherwise the plain command does.
"""

import argparse
import json
import shutil
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from q2_batchcorrect.errors import InputError
from q2_batchcorrect.interfaces.command import run_for_user
from q2_batchcorrect.interfaces.galaxy import bismark, tidying
from q2_batchcorrect.interfaces.galaxy.form import Dataset, Datasets, read_form
from q2_batchcorrect.interfaces.galaxy.wording import in_form_words
from q2_batchcorrect.report.origin import inputs_named
from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.ports import Action

OUT = Path("out")
_REFUSAL = " Do not use it."
_NO_PROVENANCE = "This server has no QIIME 2, so the artifacts that this job wrote carry no provenance."
_NO_RATIOS = "The table has too many cells to be written as log-ratios, so that dataset is empty."


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=[*ACTIONS, bismark.TOOL, tidying.TOOL])
    parser.add_argument("form", type=Path, nargs="?", help="The form's values, as JSON; or the list of Bismark files.")
    parser.add_argument("--input", nargs=3, action="append", default=[], metavar=("NAME", "PATH", "DATATYPE"))
    parser.add_argument("--names", type=Path, help="A line for each input: its name, a space, and its dataset's.")
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    inputs: Datasets = {}
    for name, path, datatype in given.input:
        inputs.setdefault(name, []).append(Dataset(Path(path), datatype))
    if given.action == bismark.TOOL:
        return run_for_user(partial(bismark.merge_collection, given.form, OUT))
    if given.action == tidying.TOOL:
        return run_for_user(partial(tidying.tidy_metadata, inputs["metadata"][0], OUT))
    form = json.loads(given.form.read_text())
    with inputs_named(_dataset_names(given.names) if given.names else {}):
        return run_for_user(partial(_run_in_form_words, ACTIONS[given.action], form, inputs, given.threads))


def _dataset_names(path: Path) -> dict[str, str]:
    lines = (line.strip().partition(" ") for line in path.read_text(encoding="utf-8").splitlines())
    return {name: dataset for name, _, dataset in lines if dataset}


def _run_in_form_words(action: Action, form: dict[str, Any], inputs: Datasets, threads: int) -> str:
    from q2_batchcorrect.parallel.blocks import progress_hidden

    try:
        with progress_hidden():  # The history would show every state of a bar.
            said = in_form_words(_run(action, form, inputs, threads), action)
    except InputError as error:
        raise InputError(in_form_words(str(error), action)) from None
    methods = OUT / "methods.txt"
    paragraph = f"\nMethods\n\n{methods.read_text(encoding='utf-8')}" if methods.exists() else ""
    (OUT / "notes.txt").write_text(f"{said}\n{paragraph}", encoding="utf-8")
    return said


def _run(action: Action, form: dict[str, Any], inputs: Datasets, threads: int) -> str:
    """Returns any verdict, and then the notes: the history shows only the first few lines."""
    table = inputs.get("table") or inputs.get("distances")
    if table and table == inputs["metadata"]:
        raise InputError("The table and the metadata are the same dataset. Pick each in its own field.")
    options = read_form(action, form | form.get("advanced", {}) | {"threads": threads}, inputs)
    datatypes = {dataset.datatype for name in inputs if name != "metadata" for dataset in inputs[name]}
    suits_plugin = bool(table) and datatypes == {"qza"} and not options.get("metric")
    uses_plugin = suits_plugin and find_spec("qiime2") is not None
    has_ratios = action.returns == "RatioResult"
    if has_ratios or not uses_plugin:  # The plugin's action has no output for log-ratios.
        from q2_batchcorrect.interfaces.galaxy.plain_files import run_plain

        said = run_plain(action, options, inputs, OUT)
    if uses_plugin:
        from q2_batchcorrect.interfaces.galaxy.through_plugin import run_plugin

        said = run_plugin(action, options, inputs, OUT)

    lines = said.splitlines()
    if (OUT / "report").exists():
        shutil.copy(OUT / "report/index.html", OUT / "report.html")
        if not action.only_reports:
            lines.insert(0, lines.pop())
        if _REFUSAL in lines[0]:  # After a long list of harms, it would be cut off.
            lines[0] = f"Do not use the corrected table. {lines[0].replace(_REFUSAL, '')}"
    if has_ratios and not (OUT / "log-ratios.tsv").exists():
        lines.insert(0, _NO_RATIOS)
    if suits_plugin and not uses_plugin:
        lines.append(_NO_PROVENANCE)
    return "\n".join(lines)


if __name__ == "__main__":
    sys.exit(main())
