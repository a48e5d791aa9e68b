from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Status(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    STATUS_UNSPECIFIED: _ClassVar[Status]
    STATUS_UNASSISTED: _ClassVar[Status]
    STATUS_ASSISTED: _ClassVar[Status]
    STATUS_SUPPORTED: _ClassVar[Status]
    STATUS_KINEMATIC: _ClassVar[Status]
STATUS_UNSPECIFIED: Status
STATUS_UNASSISTED: Status
STATUS_ASSISTED: Status
STATUS_SUPPORTED: Status
STATUS_KINEMATIC: Status

class Motion(_message.Message):
    __slots__ = ("fps", "root_m", "rotations", "offsets_m", "report", "recipe", "ground_forces_n", "contacts", "hands", "scene", "loop")
    FPS_FIELD_NUMBER: _ClassVar[int]
    ROOT_M_FIELD_NUMBER: _ClassVar[int]
    ROTATIONS_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_M_FIELD_NUMBER: _ClassVar[int]
    REPORT_FIELD_NUMBER: _ClassVar[int]
    RECIPE_FIELD_NUMBER: _ClassVar[int]
    GROUND_FORCES_N_FIELD_NUMBER: _ClassVar[int]
    CONTACTS_FIELD_NUMBER: _ClassVar[int]
    HANDS_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    LOOP_FIELD_NUMBER: _ClassVar[int]
    fps: float
    root_m: bytes
    rotations: bytes
    offsets_m: bytes
    report: Report
    recipe: Recipe
    ground_forces_n: bytes
    contacts: bytes
    hands: bytes
    scene: Scene
    loop: bool
    def __init__(self, fps: _Optional[float] = ..., root_m: _Optional[bytes] = ..., rotations: _Optional[bytes] = ..., offsets_m: _Optional[bytes] = ..., report: _Optional[_Union[Report, _Mapping]] = ..., recipe: _Optional[_Union[Recipe, _Mapping]] = ..., ground_forces_n: _Optional[bytes] = ..., contacts: _Optional[bytes] = ..., hands: _Optional[bytes] = ..., scene: _Optional[_Union[Scene, _Mapping]] = ..., loop: _Optional[bool] = ...) -> None: ...

class Box(_message.Message):
    __slots__ = ("center_m", "size_m", "heading_degrees")
    CENTER_M_FIELD_NUMBER: _ClassVar[int]
    SIZE_M_FIELD_NUMBER: _ClassVar[int]
    HEADING_DEGREES_FIELD_NUMBER: _ClassVar[int]
    center_m: _containers.RepeatedScalarFieldContainer[float]
    size_m: _containers.RepeatedScalarFieldContainer[float]
    heading_degrees: float
    def __init__(self, center_m: _Optional[_Iterable[float]] = ..., size_m: _Optional[_Iterable[float]] = ..., heading_degrees: _Optional[float] = ...) -> None: ...

class Scene(_message.Message):
    __slots__ = ("boxes",)
    BOXES_FIELD_NUMBER: _ClassVar[int]
    boxes: _containers.RepeatedCompositeFieldContainer[Box]
    def __init__(self, boxes: _Optional[_Iterable[_Union[Box, _Mapping]]] = ...) -> None: ...

class TimeRange(_message.Message):
    __slots__ = ("start_seconds", "end_seconds")
    START_SECONDS_FIELD_NUMBER: _ClassVar[int]
    END_SECONDS_FIELD_NUMBER: _ClassVar[int]
    start_seconds: float
    end_seconds: float
    def __init__(self, start_seconds: _Optional[float] = ..., end_seconds: _Optional[float] = ...) -> None: ...

class PhysicalErrors(_message.Message):
    __slots__ = ("penetrate_mm", "float_mm", "skate_mm", "slide_mm_s")
    PENETRATE_MM_FIELD_NUMBER: _ClassVar[int]
    FLOAT_MM_FIELD_NUMBER: _ClassVar[int]
    SKATE_MM_FIELD_NUMBER: _ClassVar[int]
    SLIDE_MM_S_FIELD_NUMBER: _ClassVar[int]
    penetrate_mm: float
    float_mm: float
    skate_mm: float
    slide_mm_s: float
    def __init__(self, penetrate_mm: _Optional[float] = ..., float_mm: _Optional[float] = ..., skate_mm: _Optional[float] = ..., slide_mm_s: _Optional[float] = ...) -> None: ...

class Departure(_message.Message):
    __slots__ = ("joint", "at_seconds", "distance_mm")
    JOINT_FIELD_NUMBER: _ClassVar[int]
    AT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    DISTANCE_MM_FIELD_NUMBER: _ClassVar[int]
    joint: str
    at_seconds: float
    distance_mm: float
    def __init__(self, joint: _Optional[str] = ..., at_seconds: _Optional[float] = ..., distance_mm: _Optional[float] = ...) -> None: ...

class Residual(_message.Message):
    __slots__ = ("mean_force_bw", "peak_force_bw", "mean_torque_nm", "peak_torque_nm")
    MEAN_FORCE_BW_FIELD_NUMBER: _ClassVar[int]
    PEAK_FORCE_BW_FIELD_NUMBER: _ClassVar[int]
    MEAN_TORQUE_NM_FIELD_NUMBER: _ClassVar[int]
    PEAK_TORQUE_NM_FIELD_NUMBER: _ClassVar[int]
    mean_force_bw: float
    peak_force_bw: float
    mean_torque_nm: float
    peak_torque_nm: float
    def __init__(self, mean_force_bw: _Optional[float] = ..., peak_force_bw: _Optional[float] = ..., mean_torque_nm: _Optional[float] = ..., peak_torque_nm: _Optional[float] = ...) -> None: ...

class Constraint(_message.Message):
    __slots__ = ("name", "range", "error", "tolerance", "unit")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RANGE_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    TOLERANCE_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    name: str
    range: TimeRange
    error: float
    tolerance: float
    unit: str
    def __init__(self, name: _Optional[str] = ..., range: _Optional[_Union[TimeRange, _Mapping]] = ..., error: _Optional[float] = ..., tolerance: _Optional[float] = ..., unit: _Optional[str] = ...) -> None: ...

class Report(_message.Message):
    __slots__ = ("status", "errors", "residual", "joint_error_mm", "helped_ranges", "supported_ranges", "regrounded_ranges", "projected_steps", "failed_steps", "constraints", "bridged_ranges", "departure", "loop_closure_mm", "redrawn_ranges")
    STATUS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    RESIDUAL_FIELD_NUMBER: _ClassVar[int]
    JOINT_ERROR_MM_FIELD_NUMBER: _ClassVar[int]
    HELPED_RANGES_FIELD_NUMBER: _ClassVar[int]
    SUPPORTED_RANGES_FIELD_NUMBER: _ClassVar[int]
    REGROUNDED_RANGES_FIELD_NUMBER: _ClassVar[int]
    PROJECTED_STEPS_FIELD_NUMBER: _ClassVar[int]
    FAILED_STEPS_FIELD_NUMBER: _ClassVar[int]
    CONSTRAINTS_FIELD_NUMBER: _ClassVar[int]
    BRIDGED_RANGES_FIELD_NUMBER: _ClassVar[int]
    DEPARTURE_FIELD_NUMBER: _ClassVar[int]
    LOOP_CLOSURE_MM_FIELD_NUMBER: _ClassVar[int]
    REDRAWN_RANGES_FIELD_NUMBER: _ClassVar[int]
    status: Status
    errors: PhysicalErrors
    residual: Residual
    joint_error_mm: float
    helped_ranges: _containers.RepeatedCompositeFieldContainer[TimeRange]
    supported_ranges: _containers.RepeatedCompositeFieldContainer[TimeRange]
    regrounded_ranges: _containers.RepeatedCompositeFieldContainer[TimeRange]
    projected_steps: _containers.RepeatedScalarFieldContainer[int]
    failed_steps: _containers.RepeatedScalarFieldContainer[int]
    constraints: _containers.RepeatedCompositeFieldContainer[Constraint]
    bridged_ranges: _containers.RepeatedCompositeFieldContainer[TimeRange]
    departure: Departure
    loop_closure_mm: float
    redrawn_ranges: _containers.RepeatedCompositeFieldContainer[TimeRange]
    def __init__(self, status: _Optional[_Union[Status, str]] = ..., errors: _Optional[_Union[PhysicalErrors, _Mapping]] = ..., residual: _Optional[_Union[Residual, _Mapping]] = ..., joint_error_mm: _Optional[float] = ..., helped_ranges: _Optional[_Iterable[_Union[TimeRange, _Mapping]]] = ..., supported_ranges: _Optional[_Iterable[_Union[TimeRange, _Mapping]]] = ..., regrounded_ranges: _Optional[_Iterable[_Union[TimeRange, _Mapping]]] = ..., projected_steps: _Optional[_Iterable[int]] = ..., failed_steps: _Optional[_Iterable[int]] = ..., constraints: _Optional[_Iterable[_Union[Constraint, _Mapping]]] = ..., bridged_ranges: _Optional[_Iterable[_Union[TimeRange, _Mapping]]] = ..., departure: _Optional[_Union[Departure, _Mapping]] = ..., loop_closure_mm: _Optional[float] = ..., redrawn_ranges: _Optional[_Iterable[_Union[TimeRange, _Mapping]]] = ...) -> None: ...

class Condition(_message.Message):
    __slots__ = ("prompt", "action", "unconditional")
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    ACTION_FIELD_NUMBER: _ClassVar[int]
    UNCONDITIONAL_FIELD_NUMBER: _ClassVar[int]
    prompt: str
    action: str
    unconditional: bool
    def __init__(self, prompt: _Optional[str] = ..., action: _Optional[str] = ..., unconditional: _Optional[bool] = ...) -> None: ...

class Segment(_message.Message):
    __slots__ = ("condition", "seconds")
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    condition: Condition
    seconds: float
    def __init__(self, condition: _Optional[_Union[Condition, _Mapping]] = ..., seconds: _Optional[float] = ...) -> None: ...

class Move(_message.Message):
    __slots__ = ("prompt", "seconds", "example")
    PROMPT_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    EXAMPLE_FIELD_NUMBER: _ClassVar[int]
    prompt: str
    seconds: float
    example: str
    def __init__(self, prompt: _Optional[str] = ..., seconds: _Optional[float] = ..., example: _Optional[str] = ...) -> None: ...

class Start(_message.Message):
    __slots__ = ("x_m", "z_m", "heading_degrees")
    X_M_FIELD_NUMBER: _ClassVar[int]
    Z_M_FIELD_NUMBER: _ClassVar[int]
    HEADING_DEGREES_FIELD_NUMBER: _ClassVar[int]
    x_m: float
    z_m: float
    heading_degrees: float
    def __init__(self, x_m: _Optional[float] = ..., z_m: _Optional[float] = ..., heading_degrees: _Optional[float] = ...) -> None: ...

class Waypoint(_message.Message):
    __slots__ = ("x_m", "z_m", "at_seconds", "heading_degrees")
    X_M_FIELD_NUMBER: _ClassVar[int]
    Z_M_FIELD_NUMBER: _ClassVar[int]
    AT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    HEADING_DEGREES_FIELD_NUMBER: _ClassVar[int]
    x_m: float
    z_m: float
    at_seconds: float
    heading_degrees: float
    def __init__(self, x_m: _Optional[float] = ..., z_m: _Optional[float] = ..., at_seconds: _Optional[float] = ..., heading_degrees: _Optional[float] = ...) -> None: ...

class Target(_message.Message):
    __slots__ = ("part", "point_m", "at_seconds")
    PART_FIELD_NUMBER: _ClassVar[int]
    POINT_M_FIELD_NUMBER: _ClassVar[int]
    AT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    part: str
    point_m: _containers.RepeatedScalarFieldContainer[float]
    at_seconds: float
    def __init__(self, part: _Optional[str] = ..., point_m: _Optional[_Iterable[float]] = ..., at_seconds: _Optional[float] = ...) -> None: ...

class Key(_message.Message):
    __slots__ = ("motion", "at_seconds", "pose", "lower_body", "movable", "digest")
    MOTION_FIELD_NUMBER: _ClassVar[int]
    AT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    POSE_FIELD_NUMBER: _ClassVar[int]
    LOWER_BODY_FIELD_NUMBER: _ClassVar[int]
    MOVABLE_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    motion: Motion
    at_seconds: float
    pose: bool
    lower_body: bool
    movable: bool
    digest: str
    def __init__(self, motion: _Optional[_Union[Motion, _Mapping]] = ..., at_seconds: _Optional[float] = ..., pose: _Optional[bool] = ..., lower_body: _Optional[bool] = ..., movable: _Optional[bool] = ..., digest: _Optional[str] = ...) -> None: ...

class Recipe(_message.Message):
    __slots__ = ("segments", "seed", "schedule", "steps", "guidance", "eta", "model", "policy", "version", "fps", "insist", "offsets_m", "start", "path", "keys", "moves", "scene", "loop", "speed_m_s", "direction_degrees", "targets")
    SEGMENTS_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    SCHEDULE_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    GUIDANCE_FIELD_NUMBER: _ClassVar[int]
    ETA_FIELD_NUMBER: _ClassVar[int]
    MODEL_FIELD_NUMBER: _ClassVar[int]
    POLICY_FIELD_NUMBER: _ClassVar[int]
    VERSION_FIELD_NUMBER: _ClassVar[int]
    FPS_FIELD_NUMBER: _ClassVar[int]
    INSIST_FIELD_NUMBER: _ClassVar[int]
    OFFSETS_M_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    MOVES_FIELD_NUMBER: _ClassVar[int]
    SCENE_FIELD_NUMBER: _ClassVar[int]
    LOOP_FIELD_NUMBER: _ClassVar[int]
    SPEED_M_S_FIELD_NUMBER: _ClassVar[int]
    DIRECTION_DEGREES_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    segments: _containers.RepeatedCompositeFieldContainer[Segment]
    seed: int
    schedule: str
    steps: int
    guidance: float
    eta: float
    model: str
    policy: str
    version: str
    fps: float
    insist: bool
    offsets_m: _containers.RepeatedScalarFieldContainer[float]
    start: Start
    path: _containers.RepeatedCompositeFieldContainer[Waypoint]
    keys: _containers.RepeatedCompositeFieldContainer[Key]
    moves: _containers.RepeatedCompositeFieldContainer[Move]
    scene: Scene
    loop: bool
    speed_m_s: float
    direction_degrees: float
    targets: _containers.RepeatedCompositeFieldContainer[Target]
    def __init__(self, segments: _Optional[_Iterable[_Union[Segment, _Mapping]]] = ..., seed: _Optional[int] = ..., schedule: _Optional[str] = ..., steps: _Optional[int] = ..., guidance: _Optional[float] = ..., eta: _Optional[float] = ..., model: _Optional[str] = ..., policy: _Optional[str] = ..., version: _Optional[str] = ..., fps: _Optional[float] = ..., insist: _Optional[bool] = ..., offsets_m: _Optional[_Iterable[float]] = ..., start: _Optional[_Union[Start, _Mapping]] = ..., path: _Optional[_Iterable[_Union[Waypoint, _Mapping]]] = ..., keys: _Optional[_Iterable[_Union[Key, _Mapping]]] = ..., moves: _Optional[_Iterable[_Union[Move, _Mapping]]] = ..., scene: _Optional[_Union[Scene, _Mapping]] = ..., loop: _Optional[bool] = ..., speed_m_s: _Optional[float] = ..., direction_degrees: _Optional[float] = ..., targets: _Optional[_Iterable[_Union[Target, _Mapping]]] = ...) -> None: ...
