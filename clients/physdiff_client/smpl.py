"""A body from the user's own SMPL model file, through `smplx`."""

from __future__ import annotations

import contextlib
import io
import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import smplx
import torch
from numpy.typing import ArrayLike

from physdiff import formats
from physdiff.errors import InvalidInputError
from physdiff.formats import amass
from physdiff.formats.arrays import Archive
from physdiff.motion import checks, metrics, surface
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import PhysicalErrors

if TYPE_CHECKING:
    from physdiff_client.client import PhysDiffClient

_GENDERS = ("neutral", "female", "male")
_FRAMES_PER_PASS = 128


class SmplBody:
    """One shape of an SMPL model: its bones, and its mesh for the metrics."""

    def __init__(self, model: str | os.PathLike[str], betas: ArrayLike = (), gender: str = "neutral") -> None:
        """`model` is an SMPL .pkl, or a folder with SMPL_NEUTRAL.pkl and the like. It is a pickle: trust its source."""
        if gender not in _GENDERS:
            raise InvalidInputError(f"gender: must be one of {', '.join(_GENDERS)}, not {gender[:20]!r}")
        try:
            with contextlib.redirect_stdout(io.StringIO()):  # smplx prints a notice about ten-beta models
                self._layer = smplx.SMPLLayer(str(model), gender=gender, num_betas=16)
        except Exception as error:  # unpickling can raise anything
            raise InvalidInputError(
                f"{model}: cannot be loaded as an SMPL model ({type(error).__name__}: {error})"
            ) from None
        given = checks.finite("betas", np.ravel(betas), (None,))[: self._layer.num_betas]
        self._betas = torch.zeros(1, self._layer.num_betas)
        self._betas[0, : len(given)] = torch.from_numpy(given)

        rest = self._layer(betas=self._betas)
        joints = rest.joints[0, : sk.JOINTS].double().numpy()
        self.rest_pelvis = joints[sk.PELVIS]
        self.offsets = checks.offsets("betas", joints - joints[np.maximum(sk.PARENTS, 0)])
        self._sole_depth = joints[sk.ANKLES, 1] - rest.vertices[0, :, 1].min().item()

    @classmethod
    def load_amass(cls, path: str | os.PathLike[str], model: str | os.PathLike[str]) -> tuple[SmplBody, Motion]:
        """The body of an AMASS file's betas and gender, and the file's motion on it."""
        with formats.blaming(path):
            archive = Archive(formats.read_bytes(Path(path)))
            if "poses" not in archive:
                raise InvalidInputError("is not an AMASS file, the only kind that has betas for an SMPL model")
            gender = archive["gender"].astype(str).ravel()[0].lower() if "gender" in archive else "neutral"
            # Files that passed through Python 2 and back hold the text "b'male'".
            body = cls(
                model,
                archive["betas"],
                gender.removeprefix("b'").removesuffix("'"),
            )
            return body, amass.read(archive, body.offsets, body.rest_pelvis)

    def physical_errors(self, motion: Motion) -> PhysicalErrors:
        """The paper's metrics on this body's mesh."""
        heights = []
        for start in range(0, motion.frames, _FRAMES_PER_PASS):
            rotations = motion.rotations[start : start + _FRAMES_PER_PASS]
            rotations = np.concatenate([rotations, np.tile(quat.IDENTITY, (len(rotations), 2, 1))], axis=1)  # the hands
            matrices = torch.from_numpy(quat.rotate(rotations[:, :, None], np.eye(3))).float().transpose(-1, -2)
            mesh = self._layer(self._betas.expand(len(matrices), -1), matrices[:, 1:], matrices[:, :1])
            heights.append(mesh.vertices[..., 1].amin(dim=1).numpy())
        height = np.concatenate(heights) + motion.root[:, 1] - self.rest_pelvis[1]
        return metrics.errors_on_surface(motion, height, self._sole_depth)

    def project(self, client: PhysDiffClient, motion: Motion) -> Motion:
        """`client.project`, with this mesh's soles on the floor and the report's errors taken on the mesh."""
        thicker = (self._sole_depth - surface.sole_depth(self.offsets)).mean() * quat.Y
        simulated = client.project(motion.moved(-thicker))
        assert simulated.report
        result = replace(simulated, root=simulated.root + thicker)
        return replace(result, report=replace(simulated.report, errors=self.physical_errors(result)))
