"""Decompressing a file, and converting its text to UTF-8."""

import bz2
import gzip
import io
import lzma
import mmap
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from jaxbn.data.cells import Content
from jaxbn.data.limits import check_bytes
from jaxbn.data.readers.workbook import ZIP, is_workbook
from jaxbn.data.threads import each
from jaxbn.errors import InputError, listed, warn

# Among all encodings, a few accented letters are too often taken for those of a rarer one.
_USUAL_ENCODINGS = (
    "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "gb18030", "big5", "cp932",
    "cp949",
)  # fmt: skip
_WORTH_MAPPING = 2**24
_FOREIGN_WORD = re.compile(r"\w{0,20}[^\0-\x7f]\w{0,20}")


def _only_member(stream: Any) -> Any:
    archive = zipfile.ZipFile(stream)
    names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.", name)]
    if len(names) != 1:
        raise InputError(f"the archive must hold one file, not {listed(names) or 'none'}")
    return archive.open(names[0])


# Known by their first bytes: a pipe has no name, and browsers unpack files without renaming them.
_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda stream: pa.input_stream(stream, "zstd"),
    ZIP: _only_member,
}


def unpacked(source: Any) -> Content:
    """The decompressed bytes of a path or an open file."""
    if isinstance(source, Path):
        with source.open("rb") as file:
            check_bytes(size := source.stat().st_size)
            is_large = size > _WORTH_MAPPING
            content = (
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if is_large else _all_of(file)
            )
    else:
        content = _all_of(source)
    try:
        for mark, unpack in _COMPRESSIONS.items():
            if re.match(mark, content) and not is_workbook(content):
                return _all_of(unpack(io.BytesIO(content)))
    except (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, RuntimeError) as error:
        raise InputError(f"it cannot be unpacked: {error}") from None
    return content


def _all_of(stream: Any) -> bytes:
    content = io.BytesIO()
    while block := stream.read(2**24):
        check_bytes(content.tell() + len(block))
        content.write(block.encode() if isinstance(block, str) else block)
    return content.getvalue()


def as_utf8(content: Content, encoding: str | None) -> Content:
    if encoding is None and _is_utf8(content):
        return content
    import chardet

    content = bytes(content)
    found = encoding or chardet.detect(
        content, max_bytes=len(content), include_encodings=_USUAL_ENCODINGS, prefer_superset=True
    )["encoding"]  # fmt: skip
    try:
        text = content.decode(found or "utf-8")
    except UnicodeError as error:
        raise InputError(f"it is not text, or needs the option `encoding`: {error}") from None
    if "\0" in text:
        raise InputError("it is not text, Parquet or a workbook: it holds NUL bytes")
    if encoding is None and not str(found).lower().startswith("utf"):
        word = _FOREIGN_WORD.search(text[: 2**16])
        example = f", which spells a word as {word[0]!r}" if word else ""
        warn(
            f"the file is not UTF-8, so it was read as {found}{example}; "
            "if that is wrong, set the option `encoding`"
        )
    return text.encode()


def _is_utf8(content: Content) -> bool:
    blocks = np.array_split(np.frombuffer(content, np.int8), 1 + len(content) // _WORTH_MAPPING)
    if all(each(lambda block: block.min(initial=1) > 0, blocks, len(content) >> 10)):
        return True  # ASCII, which is several times quicker to check
    ends = pa.array([0, len(content)], pa.int64()).buffers()[1]
    try:
        pa.LargeStringArray.from_buffers(1, ends, pa.py_buffer(content)).validate(full=True)
    except pa.ArrowInvalid:
        return False
    return content.find(b"\0") < 0
