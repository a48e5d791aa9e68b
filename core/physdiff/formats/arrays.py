"""NumPy's files. They are opened without running anything in them."""

import contextlib
import io
import pickle
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError

_DAMAGE = (
    ValueError, TypeError, LookupError, AttributeError, EOFError, MemoryError, OverflowError, SyntaxError, OSError,
    RuntimeError, pickle.UnpicklingError, tokenize.TokenError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip


@contextlib.contextmanager
def _parsing(kind: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError:
        raise
    except _DAMAGE as error:
        raise InvalidInputError(f"is truncated, or not a valid {kind} file ({str(error)[:120]})") from None


class Archive:
    """An .npz. Entries are unpacked when asked for, so a pickled one that nobody needs does no harm."""

    def __init__(self, data: bytes) -> None:
        with _parsing(".npz"):
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        if sum(entry.file_size for entry in self._zip.infolist()) > limits.MAX_FILE_BYTES:
            raise InvalidInputError(f"unpacks to more than {limits.MAX_FILE_BYTES >> 20} MiB")

    def __iter__(self) -> Iterator[str]:
        return (name.removesuffix(".npy") for name in self._zip.namelist())

    def __contains__(self, name: object) -> bool:
        return f"{name}.npy" in self._zip.namelist()

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise InvalidInputError(f"has no {name!r}")
        with _parsing(".npz"), self._zip.open(f"{name}.npy") as entry:
            return np.lib.format.read_array(entry, allow_pickle=False)

    def number(self, name: str) -> float:
        value = self[name]
        if value.size != 1 or value.dtype.kind not in "iuf":
            raise InvalidInputError(f"{name}: must be one number")
        return float(value.item())


class _Recorded:
    """Stands in for an array or dtype in a pickle. It only notes its arguments, so NumPy never sees them."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _ArraysOnly(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        if module.partition(".")[0] == "numpy" and name in ("_reconstruct", "ndarray", "dtype", "scalar"):
            return type(name, (_Recorded,), {})
        raise InvalidInputError(f"holds a pickled {module[:60]}.{name[:60]}; only arrays, numbers and text are read")


def _rebuild(value: Any) -> Any:
    """The array that a recorded one stands for; anything else as it is."""
    if not isinstance(value, _Recorded):
        return value
    shape, dtype, fortran, data = (
        value.state[1:] if value.state else ((), value.arguments[0], False, value.arguments[1])
    )
    if isinstance(data, list):
        return data[0] if shape == () else data
    return np.frombuffer(data, dtype.state[1] + dtype.arguments[0]).reshape(shape, order="F" if fortran else "C")


def read_npy(data: bytes) -> np.ndarray | dict[str, Any]:
    """An array, or the dictionary of arrays that `np.save` pickles."""
    with _parsing(".npy"):
        file = io.BytesIO(data)
        major, _ = np.lib.format.read_magic(file)
        header = np.lib.format.read_array_header_1_0 if major == 1 else np.lib.format.read_array_header_2_0
        if not header(file)[2].hasobject:
            return np.lib.format.read_array(io.BytesIO(data), allow_pickle=False)
        contents = _rebuild(_ArraysOnly(file).load())
        if not isinstance(contents, dict):
            raise InvalidInputError("holds pickled objects that are not a dictionary of arrays")
        return {
            name: [*map(_rebuild, value)] if isinstance(value, list) else _rebuild(value)
            for name, value in contents.items()
        }


class _ForAnyNumpy(pickle.Pickler):
    """NumPy 2 pickles an array by way of a module that older releases, such as MDM's, do not have."""

    def reducer_override(self, value: Any) -> Any:
        return (np.ndarray, (0,), value.__reduce__()[2]) if isinstance(value, np.ndarray) else NotImplemented


def write_npy(contents: dict[str, Any]) -> bytes:
    """As `np.save` does with a dictionary."""
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "|O", "fortran_order": False, "shape": ()})
    _ForAnyNumpy(file, protocol=3).dump(np.array(contents))
    return file.getvalue()
