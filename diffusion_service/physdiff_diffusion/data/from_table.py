"""A dataset from a user's files, with the user's captions."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random

import numpy as np

from physdiff import formats, limits
from physdiff.errors import InvalidInputError
from physdiff.motion import bodies
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.training import corpus
from physdiff_diffusion.data import dataset, loops, table
from physdiff_diffusion.data.dataset import MAX_FRAMES, Dataset, Encoded, Span
from physdiff_diffusion.models.native import features

_SHORTEST_S = 0.2
_LOOPED_UNDER_S = 3.0
_ROUNDING_S = 0.1  # by which `end` may pass the file's


def build(
    path: Path, mirror: bool = True, fps: float | None = None, seed: int = 0, window: float | None = None
) -> Dataset:
    """Every row is drawn equally often. An action label stands for the caption that it most often has."""
    if window:
        limits.within("--window", window, _SHORTEST_S, (MAX_FRAMES - 1) / features.FPS)
    loaded, rng = list(motions(path, fps)), Random(seed)
    rows = [row for row, _ in loaded]
    encoded: list[Encoded[str]] = []
    odds: list[float] = []
    for row, stretches in loaded:
        versions = [(motion, row.caption) for motion in stretches]
        if mirror:
            versions += [(motion.mirrored(), table.mirrored(caption)) for motion, caption in versions]
        own = [take for motion, caption in versions for take in _encoded(motion, caption, window, rng)]
        count = sum(len(take.spans) for take in own)
        encoded += own
        odds += [1 / count] * count
    usual = Counter((row.action, row.caption) for row in rows if row.action).most_common()
    topics = {caption: row.action for row in rows for caption in (table.mirrored(row.caption), row.caption)}
    return dataset.gather(
        encoded, lambda caption: [(caption, topics[caption])], odds, dict(pair for pair, _ in reversed(usual))
    )


def motions(path: Path, fps: float | None = None) -> Iterator[tuple[table.Row, list[Motion]]]:
    """Each row of a table, with its stretch of each motion in its file: on the default body, on the floor."""
    load = cache(lambda file: [_prepare(each) for each in _read(file, fps)])
    for row in table.read(path):
        with formats.blaming(f"{path}: row {row.number}"):
            stretches = [_stretch(motion, row) for motion in load(row.file)]
        yield row, stretches


def _read(file: Path, fps: float | None) -> list[Motion]:
    """`fps` is only for a file that states no rate."""
    try:
        return Motion.load_all(file)
    except InvalidInputError as error:
        if error.remedy != "fps" or not fps:
            raise
        return Motion.load_all(file, fps=fps)


def _prepare(motion: Motion) -> Motion:
    return bodies.onto(motion.resample(features.FPS), sk.OFFSETS)


def _stretch(motion: Motion, row: table.Row) -> Motion:
    for column, time in ("start", row.start), ("end", row.end or 0):
        if time > motion.seconds + _ROUNDING_S:
            raise InvalidInputError(f"{column}: is {time:g} s, but {row.file.name} lasts {motion.seconds:.1f} s")
    start, stop = round(row.start * motion.fps), min(round((row.end or motion.seconds) * motion.fps), motion.frames)
    if stop - start < _SHORTEST_S * motion.fps:
        raise InvalidInputError(f"covers less than {_SHORTEST_S:g} s of {row.file.name}")
    return corpus.grounded(motion.cut(start, stop))[0]


def _encoded(motion: Motion, caption: str, window: float | None, rng: Random) -> Iterator[Encoded[str]]:
    """A caption is true of most of a short clip, and of any part of a long or looped one."""
    encoded = features.encode(motion)
    if window:
        length = min(round(window * features.FPS), len(encoded))
        yield Encoded(encoded, [Span(start, length, caption) for start in range(len(encoded) - length + 1)])
        return
    cycles = loops.of_whole(encoded) if motion.seconds < _LOOPED_UNDER_S else ()
    for rows in encoded, *(np.resize(cycle, (MAX_FRAMES + len(cycle), features.COLUMNS)) for cycle in cycles):
        frames = len(rows)
        shortest = round(0.7 * frames) if frames <= MAX_FRAMES else MAX_FRAMES // 5
        lengths = [min(rng.randint(shortest, round(1.1 * min(frames, MAX_FRAMES))), frames, MAX_FRAMES) for _ in rows]
        yield Encoded(rows, [Span(rng.randint(0, frames - length), length, caption) for length in lengths[::4]])
