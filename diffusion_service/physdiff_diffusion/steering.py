"""Holds a window's estimate to what its move states: the example to start from, a turn's size, staying in place."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

import numpy as np

from physdiff.motion.signal import smooth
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
        self._fitted: dict[tuple[str, int, int], np.ndarray] = {}  # oldest first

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
        rows = self._example(window.prompt, window.position.seed, window.position.frames)
        frames = window.position.first_frame + np.arange(len(window.x))
        own = rows[frames.clip(0, len(rows) - 1)]
        if window.known is None or window.given is None:
            return own
        return np.where(window.known[:, self._features.parts], window.given, own)

    def _steered(self, estimate: np.ndarray, window: Window) -> np.ndarray:
        if not window.position or not window.prompt:
            return estimate
        intent = self._intent(window.prompt, window.position.seed)
        if not (intent.turn_degrees or intent.in_place or intent.goes_round or intent.walks):
            return estimate
        path = slice(native.HEIGHT)
        steps = estimate[:, path] * self._deviation[path] + self._mean[path]
        if intent.turn_degrees:
            steps[:, native.TURN] = _turned(steps[:, native.TURN], intent, window.position)
        elif intent.goes_round:
            steps[:, native.TURN] = _circling(steps[:, native.TURN], intent, window.position.frames, self._features.fps)
        if intent.walks:
            speed = np.linalg.norm(steps[:, native.STEP], axis=1).mean() * self._features.fps
            steps[:, native.STEP] *= _FASTEST_WALK_M_S / max(speed, _FASTEST_WALK_M_S)
        if intent.in_place:
            steps[:, native.STEP] -= smooth(steps[:, native.STEP], _SWAY_S * self._features.fps)
        return np.hstack([(steps - self._mean[path]) / self._deviation[path], estimate[:, path.stop :]])

    def _example(self, prompt: str, seed: int, frames: int) -> np.ndarray:
        """Every step asks for the same, so the latest are kept."""
        key = prompt, seed, frames
        if key not in self._fitted:
            while self._fitted and frames + sum(map(len, self._fitted.values())) > _KEPT_S * self._features.fps:
                del self._fitted[next(iter(self._fitted))]
            self._fitted[key] = self._encoded_example(*key)
        return self._fitted[key]

    def _encoded_example(self, prompt: str, seed: int, frames: int) -> np.ndarray:
        intent = self._intent(prompt, seed)
        assert intent.example
        own_frames = max(round(frames * native.FPS / self._features.fps), 2)
        motion = intent.example.motion(own_frames, intent.side, intent.times, Random(seed))
        return self._features.encode(motion, max(frames, 2)).astype(np.float32)


def _turned(turns: np.ndarray, intent: Intent, position: Position) -> np.ndarray:
    """The turns per frame, changed to add up to the stated angle. Most changes where the model already turns."""
    frames = position.first_frame + np.arange(len(turns))
    own = (frames >= 0) & (frames < position.frames)
    sign = _sign(intent, turns[own])
    wanted = sign * np.radians(intent.turn_degrees) * own.sum() / position.frames
    middle = np.zeros(len(turns))
    middle[own] = np.hanning(own.sum() + 2)[1:-1]
    weights = middle**0.5 * (np.maximum(sign * smooth(turns, 3), 0) + 1e-3 * middle)
    return turns + (wanted - turns[own].sum()) * weights / max(weights.sum(), 1e-12)


def _circling(turns: np.ndarray, intent: Intent, frames: int, fps: float) -> np.ndarray:
    """The turns per frame, raised if need be to close a circle within the move."""
    sign = _sign(intent, turns)
    least = min(2 * np.pi / frames, _TIGHTEST_CIRCLE_RAD_S / fps)
    return turns + sign * max(least - sign * turns.mean(), 0)


def _sign(intent: Intent, turns: np.ndarray) -> float:
    """1 for a turn to the left. Where the prompt leaves it open, the way that the model goes."""
    return {"left": 1, "right": -1}.get(intent.side) or float(np.copysign(1, turns.sum()))
