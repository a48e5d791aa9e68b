"""What both trainers share: their options, checkpoints, clock and their progress bar.

The workers import this for its options, so what only a run needs is imported where it is used.
"""

import argparse
import io
import json
import re
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from physdiff import command, files
from physdiff.command import positive
from physdiff.errors import InvalidInputError
from physdiff.files import write_atomically

_SAVE_EVERY_S = 120.0
_LOG_EVERY_S = 15.0


class StoppedError(Exception):
    """A run was told to stop before its time was spent, and has been saved."""


def add_options(parser: argparse.ArgumentParser, name: str, needs_data: bool = True) -> None:
    add = parser.add_argument
    add("--data", type=Path, required=needs_data, metavar="DIR", help="a corpus: motion files, listed in clips.csv")
    add(
        "--out",
        type=Path,
        default=Path("runs") / name,
        metavar="DIR",
        help="resumes if it holds a checkpoint",
    )
    add("--minutes", type=positive(float), default=60.0, help="training time in all, earlier runs included")
    add("--init", type=Path, metavar="FILE", help="weights to start a new run from")
    add("--device", choices=("auto", "cpu", "cuda"), default="auto")
    add("--seed", type=int, default=0)


def run(train: Callable[[argparse.Namespace], None], options: argparse.Namespace, name: str) -> int:
    """Call a trainer, and give the exit status. It has its folder to itself, and cannot replace its --init."""
    import filelock  # which torch brings

    with files.protecting([options.init]):
        files.check_replaceable(options.out / f"{name}.safetensors")
        try:
            with filelock.FileLock(options.out / f".{name}.lock", blocking=False):
                train(options)
        except filelock.Timeout:
            raise InvalidInputError(
                f"another run is training in {options.out}; choose another folder", "--out"
            ) from None
        except StoppedError as stopped:
            command.tell(stopped)
            return command.INTERRUPTED
    return 0


def process_pool() -> Executor:
    """To prepare data on every core. Its processes are spawned, since torch's threads do not survive a fork."""
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    return ProcessPoolExecutor(mp_context=get_context("spawn"))


def supports_gpu(cuda: Any) -> bool:
    """Whether `torch.cuda`, which core may not import, has a GPU that is not too old for this build of torch."""
    if not cuda.is_available():
        return False
    major, minor = cuda.get_device_capability()
    built_for = [int(digits[0]) for name in cuda.get_arch_list() if (digits := re.search(r"(?<=_)\d+", name))]
    return 10 * major + minor >= min(built_for, default=0)


def pick_device(asked: str, has_cuda: bool) -> str:
    if asked == "cuda" and not has_cuda:
        raise InvalidInputError("--device: torch finds no CUDA device that it supports")
    return "cuda" if has_cuda and asked != "cpu" else "cpu"


def read_checkpoint(path: Path, kind: str, load: Callable[..., Any], earlier: str = "") -> dict[str, Any] | None:
    """None if there is none yet. `load` is `torch.load`, which core may not import.

    `earlier` is a format that the caller can migrate from.
    """
    if not path.exists():
        return None
    try:
        state = load(path, map_location="cpu", weights_only=True)
    except Exception:  # unpickling can raise anything
        raise InvalidInputError(f"{path}: is damaged; move it away to start afresh, or choose another --out") from None
    if not isinstance(state, dict) or state.get("format") not in (kind, earlier):
        raise InvalidInputError(f"{path}: its format is not {kind}")
    return state


def write_checkpoint(path: Path, kind: str, state: dict[str, Any], save: Callable[..., None]) -> None:
    save(state | {"format": kind}, buffer := io.BytesIO())
    write_atomically(path, buffer.getvalue())


class Clock:
    """Counts training time across resumed runs. Ctrl-C or SIGTERM saves and stops the run after the current step."""

    def __init__(self, minutes: float, log: Path, elapsed_s: float = 0.0) -> None:
        self.total_s = 60 * minutes
        self.elapsed_s = elapsed_s
        self._log = log
        self._figures: dict[str, float] = {}
        self._stopping = False

    def report(self, **figures: float) -> None:
        """Figures for the progress bar and the log."""
        self._figures.update(figures)

    def steps(self, save: Callable[[], None]) -> Iterator[float]:
        """Yield the fraction of the time that is spent, until none is left. Calls `save` now and then, and last."""
        from tqdm import tqdm

        handlers = {number: signal.signal(number, self._stop) for number in (signal.SIGINT, signal.SIGTERM)}
        self._log.parent.mkdir(parents=True, exist_ok=True)
        origin = time.monotonic() - self.elapsed_s
        saved = logged = self.elapsed_s
        layout = "{percentage:3.0f}%|{bar:20}| {n:.0f}/{total:.0f} s{postfix}"
        try:
            with tqdm(total=self.total_s, initial=min(self.elapsed_s, self.total_s), bar_format=layout) as bar:
                while self.elapsed_s < self.total_s and not self._stopping:
                    yield self.elapsed_s / self.total_s
                    self.elapsed_s = time.monotonic() - origin
                    bar.set_postfix(self._figures, refresh=False)
                    bar.update(min(self.elapsed_s, self.total_s) - bar.n)
                    if self.elapsed_s - logged >= _LOG_EVERY_S:
                        logged = self.elapsed_s
                        self._write_log()
                    if self.elapsed_s - saved >= _SAVE_EVERY_S:
                        saved = self.elapsed_s
                        save()
            self._write_log()
            save()
            if self.elapsed_s < self.total_s:
                spent = self.elapsed_s / self.total_s
                raise StoppedError(f"stopped at {spent:.0%} of the run, and saved; the same command resumes it")
        finally:
            for number, handler in handlers.items():
                signal.signal(number, handler)

    def _write_log(self) -> None:
        figures = {name: float(f"{value:.4g}") for name, value in self._figures.items()}
        with self._log.open("a", encoding="utf-8") as log:
            print(json.dumps({"seconds": round(self.elapsed_s), **figures}), file=log)

    def _stop(self, *_: object) -> None:
        self._stopping = True
