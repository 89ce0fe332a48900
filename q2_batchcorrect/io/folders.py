"""Put a run's files into a folder whole or not at all, and harm nothing that this program did not write.

A hidden list in the folder gives each written file's checksum. Only a file that still has it is ever replaced.
"""

import json
import os
import shutil
import tempfile
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from q2_batchcorrect.errors import InputError, listed

RECORD = ".batchcorrect-files.json"
_BYTES_AT_ONCE = 2**22


@contextmanager
def output_folder(
    folder: Path, overwrite: bool = False, inputs: Collection[Path] = (), expected: Iterable[str] = ()
) -> Iterator[Path]:
    """A scratch folder, whose contents become `folder`'s if nothing goes wrong.

    The names that are `expected` are checked at once, so that a taken folder does not wait for a long job.
    """
    folder = folder.resolve()
    if folder.exists() and not folder.is_dir():
        raise InputError(f"The output folder {folder} is a file. Choose another name.")
    _plan(folder, list(expected), overwrite, inputs)
    # On the same disk, so that the last step is a rename.
    home = next(parent for parent in (folder, *folder.parents) if parent.exists())
    scratch = Path(tempfile.mkdtemp(prefix=".batchcorrect-", dir=home))
    try:
        new = scratch / "new"
        new.mkdir()
        yield new
        written = {path.relative_to(new).as_posix(): _checksum(path) for path in new.rglob("*") if path.is_file()}
        replaced, kept = _plan(folder, list(written), overwrite, inputs)
        (new / RECORD).write_text(json.dumps(kept | written, indent=1), encoding="utf-8")
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            os.rename(new, folder)
            return
        leaving = [*replaced, RECORD] if (folder / RECORD).exists() else replaced
        moves_out = [(folder / name, scratch / "old" / name) for name in leaving]
        moves_in = [(new / name, folder / name) for name in (*written, RECORD)]
        _move_all(moves_out + moves_in)
        _remove_if_empty({(folder / name).parent for name in replaced} - {folder})
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def written_beside(path: Path) -> list[str]:
    """Every file of the run that wrote this one, or none if this program did not write it as it now is."""
    path = path.resolve()
    try:
        recorded = _record(path.parent)
    except InputError:
        return []
    return list(recorded) if path.name in recorded and recorded[path.name] == _checksum(path) else []


def _plan(
    folder: Path, names: list[str], overwrite: bool, inputs: Collection[Path]
) -> tuple[list[str], dict[str, int]]:
    """An earlier run's files: those that go, and those that stay because this run reads them."""
    earlier = _earlier_files(folder)
    read = {name for name in (*earlier, *names) if _is_input(folder / name, inputs)}
    obstacles = {obstacle for name in names if (obstacle := _obstacle(folder, name))}
    if obstacles & read:
        raise InputError(
            f"{listed(sorted(obstacles & read))} in {folder} is an input, and a result would replace it. "
            "Choose another folder."
        )
    in_the_way = sorted(obstacles - set(earlier))
    if in_the_way:
        raise InputError(
            f"{folder} already holds {listed(in_the_way)}, which this program did not write or which has changed "
            "since. It is never replaced: move it away, or choose another folder."
        )
    if overwrite:
        going = [name for name in earlier if name not in read]
        staying = {name: checksum for name, checksum in earlier.items() if name in read}
        return going, staying
    # A run may add to the one whose results it reads, as `evaluate` does.
    adds_to_earlier = read.intersection(earlier) and set(names).isdisjoint(earlier)
    if earlier and not adds_to_earlier:
        tops = sorted({name.partition("/")[0] for name in earlier})
        raise InputError(f"{folder} already holds {listed(tops)}. Choose another folder, or ask to overwrite.")
    return [], earlier


def _record(folder: Path) -> dict[str, int]:
    if not os.path.lexists(folder / RECORD):
        return {}
    try:
        return dict(json.loads((folder / RECORD).read_text(encoding="utf-8")))
    except (OSError, ValueError, TypeError):
        raise InputError(
            f"{folder / RECORD} is damaged. Choose another folder, or delete the earlier results."
        ) from None


def _earlier_files(folder: Path) -> dict[str, int]:
    """Those that are still as they were written."""
    unchanged = {}
    for name, checksum in _record(folder).items():
        path = folder / name
        is_inside = path.resolve() == path and folder in path.parents
        if is_inside and path.is_file() and _checksum(path) == checksum:
            unchanged[name] = checksum
    return unchanged


def _obstacle(folder: Path, name: str) -> str | None:
    """What stands where this file, or one of its folders, would go."""
    for parent in Path(name).parents:
        if (folder / parent).is_symlink() or (folder / parent).is_file():
            return parent.as_posix()
    return name if os.path.lexists(folder / name) else None


def _is_input(path: Path, inputs: Collection[Path]) -> bool:
    """Or in a folder that is one, such as a model."""
    if not path.exists():
        return False
    return any(path.samefile(given) or path.parent.samefile(given) for given in inputs if given.exists())


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    """If one fails or the user interrupts, all are undone."""
    made = {target.parent for _, target in moves if not target.parent.exists()}
    begun: list[tuple[Path, Path]] = []
    try:
        for source, target in moves:
            target.parent.mkdir(parents=True, exist_ok=True)
            begun.append((source, target))
            os.rename(source, target)
    except BaseException:
        for source, target in reversed(begun):
            _remove_if_empty([source])  # A folder may have been made where this file stood.
            if not os.path.lexists(source):
                shutil.move(target, source)
        _remove_if_empty(made)
        raise


def _remove_if_empty(folders: Iterable[Path]) -> None:
    for folder in folders:
        with suppress(OSError):
            folder.rmdir()


def _checksum(path: Path) -> int:
    checksum = 0
    with open(path, "rb") as file:
        while chunk := file.read(_BYTES_AT_ONCE):
            checksum = zlib.crc32(chunk, checksum)
    return checksum
