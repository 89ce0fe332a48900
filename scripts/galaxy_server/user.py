"""What someone does in Galaxy, by its API."""

import secrets
import time
from pathlib import Path
from typing import Any

from bioblend.galaxy import GalaxyInstance

DATA = Path(__file__).parents[2] / "galaxy/test-data"
LONGEST_WAIT = 1200  # Seconds. A job may have to install its requirement.

Dataset = dict[str, Any]


class User:
    def __init__(self, url: str, admin_key: str) -> None:
        self.url = url
        self.admin_key = admin_key
        users = GalaxyInstance(url, admin_key).users
        name = f"tester-{secrets.token_hex(4)}"
        made = users.create_local_user(name, f"{name}@example.org", secrets.token_hex(16))
        self.key = users.get_or_create_user_apikey(made["id"])
        self.api = GalaxyInstance(url, self.key)

    def new_history(self, name: str) -> str:
        return self.api.histories.create_history(name)["id"]

    def upload(self, history: str, texts: dict[str, str]) -> list[Dataset]:
        """With Auto-detect and the upload window's other defaults."""
        elements = [
            {"src": "pasted", "paste_content": text, "name": name, "ext": "auto", "to_posix_lines": True}
            for name, text in texts.items()
        ]
        request = {"history_id": history, "targets": [{"destination": {"type": "hdas"}, "elements": elements}]}
        outputs = self.api.make_post_request(f"{self.url}/api/tools/fetch", request)["outputs"]
        return [self.finished(output) for output in outputs]

    def form(self, history: str, tool: str, **values: Any) -> dict[str, Any]:
        """The fields, as the browser gets them."""
        request = {"history_id": history, "inputs": _as_inputs(values)}
        built = self.api.make_post_request(f"{self.url}/api/tools/batchcorrect_{tool}/build", request)
        return {field["name"]: field | {"error": built["errors"].get(field["name"])} for field in built["inputs"]}

    def run(self, history: str, tool: str, **values: Any) -> dict[str, Dataset]:
        outputs = self.api.tools.run_tool(history, f"batchcorrect_{tool}", _as_inputs(values))["outputs"]
        return {output["output_name"]: self.finished(output) for output in outputs}

    def finished(self, dataset: Dataset) -> Dataset:
        deadline = time.monotonic() + LONGEST_WAIT
        while time.monotonic() < deadline:
            dataset = self.api.datasets.show_dataset(dataset["id"])
            if dataset["state"] == "ok":
                return dataset
            assert dataset["state"] not in ("error", "paused", "failed_metadata"), dataset["misc_info"]
            time.sleep(2)
        raise TimeoutError(dataset["name"])

    def download(self, dataset: Dataset, **query: str) -> bytes:
        response = self.api.make_get_request(f"{self.url}/api/datasets/{dataset['id']}/display", params=query)
        response.raise_for_status()
        return response.content


def _as_inputs(values: dict[str, Any]) -> dict[str, Any]:
    return {
        name: {"src": "hda", "id": value["id"]} if isinstance(value, dict) else value for name, value in values.items()
    }
