"""Every action through Python, the plain command, `qiime`, and the command that a Galaxy job runs.

Give `small` or `large`, or `start` to time start-up and compiling.
"""

import json
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import qiime2
import skbio

import q2_batchcorrect as q2
from benchmarks.timing import BIN, command_cost, large_study, once, save_study, show
from q2_batchcorrect.interfaces.command import flag
from q2_batchcorrect.spec.actions import ACTIONS

SHAPES = {"small": (120, 300, 0.7), "large": (1_500, 3_000, 0.9)}
DESIGN = {"batch_column": "batch", "covariates": "group"}
OPTIONS = {"apply": {}, "simulate": {}, "percentile": DESIGN | {"control_column": "group", "control_level": "control"}}


def make_inputs(folder, shape):
    """For each kind of input: the object, its plain file and its file for `qiime`."""
    table, metadata = large_study(*shape, n_batches=4, seed=7)
    made, files = (
        q2.simulate(scenario="methylation", n_samples=shape[0], n_features=shape[1]),
        save_study(table, metadata, folder),
    )
    model = q2.fit(table, metadata, **DESIGN)
    model.save(folder / "model")
    inputs = {"counts": (table, files[0], "FeatureTable[Frequency]"), "model": (model, folder / "model", "BatchModel")}
    distances = q2.correct_distances(table, metadata, "batch", metric="Bray-Curtis").distances
    distances.to_csv(folder / "distances.tsv", sep="\t")
    inputs["distance_matrix"] = (
        skbio.DistanceMatrix(distances, distances.index),
        folder / "distances.tsv",
        "DistanceMatrix",
    )
    for kind, frame, content in (
        ("betas", made.table, "Beta"),
        ("methylated", made.methylated, "Methylated"),
        ("coverage", made.coverage, "Coverage"),
    ):
        frame = frame.set_axis(metadata.index)
        frame.T.to_csv(folder / f"{kind}.csv")
        inputs[kind] = frame, folder / f"{kind}.csv", f"MethylationTable[{content}]"
    for kind, (value, path, semantic_type) in inputs.items():
        inputs[kind] = value, path, qiime2.Artifact.import_data(semantic_type, value).save(str(folder / kind))
    return inputs | {"metadata": (metadata, files[1], files[1])}


def commands(action, inputs, folder):
    given = {port.name: inputs.get(port.kind, inputs["counts"]) for port in action.inputs if not port.optional}
    options = OPTIONS.get(action.name, DESIGN)
    plain = [BIN / "batchcorrect", action.command, *(each[1] for each in given.values())]
    plugin = [BIN / "qiime", "batchcorrect", action.command]
    for name, each in given.items():
        plugin += ["--m-metadata-file" if name == "metadata" else f"--i{flag(name)[1:]}", each[2]]
    for name, value in options.items():
        plain += [flag(name), value]
        plugin += [f"--p{flag(name)[1:]}", value]
    python = partial(getattr(q2, action.name), **{name: each[0] for name, each in given.items()}, **options)
    return python, *([*each, "--output-dir", Path(tempfile.mkdtemp(dir=folder), "out")] for each in (plain, plugin))


def galaxy_command(action, inputs, folder):
    """In a folder of its own, as a job is. Galaxy names a column by its number."""
    job, numbers = Path(tempfile.mkdtemp(dir=folder)), {"batch": 2, "group": 3}
    form = {name: numbers.get(value, value) for name, value in OPTIONS.get(action.name, DESIGN).items()}
    (job / "form.json").write_text(json.dumps(form))
    command = ["env", "-C", job, BIN / "batchcorrect-galaxy", action.name, "form.json", "--threads", 2]
    for port in (port for port in action.inputs if not port.optional):
        path = Path(inputs.get(port.kind, inputs["counts"])[2 if port.kind == "model" else 1])
        command += ["--input", port.name, path, path.suffix[1:].replace("biom", "biom2")]
    return command


def sweep(folder, size, names):
    inputs = make_inputs(folder, SHAPES[size])
    print("| Action | Python | `batchcorrect` | `qiime` | Galaxy job |")
    for name in names or ACTIONS:
        python, plain, plugin = commands(ACTIONS[name], inputs, folder)
        python()  # Compiles, and imports what a Python user imports once.
        others = (command_cost(*each)[0] for each in (plain, plugin, galaxy_command(ACTIONS[name], inputs, folder)))
        print(
            f"| `{name}` | {once(python):.2f}", *(f"{each:.1f}" for each in others), sep=" | ", end=" |\n", flush=True
        )


def start_up(folder):
    code = (
        "import time, q2_types.plugin_setup, q2_feature_table.plugin_setup; start = time.perf_counter();"
        "import q2_batchcorrect.plugin_setup; print(time.perf_counter() - start)"
    )
    yield {
        "what": "batchcorrect --help",
        "seconds": min(command_cost(BIN / "batchcorrect", "--help")[0] for _ in range(3)),
    }
    yield {
        "what": "registering the plugin",
        "seconds": min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3)),
    }
    inputs = make_inputs(folder, SHAPES["small"])
    for name in ("correct", "conqur", "combat_met"):
        os.environ["NUMBA_CACHE_DIR"] = str(folder / f"cache-{name}")
        first, later = (command_cost(*commands(ACTIONS[name], inputs, folder)[1])[0] for _ in range(2))
        yield {"what": f"first run of {name}, beyond a later one", "seconds": first - later}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        show(start_up(Path(scratch))) if sys.argv[1] == "start" else sweep(Path(scratch), sys.argv[1], sys.argv[2:])
