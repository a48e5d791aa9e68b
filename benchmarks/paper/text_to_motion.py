"""Text to motion on people's captions of the test performers, with physics and without."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.paper import samples, statistics
from benchmarks.paper.samples import Samples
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
    parser = samples.parser(__doc__, seeds=3)
    parser.add_argument("--baseline", nargs=2, metavar=("HOST:PORT", "WEIGHTS"), help="another release, running")
    options = parser.parse_args()
    unseen = Unseen(options.data, options.cache)
    print(f"{len(unseen.motions)} motions, {unseen.grounded.sum()} without flight.\n")
    draws = [unseen.captions(seed) for seed in range(options.seeds)]
    checks = {
        "Captions shuffled": [unseen.score(unseen.motions, Random(0).sample(texts, len(texts))) for texts in draws]
    }
    for name, spoil in SPOILT.items():
        spoilt = list(map(spoil, unseen.motions))
        checks[name] = [unseen.score(spoilt, texts) for texts in draws]
    print(statistics.table(checks, QUALITY))

    rows = {"Real": [unseen.score(unseen.motions, texts) for texts in draws]}
    if options.baseline:
        with PhysDiffClient(options.baseline[0]) as client:
            maker = Samples(client, options.cache, Path(options.baseline[1]), options.policy)
            rows["Baseline, with physics"] = unseen.measure(maker, options.seeds)
    with PhysDiffClient.local(model=options.model, policy=options.policy) as client:
        maker = Samples(client, options.cache, options.model, options.policy)
        rows[samples.WITHOUT] = unseen.measure(maker, options.seeds, schedule="none")
        rows[samples.WITH] = unseen.measure(maker, options.seeds)
    print(samples.comparison(rows, QUALITY))


if __name__ == "__main__":
    main()
