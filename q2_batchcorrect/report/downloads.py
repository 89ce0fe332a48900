"""Links that hold their files, so that a page works without its folder."""

import base64
import gzip
from itertools import islice
from pathlib import Path
from typing import NamedTuple

MOST_PLAIN = 1_000_000  # Bytes of a table that is held as it is.
MOST_GZIPPED = 5_000_000  # Bytes, before compression, of a table that is held at all.
FIRST_ROWS = 10_000  # What is held of a larger one.
_TYPES = {"png": "image/png", "pdf": "application/pdf", "tsv": "text/tab-separated-values", "gz": "application/gzip"}


class Link(NamedTuple):
    text: str
    file_name: str
    address: str
    remark: str = ""


def held(text: str, file_name: str, content: bytes) -> Link:
    return Link(text, file_name, data_address(file_name.rpartition(".")[2], content))


def data_address(ending: str, content: bytes) -> str:
    return f"data:{_TYPES[ending]};base64,{base64.b64encode(content).decode()}"


def table_links(path: Path, text: str = "TSV") -> list[Link]:
    size = path.stat().st_size
    if size <= MOST_PLAIN:
        return [held(text, path.name, path.read_bytes())]
    if size <= MOST_GZIPPED:
        return [held(f"{text}, gzipped", f"{path.name}.gz", gzip.compress(path.read_bytes(), 3, mtime=0))]
    remark = f"({size / 1e6:,.0f} MB: too large for this page, so this link needs the report's folder or .qzv)"
    whole = Link(f"{text}, whole", path.name, path.name, remark)
    with path.open("rb") as file:
        first = b"".join(islice(file, 1 + FIRST_ROWS))
    if len(first) > MOST_GZIPPED:
        return [whole]
    packed = gzip.compress(first, 3, mtime=0)
    return [held(f"{text}, first {FIRST_ROWS:,} rows, gzipped", f"{path.stem}-first-rows.tsv.gz", packed), whole]
