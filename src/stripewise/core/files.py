"""Writing that a kill or a full disk cannot leave half done."""

import os
import shutil
import uuid
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from stripewise.core.errors import InputError, listing
from stripewise.core.text import PathLike

RESULT_FILE, SUMMARY_FILE, REPORT_FILE = "result.nc", "summary.json", "report.html"


@contextmanager
def writing_to(path: PathLike) -> Iterator[None]:
    """Turn a failure to write into a message."""
    try:
        yield
    except OSError as error:
        remedy = "Check the path, its permissions and the free space, then run the same command again."
        raise InputError(f"cannot be written ({error.strerror})", remedy, str(path)) from error


@contextmanager
def _staged(path: Path, data: bytes) -> Iterator[Path]:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        yield partial
    finally:
        partial.unlink(missing_ok=True)


def check_writable(file: Path) -> None:
    """Refuse a place that cannot take this file, so that the mistake shows before the work starts."""
    with writing_to(file):
        nearest = next(folder for folder in file.absolute().parents if folder.exists())
        if file.is_dir():
            raise InputError("this is a folder", "Give the name of a file.", str(file))
        if not _is_device(file) and not (nearest.is_dir() and os.access(nearest, os.W_OK)):
            raise InputError("this is not a folder that can be written to", "Choose another.", str(nearest))


def _is_device(path: Path) -> bool:
    return path.exists() and not path.is_file() and not path.is_dir()


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file beside its place, and only then move them in, in order."""
    with ExitStack() as stack:
        staged = {}
        for path, content in contents.items():
            data = content.encode() if isinstance(content, str) else content
            with writing_to(path):
                if _is_device(path):  # Such as /dev/null or a pipe, which must not be replaced.
                    path.write_bytes(data)
                else:
                    target = path.resolve()
                    target.parent.mkdir(parents=True, exist_ok=True)
                    staged[target] = stack.enter_context(_staged(target, data))
        for path, partial in staged.items():
            with writing_to(path):
                partial.replace(path)


class OutputFolder:
    """The folder of one analysis. It is finished once it holds `result.nc`, which is written last.

    A hidden list names the files that Stripewise wrote, with their checksums. No others are ever replaced,
    and none that has been edited is removed.
    """

    def __init__(self, path: PathLike, *, force: bool = False, reads: Iterable[PathLike | None] = ()) -> None:
        """Claim the folder before the work starts. `reads` are the analysis's inputs, which must survive it."""
        self.path = Path(path)
        self.checkpoint = self.path / ".stripewise" / "tasks"
        self._manifest = self.path / ".stripewise" / "files.txt"
        check_writable(self.path / RESULT_FILE)
        if not (self.path / RESULT_FILE).exists():
            return
        at_risk = {(self.path / name).resolve() for name in ("", *self._own_files())}
        if any(Path(source).resolve() in at_risk for source in reads if source):
            raise InputError(
                "the result in this folder is an input of the command", "Choose another folder.", str(path)
            )
        if not force:
            remedy = "Choose another folder, or replace it with --force (force=True in Python)."
            raise InputError("the folder already holds a result", remedy, str(path))

    def add(self, contents: Mapping[str, str | bytes]) -> None:
        """Write files beside those that are there."""
        with writing_to(self.path):
            ours = self._own_files()
            if foreign := [name for name in contents if name not in ours and (self.path / name).exists()]:
                cause = f"{listing(foreign)} would be overwritten, and Stripewise has no record of writing it"
                raise InputError(cause, "Move it, or choose another folder.", str(self.path))
            self._record(ours | {name: _checksum(content) for name, content in contents.items()})
            names = sorted(contents, key=lambda name: name == RESULT_FILE)
            write_files({self.path / name: contents[name] for name in names})

    def publish(self, contents: Mapping[str, str | bytes]) -> None:
        """Put a whole result in place, then remove what is left of an earlier one and of the tasks."""
        self.add(contents)
        with writing_to(self.path):
            ours = self._own_files()
            for path in self.path.iterdir():
                if path.name in ours.keys() - contents.keys() and _checksum(path.read_bytes()) == ours[path.name]:
                    path.unlink()
            self._record({name: ours[name] for name in contents})
        shutil.rmtree(self.checkpoint, ignore_errors=True)

    def _record(self, checksums: Mapping[str, str]) -> None:
        write_files({self._manifest: "".join(f"{checksum} {name}\n" for name, checksum in checksums.items())})

    def _own_files(self) -> dict[str, str]:
        if self._manifest.exists():
            return {
                name: checksum
                for checksum, _, name in (line.partition(" ") for line in self._manifest.read_text().splitlines())
            }
        # A result that was copied without its hidden folder still owns the files that every result has.
        return dict.fromkeys(
            (RESULT_FILE, SUMMARY_FILE, REPORT_FILE) if (self.path / RESULT_FILE).exists() else (), "-"
        )


def _checksum(content: str | bytes) -> str:
    return f"{zlib.crc32(content.encode() if isinstance(content, str) else content):08x}"
