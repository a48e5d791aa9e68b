"""One motion to generate, as a checked request describes it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from physdiff import limits
from physdiff.motion.report import Recipe
from physdiff_orchestrator.request.constraints import Constraints
from physdiff_orchestrator.request.output import Output
from physdiff_orchestrator.sampling.schedules import Schedule

_SHORTEST_JOURNEY_S = 1.5  # however near the end of a path is, a body needs time to set off and to arrive


@dataclass(frozen=True)
class Shot:
    recipe: Recipe
    schedule: Schedule
    output: Output
    constraints: Constraints
    untimed_m: float = 0.0  # if no length was asked for: how far its path goes on after the last key or time
    states_length: bool = True  # or else it lasts as long as its scene's ways take

    @property
    def fps(self) -> float:
        return self.recipe.fps

    @property
    def is_simulated(self) -> bool:
        """If it is not, its poses are left as the denoiser drew them."""
        return bool(self.schedule.steps or self.schedule.post)

    @property
    def seconds(self) -> float:
        return sum(segment.seconds for segment in self.recipe.segments)

    @property
    def frames(self) -> int:
        """A loop has one more than its seconds hold, which repeats the first."""
        frames = frames_in(self.seconds, self.fps)
        return frames + 1 if self.constraints.loop else frames

    def lasting(self, seconds: float) -> "Shot":
        """This shot, which has one segment, with another length."""
        (segment,) = self.recipe.segments
        return replace(self, recipe=replace(self.recipe, segments=(replace(segment, seconds=seconds),)))

    def seconds_to_go(self, metres: float, pace_m_s: float) -> float:
        """The shot's length, in whole frames, if it goes on so far after its last key or timed waypoint."""
        seconds = self.constraints.end_seconds + max(metres / pace_m_s, _SHORTEST_JOURNEY_S)
        seconds = max(seconds, self.constraints.targets_end_seconds)
        return round(seconds * self.fps) / self.fps

    def check_length(self) -> None:
        """Refuse a shot that is too long for one call, or for the file that it asks for."""
        check_total_length([self], self.length_field)
        self.output.check_writable(self.frames, self.seconds)

    @property
    def length_field(self) -> str:
        """The request's field that decided the length."""
        return "path" if self.untimed_m else "seconds"


def frames_in(seconds: float, fps: float) -> int:
    return max(2, round(seconds * fps))


def check_total_length(shots: Sequence[Shot], field: str) -> None:
    limits.check_length(field, sum(shot.frames for shot in shots), sum(shot.seconds for shot in shots))
