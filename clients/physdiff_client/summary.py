"""What the command line and a shot list print about a motion that they made."""

from physdiff.command import printable
from physdiff.motion.clip import Motion


def summary(motion: Motion) -> str:
    """The seed and the report. A line for each move follows, unless the request was read as one plain move."""
    assert motion.recipe
    lines = [f"seed {motion.recipe.seed}; {motion.report}"]
    moves = motion.recipe.moves
    if len(moves) > 1 or any(move.example for move in moves):
        lines += [f"  {printable(move)}" for move in moves]
    return "\n".join(lines)
