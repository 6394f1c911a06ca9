"""Files as bytes and as text, gzipped or not."""

import gzip
import io
import os
import unicodedata
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

import charset_normalizer

from stripewise.core.errors import InputError

PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 500_000_000
_SAMPLE_BYTES = 1 << 16


@contextmanager
def _open_bytes(path: PathLike) -> Iterator[io.BufferedReader]:
    try:
        with Path(path).open("rb", buffering=_SAMPLE_BYTES) as stream:
            raw = cast(io.BufferedReader, stream)
            is_gzip = raw.peek(2)[:2] == b"\x1f\x8b"
            unzipped = cast(io.RawIOBase, gzip.GzipFile(fileobj=raw))
            yield io.BufferedReader(unzipped, _SAMPLE_BYTES) if is_gzip else raw
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError("the gzip data is damaged or cut short", "Copy it again.", str(path)) from error
    except OSError as error:
        cause = f"cannot be read ({error.strerror})"
        raise InputError(cause, "Check the path and its permissions.", str(path)) from error


def _decode(data: bytes, source: str) -> charset_normalizer.CharsetMatch:
    match = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if match is None or "\0" in str(match):
        raise InputError("this is not a text file", "Save it as plain text in UTF-8.", source)
    return match


def read_bytes(path: PathLike) -> bytes:
    """A whole file, unzipped."""
    with _open_bytes(path) as stream:
        data = stream.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        cause = f"the file holds more than the limit of {MAX_FILE_BYTES // 10**6} MB"
        raise InputError(cause, "Check that it is the right file, or split it.", str(path))
    return data


def to_lines(data: bytes, source: str) -> list[str]:
    """Lines of text, each with its line end, whichever system wrote them."""
    return list(io.StringIO(unicodedata.normalize("NFC", str(_decode(data, source))), newline=None))


def read_lines(path: PathLike) -> list[str]:
    """The lines of a whole text file."""
    return to_lines(read_bytes(path), str(path))


@contextmanager
def stream_text(path: PathLike) -> Iterator[IO[str]]:
    """A text file of any size. It may start with a byte-order mark."""
    with _open_bytes(path) as stream:
        encoding = _decode(stream.peek(_SAMPLE_BYTES), str(path)).encoding
        with io.TextIOWrapper(stream, encoding=encoding, errors="replace") as text:
            yield text
