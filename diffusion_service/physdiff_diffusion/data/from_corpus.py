"""A dataset from a corpus: spans of its clips, under people's captions and our own, and spliced stories."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

from physdiff.training import process_pool
from physdiff.training.corpus import Clip
from physdiff_diffusion.data import captions, cutting, dataset, stories, table
from physdiff_diffusion.data.captions import Facts
from physdiff_diffusion.data.cutting import Label, Written
from physdiff_diffusion.data.dataset import Dataset, Encoded
from physdiff_diffusion.data.phases import ACTIONS, GAITS, MOVES

_STORIES_PER_CLIP, _CAPTIONS_PER_CLIP = 40, 100
_MAX_WORDS = 22
_JOBS = 16
_SHARES = {
    "people": 0.28,
    "description": 0.02,
    "story": 0.26,
    "move": 0.12,
    "sequence": 0.02,
    "gait": 0.06,
    "activity": 0.23,
    "unknown": 0.01,
}
_BALANCE = 0.25  # within its share, an action is drawn in proportion to its amount of data to this power
_ACROBATIC = 0.6  # of that, so that what the simulated body can hardly follow does not turn up unasked
_LEAST_SPANS = 6  # for an action to become a label


class _Kind(NamedTuple):
    """Spans of one kind are drawn equally often."""

    group: str  # a key of _SHARES
    action: str = ""
    way: str = ""


def read_captions(folder: Path) -> dict[Path, list[table.Row]]:
    """The rows of a corpus's captions.csv, if it has one, by file."""
    rows = defaultdict(list)
    for row in table.read(folder / "captions.csv") if (folder / "captions.csv").exists() else ():
        rows[row.file].append(row)
    return rows


def build(clips: Sequence[Clip], written: dict[Path, list[table.Row]], seed: int, variety: float = 1.0) -> Dataset:
    """`variety` scales the numbers of stories and captions, which cost memory and start-up time."""
    rng = Random(seed)
    rows = [written.get(clip.entry.path, []) for clip in clips]
    with process_pool() as pool:
        cuts = list(pool.map(cutting.cut, clips, rows, range(seed, seed + len(clips)), chunksize=32))
        library = stories.library((piece for _, found in cuts for piece in found), rng)
        compose = partial(stories.compose, library, round(variety * _STORIES_PER_CLIP * len(clips) / _JOBS))
        spliced: list[Encoded[Any]] = [each for told in pool.map(compose, range(seed, seed + _JOBS)) for each in told]
    recorded = [each for encoded, _ in cuts for each in encoded]
    labels = [span.label for each in recorded + spliced for span in each.spans]
    kinds = [_kind(span.label) for each in recorded for span in each.spans]
    odds = _odds(kinds + [_Kind("story")] * (len(labels) - len(kinds)))

    shares: dict[Label, float] = defaultdict(float)
    for label, chance in zip(labels, odds, strict=True):
        shares[label] += chance

    def wordings(label: Label) -> list[tuple[str, str]]:
        if isinstance(label, Written):
            return [(text, "") for text in label.texts]
        count = 1 + round(shares[label] * variety * _CAPTIONS_PER_CLIP * len(clips))
        topic = label[0].action if len(label) == 1 and not label[0].meanwhile else ""
        return [(_caption(label, rng), topic) for _ in range(count)] if label else [("", "")]

    amounts = Counter(label[0].action for label in labels if not isinstance(label, Written) and len(label) == 1)
    actions = captions.label_prompts({action for action, amount in amounts.items() if amount >= _LEAST_SPANS})
    return dataset.gather(recorded + spliced, wordings, odds, actions)


def _caption(facts: Facts, rng: Random) -> str:
    """Not long, because a batch costs as much as its longest."""
    while len((sentence := captions.sentence(facts, rng)).split()) > _MAX_WORDS + 4 * len(facts):
        pass
    return sentence


def _kind(label: Label) -> _Kind:
    if isinstance(label, Written):
        return _Kind("description" if label.is_description else "people")
    if len(label) != 1:
        return _Kind("sequence" if label else "unknown")
    if (action := label[0].action) in MOVES:
        return _Kind("move", action, label[0].way)
    return _Kind("gait" if action in GAITS else "activity", action)


def _odds(kinds: list[_Kind]) -> list[float]:
    amounts = Counter(kinds)
    weights = {kind: amount**_BALANCE for kind, amount in amounts.items()}
    totals: dict[str, float] = defaultdict(float)
    for kind in weights:
        if "acrobatic" in ACTIONS.get(kind.action, ()):
            weights[kind] *= _ACROBATIC
        totals[kind.group] += weights[kind]
    return [_SHARES[kind.group] * weights[kind] / totals[kind.group] / amounts[kind] for kind in kinds]
