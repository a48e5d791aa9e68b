"""A shot list's output folder, and its ledger of the files that were made there.

A file is entered in the ledger, with its digest, before it takes its name. So wherever a run is killed, every file
that it made is known, and any other file is someone else's.
"""

import contextlib
import hashlib
import os
import shutil
import sqlite3
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from pathlib import Path

from physdiff import formats
from physdiff.errors import InvalidInputError, PhysDiffError
from physdiff.motion.clip import Motion
from physdiff_client import requests
from physdiff_client.shots.table import Shot, folded

_OURS = ".physdiff"
_SCHEMA = """
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS files (
        output TEXT,   -- a path inside the folder, folded
        ending TEXT,   -- what a sidecar adds to that path
        digest TEXT,   -- of the file's bytes
        name TEXT,     -- the shot's, folded
        request TEXT,  -- a digest of all that was asked for
        seed INTEGER,
        list TEXT      -- from the folder
    );
    CREATE INDEX IF NOT EXISTS by_output ON files (output);
    CREATE INDEX IF NOT EXISTS by_name ON files (name);
    COMMIT;
"""


@dataclass(frozen=True)
class Take:
    """A shot that is still to be made."""

    shot: Shot
    seed: int
    request: str  # a digest
    kind: Hashable  # see `requests.kind`


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextlib.contextmanager
def opened(root: Path, shot_list: Path, context: str, units: str | None = None) -> Iterator["Folder"]:
    """One run at a time has it. `context` is whatever else decides the files: if it changes, they are made again."""
    if root.exists() and not root.is_dir():
        raise InvalidInputError(f"{root}: is a file, and a shot list needs a folder")
    (root / _OURS).mkdir(parents=True, exist_ok=True)
    ledger = root / _OURS / "ledger.sqlite"
    try:
        with contextlib.closing(sqlite3.connect(ledger, timeout=0, check_same_thread=False)) as database:
            database.executescript(_SCHEMA)
            yield Folder(root, shot_list, context, units, database)
    except sqlite3.Error as error:
        if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
            raise PhysDiffError(f"{root}: another shot list is being rendered into it") from None
        raise PhysDiffError(f"{ledger}: {error}") from None


class Folder:
    def __init__(
        self, root: Path, shot_list: Path, context: str, units: str | None, database: sqlite3.Connection
    ) -> None:
        self.root, self._context, self._units, self._database = root, context, units, database
        self._staging = root / _OURS / "partial"
        self._list = str(shot_list.resolve())
        with contextlib.suppress(ValueError):  # on another drive
            self._list = os.path.relpath(self._list, root.resolve())

    def _place(self, output: str) -> Path:
        """Where an output really is, past any symbolic links."""
        if not (path := Path(os.path.realpath(self.root / output))).is_relative_to(self.root.resolve()):
            raise InvalidInputError(f"{self.root / output}: a symbolic link leads out of the output folder")
        return path

    def plan(self, shot: Shot) -> Take | None:
        """None if it is finished. A row with no seed keeps the one that it was last made with."""
        seed = shot.arguments.get("seed")
        if seed is None:
            query = "SELECT seed FROM files WHERE output = ?1 OR name = ?2 ORDER BY output = ?1 DESC, rowid DESC"
            (seed,) = self._database.execute(query, (folded(shot.outputs[0]), folded(shot.name))).fetchone() or (None,)
        request = requests.generate(**shot.seeded(seed))
        asked = hashlib.sha256(request.SerializeToString(deterministic=True) + self._context.encode()).hexdigest()
        if all(self._is_finished(output, asked) for output in shot.outputs):
            return None
        for output in shot.outputs:
            self._check_replaceable(output, "", asked)
        return Take(shot, request.seed, asked, requests.kind(request))

    def publish(self, take: Take, motion: Motion) -> None:
        """Nothing is replaced until all the shot's files have been written."""
        shutil.rmtree(self._staging, ignore_errors=True)  # also what a killed run left
        entries, moves = [], []
        for index, output in enumerate(take.shot.outputs):
            staged = self._staging / str(index) / Path(output).name
            motion.save(staged, units=formats.units_for(staged, self._units))
            for file in staged.parent.iterdir():
                self._check_replaceable(output, ending := file.name[len(staged.name) :], take.request)
                origin = folded(take.shot.name), take.request, take.seed, self._list
                entries.append((folded(output), ending, digest(file), *origin))
                moves.append((file, self._place(output + ending)))
        with self._database:
            self._database.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", entries)
        for file, destination in moves:
            destination.parent.mkdir(parents=True, exist_ok=True)
            file.replace(destination)
        shutil.rmtree(self._staging)

    def _digest(self, path: str) -> str | None:
        return digest(place) if (place := self._place(path)).is_file() else None

    def _is_finished(self, output: str, request: str) -> bool:
        query = "SELECT ending, digest FROM files WHERE output = ? AND request = ?"
        made = set(self._database.execute(query, (folded(output), request)))
        return bool(made) and all((ending, self._digest(output + ending)) in made for ending in dict(made))

    def _check_replaceable(self, output: str, ending: str, request: str) -> None:
        if not self._place(path := output + ending).exists():
            return
        query = "SELECT list, request FROM files WHERE output = ? AND digest = ?"
        makers = self._database.execute(query, (folded(output), self._digest(path))).fetchall()
        if not any(maker == self._list or asked == request for maker, asked in makers):
            cause = f"was made from {makers[-1][0]}" if makers else "was not made from this list, or was changed since"
            raise InvalidInputError(f"{self.root / path} {cause}; it is kept, so move it or choose another name")
