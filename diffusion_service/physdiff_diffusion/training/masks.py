"""Which parts of which frames a training span is shown clean, so that a shot can later be directed."""

import numpy as np

from physdiff.motion import known
from physdiff.motion.skeleton import LOWER, PATH, UPPER

_ALL = (PATH, LOWER, UPPER, known.FACING, known.HEIGHT, known.FLOOR)
_LEGS = (PATH, LOWER, known.FACING, known.HEIGHT, known.FLOOR)
# When, what, and in what share of the spans.
_PATTERNS = (
    ("start", _ALL, 0.03),
    ("ends", _ALL, 0.03),
    ("keys", (LOWER, UPPER, known.HEIGHT, known.FLOOR), 0.04),
    ("always", (PATH, known.FACING), 0.06),
    ("always", (PATH,), 0.02),
    ("always", (known.FACING,), 0.02),
    ("always", _LEGS, 0.02),
    ("always", (PATH, known.FACING, known.FLOOR), 0.02),
    ("always", (known.FLOOR,), 0.02),
    ("stretch", (known.HEIGHT,), 0.02),
)


def draw(spans: np.ndarray, frames: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(spans, frames, known.PARTS), for records with the fields of `dataset.Span`."""
    count, lengths = len(spans), spans["length"][:, None]
    head, tail = rng.uniform(0.02, 0.45, (2, count, 1)) * lengths
    times = {
        "start": frames < head,
        "ends": (frames < head) | (frames >= lengths - tail),
        "keys": rng.random((count, len(frames))) < rng.uniform(0.004, 0.04, (count, 1)),
        "stretch": frames >= head + tail,
        "always": np.ones((count, len(frames)), bool),
    }
    mask = np.zeros((count, len(frames), known.PARTS), bool)
    choices = np.searchsorted(np.cumsum([share for _, _, share in _PATTERNS]), rng.random(count))
    for index in np.flatnonzero(choices < len(_PATTERNS)):
        when, parts, _ = _PATTERNS[choices[index]]
        mask[index][:, parts] = times[when][index, :, None]
    beside = (frames < spans["known_first"][:, None]) | (frames >= lengths - spans["known_last"][:, None])
    mask[beside] = True
    mask[..., _LEGS] |= spans["legs_known"][:, None, None] > 0
    return mask
