"""The recipes say what pyproject.toml says."""

import re

import pytest
from packaging.requirements import Requirement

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


@pytest.mark.parametrize("path", sorted(ROOT.glob("environment-files/*")), ids=lambda path: path.name)
def test_environment_files_follow_the_rules_of_the_library(path):
    distribution, epoch = re.fullmatch(r"q2-batchcorrect-rachis-(\w+)-(20\d\d\.\d+)\.yml", path.name).groups()
    environment = yaml.safe_load(path.read_text())
    assert "name" not in environment and f"rachis-{distribution}" in environment["dependencies"]
    assert environment["channels"][0] == f"https://packages.qiime2.org/qiime2/{epoch}/{distribution}/released"


def test_the_container_is_made_from_files_that_exist():
    recipe = (ROOT / "Containerfile").read_text()
    copied = [name for line in re.findall(r"^COPY (.*) \S+$", recipe, re.MULTILINE) for name in line.split()]
    environment = re.search(r"--file /source/(\S+)", recipe)[1]
    assert "pyproject.toml" in copied and all((ROOT / name).exists() for name in [*copied, environment])


@pytest.mark.parametrize(
    ("system", "machine", "takes_old"),
    [("darwin", "x86_64", True), ("darwin", "arm64", False), ("linux", "x86_64", False)],
)
def test_only_intel_macs_may_have_their_last_pytorch(system, machine, takes_old):
    requirements = map(Requirement, PROJECT["optional-dependencies"]["abaco"])
    (torch,) = [
        each for each in requirements if each.marker.evaluate({"sys_platform": system, "platform_machine": machine})
    ]
    assert ("2.2.2" in torch.specifier) == takes_old
