"""What a body is doing in each frame, told from the motion and from its clip's description."""

import re
import tomllib
from pathlib import Path

import numpy as np
import scipy

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion import track
from physdiff.motion.clip import Motion
from physdiff.motion.floor import implied_floor
from physdiff.motion.signal import runs, smooth

_TABLE = tomllib.loads(Path(__file__).with_name("actions.toml").read_text(encoding="utf-8"))
_TABLE |= tomllib.loads(Path(__file__).with_name("activities.toml").read_text(encoding="utf-8"))
MOVES, GAITS, ACTIVITIES = _TABLE["moves"], _TABLE["gaits"], _TABLE["activities"]
UNUSABLE = re.compile(_TABLE["unusable"], re.IGNORECASE)
POSES = ("fold arms", "hands on hips")
ACTIONS = MOVES | GAITS | ACTIVITIES
UNKNOWN = ""
_AT_EASE = ("wait", "listen", "talk", "angry", "nervous", "think", "look around")  # activities in which POSES occur


def _matches(table: dict[str, dict[str, str]], description: str) -> list[str]:
    return [name for name, entry in table.items() if re.search(entry.get("match", ""), description, re.IGNORECASE)]


def activity_of(description: str) -> str:
    """The activity that a whole clip shows, or nothing."""
    return next(iter(_matches(ACTIVITIES, description)), "")


