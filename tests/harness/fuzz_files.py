"""Gives each parser damaged copies of valid input, and lists every outcome that is not clean.

A clean outcome is an InvalidInputError, or a result that can be used, with no warning from NumPy. The parsers run in a
child process with ADDRESS_SPACE_GIB, and each input may take CPU_SECONDS and raise its peak memory by GROWTH_MIB.
"""

import argparse
import contextlib
import io
import json
import multiprocessing
import resource
import signal
import tempfile
import traceback
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any
from unittest import mock

import numpy as np
from tests.formats import samples
from tests.harness import fuzz_damage as damage
from tests.harness.fuzz_messages import WALK

from physdiff import formats, wire
from physdiff.errors import InvalidInputError
from physdiff.formats import humanml3d
from physdiff.formats.bvh import syntax
from physdiff.motion import quaternion as quat
from physdiff.motion.report import Constraint, KeyRecord, Start, Waypoint
from physdiff.rigs.character import Character

CPU_SECONDS, GROWTH_MIB, ADDRESS_SPACE_GIB = 10, 500, 12
COCO = [15, 15, 15, 15, 15, 16, 17, 18, 19, 20, 21, 1, 2, 4, 5, 7, 8]

Damage = Callable[[bytes, Random], bytes]


@dataclass(frozen=True)
class Parser:
    file: str  # the name that the input is saved under
    valid: bytes
    use: Callable[[Path], object]
    damages: Sequence[Damage] = ()  # besides `bytewise`


@dataclass
class Tally:
    refused: int = 0
    read: int = 0
    faults: list[str] = field(default_factory=list)


assert WALK.report and WALK.recipe
CLIP = replace(
    WALK.cut(0, 6),
    report=replace(WALK.report, helped_ranges=((0, 1),), constraints=(Constraint("path", (0, 1), 2, 15),)),
    recipe=replace(WALK.recipe, start=Start(1, 2), path=(Waypoint(3, 4, 0.5),), keys=(KeyRecord("0", 1),)),
    ground_forces=np.ones((6, 2, 3)),
)


def use_motions(path: Path) -> None:
    """They can be sent, described and saved."""
    for motion in formats.load_all(path, formats.Hints(fps=20)):
        wire.motion_to_proto(motion).SerializeToString()
        str(motion.report)
        formats.encode(motion.mirrored(), "glb" if path.suffix == ".glb" else "bvh")


def use_rig(path: Path) -> None:
    character = Character.load(path)
    formats.encode(character.retarget(replace(CLIP, hands=np.ones((6, 2)))), character.kind)


def use_recipe(path: Path) -> None:
    if recipe := formats.read_recipe(path):
        wire.recipe_to_proto(recipe).SerializeToString()


def _motions(folder: Path) -> Iterator[Parser]:
    yield Parser("motion.bvh", formats.encode(CLIP, "bvh"), use_motions, [damage.wordwise] * 3)
    for name, kind in ("native.npz", "npz"), ("motion.amass.npz", "amass"):
        yield Parser(name, formats.encode(CLIP, kind), use_motions, [damage.npz] * 3)
    yield Parser("motion.glb", formats.encode(CLIP, "glb"), use_motions, [damage.glb] * 5)
    yield Parser("fingers.bvh", syntax.unparse(samples.with_fingers(CLIP)), use_motions, [damage.wordwise] * 3)
    turns = quat.to_rotvec(CLIP.rotations)
    np.savez(parts := io.BytesIO(), global_orient=turns[:, 0], body_pose=turns[:, 1:], transl=CLIP.root, betas=[1])
    yield Parser("parts.npz", parts.getvalue(), use_motions, [damage.npz] * 3)
    yield Parser("results.npy", formats.encode(CLIP, "npy"), use_motions, [damage.npy])
    arrays = {
        "joints.npy": CLIP.joints,
        "17.npy": CLIP.joints[:, COCO],
        "features.npy": humanml3d.from_joints(CLIP.joints),
    }
    for name, values in arrays.items():
        np.save(file := io.BytesIO(), values)
        yield Parser(name, file.getvalue(), use_motions, [damage.npy])


