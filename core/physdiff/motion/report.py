"""What comes with a motion: how physical it is, and how it was made.

These records have the fields of the messages in motion.proto. Their messages and their JSON follow from their types,
so a new field is one line here and one there. Give it a default, which is what older files are read with.
"""

from dataclasses import dataclass
from typing import Literal

Status = Literal["unassisted", "assisted", "supported", "kinematic"]
TimeRange = tuple[float, float]  # (start, end) in seconds
TimeRanges = tuple[TimeRange, ...]


@dataclass(frozen=True)
class PhysicalErrors:
    """The paper's metrics, on the body's surface, averaged over all frames."""

    penetrate_mm: float
    float_mm: float
    skate_mm: float
    slide_mm_s: float = 0.0  # the stillest low foot joint's speed; not the paper's, and no part of Phys-Err

    @property
    def phys_err_mm(self) -> float:
        return self.penetrate_mm + self.float_mm + self.skate_mm

    def __str__(self) -> str:
        return (
            f"Phys-Err {self.phys_err_mm:.2f} mm (penetrate {self.penetrate_mm:.2f}, "
            f"float {self.float_mm:.2f}, skate {self.skate_mm:.2f})"
        )


@dataclass(frozen=True)
class Residual:
    """The outside force and torque on the pelvis. Forces are fractions of body weight."""

    mean_force_bw: float = 0.0
    peak_force_bw: float = 0.0
    mean_torque_nm: float = 0.0
    peak_torque_nm: float = 0.0


@dataclass(frozen=True)
class Constraint:
    """How near a result came to something that was asked of it."""

    name: str  # the request's field, such as "path" or "keys[1]"
    range: TimeRange
    error: float
    tolerance: float
    unit: str = "cm"

    @property
    def met(self) -> bool:
        return self.error <= self.tolerance

    def __str__(self) -> str:
        start, end = self.range
        when = f"{start:.1f}" if end - start < 0.1 else f"{start:.1f}-{end:.1f}"
        return f"{self.name} at {when} s is off by {self.error:.1f} {self.unit} (allowed: {self.tolerance:g})"


@dataclass(frozen=True)
class Departure:
    """Where a result is furthest from its input."""

    joint: str
    at_seconds: float
    distance_mm: float


@dataclass(frozen=True)
class Report:
    """How physical a motion is, and how much help the simulated body had."""

    status: Status
    errors: PhysicalErrors
    residual: Residual = Residual()
    joint_error_mm: float = 0.0  # mean distance from the input, once that is put on the floor
    helped_ranges: TimeRanges = ()  # where there was any residual
    supported_ranges: TimeRanges = ()  # where it was more than `assisted` allows
    regrounded_ranges: TimeRanges = ()  # where the input was moved up or down by more than 5 cm
    projected_steps: tuple[int, ...] = ()  # sampling steps at which physics was applied; 0 is the last
    failed_steps: tuple[int, ...] = ()  # scheduled steps that kept the denoiser's estimate
    constraints: tuple[Constraint, ...] = ()  # the start, keys, path and waypoints, met or not
    bridged_ranges: TimeRanges = ()  # where the body was given time to get up or down, in place of the prompt
    departure: Departure | None = None
    loop_closure_mm: float = 0.0  # the furthest that closing a loop moved a joint from the simulation
    redrawn_ranges: TimeRanges = ()  # where the body could not follow the first draft, and the denoiser drew another

    @property
    def unmet(self) -> tuple[Constraint, ...]:
        return tuple(each for each in self.constraints if not each.met)

    def __str__(self) -> str:
        parts = [self.status, str(self.errors)]
        if self.residual.peak_force_bw or self.residual.peak_torque_nm:
            force, torque = self.residual.mean_force_bw, self.residual.mean_torque_nm
            parts.append(f"mean residual {force:.1%} of body weight and {torque:.1f} N·m")
        for name, ranges in (
            ("supported", self.supported_ranges),
            ("put on the floor", self.regrounded_ranges),
            ("getting up or down", self.bridged_ranges),
            ("redrawn", self.redrawn_ranges),
        ):
            if ranges:
                parts.append(f"{name} at " + ", ".join(f"{start:.1f}-{end:.1f} s" for start, end in ranges))
        if self.failed_steps:
            parts.append("physics skipped at step " + ", ".join(map(str, self.failed_steps)))
        return "; ".join(parts + [f"NOT MET: {each}" for each in self.unmet])


@dataclass(frozen=True)
class Segment:
    """A stretch of a generated motion, described by a prompt, by an action label, or by nothing."""

    seconds: float
    prompt: str = ""
    action: str = ""
    unconditional: bool = False


@dataclass(frozen=True)
class Move:
    """One clause of a request, as the services read it."""

    prompt: str
    seconds: float
    example: str = ""  # the name of the example clip that it started from, if any

    def __str__(self) -> str:
        origin = f", from the example {self.example}" if self.example else ""
        return f"{self.seconds:.1f} s: {self.prompt or 'any motion'}{origin}"


@dataclass(frozen=True)
class Start:
    """Where the pelvis begins. A heading of 0 faces +Z, and 90 faces +X."""

    x_m: float = 0.0
    z_m: float = 0.0
    heading_degrees: float | None = None


@dataclass(frozen=True)
class Waypoint:
    """A point on the floor for the pelvis to pass over, at a given time or at the motion's own pace."""

    x_m: float
    z_m: float
    at_seconds: float | None = None
    heading_degrees: float | None = None  # which way to face there


@dataclass(frozen=True)
class Target:
    """A place for a hand or a foot to be, or for the eyes to look."""

    part: str  # "left_hand", "right_hand", "left_foot", "right_foot" or "gaze"
    point_m: tuple[float, ...]  # x, y, z
    at_seconds: float


@dataclass(frozen=True)
class Box:
    """A seat, a step or a ledge. It stands upright, and does not move."""

    center_m: tuple[float, ...]  # x, y, z
    size_m: tuple[float, ...]  # the whole width, height and depth: along X, Y and Z at a heading of 0
    heading_degrees: float = 0.0


@dataclass(frozen=True)
class Scene:
    """The boxes that a request gave. With none, it asked for a bare floor."""

    boxes: tuple[Box, ...] = ()


@dataclass(frozen=True)
class KeyRecord:
    """What a recipe keeps of a key: all but the motion itself."""

    digest: str
    at_seconds: float
    pose: bool = False
    lower_body: bool = False
    movable: bool = False


@dataclass(frozen=True)
class Recipe:
    """The request that made a motion, with every default filled in."""

    segments: tuple[Segment, ...]
    seed: int
    schedule: str
    steps: int
    guidance: float
    eta: float
    model: str
    # These are empty in files from before release 0.3.0.
    policy: str = ""
    version: str = ""
    fps: float = 0.0
    insist: bool = False
    offsets_m: tuple[float, ...] = ()  # the body's bones, if they were chosen: 22 times x, y, z
    start: Start | None = None
    path: tuple[Waypoint, ...] = ()
    keys: tuple[KeyRecord, ...] = ()
    moves: tuple[Move, ...] = ()  # how the services read the segments; empty in files up to release 0.3.0
    scene: Scene | None = None  # the one that was asked for; the motion has the one that it was simulated on
    loop: bool = False
    speed_m_s: float | None = None
    direction_degrees: float | None = None
    targets: tuple[Target, ...] = ()
