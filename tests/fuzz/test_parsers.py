"""Damaged files, and small ones that are built to take much time or memory."""

import io
import pickle
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from tests.harness import fuzz_files
from tests.harness.fuzz_files import CLIP, attempt, capped

from physdiff import formats, limits, sheet
from physdiff.formats.bvh import syntax
from physdiff.formats.bvh.tree import Bvh, Node
from physdiff.formats.glb import container
from physdiff_client import InvalidInputError, Motion


@pytest.mark.parametrize("group", fuzz_files.GROUPS)
def test_damaged_input_is_refused_or_read(group):
    count = 6 if group == "fbx" else 100  # each FBX file is read by a process of its own
    tallies = capped(fuzz_files.fuzz, group, count, 0).values()
    assert [fault for tally in tallies for fault in tally.faults] == []
    assert all(tally.refused for tally in tallies) and any(tally.read for tally in tallies)


def pickled(body):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": "|O", "fortran_order": False, "shape": ()})
    return file.getvalue() + body


def results(**entries):
    np.save(file := io.BytesIO(), {"motion": CLIP.joints.transpose(1, 2, 0)[None], **entries})
    return file.getvalue()


def doubled(kind):
    """2**60 items, in 60 objects."""
    value = 2
    for _ in range(60):
        value = kind([value, value])
    return value


def zipped(method, mebibytes):
    with zipfile.ZipFile(file := io.BytesIO(), "w", method, compresslevel=1) as archive:
        with archive.open("joints.npy", "w") as entry:
            for _ in range(mebibytes):
                entry.write(bytes(1 << 20))
        archive.infolist()[0].file_size = 1000  # a lie
    return file.getvalue()


def declaring(shape, kind):
    np.lib.format.write_array_header_1_0(file := io.BytesIO(), {"descr": kind, "fortran_order": False, "shape": shape})
    return file.getvalue()


def hollow_bvh(frames, roots):
    """Two bytes a frame, on a skeleton that hangs from a chain of roots."""
    nodes = syntax.parse(formats.encode(CLIP, "bvh")).nodes
    chain = [Node(f"n{n}", n - 1, np.zeros(3), ("Xposition",) * (n == 0)) for n in range(roots)]
    body = [replace(node, parent=node.parent + roots, channels=()) for node in nodes]
    return syntax.unparse(Bvh(chain + body, np.zeros((frames, 1)), 1 / 30)).replace(b"0.000000\n", b"0\n")


def glb_with(copies, skins=False, joints=1, primitives=1, rows=0):
    """The mannequin, with its mesh used again and again."""
    glb = container.parse(formats.encode(CLIP, "glb"))
    skin, mesh = glb.tree["skins"][0], glb.tree["meshes"][0]
    if rows:
        skin["inverseBindMatrices"] = glb.store(np.tile(glb.load(skin["inverseBindMatrices"]), (rows, 1)))
    skin["joints"] *= joints
    mesh["primitives"] *= primitives
    for accessor in glb.tree["accessors"]:
        accessor["count"] = 1 if accessor["type"] == "VEC3" else accessor["count"]
    for _ in range(copies):
        glb.scene["nodes"].append(glb.add("nodes", {"mesh": 0, "skin": glb.add("skins", skin) if skins else 0}))
    return glb.to_bytes()


def test_costly_files_stay_within_the_caps(tmp_path):
    key = pickle.dumps(doubled(tuple), 2)[2:-1]
    groups = {
        fuzz_files.use_motions: {
            "memo.npy": pickled(b"\x80\x02Nr\x00\x00\x00\x10."),
            "shared-key.npy": pickled(b"\x80\x02}" + key + b"Ns."),
            "deep-key.npy": pickled(b"\x80\x02})" + b"\x85" * 500_000 + b"Ns."),
            "lengths.npy": results(lengths=doubled(list)),
            "shape.npy": declaring((10**8, 22, 3), "<f4"),
            "no-width.npy": declaring((10**8, 22, 3), "|V0"),
            "deflate.npz": zipped(zipfile.ZIP_DEFLATED, 100),
            "bzip2.npz": zipped(zipfile.ZIP_BZIP2, 1),
            "hollow.bvh": hollow_bvh(20_000, 1900),
        },
        fuzz_files.use_recipe: {"recipe.npy": results(recipe=doubled(list))},
        fuzz_files.use_rig: {
            "long.bvh": hollow_bvh(500_000, 1),
            "skins.glb": glb_with(1900, skins=True, rows=500),
            "joints.glb": glb_with(300, skins=True, joints=100),
            "pieces.glb": glb_with(1900, primitives=1000),
        },
    }
    for use, files in groups.items():
        for name, data in files.items():
            (tmp_path / name).write_bytes(data)
        tally = capped(attempt, use, [(name, tmp_path / name) for name in files])
        assert tally.faults == [] and tally.refused + tally.read == len(files)


def test_an_archive_is_refused_by_its_method_or_its_size(monkeypatch):
    with pytest.raises(InvalidInputError, match="compressed in a way"):
        formats.decode(zipped(zipfile.ZIP_BZIP2, 1), "npz")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 999)
    with pytest.raises(InvalidInputError, match="unpacks to more"):
        formats.decode(zipped(zipfile.ZIP_DEFLATED, 1), "npz")


@pytest.mark.parametrize("protocol", [3, 4])
@pytest.mark.parametrize("lengths", [[4], (4,), [np.int64(4)], np.array([4]), np.array([4], object)])
def test_ordinary_pickles_still_open(tmp_path, protocol, lengths):
    texts = tuple(map(str, range(3000)))
    contents = np.load(
        io.BytesIO(results(lengths=lengths, text=texts, again=texts, args={"a": [[1]]})), allow_pickle=True
    )
    (tmp_path / "results.npy").write_bytes(pickled(pickle.dumps(contents, protocol)))
    assert Motion.load(tmp_path / "results.npy").frames == 4


def test_a_table_has_a_spreadsheets_width(tmp_path):
    (tmp_path / "wide.csv").write_text("x," * 20_000 + "z\n1,2\n")
    with pytest.raises(InvalidInputError, match="row 1: has more than 16384 columns"):
        sheet.read(tmp_path / "wide.csv", "xz", ["x", "z"])
