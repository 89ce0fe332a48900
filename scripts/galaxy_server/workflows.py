"""The workflows, imported and run."""

from collections.abc import Callable
from functools import partial

from scripts.galaxy_server.user import DATA, LONGEST_WAIT, Dataset, User

_CORRECTED = {"check": "Go ahead", "correct": "The correction worked"}
_TESTED = {"differential": "at a false discovery rate of 5%"}


def tests(user: User) -> dict[str, Callable[[], None]]:
    return {f"workflow {test.__name__}": partial(test, user) for test in (audit, meta_analysis, array_study)}


def audit(user: User) -> None:
    history = user.new_history("audit")
    table, metadata = user.upload(history, _texts("table.tsv", "metadata.tsv"))
    inputs = {"Table": table, "Metadata": metadata, "Batch column": 2, "Variable of interest": 3}
    _run(user, history, "check-correct-audit", inputs, _CORRECTED | {"audit": "No leak found"})


def meta_analysis(user: User) -> None:
    history = user.new_history("meta-analysis")
    table, metadata = user.upload(history, _texts("table.tsv", "semicolons.csv"))
    inputs = {"Table": table, "Metadata": metadata, "Study column": 2, "Variable of interest": 3}
    _run(user, history, "meta-analysis", inputs, _CORRECTED | _TESTED | {"correct_distances": "The correction worked"})


def array_study(user: User) -> None:
    history = user.new_history("array study")
    study = user.run(history, "simulate", scenario="array", n_samples=192, n_features=500)
    header = user.download(study["sample_sheet"]).decode().partition("[Data]")[2].splitlines()[1].split(",")
    inputs = {
        "Beta values": study["table"],
        "Sample sheet": study["sample_sheet"],
        "Batch column": header.index("Sample_Plate") + 1,
        "Variable of interest": header.index("Sample_Group") + 1,
    }
    _run(user, history, "array-study", inputs, _CORRECTED | _TESTED)


def _texts(*names: str) -> dict[str, str]:
    return {name: (DATA / name).read_text() for name in names}


def _run(user: User, history: str, name: str, inputs: dict[str, Dataset | int], verdicts: dict[str, str]) -> None:
    given = {key: {"src": "hda", "id": each["id"]} if isinstance(each, dict) else each for key, each in inputs.items()}
    workflow = user.api.workflows.import_workflow_from_local_path(str(DATA.parent / f"{name}.ga"))
    started = user.api.workflows.invoke_workflow(workflow["id"], given, history_id=history, inputs_by="name")
    outputs = user.api.invocations.wait_for_invocation(started["id"], maxwait=LONGEST_WAIT)["outputs"]
    for step, verdict in verdicts.items():
        report = user.finished(outputs[f"{step}: report"])
        assert verdict in user.download(report, preview="true").decode(), f"{step} says: {report['misc_info']}"
