"""A body from the user's own SMPL, SMPL+H or SMPL-X model file."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike

from physdiff import formats
from physdiff.errors import InvalidInputError
from physdiff.formats import smpl, smpl_model
from physdiff.formats.arrays import Archive
from physdiff.motion import checks, metrics, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import PhysicalErrors

if TYPE_CHECKING:
    from physdiff_client import PhysDiffClient
    from physdiff_client.sdk.settings import Cleaning

_GENDERS = ("neutral", "female", "male")
_FRAMES_PER_PASS = 256


class SmplBody:
    """One shape of an SMPL model: its bones, and its mesh for the metrics. The hands are flat and the face still."""

    def __init__(
        self, model: str | os.PathLike[str], betas: ArrayLike = (), gender: str = "neutral", family: str = ""
    ) -> None:
        """Shapes a model.

        Args:
            model: a .pkl or .npz file, or a folder of them with their official names, such as SMPL_NEUTRAL.pkl.
            family: the model that the betas are for: "SMPL", "SMPL+H" or "SMPL-X". Their shape spaces differ.
        """
        if gender not in _GENDERS:
            raise InvalidInputError(f"must be one of {', '.join(_GENDERS)}, not {gender[:20]!r}", "gender")
        path = _model_file(Path(model), gender, family)
        with formats.blaming(path):
            loaded = smpl_model.parse(formats.read_bytes(path))
        given = checks.finite("betas", np.ravel(betas), (None,))
        if family not in ("", loaded.family) and given.any():
            raise InvalidInputError(
                f"are for {family}, and would give another body on {path}, which is {loaded.family}", "betas"
            )
        self.family = loaded.family

        directions = loaded.shape_directions[..., : len(given)]
        vertices = loaded.template + directions @ given[: directions.shape[2]]
        self._rest = (loaded.regressor @ vertices)[: sk.JOINTS]
        self._vertices = vertices.astype(np.float32)
        self._correctives = np.ascontiguousarray(loaded.pose_directions[..., : 9 * (sk.JOINTS - 1)])
        self._weights = loaded.weights.copy()
        for joint in range(len(loaded.parents) - 1, sk.JOINTS - 1, -1):  # fingers and face move with their parents
            self._weights[:, loaded.parents[joint]] += self._weights[:, joint]
        self._weights = self._weights[:, : sk.JOINTS]

        self.rest_pelvis = self._rest[sk.PELVIS]
        self.offsets = checks.offsets("betas", self._rest - self._rest[np.maximum(sk.PARENTS, 0)])
        self._sole_depth = self._rest[sk.ANKLES, 1] - vertices[:, 1].min()

    @classmethod
    def load_amass(
        cls,
        path: str | os.PathLike[str],
        model: str | os.PathLike[str],
        fps: float | None = None,
        up: str | None = None,
    ) -> tuple[SmplBody, Motion]:
        """The body of an .npz file's betas and gender, and the file's motion on it."""
        with formats.blaming(path):
            archive = Archive(formats.read_bytes(Path(path)))
            if not smpl.holds_parameters(archive):
                raise InvalidInputError("has no SMPL parameters, so it has no betas for an SMPL model")
            betas, gender = smpl.betas(archive), smpl.gender(archive)
            body = cls(model, betas, gender, smpl.family(archive))
            shape = smpl.Shape(betas, gender, body.offsets, body.rest_pelvis, body.family)
            return body, smpl.read(archive, shape, formats.Hints(fps, up=up or ""))

    def physical_errors(self, motion: Motion) -> PhysicalErrors:
        """The paper's metrics on this body's mesh."""
        passes = [slice(start, start + _FRAMES_PER_PASS) for start in range(0, motion.frames, _FRAMES_PER_PASS)]
        lowest = np.concatenate([self._lowest(motion.rotations[frames]) for frames in passes])
        return metrics.errors_on_surface(motion, lowest + motion.root[:, 1], self._sole_depth)

    def _lowest(self, rotations: np.ndarray) -> np.ndarray:
        """(frames,): the height of the posed mesh's lowest vertex above the pelvis, by linear blend skinning."""
        frames, world = len(rotations), sk.world_from_local(rotations)
        matrices = quat.rotate(quat.inverse(rotations)[:, 1:, None], np.eye(3))  # row by row
        features = (matrices - np.eye(3)).reshape(frames, -1).astype(np.float32)
        posed = self._vertices[..., None] + np.tensordot(self._correctives, features, axes=(2, 1))
        # Only heights are wanted, so each joint's transform is the one row that gives Y.
        up = quat.rotate(quat.inverse(world), quat.Y)
        lift = sk.positions(np.zeros((frames, 3)), world, self.offsets)[..., 1:2] - quat.dot(up, self._rest)
        rows = np.concatenate([up, lift], axis=2).astype(np.float32)
        blended = np.tensordot(self._weights, rows.transpose(1, 2, 0), axes=1)
        return ((blended[:, :3] * posed).sum(axis=1) + blended[:, 3]).min(axis=0)

    def project(self, client: PhysDiffClient, motion: Motion, **cleaning: Unpack[Cleaning]) -> Motion:
        """`client.project`, with this mesh's soles on the floor and the report's errors taken on the mesh."""
        thicker = (self._sole_depth - surface.sole_depth(self.offsets)).mean() * quat.Y
        simulated = client.project(replace(motion, root=motion.root - thicker), **cleaning)  # its boxes stay
        assert simulated.report
        result = replace(simulated, root=simulated.root + thicker)
        return replace(result, report=replace(simulated.report, errors=self.physical_errors(result)))


def _model_file(model: Path, gender: str, family: str) -> Path:
    """The file itself, or the one in a folder for this gender, of this family if the folder has it."""
    if not model.is_dir():
        return model
    prefixes = sorted(("SMPL", "SMPLH", "SMPLX"), key=lambda each: each != "".join(filter(str.isalpha, family)))
    patterns = [f"{prefix}_{gender.upper()}.{kind}" for prefix in prefixes for kind in ("npz", "pkl")]
    patterns.insert(2 if family == "SMPL+H" else len(patterns), f"{gender}/model.npz")  # as AMASS's SMPL+H comes
    patterns.append(f"basic[mM]odel_{gender[0]}*.pkl")  # as SMPL comes
    for pattern in patterns:
        if found := sorted([*model.glob(pattern), *model.glob(f"*/{pattern}")]):
            return found[0]
    raise InvalidInputError(f"{model}: has no {gender} model, such as {patterns[1]}")
