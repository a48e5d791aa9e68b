"""The parts of a frame that a denoiser can be given as known. A mask of them is (frames, PARTS)."""

import numpy as np

from physdiff.motion.skeleton import LOWER, PATH, UPPER

# After the path's steps, the lower body and the upper body: the turn, the pelvis's height and the floor's rise.
FACING, HEIGHT, FLOOR = 3, 4, 5
PARTS = 6
COARSE_PARTS = 3
# Where only the first three are told apart, each part goes with one of them.
COARSE = np.array([PATH, LOWER, UPPER, PATH, LOWER, LOWER])


def refined(mask: np.ndarray) -> np.ndarray:
    """A mask with all the parts, from one that may have only the coarse ones."""
    return mask[:, COARSE] if mask.shape[1] == COARSE_PARTS else mask
