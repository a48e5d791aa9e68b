"""The user's own SMPL, SMPL+H or SMPL-X model file, as .pkl or .npz. Nothing in it is run."""

import copyreg
import io
import pickle
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from physdiff.errors import InvalidInputError, as_damage
from physdiff.formats.arrays import Archive
from physdiff.formats.smpl import FAMILIES

_KEYS = ("v_template", "shapedirs", "posedirs", "J_regressor", "weights", "kintree_table")
_NUMPY = {"_reconstruct": np.empty(0).__reduce__()[0], "ndarray": np.ndarray, "dtype": np.dtype}
_PYTHON = {"_reconstructor": vars(copyreg)["_reconstructor"], "object": object, "set": set, "encode": str.encode}
_SHAPE_DIRECTIONS = 300  # at most; SMPL-X's further ones are expressions


@dataclass(frozen=True)
class Model:
    template: np.ndarray  # (vertices, 3)
    shape_directions: np.ndarray  # (vertices, 3, betas)
    pose_directions: np.ndarray  # (vertices, 3, 9 for each joint but the pelvis)
    regressor: np.ndarray  # (joints, vertices)
    weights: np.ndarray  # (vertices, joints)
    parents: np.ndarray  # (joints,)

    @property
    def family(self) -> str:
        return FAMILIES[len(self.parents)]


class _Inert:
    """Stands in for an array of chumpy's or SciPy's, and only takes its attributes."""


class _Chumpy(_Inert):
    x: np.ndarray


class _Columns(_Inert):
    matrix = scipy.sparse.csc_array


class _Rows(_Inert):
    matrix = scipy.sparse.csr_array


class _ModelsOnly(pickle.Unpickler):
    """The official files were pickled by Python 2, with arrays of chumpy, which no longer installs."""

    def find_class(self, module: str, name: str) -> Any:
        package = module.partition(".")[0]
        if package == "chumpy":
            return _Chumpy
        if package == "scipy" and name.startswith(("csc_", "csr_")):
            return _Columns if name.startswith("csc_") else _Rows
        if package == "numpy" and name in _NUMPY:
            return _NUMPY[name]
        if package in ("copy_reg", "copyreg", "__builtin__", "builtins", "_codecs") and name in _PYTHON:
            return _PYTHON[name]
        raise InvalidInputError(f"holds a pickled {module[:60]}.{name[:60]}, which no SMPL model does")


def _dense(value: Any) -> np.ndarray:
    if isinstance(value, _Columns | _Rows):
        state = vars(value)
        matrix = value.matrix((state["data"], state["indices"], state["indptr"]), state["_shape"])
        matrix.check_format()
        value = matrix.toarray()
    return np.asarray(value.x if isinstance(value, _Chumpy) else value, dtype=np.float32)


def parse(data: bytes) -> Model:
    with as_damage(lambda error: f"is not an SMPL model ({error!r:.120})", pickle.UnpicklingError, EOFError):
        arrays = Archive(data) if data.startswith(b"PK") else _ModelsOnly(io.BytesIO(data), encoding="latin1").load()
        template, shapes, poses, regressor, weights, tree = (_dense(arrays[key]) for key in _KEYS)
        vertices, joints = weights.shape
        expected = (vertices, 3), (vertices, 3), (vertices, 3, 9 * (joints - 1)), (joints, vertices), (2, joints)
        if (
            joints not in FAMILIES
            or (template.shape, shapes.shape[:2], poses.shape, regressor.shape, tree.shape) != expected
        ):
            raise InvalidInputError("is not an SMPL, SMPL+H or SMPL-X model: its arrays have other shapes")
        parents = np.array([-1, *tree[0, 1:]], int)
        return Model(template, shapes[..., :_SHAPE_DIRECTIONS], poses, regressor, weights, parents)
