"""The examples that ship with a model, chosen from its corpus; and a user's own, from a captions table."""

import tomllib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.training import corpus
from physdiff.training.corpus import Clip
from physdiff_diffusion.data import cutting, fitting, from_table, splicing
from physdiff_diffusion.data.phases import ACTIONS, ACTIVITIES, UNUSABLE, Phases, activity_of
from physdiff_diffusion.examples import Example
from physdiff_diffusion.models.native import features
from physdiff_diffusion.models.native.features import frames
from physdiff_diffusion.text import clauses

_PER_MOVE = 3
_LONGEST_STEADY, _LONGEST_MOVE = frames(4), frames(5.5)
_STEPS_PER_S = 5 / 3
_STILL = 0.12  # of a move's greatest speed; what is slower at its start or end is cut off
_BUSIER = 2.5  # times the other limb's squared speed
_SAME_POSTURE_M = 0.2  # between the pelvis's first and last heights


class _Part(NamedTuple):
    clip: Clip
    start_s: float | None = None  # by default, its best stretch


def from_corpus(clips: Sequence[Clip]) -> list[Example]:
    """Up to three of each activity: the clips that examples.toml names, or else ones by different performers."""
    choices = tomllib.loads(Path(__file__).with_name("examples.toml").read_text(encoding="utf-8"))
    by_activity, by_file = defaultdict(list), defaultdict(list)
    for clip in clips:
        by_file[f"{clip.entry.path.parent.name}/{clip.entry.path.stem}"].append(clip)
        if not UNUSABLE.search(clip.entry.description) and not cutting.on_a_treadmill(clip):
            by_activity[activity_of(clip.entry.description)].append(clip)
    examples = []
    for activity in ACTIVITIES | choices:
        choice = choices.get(activity, {})
        named = [found for name in choice.get("clips", ()) if (found := _named(name, by_file))]
        for parts in named or [[_Part(clip)] for clip in _varied(by_activity[activity])]:
            examples.append(_example(activity, parts, choice))
    return examples


def of_table(path: Path, fps: float | None = None) -> tuple[list[Example], dict[str, list[str]], dict[str, str]]:
    """The examples; each move's name with its captions; and each action label with its prompt."""
    examples: list[Example] = []
    captions: dict[str, list[str]] = defaultdict(list)
    actions: dict[str, str] = {}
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


def _named(name: str, by_file: Mapping[str, list[Clip]]) -> list[_Part]:
    """Empty if this corpus lacks one of them."""
    parts = []
    for each in name.split(" + "):
        file, _, second = each.partition("@")
        own = [c for c in by_file.get(file, ()) if not second or 0 <= float(second) - c.start_s < c.motion.seconds]
        if not own:
            return []
        clip = max(own, key=lambda clip: clip.motion.frames)
        parts.append(_Part(clip, float(second) - clip.start_s if second else None))
    return parts


def _varied(clips: Sequence[Clip]) -> list[Clip]:
    """One of each performer before a second of any. What a glitch left of a file is taken only for want of another."""
    pieces = Counter(clip.entry for clip in clips)
    whole = [clip for clip in clips if pieces[clip.entry] == 1 and clip.start_s == 0]
    candidates = whole or sorted(clips, key=lambda clip: clip.motion.frames)[-1:]
    seen: Counter[str] = Counter()
    ranked = []
    for clip in Random(0).sample(candidates, len(candidates)):
        ranked.append((seen[clip.entry.performer], clip))
        seen[clip.entry.performer] += 1
    return [clip for _, clip in sorted(ranked, key=lambda pair: pair[0])[:_PER_MOVE]]


