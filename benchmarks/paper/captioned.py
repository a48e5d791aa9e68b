"""Windows of CMU's clips, with the captioner's model-labelled facts about each."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from random import Random

from physdiff.corpus.cmu import Clip
from physdiff.motion.clip import Motion
from physdiff_diffusion.data import captions
from physdiff_diffusion.data.captions import Fact
from physdiff_diffusion.data.phases import Phases

FPS = 20.0
_FRAMES = (24, 100)  # of a window: at least, and at most


@dataclass(frozen=True)
class Window:
    motion: Motion
    facts: tuple[Fact, ...]


def cut(clips: Sequence[Clip], per_second: float, most_alike: int, rng: Random) -> list[Window]:
    """Random windows of the clips and their mirror images. Few share their facts, or all would be walking forward."""
    windows = [window for clip in clips for window in _windows(clip, per_second, rng) if window.facts]
    rng.shuffle(windows)
    counts: Counter[tuple[Fact, ...]] = Counter()
    kept = []
    for window in windows:
        counts[window.facts] += 1
        if counts[window.facts] <= most_alike:
            kept.append(window)
    return kept


def _windows(clip: Clip, per_second: float, rng: Random) -> Iterator[Window]:
    source = clip.motion.resample(FPS)
    if source.frames >= _FRAMES[0]:
        for motion in source, source.mirrored():
            phases = Phases(motion, clip.description)
            for _ in range(max(1, round(per_second * motion.seconds))):
                frames = min(rng.randint(*_FRAMES), motion.frames)
                start = rng.randint(0, motion.frames - frames)
                yield Window(motion.cut(start, start + frames), captions.facts(phases, start, start + frames))
