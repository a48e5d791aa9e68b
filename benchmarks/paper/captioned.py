"""Stretches of a corpus's clips, with the captions that people wrote of them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from physdiff.motion.clip import Motion
from physdiff.training import corpus
from physdiff_diffusion.data import from_corpus, table

FPS = 20.0
_SHORTEST_S, _LONGEST_S = 1.5, 10.0


@dataclass(frozen=True)
class Captioned:
    motion: Motion  # at FPS
    captions: tuple[str, ...]

    def mirrored(self) -> "Captioned":
        return Captioned(self.motion.mirrored(), tuple(map(table.mirrored, self.captions)))


def load(folder: Path) -> tuple[list[Captioned], list[Captioned]]:
    """Those of the training performers, and those of the test performers."""
    written, clips = from_corpus.read_captions(folder), corpus.load(folder)
    seen = [each for clip in clips if not clip.is_test for each in _of_clip(clip, written[clip.entry.path])]
    unseen = [each for clip in clips if clip.is_test for each in _of_clip(clip, written[clip.entry.path])]
    return seen, unseen


def _of_clip(clip: corpus.Clip, rows: list[table.Row]) -> Iterator[Captioned]:
    by_stretch = defaultdict(list)
    for row in rows:
        by_stretch[row.start - clip.start_s, (row.end or clip.motion.seconds) - clip.start_s].append(row.caption)
    for (start, end), captions in by_stretch.items():
        first, last = max(start, 0), min(end, clip.motion.seconds, start + _LONGEST_S)
        if last - first >= max(_SHORTEST_S, 0.9 * (end - start)):
            motion = clip.motion.cut(round(first * corpus.FPS), round(last * corpus.FPS))
            yield Captioned(motion.resample(FPS), tuple(captions))
