"""What the command line, a shot list and the studio say about a motion."""

from physdiff.command import printable
from physdiff.motion.clip import Motion


def clip_name(motion: Motion) -> str:
    """The name that a motion has in the file that it was read from, if it has one."""
    return printable(motion.source.name) if motion.source else ""


def summary(motion: Motion) -> str:
    """A generated motion's seed and report. A line for each move follows, unless there is just one plain move."""
    assert motion.recipe
    lines = [f"seed {motion.recipe.seed}; {motion.report}"]
    moves = motion.recipe.moves
    if len(moves) > 1 or any(move.example for move in moves):
        lines += [f"  {printable(move)}" for move in moves]
    return "\n".join(lines)
