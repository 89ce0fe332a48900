"""Write the files that follow from `q2_batchcorrect/spec`. Run as `make generated`."""

from pathlib import Path

from scripts import galaxy_tools, galaxy_workflow, reference_page, type_stub

ROOT = Path(__file__).parents[1]


def generated_files() -> dict[Path, str]:
    files = {f"galaxy/{name}": text for name, text in galaxy_tools.files().items()}
    files |= {f"galaxy/{name}": text for name, text in galaxy_workflow.files().items()}
    files["docs/reference.md"] = reference_page.text()
    files["q2_batchcorrect/__init__.pyi"] = type_stub.text()
    return {ROOT / name: text for name, text in files.items()}


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text, encoding="utf-8")
