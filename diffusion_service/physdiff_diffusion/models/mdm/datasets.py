"""The data sets of MDM's action models."""

from typing import NamedTuple


class Dataset(NamedTuple):
    labels: list[str]  # in the order of their class numbers
    up: tuple[float, float, float]  # in the camera's frame, whose Y points down


_HUMANACT12 = "warm up, walk, run, jump, drink, lift dumbbell, sit, eat, turn steering wheel, phone, boxing, throw"
_UESTC = (
    "punching and knee lifting, marking time and knee lifting, jumping jack, squatting, forward lunging, "
    "left lunging, left stretching, raising hand and jumping, left kicking, rotation clapping, front raising, "
    "pulling chest expanders, punching, wrist circling, single dumbbell raising, shoulder raising, elbow circling, "
    "dumbbell one arm shoulder pressing, arm circling, dumbbell shrugging, pinching back, "
    "head anticlockwise circling, shoulder abduction, deltoid muscle stretching, straight forward flexion, "
    "spinal stretching, dumbbell side bend, standing opposite elbow to knee crunch, standing rotation, "
    "overhead stretching, upper back stretching, knee to chest, knee circling, alternate knee lifting, "
    "bent over twist, rope skipping, standing toe touches, standing gastrocnemius calf, single leg lateral hopping, "
    "high knees running"
)

ACTION_DATASETS = {
    # Its camera looks down by 8.4°: the median slope of the planes under the feet in its walks and runs.
    "humanact12": Dataset(_HUMANACT12.split(", "), (-0.017, -1.0, -0.148)),
    "uestc": Dataset(_UESTC.split(", "), (0.0, -1.0, 0.0)),
}
