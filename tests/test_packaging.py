"""The recipes say what pyproject.toml says."""

import pytest

from q2_batchcorrect.spec.version import __version__
from scripts.generate import ROOT

tomllib = pytest.importorskip("tomllib", reason="needs Python 3.11")
yaml = pytest.importorskip("yaml")

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
RECIPE = yaml.safe_load((ROOT / "conda-recipe/recipe.yaml").read_text())


def test_conda_recipe_has_the_version_and_the_commands():
    assert RECIPE["package"] == {"name": PROJECT["name"], "version": __version__}
    commands = [f"{name} = {target}" for name, target in PROJECT["scripts"].items()]
    assert RECIPE["build"]["python"]["entry_points"] == commands


def test_conda_recipe_needs_what_pip_needs_and_nothing_else():
    needed = [f"python{PROJECT['requires-python']}", *PROJECT["dependencies"]]
    found = [each.replace(" ", "").replace("matplotlib-base", "matplotlib") for each in RECIPE["requirements"]["run"]]
    assert sorted(found) == sorted(needed)
