"""Every action through Python, the plain command, `qiime`, and the command that a Galaxy job runs.

Give a study (`small`, `large` or `plates`), and perhaps some actions.
"""

import json
import os
import sys
import tempfile
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import qiime2
import skbio

import q2_batchcorrect as q2
from benchmarks.timing import BIN, command_cost, large_study, once, save_study
from q2_batchcorrect.interfaces.command import flag
from q2_batchcorrect.spec.actions import ACTIONS

# Samples, features, share of zeros and batches; and the covariates.
STUDIES = {
    "small": ((150, 400, 0.75, 3), ["group"]),
    "large": ((1_200, 4_000, 0.9, 6), ["group", "age"]),
    "plates": ((1_000, 400, 0.75, 50), ["group", "site"]),
}
SITES = 20
COLUMN_NUMBERS = {"batch": 2, "group": 3, "age": 4, "site": 5}  # As Galaxy names them.
PROBES_PER_FEATURE = 5
ON_BETAS = " on betas"
CASES = [*ACTIONS, *(name + ON_BETAS for name in ("correct", "differential", "hidden_factors"))]


def options_of(name, covariates):
    if name in ("apply", "extend", "simulate"):
        return {}
    controls = {"control_column": "group", "control_level": "control"} if name == "percentile" else {}
    return {"batch_column": "batch", "covariates": covariates} | controls


def make_inputs(folder, shape):
    """For each kind of input: the object, its plain file and its file for `qiime`."""
    folder.mkdir()
    table, metadata = large_study(*shape, seed=7)
    metadata["site"] = [f"site{level}" for level in np.random.default_rng(8).integers(SITES, size=shape[0])]
    table_file, metadata_file = save_study(table, metadata, folder)
    (folder / "corrected").mkdir()
    result = q2.correct(table, metadata, "batch", "group")
    inputs = {"counts": (table, table_file, "FeatureTable[Frequency]")}
    corrected_file, _ = save_study(result.table, metadata, folder / "corrected")
    inputs["corrected_table"] = result.table, corrected_file, "FeatureTable[Frequency]"

    # The last batch comes later, for `apply` and `extend`.
    (folder / "later").mkdir()
    is_later = metadata["batch"] == metadata["batch"].max()
    earlier, later = (table.filter(metadata.index[rows], inplace=False) for rows in (~is_later, is_later))
    inputs["later"] = later, save_study(later, metadata, folder / "later")[0], "FeatureTable[Frequency]"
    for kind, model in (("model", result.model), ("earlier_model", q2.fit(earlier, metadata, "batch", "group"))):
        model.save(folder / kind)
        inputs[kind] = model, folder / kind, "BatchModel"

    distances = q2.correct_distances(table, metadata, "batch", metric="Bray-Curtis").distances
    distances.to_csv(folder / "distances.tsv", sep="\t")
    matrix = skbio.DistanceMatrix(distances, distances.index)
    inputs["distance_matrix"] = matrix, folder / "distances.tsv", "DistanceMatrix"

    made = q2.simulate(scenario="methylation", n_samples=shape[0], n_features=shape[1] * PROBES_PER_FEATURE)
    for kind, frame, content in (
        ("betas", made.table.round(4), "Beta"),
        ("methylated", made.methylated, "Methylated"),
        ("coverage", made.coverage, "Coverage"),
    ):
        frame = frame.set_axis(metadata.index)
        frame.T.to_csv(folder / f"{kind}.csv")
        inputs[kind] = frame, folder / f"{kind}.csv", f"MethylationTable[{content}]"
    for kind, (value, path, semantic_type) in inputs.items():
        inputs[kind] = value, path, qiime2.Artifact.import_data(semantic_type, value).save(str(folder / kind))
    return inputs | {"metadata": (metadata, metadata_file, metadata_file)}


def inputs_of(case, inputs):
    """By the name of the action's port."""
    action = ACTIONS[case.removesuffix(ON_BETAS)]
    needed = [port for port in action.inputs if not port.optional]
    given = {port.name: inputs.get(port.name, inputs.get(port.kind, inputs["counts"])) for port in needed}
    if case == "extend":
        given |= {"table": inputs["later"], "model": inputs["earlier_model"]}
    if case.endswith(ON_BETAS):
        given["table"] = inputs["betas"]
    return action, given


def python_call(action, given, options):
    return partial(getattr(q2, action.name), **{name: each[0] for name, each in given.items()}, **options)


def command_lines(action, given, options, folder):
    plain = [BIN / "batchcorrect", action.command, *(each[1] for each in given.values())]
    plugin = [BIN / "qiime", "batchcorrect", action.command]
    for name, each in given.items():
        plugin += ["--m-metadata-file" if name == "metadata" else f"--i{flag(name)[1:]}", each[2]]
    for name, value in options.items():
        plain += [flag(name), *np.atleast_1d(value)]
        plugin += [f"--p{flag(name)[1:]}", *np.atleast_1d(value)]
    return [[*each, "--output-dir", Path(tempfile.mkdtemp(dir=folder), "out")] for each in (plain, plugin)]


def galaxy_command(action, given, options, folder):
    """In a folder of its own, as a job is."""
    job = Path(tempfile.mkdtemp(dir=folder))
    form = {name: [COLUMN_NUMBERS.get(each, each) for each in np.atleast_1d(value)] for name, value in options.items()}
    (job / "form.json").write_text(json.dumps(form))
    command = ["env", "-C", job, BIN / "batchcorrect-galaxy", action.name, "form.json", "--threads", 2]
    for name, each in given.items():
        path = Path(each[2 if name == "model" else 1])
        command += ["--input", name, path, path.suffix[1:].replace("biom", "biom2")]
    return command


def sweep(folder, study, cases):
    shape, covariates = STUDIES[study]
    inputs = make_inputs(folder / "timed", shape)
    tiny = make_inputs(folder / "tiny", (60, 40, 0.5, 3))
    print("| Action | Python | `batchcorrect` | `qiime` | Galaxy job |")
    for case in cases or CASES:
        action, given = inputs_of(case, inputs)
        options = options_of(action.name, covariates)
        # This compiles, and imports what a Python user imports once.
        getattr(python_call(*inputs_of(case, tiny), options_of(action.name, ["group"]))(), "report", None)
        commands = [*command_lines(action, given, options, folder), galaxy_command(action, given, options, folder)]
        seconds = [f"{once(python_call(action, given, options)):.2f}"]
        seconds += [f"{command_cost(*each)[0]:.1f}" for each in commands]
        print(f"| {case} | {' | '.join(seconds)} |", flush=True)


if __name__ == "__main__":
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    warnings.simplefilter("ignore", q2.DesignWarning)
    with tempfile.TemporaryDirectory() as scratch:
        sweep(Path(scratch), sys.argv[1], sys.argv[2:])
