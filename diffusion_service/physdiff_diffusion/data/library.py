"""The examples that ship with a model, chosen from its corpus; and a user's own, from a captions table."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random

import numpy as np

from physdiff.training.corpus import Clip
from physdiff_diffusion.data import cutting, fitting, from_table, splicing
from physdiff_diffusion.data.phases import ACTIVITIES, UNUSABLE, Phases, activity_of
from physdiff_diffusion.examples import Example
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.features import frames
from physdiff_diffusion.text import clauses

_PER_MOVE = 3
_LONGEST_STEADY, _LONGEST_MOVE = frames(4), frames(5.5)
_STILL = 0.12  # of a move's greatest speed; what is slower at its start or end is cut off
_BUSIER = 2.5  # times the other limb's squared speed
_SAME_POSTURE_M = 0.2  # between the pelvis's first and last heights


def from_corpus(clips: Sequence[Clip]) -> list[Example]:
    """Up to three of each activity: the clips that its entry names, or else ones by different performers."""
    by_activity = defaultdict(list)
    for clip in clips:
        if not UNUSABLE.search(clip.entry.description) and not cutting.on_a_treadmill(clip):
            by_activity[activity_of(clip.entry.description)].append(clip)
    examples = []
    for activity, entry in ACTIVITIES.items():
        named = list(_named(entry.get("examples", ()), clips))
        for clip, start in named or [(clip, None) for clip in _varied(by_activity[activity])]:
            examples.append(_example(activity, clip, start))
    return examples


def of_table(path: Path, fps: float | None = None) -> tuple[list[Example], dict[str, list[str]], dict[str, str]]:
    """The examples; each move's name with its captions; and each action label with its prompt."""
    examples, captions, actions = [], defaultdict(list), {}
    moves: dict[tuple[Path, float, float | None], str] = {}
    for row, motions in from_table.motions(path, fps):
        is_new = (row.file, row.start, row.end) not in moves
        move = row.action or moves.get((row.file, row.start, row.end), row.caption)
        moves[row.file, row.start, row.end] = move
        captions[move].append(row.caption)
        if row.action:
            actions.setdefault(row.action, row.caption)
        for motion in motions if is_new or not any(each.move == move for each in examples) else ():
            rows, side = features.encode(motion), clauses.side(row.caption)
            examples.append(Example(row.file.name, move, _play_of(rows), side, True, rows))
    return examples, captions, actions


def _play_of(rows: np.ndarray) -> fitting.Play:
    if len(rows) > frames(10):
        return "steady"
    return "once" if abs(rows[0, features.HEIGHT] - rows[-1, features.HEIGHT]) < _SAME_POSTURE_M else "final"


def _named(names: Sequence[str], clips: Sequence[Clip]) -> Iterator[tuple[Clip, float | None]]:
    """Each name is a file's folder and stem, and may add the second at which to start: "cmu/13_33@4.5"."""
    for name in names:
        stem, _, second = name.partition("@")
        own = [clip for clip in clips if stem == f"{clip.entry.path.parent.name}/{clip.entry.path.stem}"]
        if second:
            own = [clip for clip in own if 0 <= float(second) - clip.start_s < clip.motion.seconds]
        if own:
            clip = max(own, key=lambda clip: clip.motion.frames)
            yield clip, float(second) - clip.start_s if second else None


def _varied(clips: Sequence[Clip]) -> list[Clip]:
    """Whole files before fragments, and one of each performer before a second of any."""
    seen: dict[str, int] = defaultdict(int)
    ranks = []
    for clip in Random(0).sample(clips, len(clips)):
        ranks.append((clip.start_s > 0, seen[clip.entry.performer], len(ranks), clip))
        seen[clip.entry.performer] += 1
    return [rank[-1] for rank in sorted(ranks)[:_PER_MOVE]]


def _example(activity: str, clip: Clip, start_s: float | None) -> Example:
    entry, play = ACTIVITIES[activity], cutting.play_of(activity)
    tempo = entry.get("tempo", 1)
    longest = round(tempo * (_LONGEST_STEADY if play == "steady" else _LONGEST_MOVE))
    phases = Phases(clip.motion, clip.entry.description)
    phases.actions[:] = activity
    rows = cutting.encode(clip.motion, np.zeros(clip.motion.frames), phases)
    start = fitting.liveliest(rows, longest) if start_s is None else frames(start_s)
    if start_s is None and play == "final":
        start = min(start + longest // 4, max(len(rows) - longest, 0))  # so that it is seen to end
    rows = rows[start : start + longest]
    if play in ("once", "final"):
        rows = _trimmed(rows)
    side = phases.side if phases.side and "limb" not in entry else _busier_side(rows, entry.get("limb", ""))
    name = f"{clip.entry.path.parent.name}/{clip.entry.path.name}"
    return Example(
        name, activity, play, side, "handed" in entry, splicing.at_tempo(rows, tempo) if tempo != 1 else rows
    )


def _busier_side(rows: np.ndarray, limb: str) -> str:
    """That of the hand, or the foot, which moves far more than the other. With a `limb`, any more will do."""
    ankles, wrists = np.square(np.diff(rows[:, features.LIMBS], axis=0)).sum(axis=0).reshape(2, 2, 3).sum(axis=2)
    left, right = ankles if limb == "foot" else wrists
    if max(left, right) < (1 if limb else _BUSIER) * min(left, right):
        return ""
    return "left" if left > right else "right"


def _trimmed(rows: np.ndarray) -> np.ndarray:
    """Without the waiting before and after the move."""
    speed = np.linalg.norm(np.gradient(rows[:, features.ROTATIONS], axis=0), axis=1)
    moving = np.flatnonzero(speed > _STILL * speed.max())
    return rows[max(moving[0] - frames(0.3), 0) : moving[-1] + frames(0.4)] if len(moving) else rows
