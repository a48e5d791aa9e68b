"""Small valid requests for every call, and seeded damage to them. It follows the descriptors, so new fields get it."""

from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from google.protobuf.descriptor import FieldDescriptor as Field
from google.protobuf.message import Message
from tests.harness import fuzz_damage as damage

from physdiff import formats, limits, wire
from physdiff.motion import bodies
from physdiff.motion.clip import Motion
from physdiff.v1 import diffusion_pb2 as diffusion
from physdiff.v1 import motion_pb2 as pb
from physdiff.v1 import orchestrator_pb2 as orchestrator
from physdiff.v1 import physics_pb2 as physics

WALK = Motion.load(Path(__file__).parents[2] / "tests/stored/walk-format-1.npz")
_COUNTS = (2, 3, limits.MAX_BATCH + 1, limits.MAX_KEYS + 1, limits.MAX_WAYPOINTS + 1)
_REPEATED_BYTES = 1 << 20


def valid(model: diffusion.Model) -> Iterator[Message]:
    clip = WALK.cut(0, 4)
    motion, offsets = wire.motion_to_proto(clip), wire.to_bytes(bodies.of_height(1.5))
    recorded = wire.motion_to_proto(Motion(clip.root, clip.rotations, 30, clip.offsets, WALK.report, WALK.recipe))
    rigs = [orchestrator.Rig(file=formats.encode(clip, kind), file_format=kind) for kind in ("bvh", "glb")]
    rigs[0].names["head"] = "Head"
    walks, action = pb.Condition(prompt="a person walks"), pb.Condition(action=model.actions[0])
    keys = [pb.Key(motion=motion, movable=True), pb.Key(motion=recorded, at_seconds=0.4, pose=True)]
    asked: list[dict[str, Any]] = [
        {"prompt": walks.prompt, "seconds": 0.2, "guidance": 2, "eta": 0.5, "fps": 20, "schedule": "end:1"},
        {"action": action.action, "seconds": 0.2, "height_m": 1.6, "file_format": "bvh", "file_units": "m"},
        {"segments": [pb.Segment(condition=each, seconds=0.2) for each in (walks, action)], "offsets_m": offsets},
        {"unconditional": True, "seconds": 0.2, "preset": "fast", "rig": rigs[0], "file_format": "bvh"},
        {"prompt": walks.prompt, "seconds": 0.5, "keys": keys, "file_format": "npz"},
        {
            "prompt": walks.prompt,
            "seconds": 0.5,
            "start": pb.Start(x_m=1, heading_degrees=10),
            "path": [pb.Waypoint(x_m=1, z_m=0.2, at_seconds=0.2), pb.Waypoint(x_m=1.1, z_m=0.5)],
        },
    ]
    cheap: dict[str, Any] = {"steps": 1, "seed": 1, "schedule": "none"}
    generate = [orchestrator.GenerateRequest(**cheap | each) for each in asked]
    yield from generate
    yield orchestrator.StreamGenerateRequest(requests=generate[1:3])
    yield orchestrator.ProjectRequest(motion=recorded, height_m=1.8, file_format="amass")
    yield orchestrator.ProjectRequest(motion=motion, rig=rigs[1], file_format="glb")

    x = wire.to_bytes(np.random.default_rng(0).normal(0, 0.3, (4, model.columns)))
    windows = [
        diffusion.Window(features=x, level=5, condition=walks, guidance=2),
        diffusion.Window(features=x, condition=action, guidance=1, given=x, known=bytes([1, 0, 1] * 4)),
    ]
    yield diffusion.DenoiseRequest(model=model.name, windows=windows)
    # Each of these has the service read a prompt's moves, and the last two have it steer by a position.
    prompts = "a person walks, then claps twice", "a person does a cartwheel", "a person turns left 90 degrees"
    conditions = [pb.Condition(prompt=prompt) for prompt in prompts]
    segments = [pb.Segment(condition=each, seconds=8) for each in (*conditions, action)]
    yield diffusion.InterpretRequest(model=model.name, segments=segments, seed=1, insist=True)
    placed = {"features": x, "level": len(model.sigmas) - 1, "guidance": 1, "insist": True}
    position = diffusion.Position(seed=1, first_frame=-1, frames=30)
    windows = [diffusion.Window(condition=each, position=position, **placed) for each in conditions]
    yield diffusion.DenoiseRequest(model=model.name, windows=windows)
    yield diffusion.DecodeRequest(model=model.name, features=x, fps=30, frames=5)
    yield diffusion.EncodeRequest(model=model.name, motion=motion, frames=4, estimate=x)

    hold = physics.Hold(motion=1, range=pb.TimeRange(end_seconds=0.1), tolerance_m=0.05)
    other = wire.motion_to_proto(bodies.onto(clip, bodies.of_height(1.5)))
    yield physics.PhysicsServiceProjectRequest(motions=[recorded, other], holds=[hold])


def damaged(request: Message, rng: Random) -> bytes:
    """Mostly still a message, with up to four fields changed."""
    if rng.random() < 0.08:
        return damage.bytewise(request.SerializeToString(deterministic=True), rng)
    (copy := type(request)()).CopyFrom(request)
    for _ in range(rng.randint(1, 4)):
        _change(copy, rng)
    return copy.SerializeToString(deterministic=True)


