"""Say why a file cannot be read at all."""

import csv
import gzip
import stat
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from q2_batchcorrect.errors import InputError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever stops it being read."""
    if stat.S_ISFIFO(path.stat().st_mode) or path.is_char_device():
        raise InputError(f"{path} is a pipe, and an input may be read more than once. Save it as a file.")
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(
            f"{path.name} is not UTF-8 text. Save it as 'CSV UTF-8' or as .xlsx. "
            "A compressed file's name must end in .gz, and a BIOM file's in .biom."
        ) from None
    except (csv.Error, EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path.name} is damaged, or not what its name says ({error}). Export it again.") from None
