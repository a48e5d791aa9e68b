"""Motion from the SDK, kept on disk by weights and settings, so that a run resumes and tables share their rows."""

import argparse
import hashlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress
from pathlib import Path
from typing import Unpack

import numpy as np
from tqdm import trange

from benchmarks.paper import statistics
from benchmarks.paper.statistics import Scores
from physdiff import limits
from physdiff.motion.floor import implied_floor
from physdiff.motion.metrics import physical_errors
from physdiff_client import CannotFollowError, InvalidInputError, Motion, PhysDiffClient
from physdiff_client.sdk.settings import Prompt, Settings
from physdiff_diffusion.models.native.weights_file import SHIPPED as SHIPPED_DENOISER
from physdiff_physics.policy import SHIPPED as SHIPPED_POLICY

Result = Motion | None  # None where the simulated body could not follow
FPS = 20.0
SCHEDULE = "end:4"  # the paper's
WITHOUT, WITH = "Without physics", "With physics"
_ERRORS = ("Penetrate", "Float", "Skate", "Phys-Err")


def parser(description: str | None, seeds: int) -> argparse.ArgumentParser:
    """The options that every experiment takes."""
    result = argparse.ArgumentParser(description=description)
    add = result.add_argument
    add("data", type=Path, help="a corpus, or for action to motion the HumanAct12 folder")
    add("--seeds", type=int, default=seeds, choices=range(2, 101), metavar="N")
    add("--model", type=Path, help="the denoiser's weights")
    add("--policy", type=Path, help="the policy's weights")
    add("--cache", type=Path, default=Path.home() / ".cache/physdiff/experiments", help="empty it when code changes")
    return result


def digest(*parts: object) -> str:
    data = (part if isinstance(part, bytes) else repr(part).encode() for part in parts)
    return hashlib.sha256(b"\0".join(data)).hexdigest()[:20]


class Samples:
    """`client` must serve these weights; None stands for the shipped ones."""

    def __init__(self, client: PhysDiffClient, cache: Path, model: Path | None, policy: Path | None) -> None:
        self._client, self._cache = client, cache / "motions"
        self._model = digest((model or SHIPPED_DENOISER).read_bytes())
        self._policy = digest((policy or SHIPPED_POLICY).read_bytes())

    def generate(self, prompts: Sequence[Prompt], seed: int, **settings: Unpack[Settings]) -> list[Result]:
        """The same `seed` gives the same starting noise under any settings, and no noise of another seed."""
        weights = self._model, "" if settings.get("schedule") == "none" else self._policy
        settings["fps"] = FPS
        results: list[Result] = []
        for start in trange(0, len(prompts), limits.MAX_BATCH, desc=f"Seed {seed}, {settings}", leave=False):
            batch = prompts[start : start + limits.MAX_BATCH], (seed << 20) + start, settings
            results += self._kept(digest(weights, *batch[:2], sorted(settings.items())), self._generate, *batch)
        return results

    def project(self, motions: Sequence[Motion]) -> list[Result]:
        arrays = (array.tobytes() for motion in motions for array in (motion.root, motion.rotations))
        return self._kept(digest(self._policy, *arrays), self._project, motions)

    def _generate(self, prompts: Sequence[Prompt], seed: int, settings: Settings) -> list[Result]:
        """One motion that fails takes its whole call with it, so the call is halved until that one is alone."""
        try:
            return list(self._client.generate_many(prompts, seed=seed, **settings))
        except (CannotFollowError, InvalidInputError):
            if not (half := len(prompts) // 2):
                return [None]
        return self._generate(prompts[:half], seed, settings) + self._generate(prompts[half:], seed + half, settings)

    def _project(self, motions: Sequence[Motion]) -> list[Result]:
        def one(motion: Motion) -> Result:
            try:
                return self._client.project(motion)
            except CannotFollowError:
                return None

        with ThreadPoolExecutor(32) as pool:  # the service batches calls that overlap
            return list(pool.map(one, motions))

    def _kept(self, key: str, make: Callable[..., list[Result]], *arguments: object) -> list[Result]:
        """A folder with a file for each motion that was followed. Their count is written last."""
        folder = self._cache / key
        if not (count := folder / "count").exists():
            folder.mkdir(parents=True, exist_ok=True)
            for index, motion in enumerate(results := make(*arguments)):
                if motion:
                    motion.save(folder / f"{index}.npz")
            count.write_text(str(len(results)))
        paths = [folder / f"{index}.npz" for index in range(int(count.read_text()))]
        return [Motion.load(path) if path.exists() else None for path in paths]


def physical_scores(results: Sequence[Result], grounded: np.ndarray) -> Scores:
    """Means over the motions that were followed, in millimetres. `grounded` says which were asked for no flight."""
    motions = [motion for motion in results if motion]
    measured = [motion.report.errors if motion.report else physical_errors(motion) for motion in motions]
    errors = np.array([(each.penetrate_mm, each.float_mm, each.skate_mm) for each in measured])
    total, grounded = errors.sum(axis=1), grounded[followed(results)]
    statuses = [motion.report.status for motion in motions if motion.report]
    return dict(zip(_ERRORS, (*errors.mean(axis=0), total.mean()), strict=True)) | {
        "Without flight": total[grounded].mean(),
        "Of those, airborne, %": 100 * np.mean([implied_floor(m).flight.any() for m in compress(motions, grounded)]),
        "Unassisted, %": 100 * statuses.count("unassisted") / len(results),
        "Supported, %": 100 * statuses.count("supported") / len(results),
        "Redrawn, %": 100 * np.mean([bool(m.report and m.report.redrawn_ranges) for m in motions]),
        "Failed": len(results) - len(motions),
    }


def followed(results: Sequence[Result]) -> np.ndarray:
    return np.array([motion is not None for motion in results])


def comparison(rows: Mapping[str, Sequence[Scores]], quality: Mapping[str, int]) -> str:
    """Tables of quality and of physical errors, each with what physics changes. `rows` has WITH and WITHOUT."""
    physical = dict.fromkeys((*_ERRORS, "Without flight"), 2)
    reductions = [
        {name: 100 * (1 - after[name] / before[name]) for name in physical}
        for after, before in zip(rows[WITH], rows[WITHOUT], strict=True)
    ]
    change = {"Difference": statistics.differences(rows[WITH], rows[WITHOUT])}
    measured = {name: runs for name, runs in rows.items() if "Failed" in runs[0]}
    columns = physical | {"Of those, airborne, %": 1, "Supported, %": 1, "Failed": 0}
    errors = statistics.table(measured | {"Reduction, %": reductions}, columns)
    return f"{statistics.table({**rows, **change}, quality)}\n{errors}"
