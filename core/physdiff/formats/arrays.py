"""NumPy's files. They are opened without running anything in them."""

import contextlib
import io
import pickle
import pickletools
import tokenize
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from physdiff import limits
from physdiff.errors import InvalidInputError

_DAMAGE = (
    ValueError, TypeError, LookupError, AttributeError, EOFError, MemoryError, OverflowError, SyntaxError, OSError,
    RuntimeError, pickle.UnpicklingError, tokenize.TokenError, zipfile.BadZipFile, zlib.error,
)  # fmt: skip
_RATE_KEYS = ("mocap_frame_rate", "mocap_framerate", "fps", "frame_rate", "framerate")
_MAX_TUPLES = 1000  # inside one tuple of a pickle


@contextlib.contextmanager
def _parsing(kind: str) -> Iterator[None]:
    try:
        yield
    except InvalidInputError:
        raise
    except _DAMAGE as error:
        raise InvalidInputError(f"is truncated, or not a valid {kind} file ({str(error)[:120]})") from None


class Archive(Mapping[str, np.ndarray]):
    """An .npz. Entries are unpacked when asked for, so a pickled one that nobody needs does no harm."""

    def __init__(self, data: bytes) -> None:
        with _parsing(".npz"):
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        if sum(entry.file_size for entry in self._zip.infolist()) > limits.MAX_FILE_BYTES:
            raise InvalidInputError(f"unpacks to more than {limits.MAX_FILE_BYTES >> 20} MiB")
        # The other methods unpack without regard to the size that an entry declares.
        if {entry.compress_type for entry in self._zip.infolist()} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
            raise InvalidInputError("is compressed in a way that NumPy does not use; save it with np.savez_compressed")

    def __iter__(self) -> Iterator[str]:
        return (name.removesuffix(".npy") for name in self._zip.namelist())

    def __len__(self) -> int:
        return len(self._zip.namelist())

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __contains__(self, name: object) -> bool:
        return f"{name}.npy" in self._zip.namelist()

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self:
            raise InvalidInputError(f"has no {name!r}")
        with _parsing(".npz"), self._zip.open(f"{name}.npy") as entry:
            return np.lib.format.read_array(entry, allow_pickle=False)

    def number(self, name: str) -> float:
        return _number(name, self[name])


def _number(name: str, value: Any) -> float:
    value = np.asarray(value)
    if value.size != 1 or value.dtype.kind not in "iuf":
        raise InvalidInputError(f"{name}: must be one number")
    return float(value.item())


def first_of(arrays: Mapping[str, Any], names: Iterable[str]) -> str:
    """The first of these keys that a file has, or ""."""
    return next((name for name in names if name in arrays), "")


def stated_rate(arrays: Mapping[str, Any]) -> float | None:
    """A file's frame rate, under any of the usual keys."""
    name = first_of(arrays, _RATE_KEYS)
    return _number(name, arrays[name]) if name else None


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


def _check_cost(data: bytes) -> None:
    """Loading a pickle makes a table as long as its highest index, and hashes a shared tuple at each of its uses."""
    stacks: list[list[int]] = [[]]  # one for each mark: how many tuples each item unfolds to
    memo: dict[Any, int] = {}
    for op, index, _ in pickletools.genops(data):
        if op.name == "MARK":
            stacks.append([])
        elif op.name.endswith(("PUT", "MEMOIZE")):
            if index not in (None, len(memo), len(memo) + 1):  # Python 2 counted from 1
                raise pickle.UnpicklingError("its objects are not numbered in order")
            memo[len(memo) if index is None else index] = stacks[-1][-1]
        elif op.name.endswith("GET"):
            stacks[-1].append(memo[index])
        else:
            marked = pickletools.markobject in op.stack_before
            taken = stacks.pop() if marked else []
            count = op.stack_before.index(pickletools.markobject) if marked else len(op.stack_before)
            taken = [stacks[-1].pop() for _ in range(count)][::-1] + taken
            tuples = 1 + sum(taken) if "TUPLE" in op.name else taken[0] if count else 0
            if tuples > _MAX_TUPLES:
                raise pickle.UnpicklingError("its tuples are nested too deeply")
            stacks[-1] += [tuples] * len(op.stack_after)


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
        _check_cost(data[file.tell() :])
        contents = _rebuild(_ArraysOnly(file).load())
        if not isinstance(contents, dict):
            raise InvalidInputError("holds pickled objects that are not a dictionary of arrays")
        return {name: _entry(_rebuild(value)) for name, value in contents.items()}


def _entry(value: Any) -> Any:
    """An array, a number, text, or a list of numbers and text. Deeper nesting could be vast, and becomes None."""
    if isinstance(value, list | tuple):
        items = map(_rebuild, value)
        return [
            each if isinstance(each, str | int | float) or getattr(each, "ndim", 1) == 0 else None for each in items
        ]
    return None if isinstance(value, dict | set | frozenset) else value


class _ForAnyNumpy(pickle.Pickler):
    """NumPy 2 pickles an array by way of a module that older releases, such as MDM's, do not have."""

    def reducer_override(self, value: Any) -> Any:
        return (np.ndarray, (0,), value.__reduce__()[2]) if isinstance(value, np.ndarray) else NotImplemented


def write_npy(contents: dict[str, Any]) -> bytes:
    """As `np.save` does with a dictionary."""
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "|O", "fortran_order": False, "shape": ()})
    _ForAnyNumpy(file, protocol=3).dump(np.array(contents))
    return file.getvalue()