def _rigs(folder: Path) -> Iterator[Parser]:
    yield Parser("rig.bvh", formats.encode(CLIP, "bvh"), use_rig, [damage.wordwise] * 3)
    yield Parser("rig.glb", formats.encode(CLIP, "glb"), use_rig, [damage.glb] * 5)
    yield Parser("fingers.glb", samples.glb_of(samples.with_fingers(CLIP)).to_bytes(), use_rig, [damage.glb] * 5)


def _fbx(folder: Path) -> Iterator[Parser]:
    yield Parser("motion.fbx", samples.fbx_of({"Walk": CLIP}), use_motions, [damage.wordwise, *[damage.numberwise] * 3])


def _recipes(folder: Path) -> Iterator[Parser]:
    inner = {"npz": damage.npz, "npy": damage.npy, "glb": damage.glb, "html": damage.html}
    for kind in sorted({*formats.available()} - {"bvh", "amass", "usd", "fbx"}):
        damages = [inner.get(kind, damage.embedded_records)]
        yield Parser(f"recipe.{kind}", formats.encode(CLIP, kind), use_recipe, damages)
    records = json.dumps({"physdiff": formats.records.of(CLIP)}).encode()
    yield Parser("recipe.fbx", b"Kaydara FBX Binary" + records, use_recipe, [damage.wordwise])  # all that is read
    CLIP.save(bvh := folder / "sidecar.bvh")
    sidecar = (folder / "sidecar.bvh.json").read_bytes()
    yield Parser("sidecar.bvh.json", sidecar, lambda _: use_recipe(bvh), [damage.json_text] * 3)


def _text(folder: Path) -> Iterator[Parser]:
    from physdiff.serving import channels
    from physdiff.serving.credentials import Credentials
    from physdiff_client import marks
    from physdiff_client.shot_list import table
    from physdiff_orchestrator.sampling import schedules

    def use_target(path: Path) -> None:
        with mock.patch("grpc.insecure_channel"):  # so that nothing is looked up or dialled
            channels.open_channel(path.read_text("utf-8", "replace"), Credentials())

    def use_schedule(path: Path) -> None:
        assert schedules.parse(path.read_text("utf-8", "replace"), 50).steps <= set(range(50))

    shots = (
        "\ufeffsep=;\r\nname;part;prompt;seconds;seed;steps;insist;height;notes\r\n"
        'a/walk;;"walks; slowly";2,5;1.234.567;12;yes;1.8;\r\nb.gif;1;runs;1;7;;;;x\r\nb.gif;2;jumps;1;;;;;\r\n'
    )
    words = [damage.wordwise] * 3
    yield Parser("shots.csv", shots.encode(), partial(table.read, defaults={}, kinds=["bvh"]), words)
    yield Parser("path.csv", b"A path\nx,z,seconds,heading\n0,1,\n1.5,2,3,-90\n", marks.read_path, words)
    yield Parser("targets.csv", b"part,x,y,z,seconds\nleft hand,0,1.2,-1,2\n", marks.read_targets, words)
    yield Parser("schedule", b"start:2,end:4,space:3", use_schedule, words)
    yield Parser("steps", b"steps:0,3,6", use_schedule, words)
    yield Parser("target", b"127.0.0.1:1,localhost:2", use_target, words)


