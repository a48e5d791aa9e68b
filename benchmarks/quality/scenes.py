"""Stairs and seats in recorded and generated motion, boxes that are found where there are none, and limb overlap."""

import argparse
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from benchmarks import connecting
from physdiff.errors import CannotFollowError
from physdiff.motion import limbs, scene, surface
from physdiff.motion import skeleton as sk
from physdiff.motion.signal import runs
from physdiff.motion.supports import find_scene
from physdiff.motion.track import heading, wrapped
from physdiff.training import corpus
from physdiff_client import Box, Motion, PhysDiffClient

_ON_BOXES = re.compile(
    r"stairs|climb +\d+ steps|stepstool|ledge|^stepping up|^(sit|get(ting)? up|stand\w* up).*(chair|stool|table)|"
    r"^(low|medium|high) sit|^sit down and get up",
    re.IGNORECASE,
)
_MAYBE_ON_BOXES = re.compile(
    r"\bsit|seat|chair|stool|bench|stair|ladder|climb|ledge|platform|playground|ste\w+ on|and (up|down)|uneven|"
    r"terrain|driv|motorcycle|swim|stroke|butterfly|subject|stand up|clean|^$",
    re.IGNORECASE,
)
_KEPT_M = 0.03
_TOUCHING_M, _FACING_DEGREES, _SEATED_S = 0.02, 20, 0.5
_LEAST_LOAD = 0.25  # of a body's weight; one that puts less on its seat squats against it
_DEEP_M = 0.02  # of overlap; the capsules of real arms that rest on the body overlap by about half this
_SITS = ("a person sits down", "someone takes a seat on a chair", "a man sits down, then stands up")
_WALKS_AND_SITS = "a person walks to the chair, turns around, and sits down"
_CLIMBS = ("a person climbs the stairs", "a woman walks up a flight of stairs", "someone goes upstairs")
_SHOWPIECE = (
    ("a person walks to a chair", 3.5),
    ("a person turns around", 2.0),
    ("a person sits down", 3.0),
    ("a person stands up from a chair", 2.5),
    ("a person waves", 2.5),
    ("a person climbs the stairs", 6.5),
)

Row = tuple[str, dict[str, float]]  # a status, and figures whose means are printed


def placed(boxes: Sequence[Box], rng: np.random.Generator) -> tuple[Box, ...]:
    """The boxes, turned about the origin by any angle."""
    return scene.turned(boxes, rng.uniform(-180, 180))


def chair(rng: np.random.Generator, x_m: float, z_m: float, heading_degrees: float) -> tuple[Box, ...]:
    """A seat from 0.38 to 0.55 m high. Every other one has a back."""
    height, width, depth = rng.uniform((0.38, 0.4, 0.38), (0.55, 0.6, 0.5)).tolist()
    boxes = [Box((0, height / 2, 0), (width, height, depth))]
    if rng.random() < 0.5:
        boxes.append(Box((0, 0.45, -depth / 2 - 0.025), (width, 0.9, 0.05)))
    return scene.moved(scene.turned(boxes, heading_degrees), (x_m, 0, z_m))


def flight(rng: np.random.Generator, steps: int, z_m: float) -> list[Box]:
    """Stairs that go up along Z from `z_m`, with risers of 12 to 20 cm, treads of 25 to 35 cm and a landing."""
    riser, tread, width = rng.uniform((0.12, 0.25, 0.9), (0.2, 0.35, 1.5)).tolist()
    depths = [*[tread] * (steps - 1), 1.2]
    return [
        Box((0, riser * (n + 1) / 2, z_m + n * tread + depth / 2), (width, riser * (n + 1), depth))
        for n, depth in enumerate(depths)
    ]


def height_error_m(before: Motion, after: Motion) -> float:
    """The pelvis's mean change of height in its worst second, apart from the change that the whole clip shares."""
    change = after.root[:, 1] - before.root[:, 1]
    return float(np.abs(scipy.ndimage.uniform_filter1d(change - np.median(change), round(before.fps))).max())