def _example(activity: str, parts: Sequence[_Part], choice: Mapping[str, Any]) -> Example:
    entry, play, tempo = ACTIONS[activity], cutting.play_of(activity), choice.get("tempo", 1)
    longest = round(tempo * (_LONGEST_STEADY if play == "steady" else _LONGEST_MOVE))
    stretches = [_stretch(activity, part, longest) for part in parts]
    if tempo != 1:
        stretches = [splicing.at_tempo(rows, tempo) for rows in stretches]
    rows = reduce(splicing.joined, stretches)
    if "planted" in choice:
        rows = _planted(rows)
    if "symmetric" in choice:
        rows = splicing.with_arms(rows, features.encode(features.decode(rows).mirrored()), [1], np.ones(len(rows)))
    if "stepping" in choice:
        stepped = splicing.settled(splicing.stepping(np.vstack([rows, rows[::-1]]), _STEPS_PER_S, choice["stepping"]))
        rows = stepped[frames(2 / _STEPS_PER_S) : frames(8 / _STEPS_PER_S) + 1]  # whole strides, after the first
    if "gain" in choice:
        rows[:, features.ROTATIONS] += (choice["gain"] - 1) * (rows - rows[0])[:, features.ROTATIONS]
        rows = splicing.settled(rows)
    if "tilt" in choice:
        rows = _tilted(rows, choice["tilt"])
    main = max(parts, key=lambda part: part.clip.motion.frames).clip.entry
    path, named_side = main.path, clauses.side(main.description)
    side = named_side if named_side and "limb" not in entry else _busier_side(rows, entry.get("limb", ""))
    return Example(f"{path.parent.name}/{path.name}", activity, play, side, "handed" in entry, rows)


def _stretch(activity: str, part: _Part, longest: int) -> np.ndarray:
    """The features of the best part of a clip."""
    play, motion = cutting.play_of(activity), part.clip.motion
    phases = Phases(motion, part.clip.entry.description)
    phases.actions[:] = activity
    rows = cutting.encode(motion, part.clip.floor_m, phases)
    if part.start_s is not None:
        start = frames(part.start_s)
    elif play == "steady":
        start = _most_engaged(rows, longest)
    else:
        start = fitting.liveliest(rows, longest) + (longest // 4 if play == "final" else 0)  # so that it is seen to end
        start = min(start, max(len(rows) - longest, 0))
    rows = rows[start : start + longest]
    return _trimmed(rows) if play in ("once", "final") else rows


def _most_engaged(rows: np.ndarray, length: int) -> int:
    """The start of a stretch in the thick of it: moving, and far from the poses that the clip starts and ends in."""
    limbs, length = rows[:, features.LIMBS], min(length, len(rows))
    away = np.minimum(np.linalg.norm(limbs - limbs[0], axis=1), np.linalg.norm(limbs - limbs[-1], axis=1))
    speed = np.linalg.norm(np.gradient(limbs, axis=0), axis=1)
    # Capped, so that one outburst does not outweigh a steady spell.
    away, speed = (np.minimum(each / (np.percentile(each, 60) + 1e-6), 1) for each in (away, speed))
    return int(np.convolve(2 * away + speed, np.ones(length), "valid").argmax())


def _planted(rows: np.ndarray) -> np.ndarray:
    """The spine takes over the pelvis's turns."""
    motion = features.decode(rows)
    rotations = np.where((sk.PARTS == sk.LOWER)[:, None], motion.rotations[0], motion.rotations)
    rotations[:, sk.SPINE1] = quat.relative(rotations[:, sk.PELVIS], motion.world_rotations[:, sk.SPINE1])
    return features.encode(
        replace(motion, root=np.broadcast_to(motion.root[0], motion.root.shape), rotations=rotations)
    )


def _tilted(rows: np.ndarray, degrees: float) -> np.ndarray:
    motion = features.decode(rows)
    rotations = motion.rotations.copy()
    rotations[:, 0] = quat.multiply(quat.about(quat.X, -np.radians(degrees)), rotations[:, 0])
    still = np.broadcast_to(motion.root[0], motion.root.shape)
    return features.encode(corpus.grounded(replace(motion, root=still, rotations=rotations))[0])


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
