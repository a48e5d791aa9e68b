"""The physics service, in which a motion's number of frames can order a fault."""

import sys
import time
from pathlib import Path

import numpy as np

from physdiff.serving import batcher
from physdiff_physics import __main__, servicer
from physdiff_physics.engines.mujoco import MujocoEngine

WAITS, RAISES, DIES, SPOILS, DIVERGES = 11, 12, 13, 14, 15
gate = Path(sys.argv.pop(1))
real_tries, real_init, real_step = servicer.first_tries, MujocoEngine.__init__, MujocoEngine.step
doomed, spoilt = [], []


def first_tries(policy, jobs, *rest):
    orders = {job.motion.frames for job in jobs}
    doomed.extend(job.body for job in jobs if job.motion.frames == DIVERGES)
    spoilt.extend(orders & {SPOILS})
    while WAITS in orders and not gate.exists():
        time.sleep(0.01)
    if RAISES in orders or spoilt:
        raise RuntimeError("a secret in /etc/physdiff")
    if DIES in orders:
        raise SystemExit
    return real_tries(policy, jobs, *rest)


def init(self, bodies, slots, threads):
    real_init(self, bodies, slots, threads)
    self.doomed = np.array([any(each is other for other in doomed) for each in bodies])


def step(self):
    self.qvel[self.doomed] = 1e30
    real_step(self)


servicer.first_tries, MujocoEngine.__init__, MujocoEngine.step = first_tries, init, step
if "stuck" in gate.name:
    batcher.STUCK_S = 0.5
sys.exit(__main__.main())
