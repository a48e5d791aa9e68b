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

from physdiff import files, formats
from physdiff.errors import InvalidInputError, PhysDiffError
from physdiff.motion.clip import Motion
from physdiff_client.sdk import batches, requests
from physdiff_client.shot_list.table import Shot, folded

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
    CREATE TABLE IF NOT EXISTS makers (
        digest TEXT PRIMARY KEY,  -- of a file's bytes; files from release 0.3.0 and before have no row
        maker TEXT                -- the denoiser, the policy and the release that made it
    );
    CREATE INDEX IF NOT EXISTS by_output ON files (output);
    CREATE INDEX IF NOT EXISTS by_name ON files (name);
    COMMIT;
"""


@dataclass(frozen=True)
class PendingShot:
    """A shot that is still to be made."""

    shot: Shot
    outputs: tuple[str, ...]  # those of the shot's that are not finished
    seed: int
    request: str  # a digest
    sampling: Hashable  # see `batches.sampling`


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextlib.contextmanager
def opened(root: Path, shot_list: Path, context: str, units: str | None = None) -> Iterator["Folder"]:
    """The output folder, which one run at a time can have.

    `context` is whatever decides the files besides their rows. If it changes, they are made again.
    """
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
    """Knows which shots are finished, and puts new ones in place."""

    def __init__(
        self, root: Path, shot_list: Path, context: str, units: str | None, database: sqlite3.Connection
    ) -> None:
        self.root, self._context, self._units, self._database = root, context, units, database
        self._staging = root / _OURS / "partial"
        self._list = str(shot_list.resolve())
        with contextlib.suppress(ValueError):  # on another drive
            self._list = os.path.relpath(self._list, root.resolve())

    def plan(self, shot: Shot) -> PendingShot | None:
        """What is left to do of a shot, or None if it is finished. It raises if a file is in the way."""
        seed = shot.arguments.get("seed")
        request = requests.generate(**shot.seeded(self._last_seed(shot) if seed is None else seed))
        roots = {formats.root_for(Path(output), shot.root) for output in shot.outputs}
        context = self._context + "".join(roots - {"hips"})  # the default adds nothing, as in older ledgers
        asked = hashlib.sha256(request.SerializeToString(deterministic=True) + context.encode()).hexdigest()
        outputs = tuple(output for output in shot.outputs if not self._is_finished(output, asked))
        if not outputs:
            return None
        for output in outputs:
            self._check_replaceable(output, "", asked)
        return PendingShot(shot, outputs, request.seed, asked, batches.sampling(request))

    def publish(self, pending: PendingShot, motion: Motion) -> bool:
        """Write a shot's unfinished outputs, and say whether any replaced a file. None moves in until all are whole."""
        assert motion.recipe
        maker = f"model {motion.recipe.model}, policy {motion.recipe.policy}, PhysDiff {motion.recipe.version}"
        self._check_same_maker(pending, maker)
        is_replacing = any(self._real_path(output).exists() for output in pending.outputs)

        shutil.rmtree(self._staging, ignore_errors=True)  # also what a killed run left
        origin = folded(pending.shot.name), pending.request, pending.seed, self._list
        entries, makers, moves = [], [], []
        for index, output in enumerate(pending.outputs):
            staged = self._staging / str(index) / Path(output).name
            units, root = formats.units_for(staged, self._units), formats.root_for(staged, pending.shot.root)
            motion.save(staged, units=units, root=root)
            for file in staged.parent.iterdir():
                ending = file.name.removeprefix(staged.name)
                self._check_replaceable(output, ending, pending.request)
                its_digest = digest(file)
                entries.append((folded(output), ending, its_digest, *origin))
                makers.append((its_digest, maker))
                moves.append((file, self._real_path(output + ending)))
        with self._database:
            self._database.executemany("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?)", entries)
            self._database.executemany("INSERT OR REPLACE INTO makers VALUES (?, ?)", makers)
        for file, destination in moves:
            files.move_into_place(file, destination)
        shutil.rmtree(self._staging)
        return is_replacing

    def _real_path(self, output: str) -> Path:
        """Where an output really is, past any symbolic links."""
        path = Path(os.path.realpath(self.root / output))
        if not path.is_relative_to(self.root.resolve()):
            raise InvalidInputError(f"{self.root / output}: a symbolic link leads out of the output folder")
        return path

    def _last_seed(self, shot: Shot) -> int | None:
        """The seed that a shot's first file, or else any file of its name, was last made with."""
        query = "SELECT seed FROM files WHERE output = ?1 OR name = ?2 ORDER BY output = ?1 DESC, rowid DESC"
        row = self._database.execute(query, (folded(shot.outputs[0]), folded(shot.name))).fetchone()
        return row[0] if row else None

    def _digest(self, output: str) -> str | None:
        path = self._real_path(output)
        return digest(path) if path.is_file() else None

    def _made_for(self, output: str, request: str) -> set[tuple[str, str]]:
        """The ending and digest of every file that was ever made at an output for this request."""
        query = "SELECT ending, digest FROM files WHERE output = ? AND request = ?"
        return set(self._database.execute(query, (folded(output), request)))

    def _is_finished(self, output: str, request: str) -> bool:
        """Whether an output, and any sidecar of it, is as it was made for this request."""
        made = self._made_for(output, request)
        endings = {ending for ending, _ in made}
        return bool(made) and all((ending, self._digest(output + ending)) in made for ending in endings)

    def _check_same_maker(self, pending: PendingShot, maker: str) -> None:
        """All of a shot's files hold one motion, so none is added beside a finished one that other weights made."""
        for output in pending.shot.outputs:
            its_digest = self._digest(output)
            if ("", its_digest) not in self._made_for(output, pending.request):
                continue
            row = self._database.execute("SELECT maker FROM makers WHERE digest = ?", (its_digest,)).fetchone()
            its_maker = row[0] if row else "an earlier release"
            if its_maker != maker:
                raise InvalidInputError(
                    f"{self.root / output} was made by {its_maker}, and this run would give another motion; it is "
                    "kept, so use `physdiff convert` on it, or move it to have the shot made again"
                )

    def _check_replaceable(self, output: str, ending: str, request: str) -> None:
        """Refuse to replace an input, or a file that is not this list's own work, unchanged."""
        path = output + ending
        if not self._real_path(path).exists():
            return
        files.check_replaceable(self.root / path)
        query = "SELECT list, request FROM files WHERE output = ? AND digest = ?"
        origins = self._database.execute(query, (folded(output), self._digest(path))).fetchall()
        if not any(shot_list == self._list or asked == request for shot_list, asked in origins):
            cause = (
                f"was made from {origins[-1][0]}" if origins else "was not made from this list, or was changed since"
            )
            raise InvalidInputError(f"{self.root / path} {cause}; it is kept, so move it or choose another name")