class Phases:
    """`actions[frame]` is a key of ACTIONS or UNKNOWN. `details[frame]` is a side or a direction, or empty."""

    def __init__(self, motion: Motion, description: str) -> None:
        self.fps = motion.fps
        self.heading = track.heading(motion)
        self.root = motion.root
        self._local = quat.rotate(
            quat.about(quat.Y, -self.heading)[:, None], motion.joints - motion.root[:, None] * (1, 0, 1)
        )
        steps = quat.rotate(quat.about(quat.Y, -self.heading), np.gradient(motion.root * (1, 0, 1), axis=0))
        self._velocity = smooth(steps, 0.25 * self.fps) * self.fps  # in the heading frame
        self.speed = quat.norm(self._velocity)[:, 0]
        self._limb_speed = quat.norm(np.gradient(self._local, axis=0))[..., 0] * self.fps
        self.inverted = self._local[:, sk.ANKLES, 1].max(axis=1) > np.maximum(self._local[:, sk.HEAD, 1], 0.9)
        self.arms = self._local[:, sk.WRISTS] - self._local[:, sk.SHOULDERS]
        self.hand_speed = self._limb_speed[:, sk.WRISTS]
        self.actions = np.full(motion.frames, UNKNOWN, dtype=object)
        self.details = np.full(motion.frames, "", dtype=object)

        self.activity, self.side = activity_of(description), ""
        if self.activity:
            self.side = self._side(ACTIVITIES[self.activity].get("limb"), description)
            self.actions[:], self.details[:] = self.activity, self.side
            self._possible = list(POSES) if self.activity in _AT_EASE else []
            self._find_poses()
            return
        self._possible = _matches(MOVES, description)
        flight = implied_floor(motion).flight
        self._find_gait(flight, [*_matches(GAITS, description), "walk"][0], bool(re.search("(?i)run|jog", description)))
        self._find_gestures()
        self._find_poses()
        self._find_postures()
        self._find_jumps(flight)
        self._find_kicks()

    def _side(self, limb: str | None, description: str) -> str:
        """That of the faster hand or foot; with no `limb`, the one that the description names."""
        if limb:
            left, right = self._limb_speed[:, sk.WRISTS if limb == "hand" else sk.ANKLES].max(axis=0)
            return "left" if left > right else "right"
        named = re.search(r"\b(left|right)\b", description.lower())
        return named[1] if named else ""

    def _mark(self, action: str, mask: np.ndarray, detail: str = "", lead_s: float = 0.0) -> None:
        """Label frames, and `lead_s` before and after them, unless the description rules the action out."""
        if action in self._possible or action not in MOVES:
            mask = self._widen(mask, lead_s)
            self.actions[mask], self.details[mask] = action, detail

    def _widen(self, mask: np.ndarray, seconds: float) -> np.ndarray:
        return scipy.ndimage.maximum_filter1d(mask, 2 * round(seconds * self.fps) + 1)

    def _find_gait(self, flight: np.ndarray, walk: str, jogs: bool) -> None:
        heights = self._local[..., 1]
        upright = (heights[:, sk.PELVIS] > 0.8) & (heights[:, sk.HEAD] > 1.3)
        calm = smooth(self._limb_speed[:, sk.WRISTS + sk.ANKLES].max(axis=1), 0.3 * self.fps) < 0.3
        stance = quat.norm(np.diff(self._local[:, sk.ANKLES], axis=1))[:, 0, 0]
        at_ease = (heights[:, sk.WRISTS].max(axis=1) < 1.05) & (stance < 0.5) & (heights[:, sk.HEAD] > 1.42)
        self._mark("stand", calm & at_ease)
        turning = smooth(np.gradient(self.heading), 0.3 * self.fps) * self.fps
        for side, sign in ("left", 1), ("right", -1):
            self._mark("turn", upright & (sign * turning > 0.7), side)

        airborne = smooth(flight.astype(float), 0.4 * self.fps)
        running = ((self.speed > 2.15) | ((self.speed > 1.3) & (airborne > 0.1) & jogs)) & (walk == "walk")
        moving = (self.speed > (0.28 if walk == "walk" else 0.15)) & (upright | (walk != "walk"))
        bearing = np.arctan2(self._velocity[:, 0], self._velocity[:, 2])
        ways = np.select(
            [np.abs(bearing) < 0.9, np.abs(bearing) > 2.25, bearing > 0],
            ["forward", "backward", "left"],
            "right",
        )
        for way in ("forward", "backward", "left", "right"):
            self._mark(walk, moving & (ways == way), way)
            self._mark("run", running & (ways == way), way)
        lift = np.diff(heights[:, sk.ANKLES], axis=1)[:, 0]
        alternating = (smooth(np.abs(lift), 0.4 * self.fps) > 0.06) & (np.abs(smooth(lift, 0.4 * self.fps)) < 0.04)
        self._mark("jog in place", alternating & (self.speed < 0.5) & upright)

    def _find_gestures(self) -> None:
        arms, still = self.arms, self.speed < 0.4
        raised = (arms[..., 1] > 0.25) & still[:, None]
        thrust = np.gradient(np.hypot(arms[..., 0], arms[..., 2]), axis=0) * self.fps
        waving = (arms[..., 1] > -0.12) & (smooth(self.hand_speed, 0.3 * self.fps) > 0.3)
        for index, side in enumerate(("left", "right")):
            self._mark("raise hand", raised[:, index] & (arms[:, 1 - index, 1] < -0.1), side, 0.5)
        self._mark("raise arms", raised.all(axis=1), lead_s=0.6)
        for index, side in enumerate(("left", "right")):
            self._mark("wave", waving[:, index], side, 0.5)
        self._mark("wave", waving.all(axis=1), "both")

        punching = (thrust > 1.3) & (np.abs(arms[..., 1]) < 0.2) & (arms[..., 2] > 0.25)
        for start, stop in runs(self._widen(punching.any(axis=1), 0.4)) if "punch" in self._possible else ():
            left, right = punching[start:stop].any(axis=0)
            self.actions[start:stop], self.details[start:stop] = (
                ("box", "") if left and right else ("punch", "left" if left else "right")
            )

    def _find_poses(self) -> None:
        wrists, elbows = (self._local[:, pair] - self._local[:, [sk.PELVIS]] for pair in (sk.WRISTS, sk.ELBOWS))
        outward, height, ahead = wrists[..., 0] * (1, -1), wrists[..., 1], wrists[..., 2]
        held = (self.speed < 0.2) & (smooth(self.hand_speed.max(axis=1), 0.2 * self.fps) < 0.25)
        held &= self._local[:, sk.HEAD, 1] > 1.35
        folded = (outward.sum(axis=1) < 0) & ((height > 0.1) & (height < 0.36) & (ahead > 0.05)).all(axis=1)
        self._mark("fold arms", held & folded, lead_s=0.5)
        akimbo = (outward > 0.12) & (outward < 0.28) & (height > 0.02) & (height < 0.2) & (np.abs(ahead) < 0.12)
        akimbo &= elbows[..., 0] * (1, -1) > outward + 0.07
        self._mark("hands on hips", held & akimbo.all(axis=1), lead_s=0.5)

    def _find_postures(self) -> None:
        pelvis, head = self._local[:, sk.PELVIS, 1], self._local[:, sk.HEAD, 1]
        still = self.speed < 0.45
        low = still & (pelvis < 0.62) & (head - pelvis > 0.25)
        bent = still & (head - pelvis < 0.2) & (pelvis > 0.62)
        self._mark("bend over", bent, lead_s=0.6)
        behind_feet = self._local[:, sk.ANKLES, 2].mean(axis=1) > 0.2
        kneeling = self._local[:, sk.KNEES, 1].min(axis=1) < 0.15
        self._mark("crouch", low & ~behind_feet & ~kneeling, lead_s=0.5)
        self._mark("kneel", still & kneeling, lead_s=1.0)
        self._mark("squat", low, lead_s=0.7)
        self._mark("pick up", still & (self._local[:, sk.WRISTS, 1].min(axis=1) < 0.5) & (pelvis > 0.3), lead_s=0.7)
        self._mark("crawl", (head < 0.85) & (pelvis > 0.3) & (self.speed > 0.1), lead_s=0.3)
        self._find_rest("sit", still & (pelvis > 0.38) & (pelvis < 0.72) & behind_feet, "sit down", "stand up")
        self._find_rest("lie", (head < 0.48) & (pelvis < 0.3), "lie down", "get up")

    def _find_rest(self, action: str, resting: np.ndarray, down: str, up: str) -> None:
        """A posture, and the ways between it and standing."""
        head = self._local[:, sk.HEAD, 1]
        self._mark(action, resting)
        for start, stop in runs(~resting & (head < 1.35)):
            between = np.zeros_like(resting)
            between[start:stop] = True
            if start > 0 and resting[start - 1] and head[stop - 1] > 1.25:
                self._mark(up, between, lead_s=0.5)
            elif stop < len(resting) and resting[stop] and head[start] > 1.25:
                self._mark(down, between, lead_s=0.5)

    def _find_jumps(self, flight: np.ndarray) -> None:
        ankles, gait = self._local[:, sk.ANKLES], self.actions.copy()
        hands_up = self._widen((self._local[:, sk.WRISTS, 1] - self._local[:, sk.SHOULDERS, 1]).min(axis=1) > 0, 0.6)
        for start, stop in runs(flight):
            spell = np.zeros_like(flight)
            spell[start:stop] = True
            before, after = max(start - 2, 0), min(stop + 1, len(flight) - 1)
            lift = ankles[[before, after], 0, 1] - ankles[[before, after], 1, 1]
            striding = np.abs(lift).min() > 0.1 or gait[start] in ("run", "jog in place")
            if "hop" in self._possible and (lift.min() > 0.05 or lift.max() < -0.05):
                self._mark("hop", spell, "right" if lift[0] > 0 else "left", 0.6)
            elif "jumping jacks" in self._possible and hands_up[start] and not striding:
                self._mark("jumping jacks", spell, lead_s=0.6)
            elif (stop - start) / self.fps >= (0.5 if striding else 0.2):
                self._mark("jump", spell, self._jump_way(before, after), 0.6)

    def _jump_way(self, before: int, after: int) -> str:
        x, _, z = quat.rotate(quat.about(quat.Y, -self.heading[before]), self.root[after] - self.root[before])
        if abs(self.heading[after] - self.heading[before]) > 1.0:
            return "spin"
        if np.hypot(x, z) < 0.2:
            return "up"
        return ("forward" if z > 0 else "backward") if abs(z) > abs(x) else ("left" if x > 0 else "right")

    def _find_kicks(self) -> None:
        ankles = self._local[:, sk.ANKLES]
        reach = np.where(ankles[..., 2] > -0.1, np.hypot(ankles[..., 0], ankles[..., 2]), 0)
        for index, side in enumerate(("left", "right")):
            planted = (ankles[:, 1 - index, 1] < 0.2) & (
                self._local[:, sk.HEAD, 1] > 1.0
            )  # or it is a flip or a handstand
            self._mark("kick", planted & (ankles[:, index, 1] > 0.42) & (reach[:, index] > 0.45), side, 0.7)
