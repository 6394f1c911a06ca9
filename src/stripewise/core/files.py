"""Writing that a kill or a full disk cannot leave half done."""

import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from .errors import InputError, listing
from .text import PathLike

RESULT_FILE = "result.nc"


@contextmanager
def writing_to(path: PathLike) -> Iterator[None]:
    """Turn a failure to write into a message."""
    try:
        yield
    except OSError as error:
        remedy = "Check the path, its permissions and the free space, then run the same command again."
        raise InputError(f"cannot be written ({error.strerror})", remedy, str(path)) from error


@contextmanager
def _staged(path: Path, content: str | bytes) -> Iterator[Path]:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        yield partial
    finally:
        partial.unlink(missing_ok=True)


def write_files(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file beside its place, and only then move them in, in order."""
    with ExitStack() as stack:
        staged = {}
        for path, content in contents.items():
            with writing_to(path):
                path.parent.mkdir(parents=True, exist_ok=True)
                staged[path] = stack.enter_context(_staged(path, content))
        for path, partial in staged.items():
            with writing_to(path):
                partial.replace(path)


class OutputFolder:
    """The folder of one analysis. It is finished once it holds `result.nc`, which is written last."""

    def __init__(self, path: PathLike, *, force: bool = False) -> None:
        """Claim the folder, so that a mistake shows before the work starts."""
        self.path, self.force = Path(path), force
        self.checkpoint = self.path / ".stripewise" / "tasks"
        self._manifest = self.path / ".stripewise" / "files.json"
        with writing_to(path):
            nearest = next(folder for folder in self.path.absolute().joinpath("x").parents if folder.exists())
            if not nearest.is_dir() or not os.access(nearest, os.W_OK):
                raise InputError(
                    "this is not a folder that can be written to", "Choose another.", str(nearest)
                )
            if (self.path / RESULT_FILE).exists() and not force:
                remedy = "Choose another folder, or replace it with --force (force=True in Python)."
                raise InputError("the folder already holds a result", remedy, str(path))

    def publish(self, contents: Mapping[str, str | bytes]) -> None:
        """Put a whole result in place, and remove what is left of an earlier one and of the tasks."""
        with writing_to(self.path):
            ours = set(json.loads(self._manifest.read_text())) if self._manifest.exists() else set()
            if not ours and self.force and (self.path / RESULT_FILE).exists():
                ours = set(contents)  # A result that was copied here without its hidden folder.
            foreign = [name for name in contents if name not in ours and (self.path / name).exists()]
            if foreign:
                cause = f"{listing(foreign)} would be overwritten, and Stripewise did not write it"
                raise InputError(cause, "Move it, or choose another folder.", str(self.path))
            write_files({self._manifest: json.dumps(sorted(ours | set(contents)))})
            names = sorted(contents, key=lambda name: name == RESULT_FILE)
            write_files({self.path / name: contents[name] for name in names})
            for path in self.path.iterdir():
                if path.name in ours and path.name not in contents:
                    path.unlink()
            write_files({self._manifest: json.dumps(sorted(contents))})
        shutil.rmtree(self.checkpoint, ignore_errors=True)
