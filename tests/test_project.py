"""The generated files, the docs and the imports stay true to the code."""

import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from q2_batchcorrect.spec.actions import ACTIONS
from q2_batchcorrect.spec.declaring import describe
from scripts.generate import ROOT, generated_files

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_generated_files_are_current():
    stale = [path.name for path, text in generated_files().items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "Run `make generated`."


@pytest.mark.parametrize("action", ACTIONS.values(), ids=ACTIONS)
def test_galaxy_form_has_each_option_with_its_default_range_and_choices(action):
    macros = {each.get("name"): each for each in ElementTree.parse(ROOT / "galaxy/macros.xml").iter("xml")}
    form = ElementTree.parse(ROOT / f"galaxy/{action.name}.xml").find("inputs")
    params = [
        *form.iter("param"),
        *(param for each in form.iter("expand") for param in macros[each.get("macro")].iter("param")),
    ]
    params = {each.get("name") or each.get("argument")[2:].replace("-", "_"): each for each in params}
    options = [each for each in describe(action.options) if each.name not in ("threads", "scheduler")]
    assert set(params) - {"variable_of_interest"} == {each.name for each in (*options, *action.inputs)}
    for option in options:
        param, choices = params[option.name], params[option.name].findall("option")
        default = (
            param.get("value")
            or param.get("checked")
            or next((each.text for each in choices if each.get("selected")), None)
        )
        assert (None if default is None else option.parsed(default)) == (None if option.required else option.default)
        assert tuple(each.get("value") for each in choices) == option.choices
        assert (param.get("min"), param.get("max")) == tuple(
            None if each is None else str(each) for each in (option.minimum, option.maximum)
        )


@pytest.mark.parametrize(
    "page", [page for page in PAGES if re.search("```(bash|python)", page.read_text())], ids=lambda page: page.name
)
def test_the_docs_commands_run(page, tmp_path):
    """Blocks marked `sh` need a user's own files or install something, and are left out."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, code in re.findall(r"```(bash|python)\n(.*?)```", page.read_text(), re.DOTALL):
        command = ["bash", "-ec", code] if language == "bash" else [sys.executable, "-c", code]
        finished = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert finished.returncode == 0, code + finished.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
