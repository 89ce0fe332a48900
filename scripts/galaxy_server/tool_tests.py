"""The tests in the tools' XML, run by Galaxy's own verifier."""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any
from xml.etree import ElementTree

from galaxy.tool_util.verify import interactor

from scripts.galaxy_server.user import DATA, LONGEST_WAIT, User


class _Uploads:
    """Galaxy would upload each test's files again, which takes longer than the tests."""

    def __init__(self) -> None:
        self._stage = interactor.stage_data_in_history
        self._staged: dict[tuple[str, str], Any] = {}
        self._lock = threading.Lock()

    def __call__(self, client: Any, tool: str, files: Iterable[dict[str, Any]], **settings: Any) -> None:
        needed = {(file["fname"], file["ftype"]): file for file in files}
        with self._lock:
            new = {key: file for key, file in needed.items() if key not in self._staged}
            if new:
                self._stage(client, tool, list(new.values()), **settings)
                self._staged |= {key: client.uploads[key[0]] for key in new}
        client.uploads = {key[0]: self._staged[key] for key in needed}


def tests(user: User) -> dict[str, Callable[[], None]]:
    interactor.stage_data_in_history = _Uploads()
    found = {}
    for path in sorted(DATA.parent.glob("*.xml")):
        tool = ElementTree.parse(path).getroot()
        for number, _ in enumerate(tool.iter("test")):
            found[f"tool {path.stem} {number + 1}"] = partial(_verify, user, tool.attrib["id"], number)
    return found


def _verify(user: User, tool: str, number: int) -> None:
    client = interactor.GalaxyInteractorApi(
        galaxy_url=user.url, master_api_key=user.admin_key, api_key=user.key, test_data=[str(DATA)]
    )
    history = user.new_history(f"{tool} {number + 1}")
    interactor.verify_tool(tool, client, test_index=number, test_history=history, maxseconds=LONGEST_WAIT, quiet=True)