def seat_load(motion: Motion, seats: Sequence[Box]) -> float:
    """The share of a simulated body's weight that is off its feet in its longest rest on a seat, facing that way."""
    assert motion.ground_forces is not None
    body, ends = surface.posed(motion)
    parts = np.isin(body.joints, [sk.PELVIS, *sk.HIPS])
    rests = np.zeros(motion.frames, dtype=bool)
    for seat in seats:
        gaps = (scene.box_distance(seat, surface.spheres(ends[:, parts])) - body.radii[parts, None]).min(axis=(1, 2))
        turns = np.degrees(wrapped(heading(motion) - np.radians(seat.heading_degrees)))
        rests |= (gaps < _TOUCHING_M) & (scene.ground_height([seat], motion.root) > 0) & (abs(turns) < _FACING_DEGREES)
    start, stop = max(runs(rests), key=lambda run: run[1] - run[0], default=(0, 0))
    if stop - start < _SEATED_S * motion.fps:
        return 0.0
    on_feet_n = motion.ground_forces[start:stop, :, 1].sum(axis=1).mean()
    return float(1 - on_feet_n / (body.masses.sum() * surface.GRAVITY))


def sits_on(motion: Motion, seats: Sequence[Box]) -> bool:
    return seat_load(motion, seats) > _LEAST_LOAD


def ends_on(motion: Motion, level_m: float) -> bool:
    """Whether the body ends upright, with its lower sole on this level."""
    sole_m = surface.sole_heights(*surface.posed(motion))[-1].min()
    return bool(abs(sole_m - level_m) < _KEPT_M and motion.root[-1, 1] > level_m + 0.7)


def _status(motion: Motion) -> str:
    assert motion.report
    return motion.report.status


def _recorded(client: PhysDiffClient, entry: corpus.Entry) -> Row:
    before = Motion.load(entry.path)
    after = client.project(before)
    error = height_error_m(before, after)
    kept = error <= _KEPT_M and _status(after) != "supported"
    figures = {"with boxes, %": bool(after.scene), "within 3 cm, %": error <= _KEPT_M, "and not supported, %": kept}
    return _status(after), {**figures, "height error, cm": error}