def _models(folder: Path) -> Iterator[Parser]:
    from physdiff_diffusion.data import table
    from physdiff_diffusion.models.mdm import checkpoint
    from physdiff_diffusion.models.native import weights_file
    from physdiff_diffusion.models.native.model import Native
    from physdiff_diffusion.models.native.network import Network, Shape
    from physdiff_physics import policy

    def use_policy(path: Path) -> None:
        loaded = policy.Policy(path)
        assert np.isfinite(loaded(np.zeros((1, policy.OBSERVATIONS), np.float32))).all()

    def use_denoiser(path: Path) -> None:
        with mock.patch("physdiff_diffusion.text.encoder.TextEncoder"):  # slow to load, and not in this file
            loaded = Native(path, None, "cpu")
        assert all(isinstance(each, str) for pair in loaded.actions.items() for each in pair)
        assert loaded.features.max_frames in range(2, 10**6)
        loaded.features.encode(CLIP, 2)

    captions = b"file\tcaption\taction\tstart\tend\na.bvh\ta person walks\twalk\t0,5\t2\nb\\c.npz\tjumps\t\t\t\n"
    yield Parser("captions.csv", captions, table.read, [damage.wordwise] * 3)
    (pt := folder / "model.pt").touch()
    args = json.dumps(asdict(checkpoint.Args("humanml")) | {"noise_schedule": "cosine"}).encode()
    yield Parser("args.json", args, lambda _: checkpoint.read_args(pt), [damage.json_text] * 3)
    yield Parser("policy.safetensors", policy.SHIPPED.read_bytes(), use_policy, [damage.safetensors] * 3)
    shipped = weights_file.load(weights_file.SHIPPED)
    weights_file.save(small := folder / "small", Network(Shape(16, 1, 2, 16)), shipped.facts, shipped.examples[:2])
    yield Parser("denoiser.safetensors", small.read_bytes(), use_denoiser, [damage.safetensors] * 3)


GROUPS = {"motions": _motions, "rigs": _rigs, "fbx": _fbx, "recipes": _recipes, "text": _text, "models": _models}


def capped(work: Callable[..., Any], *arguments: Any) -> Any:
    """In a child process, which raises BrokenProcessPool if it crashes or is stuck inside a library."""
    limit = resource.RLIMIT_AS, (ADDRESS_SPACE_GIB << 30,) * 2
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), resource.setrlimit, limit) as child:
        return child.submit(work, *arguments).result()


@contextlib.contextmanager
def _within_caps() -> Iterator[None]:
    def late(*_: object) -> None:
        raise AssertionError(f"took more than {CPU_SECONDS} s")

    signal.signal(signal.SIGPROF, late)
    signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
    signal.setitimer(signal.ITIMER_VIRTUAL, 3 * CPU_SECONDS)  # has no handler, so it ends the process
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    try:
        with warnings.catch_warnings(action="ignore"):
            warnings.simplefilter("error", RuntimeWarning)
            yield
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        growth = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) >> 10
        assert growth < GROWTH_MIB, f"took {growth} MiB more"


def attempt(use: Callable[[Path], object], cases: Iterable[tuple[str, Path]]) -> Tally:
    tally = Tally()
    for label, path in cases:
        try:
            with _within_caps():
                use(path)
            tally.read += 1
        except InvalidInputError:
            tally.refused += 1
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            place = [frame for frame in frames if "site-packages" not in frame.filename][-1]
            tally.faults.append(f"{label}: {Path(place.filename).name}:{place.lineno}: {error!r:.200}")
    return tally


def _cases(parser: Parser, path: Path, count: int, seed: int) -> Iterator[tuple[str, Path]]:
    for n in range(count):
        rng = Random(label := f"{parser.file} {seed}/{n}")
        path.write_bytes(rng.choice([damage.bytewise, *parser.damages])(parser.valid, rng))
        yield label, path


def fuzz(group: str, count: int, seed: int) -> dict[str, Tally]:
    tallies = {}
    with tempfile.TemporaryDirectory() as folder:
        for parser in GROUPS[group](Path(folder)):
            (path := Path(folder, parser.file)).write_bytes(parser.valid)
            with warnings.catch_warnings(action="ignore"):
                parser.use(path)
            tallies[parser.file] = attempt(parser.use, _cases(parser, path, count, seed))
    return tallies


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=[*GROUPS], help=", ".join(GROUPS))
    parser.add_argument("--count", type=int, default=2000, help="inputs for each parser")
    parser.add_argument("--seed", type=int, default=0)
    options, faults = parser.parse_args(), []
    print("| Input | Refused | Read |\n" + "|---" * 3 + "|")
    for group in options.groups:
        for name, tally in capped(fuzz, group, options.count, options.seed).items():
            print(f"| {name} | {tally.refused} | {tally.read} |", flush=True)
            faults += tally.faults
    print(f"\n{len(faults)} faults", *faults, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    raise SystemExit(main())
