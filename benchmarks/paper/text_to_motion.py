"""Text to motion on captions of the test subjects' mocap, with physics and without; and a check of its evaluator."""

from collections.abc import Callable
from dataclasses import replace
from random import Random

import numpy as np

from benchmarks.paper import samples, statistics
from benchmarks.paper.samples import Studio
from benchmarks.paper.unseen import QUALITY, Unseen
from physdiff.motion import quaternion as quat
from physdiff.motion.signal import smooth
from physdiff_client import Motion, PhysDiffClient


def jittered(motion: Motion) -> Motion:
    noise = np.random.default_rng(motion.frames).normal(0, np.radians(3), (*motion.rotations.shape[:2], 3))
    return replace(motion, rotations=quat.multiply(motion.rotations, quat.from_rotvec(noise)))


def blurred(motion: Motion) -> Motion:
    return replace(motion, rotations=quat.unit(smooth(quat.continuous(motion.rotations), 0.2 * motion.fps)))


SPOILT: dict[str, Callable[[Motion], Motion]] = {
    "Joints jittered by 3°": jittered,
    "Joints blurred over 0.2 s": blurred,
    "Sliding at 0.3 m/s": lambda m: m.moved(np.outer(np.arange(m.frames) / m.fps, (0.3, 0, 0))),
    "Floating by 5 cm": lambda m: m.moved((0, 0.05, 0)),
    "Mirrored": Motion.mirrored,
    "Played backwards": lambda m: Motion(m.root[::-1], m.rotations[::-1], m.fps),
}


def main() -> None:
    options = samples.parser(__doc__, seeds=6).parse_args()
    unseen = Unseen(options.data / "cmu", options.cache)
    print(
        f"{len(unseen.motions)} windows, {unseen.grounded.sum()} without flight; "
        f"{len(set(unseen.facts))} different sets of facts.\n"
    )
    draws = [unseen.draw(seed) for seed in range(options.seeds)]
    real = [([unseen.motions[at] for at in drawn], drawn) for drawn in draws]
    checks = {"Captions shuffled": [unseen.score(ms, Random(0).sample(drawn, len(drawn))) for ms, drawn in real]}
    for name, spoil in SPOILT.items():
        checks[name] = [unseen.score(list(map(spoil, motions)), drawn) for motions, drawn in real]
    print(statistics.table(checks, QUALITY))

    with PhysDiffClient.local(model=options.model, policy=options.policy) as client:
        maker = Studio(client, options.cache, options.model, options.policy)
        rows = {
            "Real": [unseen.score(motions, drawn) for motions, drawn in real],
            "Real, projected": [unseen.score(maker.project(motions), drawn) for motions, drawn in real],
            samples.WITHOUT: unseen.measure(maker, options.seeds, schedule="none"),
            samples.WITH: unseen.measure(maker, options.seeds, schedule=samples.SCHEDULE),
        }
    print(samples.comparison(rows, QUALITY))


if __name__ == "__main__":
    main()
