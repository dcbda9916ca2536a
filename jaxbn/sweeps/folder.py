"""The folder that a sweep is kept in. Any number of commands may use it at once."""

import json
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock, Timeout

from jaxbn._runtime.files import write_whole
from jaxbn.errors import InputError

FORMAT_VERSION = 1
_END_OF_A_RUN = b"\n}\n"


class Folder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.runs, self.failed, self.plans = (
            self.path / name for name in ("runs", "failed", "plans")
        )
        self._work = self.path / "work"  # locks, checkpoints, and files that are being written

    def prepare(self, name: str, runs: list[dict[str, Any]]) -> None:
        """Make the folder, and note what the sweep of this name now consists of."""
        lines = ",\n".join(f"  {json.dumps(run)}" for run in runs)
        content = f'{{"format_version": {FORMAT_VERSION}, "runs": [\n{lines}\n]}}\n'.encode()
        path = self.plans / f"{name}.json"
        with suppress(OSError, DamagedFile):
            read_entry(path)  # which refuses the folder of a newer release
        try:
            for part in (self.runs, self.failed, self.plans, self._work):
                part.mkdir(parents=True, exist_ok=True)
            if not path.exists() or path.read_bytes() != content:
                write_whole(path, content, self._work)
        except OSError as error:
            raise InputError(f"cannot write in {self.path}: {error.strerror or error}") from None

    def has(self, key: str) -> bool:
        """Whether the run is stored in full. A copy from another machine may be cut short."""
        with suppress(OSError), (self.runs / f"{key}.json").open("rb") as file:
            file.seek(-len(_END_OF_A_RUN), os.SEEK_END)
            return file.read() == _END_OF_A_RUN
        return False

    def lock(self, key: str) -> BaseFileLock | None:
        """None if another command is doing the run. A lock ends when its process dies."""
        lock = FileLock(self._work / f"{key}.lock", blocking=False)
        with suppress(Timeout):
            lock.acquire()
            return lock
        return None

    def checkpoint(self, key: str) -> Path:
        return self._work / f"{key}.checkpoint"

    def store(self, key: str, content: bytes) -> None:
        try:
            write_whole(self.runs / f"{key}.json", content, self._work)
        except OSError as error:
            reason = f"cannot write in {self.runs}: {error.strerror or error}"
            raise OSError(reason + self._saved_elsewhere(key, content)) from None
        (self.failed / f"{key}.json").unlink(missing_ok=True)
        self.checkpoint(key).unlink(missing_ok=True)

    def release(self, key: str, lock: BaseFileLock) -> None:
        lock.release()
        # Only once the run is stored, or two commands could each lock a file of this name.
        if self.has(key):
            with suppress(OSError):
                Path(lock.lock_file).unlink()

    def store_failure(self, key: str, facts: dict[str, Any]) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION, **facts}, indent=2)
        write_whole(self.failed / f"{key}.json", f"{text}\n".encode(), self._work)

    def _saved_elsewhere(self, key: str, content: bytes) -> str:
        """A run may have taken hours, and the disk for temporary files is often another one."""
        try:
            write_whole(path := Path(tempfile.mkdtemp(prefix="jaxbn-")) / f"{key}.json", content)
        except OSError:
            return ""
        return f"; the run that just finished is in {path}: move it there once you have freed space"


def read_entry(path: Path, part: str | None = None) -> dict[str, Any]:
    """A plan, a failure, or a run, whose own version is in its `part`."""
    try:
        entry = json.loads(path.read_bytes())
        is_newer = (entry[part] if part else entry)["format_version"] > FORMAT_VERSION
    except (ValueError, LookupError, TypeError):
        raise DamagedFile(f"{path} is damaged, or was not written by a sweep") from None
    if is_newer:
        raise InputError(f"{path} was written by a newer jaxbn; upgrade to read it")
    return entry


class DamagedFile(InputError):
    """A file in the folder cannot be read as a plan, a run or a failure."""
