"""The stated limits. Input past one is refused before any work is done."""

from physdiff.errors import InvalidInputError

DEFAULT_SECONDS = 5.0  # of a generated motion
SHORTEST_SECONDS = 0.1  # of a generated motion, or a segment of one
WALKING_M_S = 1.1  # an easy walk, for the time that a distance takes when none is given
GENERATED_FPS = (10, 240)
MAX_SECONDS = 900.0  # of motion in one call
MAX_FRAMES = 220_000  # in one call: 15 minutes at 240 fps
MAX_BATCH = 64  # motions in one call
MAX_SEGMENTS = 256  # in one timeline
MAX_KEYS = 256  # in one shot
MAX_WAYPOINTS = 10_000
MAX_TARGETS = 256  # in one shot
MAX_BOXES = 256  # in one scene
BOX_SIZE_M = (0.01, 100.0)  # of each side
MAX_REACH_M = 5000.0  # of a waypoint or a start, along X and along Z
MAX_SPEED_M_S = 10.0  # that a path or a key may ask for
WITHIN_M = (0.01, 10.0)  # that a clean-up may be asked to keep to
MAX_PROMPT_CHARACTERS = 500
MAX_WINDOWS = 1024  # in one call to the denoiser
MAX_GUIDANCE = 10.0
MAX_MESSAGE_BYTES = 128 << 20
MAX_MESSAGE_FIELDS = 1_000_000  # at any depth, with each item of a list counted
MAX_FILE_BYTES = 1 << 30  # of a motion file, unpacked


def within(field: str, value: float, low: float, high: float) -> None:
    """Refuse a value that is not from `low` to `high`, as NaN never is."""
    if not low <= value <= high:
        shown = f"{value:g}" if abs(value) < 1e308 else value  # an int may be too large for a float
        raise InvalidInputError(f"must be from {low:g} to {high:g}, not {shown}", field)


def check_text(field: str, text: str, longest: int = MAX_PROMPT_CHARACTERS) -> None:
    if len(text) > longest:
        raise InvalidInputError(f"has {len(text)} characters; the limit is {longest}", field)


def check_length(field: str, frames: int, seconds: float) -> None:
    if frames > MAX_FRAMES or seconds > MAX_SECONDS:
        raise InvalidInputError(
            f"{seconds:g} s in {frames} frames is more than the {MAX_SECONDS:g} s or {MAX_FRAMES} frames "
            "that one call takes",
            field,
        )
