"""The layout, and the public API as editors see it."""

import ast
import doctest
import graphlib
import subprocess
import sys

import pytest

import q2_batchcorrect
from q2_batchcorrect.spec.actions import ACTIONS
from scripts.generate import ROOT

PACKAGE = ROOT / "q2_batchcorrect"
# From the ways in down to the ground. A module may import only from its own line or those below.
LAYERS = [
    "plugin_setup interfaces",
    "__init__ api",
    "assess",
    "inference",
    "methods",
    "simulation",
    "io report",
    "data",
    "design",
    "metrics stats",
    "parallel",
    "solvers",
    "spec",
    "errors",
]


def module_name(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = {module_name(path): path for path in PACKAGE.rglob("*.py")}


def imports_of(module):
    """Wherever they stand, inside functions too."""
    for node in ast.walk(ast.parse(MODULES[module].read_text())):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, f"{module} has a relative import"
            names = (f"{node.module}.{each.name}" for each in node.names)
            yield from (name if name in MODULES else node.module for name in names)


def layer_of(module):
    top = [*module.split("."), "__init__"][1]
    return next(depth for depth, line in enumerate(LAYERS) if top in line.split())


def test_few_modules_stand_at_the_top():
    assert len(list(PACKAGE.glob("*.py"))) <= 6


def test_no_modules_import_each_other_in_a_circle():
    graph = {module: set(imports_of(module)) & set(MODULES) for module in MODULES}
    graphlib.TopologicalSorter(graph).prepare()


@pytest.mark.parametrize("line", LAYERS)
def test_imports_run_down_the_layers(line):
    for module in (module for module in MODULES if LAYERS[layer_of(module)] == line):
        for name in imports_of(module):
            assert name not in MODULES or layer_of(name) >= layer_of(module), f"{module} imports {name}"
            assert line == LAYERS[0] or not name.startswith(("qiime2", "q2_types")), f"{module} imports {name}"


def test_a_type_checker_sees_the_options_and_the_results(tmp_path):
    lines = [
        "import pandas as pd, q2_batchcorrect as q2",
        "table = pd.DataFrame()",
        "passed: bool = q2.correct(table, table, 'run', ['group'], zeros='trim').report.passed",
        "q2.correct(table, table, 'run', bach_colum='run')",
        "q2.correct(table, table, 'run', zeros='trimm')",
        "q2.check(table, table, 'run').table",
    ]
    (tmp_path / "script.py").write_text("\n".join(lines))
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--ignore-missing-imports",
        "--follow-imports=silent",
        tmp_path / "script.py",
    ]
    errors = [
        line
        for line in subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout.splitlines()
        if "error:" in line
    ]
    assert [line.split(":")[1] for line in errors] == ["4", "5", "6"] and "bach_colum" in errors[0]


def test_options_after_the_covariates_are_given_by_name(study):
    with pytest.raises(TypeError, match="too many positional"):
        q2_batchcorrect.correct(*study, "run", ["group"], ["group"])


@pytest.mark.parametrize("name", ACTIONS)
def test_help_says_what_is_returned_and_its_example_runs(name):
    function = getattr(q2_batchcorrect, name)
    example = doctest.DocTestParser().get_doctest(function.__doc__, {}, name, None, 0)
    outcome = doctest.DocTestRunner().run(example)
    assert outcome.attempted and not outcome.failed
    assert f"Returns\n-------\n{getattr(q2_batchcorrect, ACTIONS[name].returns).__name__}" in function.__doc__