def _sitting(client: PhysDiffClient, given: bool, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    prompt, settings = _SITS[seed % len(_SITS)], dict[str, Any](seconds=6)
    if given:
        settings["scene"] = placed(chair(rng, 0, rng.uniform(1.5, 3), rng.uniform(-180, 180)), rng)
        if seed % 2:
            prompt, settings["seconds"] = _WALKS_AND_SITS, 12
    motion = client.generate(prompt, seed=seed, **settings)
    load = seat_load(motion, motion.scene[:1] if given else motion.scene)
    return _status(motion), {
        "on the seat, %": load > _LEAST_LOAD,
        "and unassisted, %": load > _LEAST_LOAD and _status(motion) == "unassisted",
        "seat bears over half, %": load > 0.5,
        "weight on the seat, %": load,
    }


def _stairs(client: PhysDiffClient, way: str, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    boxes = placed(flight(rng, int(rng.integers(2, 13)), rng.uniform(1, 2.5)), rng)
    if way == "down":
        motion = client.generate("a person walks down the stairs", scene=boxes, seed=seed)
        arrives = ends_on(motion, 0) and motion.root[0, 1] > scene.top(boxes[-1]) + 0.7
    else:
        path = [boxes[-1].center_m[::2]] if way == "path" else ()
        motion = client.generate(_CLIMBS[seed % len(_CLIMBS)], scene=boxes, path=path, seed=seed)
        arrives = ends_on(motion, scene.top(boxes[-1]))
    return _arrival(motion, arrives)


def _box(client: PhysDiffClient, seed: int) -> Row:
    rng, is_over = np.random.default_rng(seed), seed % 2 == 0
    height, depth = rng.uniform((0.1, 0.1), (0.3, 0.3)) if is_over else rng.uniform((0.15, 0.8), (0.45, 1.5))
    boxes = placed([Box((0, height / 2, 2), (1.2, height, depth))], rng)
    motion = client.generate(f"a person steps {'over' if is_over else 'onto'} the box", scene=boxes, seed=seed)
    is_past = np.hypot(*motion.root[-1, ::2]) > 2 + depth / 2
    return _arrival(motion, is_past and ends_on(motion, 0) if is_over else ends_on(motion, height))


def _showpiece(client: PhysDiffClient, seed: int) -> Row:
    rng = np.random.default_rng(seed)
    seat, steps = chair(rng, -1.2, 2.2, rng.uniform(120, 200)), scene.moved(flight(rng, 3, 2.5), (1.0, 0, 0))
    motion = client.generate(_SHOWPIECE, scene=[*seat, *steps], seed=seed)
    return _arrival(motion, sits_on(motion, seat[:1]) and ends_on(motion, scene.top(steps[-1])))


def _arrival(motion: Motion, arrives: bool) -> Row:
    return _status(motion), {"arrives, %": arrives, "and not supported, %": arrives and _status(motion) != "supported"}


def _label(client: PhysDiffClient, action: str) -> Row:
    motion, raw = client.generate(action=action, seed=0), client.generate(action=action, seed=0, schedule="none")
    before, after = limbs.overlaps(raw), limbs.overlaps(motion)
    if motion.scene:
        print(f"  boxes under {action!r}")
    return _status(motion), {
        "with boxes, %": bool(motion.scene),
        "overlap as drawn, cm": before.mean(),
        "overlap, cm": after.mean(),
        "frames over 2 cm as drawn, %": (before > _DEEP_M).mean(),
        "frames over 2 cm, %": (after > _DEEP_M).mean(),
    }


def _found(named: tuple[str, Motion]) -> Row:
    name, motion = named
    if boxes := find_scene(motion):
        print(f"  boxes under {name}: {', '.join(f'{scene.top(box):.2f}' for box in boxes)} m")
    return "", {"with boxes, %": bool(boxes), "overlap, cm": limbs.overlaps(motion).mean()}


def _motions(paths: Iterable[tuple[Path, str]]) -> Iterator[tuple[str, Motion]]:
    for path, description in paths:
        for motion in Motion.load_all(path):
            yield f"{path.name} {description}", motion


def _line(name: str, rows: Sequence[Row]) -> str:
    counts = Counter(status for status, _ in rows if status)
    names = max((figures for _, figures in rows), key=len)
    parts = [f"{status} {count}" for status, count in counts.most_common()]
    for key in names:  # a motion that failed counts against each share, and in no length
        values = [figures.get(key, 0 if key.endswith("%") else np.nan) for _, figures in rows]
        parts.append(f"{key} {100 * np.nanmean(values):.{1 if key.endswith('%') else 2}f}")
    return f"{name} ({len(rows)}): " + "; ".join(parts)


def _unless_lost(measure: Callable[[Any], Row], item: object) -> Row:
    try:
        return measure(item)
    except CannotFollowError:
        return "failed", {}


def _sets(client: PhysDiffClient, options: argparse.Namespace) -> dict[str, tuple[Callable[[Any], Row], Iterable[Any]]]:
    entries, seeds = corpus.entries(options.corpus), range(options.seed, options.seed + options.takes)
    on_boxes = [entry for entry in entries if _ON_BOXES.search(entry.description)]
    ordinary = [(each.path, each.description) for each in entries if not _MAYBE_ON_BOXES.search(each.description)]
    return {
        "unseen": (partial(_recorded, client), [entry for entry in on_boxes if entry.is_test]),
        "recorded": (partial(_recorded, client), on_boxes[:: options.every]),
        "ordinary": (_found, _motions(ordinary[:: options.every])),
        "other-models": (_found, _motions((path, "") for path in sorted(options.generated.iterdir()))),
        "labels": (partial(_label, client), client.actions()[:: options.every]),
        "found-seat": (partial(_sitting, client, False), seeds),
        "given-seat": (partial(_sitting, client, True), seeds),
        **{way: (partial(_stairs, client, way), seeds) for way in ("up", "path", "down")},
        "box": (partial(_box, client), seeds),
        "showpiece": (partial(_showpiece, client), seeds[: max(len(seeds) // 4, 1)]),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a corpus: motion files, listed in clips.csv")
    parser.add_argument("generated", type=Path, help="a folder of other models' motions")
    parser.add_argument("--sets", nargs="+", help="default: all")
    parser.add_argument("--takes", type=int, default=40, help="of each generated set")
    parser.add_argument("--seed", type=int, default=1000, help="of the first take and its scene")
    parser.add_argument("--every", type=int, default=1, help="take only every so many clips and labels")
    parser.add_argument("--threads", type=int, default=2)
    connecting.add_options(parser)
    options = parser.parse_args()
    with connecting.client(options) as client, ThreadPoolExecutor(options.threads) as pool:
        sets = _sets(client, options)
        for name in options.sets or sets:
            measure, items = sets[name]
            print(_line(name, list(pool.map(partial(_unless_lost, measure), items))), flush=True)


if __name__ == "__main__":
    main()
