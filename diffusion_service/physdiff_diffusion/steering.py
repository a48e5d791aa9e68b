"""Holds a window's estimate to what its move states: the example to start from, a turn's size, staying in place."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from physdiff.motion.signal import smooth
from physdiff.motion.track import wrapped
from physdiff_diffusion.guidance import Position, Window
from physdiff_diffusion.interpreter import Intent
from physdiff_diffusion.models.interface import Features
from physdiff_diffusion.models.native import features as native

# Down to this share of the noise levels, the estimate is the example. From there the network varies it, and joins it
# to its neighbours. Any higher, and small gestures are lost.
_EXAMPLE_UNTIL = 0.3
_TIGHTEST_CIRCLE_RAD_S = 1.6  # a circle of less than 4 s is left open
_FASTEST_WALK_M_S = 1.7  # guidance would take "briskly" to the pace of a run
_KEPT_S = 7200  # of fitted examples, which is 80 MB
_SWAY_S = 0.6  # movement that is quicker than this is not travel
_LEAD_IN_S = 1.0  # on each side of a cycle, so that encoding it does not see its ends
# A loop whose prompt has none of these words is kept from turning.
_TURNING = re.compile(r"\b(turn|spin|circ|a?round|curv|arc|veer|(anti|counter)?.?clockwise|twirl|pivot|rotat)", re.I)

Denoise = Callable[[Sequence[Window]], list[np.ndarray]]


class Steering:
    def __init__(
        self,
        intent: Callable[[str, int], Intent],
        features: Features,
        scale: tuple[np.ndarray, np.ndarray],
        levels: int,
    ) -> None:
        """`scale` is the mean and the deviation that the features are normalised by."""
        self._intent, self._features, self._levels = intent, features, levels
        self._mean, self._deviation = scale
        self._fitted: dict[tuple[str, Position], np.ndarray] = {}  # oldest first

    def estimates(self, windows: Sequence[Window], denoise: Denoise) -> list[np.ndarray]:
        """Each window's estimate, from the network's unless it starts from an example.

        The network draws a rare move badly even from the clean example e. So only its answer to how x differs from e
        is used: the estimate is e + D(x) − D(e).
        """
        examples = [self._example_in(window) for window in windows]
        asked = [self._questions(window, example) for window, example in zip(windows, examples, strict=True)]
        flat = [question for questions in asked for question in questions]
        answers = iter(denoise(flat) if flat else ())
        estimates = []
        for window, example, questions in zip(windows, examples, asked, strict=True):
            if example is None:
                estimate = next(answers)
            else:
                estimate = example + next(answers) - next(answers) if questions else example
            estimates.append(self._steered(estimate, window))
        return estimates

    def _questions(self, window: Window, example: np.ndarray | None) -> list[Window]:
        if example is None:
            return [window]
        if window.level >= _EXAMPLE_UNTIL * self._levels:
            return []
        return [replace(window, guidance=1), replace(window, guidance=1, x=example)]

    def _example_in(self, window: Window) -> np.ndarray | None:
        """The window's rows of its move's example, if it has one, but for what is known."""
        if not window.position or not window.prompt or not self._intent(window.prompt, window.position.seed).example:
            return None
        rows = self._example(window.prompt, window.position)
        frames = window.position.first_frame + np.arange(len(window.x))
        own = rows.take(frames, axis=0, mode="wrap" if window.position.loop else "clip")
        if window.known is None or window.given is None:
            return own
        return np.where(window.known[:, self._features.parts], window.given, own)

    def _steered(self, estimate: np.ndarray, window: Window) -> np.ndarray:
        if not window.position or not window.prompt:
            return estimate
        intent = self._intent(window.prompt, window.position.seed)
        goes_straight = window.position.loop and not _TURNING.search(window.prompt)
        if not (intent.turn_degrees or intent.in_place or intent.goes_round or intent.walks or goes_straight):
            return estimate
        path = slice(native.HEIGHT)
        steps = estimate[:, path] * self._deviation[path] + self._mean[path]
        if intent.turn_degrees:
            steps[:, native.TURN] = _turned(steps[:, native.TURN], intent, window.position)
        elif intent.goes_round:
            steps[:, native.TURN] = _circling(steps[:, native.TURN], intent, window.position.frames, self._features.fps)
        elif goes_straight and not intent.example:
            steps[:, native.TURN] -= _veer(steps[:, native.TURN], window.position)
        if intent.walks:
            speed = np.linalg.norm(steps[:, native.STEP], axis=1).mean() * self._features.fps
            steps[:, native.STEP] *= _FASTEST_WALK_M_S / max(speed, _FASTEST_WALK_M_S)
        if intent.in_place:
            steps[:, native.STEP] -= smooth(steps[:, native.STEP], _SWAY_S * self._features.fps)
        return np.hstack([(steps - self._mean[path]) / self._deviation[path], estimate[:, path.stop :]])

    def _example(self, prompt: str, position: Position) -> np.ndarray:
        """Every step asks for the same, so the latest are kept."""
        key = prompt, position._replace(first_frame=0)
        if key not in self._fitted:
            room = _KEPT_S * self._features.fps - position.frames
            while self._fitted and sum(map(len, self._fitted.values())) > room:
                del self._fitted[next(iter(self._fitted))]
            self._fitted[key] = self._encoded_example(prompt, position).astype(np.float32)
        return self._fitted[key]

    def _encoded_example(self, prompt: str, position: Position) -> np.ndarray:
        intent, rng = self._intent(prompt, position.seed), Random(position.seed)
        assert intent.example
        side = intent.side or position.side
        frames, fps = max(position.frames, 2), self._features.fps
        own_frames = max(round(position.frames * native.FPS / fps), 2)
        if not position.loop:
            return self._features.encode(intent.example.motion(own_frames, side, intent.times, rng), frames)
        motion = intent.example.cycle(own_frames, native.frames(_LEAD_IN_S), side, intent.times, rng)
        margin = round(_LEAD_IN_S * fps)
        return self._features.encode(motion, frames + 2 * margin)[margin:-margin]


def _in_move(rows: int, position: Position) -> np.ndarray:
    """Which of a window's rows are its move's own."""
    frames = position.first_frame + np.arange(rows)
    return (frames >= 0) & (frames < position.frames)


def _turned(turns: np.ndarray, intent: Intent, position: Position) -> np.ndarray:
    """The turns per frame, changed to add up to the stated angle. Most changes where the model already turns."""
    own = _in_move(len(turns), position)
    sign = _sign(intent, turns[own])
    wanted = sign * np.radians(intent.turn_degrees) * own.sum() / position.frames
    middle = np.zeros(len(turns))
    middle[own] = np.hanning(own.sum() + 2)[1:-1]
    weights = middle**0.5 * (np.maximum(sign * smooth(turns, 3), 0) + 1e-3 * middle)
    return turns + (wanted - turns[own].sum()) * weights / max(weights.sum(), 1e-12)


def _veer(turns: np.ndarray, position: Position) -> float:
    """The turn per frame that keeps a cycle from ending as it began. Whole turns, as of a dancer, do not."""
    own = turns[_in_move(len(turns), position)]
    return float(wrapped(own.sum())) / max(len(own), 1)


def _circling(turns: np.ndarray, intent: Intent, frames: int, fps: float) -> np.ndarray:
    """The turns per frame, raised if need be to close a circle within the move."""
    sign = _sign(intent, turns)
    least = min(2 * np.pi / frames, _TIGHTEST_CIRCLE_RAD_S / fps)
    return turns + sign * max(least - sign * turns.mean(), 0)


def _sign(intent: Intent, turns: np.ndarray) -> float:
    """1 for a turn to the left. Where the prompt leaves it open, the way that the model goes."""
    return {"left": 1, "right": -1}.get(intent.side) or float(np.copysign(1, turns.sum()))
