"""Whether stated turns land on their angle, the head looks ahead, and punches close the hand."""

import argparse

import numpy as np

from benchmarks import connecting
from benchmarks.quality.checks import Body
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_client import Motion

_TURNS = {
    "a person turns 90 degrees to the left": 90,
    "she turns right by 45 degrees": -45,
    "turn 180 degrees clockwise": -180,
    "the guard pivots 120 degrees to his left": 120,
    "a man makes a quarter turn to the right": -90,
    "a dancer spins 360 degrees counterclockwise": 360,
    "a person walks forward and turns 90 degrees to the right": -90,
    "he runs, veering left by 60 degrees": 60,
}
_LOOKING_AHEAD = ("a person walks forward", "a person runs forward", "a person stands still")
_PUNCHES = ("a person punches with the right hand", "a left jab", "a man boxes", "she throws an uppercut")
_TOLERANCE_DEGREES = 20


def gaze_degrees(motion: Motion) -> float:
    """The head's mean pitch, up from level."""
    return float(np.degrees(np.arcsin(quat.rotate(motion.world_rotations[:, sk.HEAD], quat.Z)[:, 1])).mean())


def closure_at_full_reach(motion: Motion) -> float:
    """Of the hand that is thrust fastest, at that moment. 0 if the motion has no hands."""
    reach = np.linalg.norm(Body(motion.joints, motion.fps).arms[..., [0, 2]], axis=-1)
    thrust = np.gradient(reach, axis=0)
    return 0.0 if motion.hands is None else float(motion.hands.flat[thrust.argmax()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    connecting.add_options(parser)
    options = parser.parse_args()
    with connecting.client(options) as client:

        def motions(prompt: str) -> list[Motion]:
            return client.generate_many([prompt] * options.seeds, seconds=4, seed=0)

        misses = np.abs([Body(m.joints, m.fps).turn - angle for text, angle in _TURNS.items() for m in motions(text)])
        landed = (misses <= _TOLERANCE_DEGREES).sum()
        print(f"Turns within {_TOLERANCE_DEGREES}°: {landed} of {len(misses)}; median miss {np.median(misses):.0f}°")
        for prompt in _LOOKING_AHEAD:
            print(f"Gaze of {prompt!r}: {np.mean([gaze_degrees(motion) for motion in motions(prompt)]):+.0f}°")
        closures = [closure_at_full_reach(motion) for prompt in _PUNCHES for motion in motions(prompt)]
        print(f"Closure in punches: mean {np.mean(closures):.2f}, least {min(closures):.2f}")


if __name__ == "__main__":
    main()
