"""HumanML3D's 263 features a frame, at 20 fps."""

import numpy as np

from physdiff.errors import InvalidInputError
from physdiff.motion import checks
from physdiff.motion import quaternion as quat

COLUMNS = 263
FPS = 20.0


def to_joints(features: np.ndarray) -> np.ndarray:
    """Joint positions (frames, 22, 3) from the first 67 columns of features that are not normalised."""
    features = checks.finite("features", features, (None, COLUMNS))
    # Each rotation's first column has length 1 until it is normalised.
    if len(features) and abs(np.median(quat.norm(features[:, 67:193].reshape(-1, 21, 6)[..., :3])) - 1) > 0.12:
        raise InvalidInputError("looks like normalised HumanML3D features; multiply by Std.npy and add Mean.npy first")
    turns = -2 * features[:, 0]  # the column holds minus half the turn to the next frame
    from_heading = quat.about(quat.Y, np.cumsum(turns) - turns)
    floor = np.zeros((len(features), 3))
    floor[1:] = np.cumsum(quat.rotate(from_heading[1:], np.insert(features[:-1, 1:3], 1, 0, axis=1)), axis=0)
    local = np.concatenate([features[:, 3, None, None] * quat.Y, features[:, 4:67].reshape(-1, 21, 3)], axis=1)
    return floor[:, None] + quat.rotate(from_heading[:, None], local)
