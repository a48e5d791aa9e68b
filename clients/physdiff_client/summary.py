"""What the command line, a shot list and the studio say about a motion."""

from physdiff.command import printable
from physdiff.motion import scene
from physdiff.motion.clip import Motion

_HEIGHTS_SHOWN = 8  # of a scene's boxes
_TRAVELLING_M_S = 0.1  # a motion that is slower stays where it is, and its speed is left out
_VISIBLE_SLIDE_MM_S = 50.0  # likewise


def clip_name(motion: Motion) -> str:
    """The name that a motion has in the file that it was read from, if it has one."""
    return printable(motion.source.name) if motion.source else ""


def summary(motion: Motion) -> str:
    """A generated motion's seed and report. A line for each move follows, unless there is just one plain move."""
    assert motion.recipe
    lines = ["; ".join([f"seed {motion.recipe.seed}", *_outcome(motion)])]
    moves = motion.recipe.moves
    if len(moves) > 1 or any(move.example for move in moves):
        lines += [f"  {printable(move)}" for move in moves]
    return "\n".join(lines)


def cleaning_summary(motion: Motion) -> str:
    """A cleaned motion's report, and where it is furthest from its input."""
    assert motion.report
    phrases = _outcome(motion)
    if worst := motion.report.departure:
        phrases.append(f"moved at most {worst.distance_mm / 10:.1f} cm ({worst.joint} at {worst.at_seconds:.2f} s)")
    return "; ".join(phrases)


def _outcome(motion: Motion) -> list[str]:
    """A motion's report, and a phrase for each other thing about it that matters."""
    assert motion.report
    phrases = [str(motion.report)]
    if (slide := motion.report.errors.slide_mm_s) >= _VISIBLE_SLIDE_MM_S:
        phrases.append(f"feet slide {slide:.0f} mm/s")
    if motion.speed >= _TRAVELLING_M_S:
        phrases.append(f"{motion.speed:.2f} m/s")
    if motion.scene:
        heights = sorted({round(100 * scene.top(box)) for box in motion.scene})
        shown = ", ".join(map(str, heights)) if len(heights) <= _HEIGHTS_SHOWN else f"{heights[0]} to {heights[-1]}"
        count = "1 box" if len(motion.scene) == 1 else f"{len(motion.scene)} boxes"
        phrases.append(f"{count}, {shown} cm high")
    if motion.loop:
        period_s = (motion.frames - 1) / motion.fps
        phrases.append(f"a loop of {period_s:.2f} s, closed by {motion.report.loop_closure_mm:.1f} mm")
    return phrases