def _change(message: Any, rng: Random) -> None:
    present = [field for field, _ in message.ListFields()]
    field = rng.choice(present if present and rng.random() < 0.7 else message.DESCRIPTOR.fields)
    value = getattr(message, field.name)
    if rng.random() < 0.06 and field.name != "steps":  # the default's 50 steps would only be slow
        message.ClearField(field.name)
    elif field.message_type and field.message_type.GetOptions().map_entry:
        value[rng.choice(["head", "left_hip", damage.text("", rng)])] = damage.text("Hips", rng)
    elif field.is_repeated:
        _change_list(value, field, rng)
    elif field.message_type:
        _change(value, rng)
    else:
        setattr(message, field.name, _scalar(field, value, rng))


def _change_list(items: Any, field: Field, rng: Random) -> None:
    if not field.message_type:
        items.extend([_scalar(field, 0, rng)] * rng.choice(_COUNTS))
        return
    item = rng.choice(items) if items else items.add()
    if rng.random() < 0.85:
        _change(item, rng)
    elif (count := rng.choice(_COUNTS)) * item.ByteSize() < _REPEATED_BYTES:
        items.extend([item] * count)


def _scalar(field: Field, value: Any, rng: Random) -> Any:
    match field.cpp_type:
        case Field.CPPTYPE_DOUBLE:
            return damage.number(value, rng)
        case Field.CPPTYPE_BOOL:
            return not value
        case Field.CPPTYPE_STRING if field.type == Field.TYPE_STRING:
            return damage.text(value, rng)
        case Field.CPPTYPE_STRING:
            kinds = {b"HIER": damage.wordwise, b"glTF": damage.glb}
            return kinds.get(value[:4], damage.floats)(value, rng)
    top = 2 ** (63 if field.cpp_type == Field.CPPTYPE_INT64 else 31)
    return rng.choice([0, -1, 2, 3, 1001, limits.MAX_FRAMES, limits.MAX_FRAMES + 1, top - 1, -top])


def directed(rng: Random) -> orchestrator.GenerateRequest:
    """Every field is within its range, and they meet in awkward ways: times are at or next to each other's frames."""
    fps = rng.choice([10, 20, 24, 30, 30, 29.97, 240])
    seconds = rng.choice([0.1, 0.1, 0.2, 0.5, 1, 2])
    frames, centre = max(2, round(seconds * fps)), rng.choice([0, 0, 0, 3, 4999 - 4999j])
    request = orchestrator.GenerateRequest(prompt="a person walks", steps=1, seed=rng.randrange(100), fps=fps)
    request.schedule = rng.choice(["none", "none", "none", "end:1"])
    if (length := rng.random()) < 0.6:
        request.seconds = seconds
    elif length < 0.75:
        halves = pb.Segment(condition=pb.Condition(prompt=request.prompt), seconds=max(0.1, seconds / 2))
        request.ClearField("prompt")
        request.segments.extend([halves] * 2)
    if rng.random() < 0.15:
        request.height_m = rng.choice([bodies.MIN_HEIGHT_M, bodies.MAX_HEIGHT_M])
    if centre or rng.random() < 0.4:
        request.start.CopyFrom(pb.Start(x_m=centre.real, z_m=centre.imag, heading_degrees=rng.choice([None, 0, 180])))

    def place() -> complex:
        return centre + rng.choice([0, 0, 0, 1e-9, 0.01, 0.05j, -0.2, 0.4j, 0.3 + 0.3j])

    def time(frame: int) -> float:
        return max(0, frame + rng.choice([0, 0, 0, 0.49, -0.49, 0.5])) / fps

    end, edges = 0, [0, 1, 2, frames // 2, frames - 2, frames - 1, frames]
    for _ in range(rng.choice([0, 0, 1, 1, 2, 3])):
        rate, pose = rng.choice([fps, fps, fps, 30, 1, 480]), rng.random() < 0.4
        count = 2 if rate == 1 else rng.choice([2, 2, 3, max(2, frames // 2), frames, frames + 1])
        clip, at = WALK.resample(rate, count), place()
        clip = clip.moved((at.real - clip.root[0, 0], 0, at.imag - clip.root[0, 2]))
        span = 1 if pose else clip.resample(fps).frames
        first = max(end - 1, rng.choice([end, end, end + 1, end + 2, *(frames - span + n for n in (-1, 0, 1))]), 0)
        switches = {"pose": pose, "lower_body": rng.random() < 0.25, "movable": rng.random() < 0.4}
        request.keys.add(motion=wire.motion_to_proto(clip), at_seconds=time(first), **switches)
        end = max(first, end) + span
        edges += [first - 1, first, end - 1, end]
    untimed = rng.choice([0, 0, 0.5, 1])
    for when in sorted({time(rng.choice(edges)) for _ in range(rng.choice([0, 1, 1, 2, 4]))}):
        request.path.add(x_m=(at := place()).real, z_m=at.imag, at_seconds=None if rng.random() < untimed else when)
    return request
