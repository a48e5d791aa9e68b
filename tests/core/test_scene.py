"""Boxes: their geometry, and the files that hold them."""

import numpy as np
import pytest

from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion import scene
from physdiff.motion.report import Box

STEP = Box((0.0, 0.1, 1.0), (2.0, 0.2, 0.5))
SHELF = Box((3.0, 1.0, 0.0), (1.0, 0.1, 0.2), 90.0)  # it hangs in the air, with its long side along Z
TEXT = '{"boxes": [{"center_m": [0, 0.1, 1], "size_m": [2, 0.2, 0.5]}]}'


@pytest.mark.parametrize(
    ("point", "height"),
    [
        ((0, 1, 1), 0.2),
        ((0, 0.19, 1), 0.2),  # sunk into the top
        ((0, 0.12, 0.76), 0),  # a toe in the riser
        ((0, 1, 0.7), 0),
        ((3, 2, 0.4), 1.05),
        ((3.4, 2, 0), 0),
        ((3, 0.5, 0), 0),  # under the shelf
    ],
)
def test_the_ground_is_whatever_is_below(point, height):
    assert scene.ground_height([STEP, SHELF], point) == pytest.approx(height)
    assert scene.clearance([SHELF, STEP], [[point]]) == pytest.approx(np.array([[point[1] - height]]))


def test_distance_is_to_the_nearest_face_edge_or_corner():
    points = np.array([(0, 0.5, 1), (0, 0.12, 0.76), (1.3, 0.6, 1)])
    assert scene.box_distance(STEP, points) == pytest.approx([0.3, -0.01, 0.5])
    assert scene.box_distance(SHELF, scene.corners(SHELF)) == pytest.approx(np.zeros(8))


def test_boxes_move_as_points_do():
    box = Box((0.5, 0.4, -1.0), (1.0, 0.3, 2.0), 25.0)
    points = np.random.default_rng(0).normal(size=(200, 3))
    distances = scene.box_distance(box, points)
    for (changed,), changed_points, factor in [
        (scene.moved([box], (1, 2, 3)), np.add(points, (1, 2, 3)), 1),
        (scene.turned([box], 70), quat.rotate(quat.about(quat.Y, np.radians(70)), points), 1),
        (scene.mirrored([box]), points * (-1, 1, 1), 1),
        (scene.scaled([box], 1.5), points * 1.5, 1.5),
    ]:
        assert scene.box_distance(changed, changed_points) == pytest.approx(factor * distances)


@pytest.mark.parametrize("boxes", [(), (STEP, SHELF)])
def test_a_scene_file_reads_back(boxes):
    assert scene.from_json(scene.to_json(boxes)) == boxes


@pytest.mark.parametrize(
    "data",
    [
        TEXT.encode("utf-8-sig"),
        TEXT.encode("utf-16"),
        TEXT.replace(", ", ",\r\n\t").encode(),
        b'[{"name": "kerb", "center_m": [0, 0.1, 1], "size_m": [2, 2e-1, 0.5], "heading_degrees": 0}]',
    ],
)
def test_a_file_as_users_save_it_reads_the_same(tmp_path, data):
    (tmp_path / "scene.json").write_bytes(data)
    assert scene.load(tmp_path / "scene.json") == (STEP,)


def test_text_may_keep_its_byte_order_mark():
    assert scene.from_json("\ufeff" + TEXT) == (STEP,)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not JSON"),
        (TEXT.replace("0.5]", "0.5],"), "line 1, column"),
        ('{"box": []}', "list of boxes"),
        ("[3]", r"boxes\[0\]: must be an object"),
        (TEXT.replace("center", "centre"), "unknown key, 'centre_m'"),
        (TEXT.replace("0.2", "0,2"), r"boxes\[0\].size_m: must have 3 numbers, not 4"),
        (TEXT.replace("0.2", '"0.2"'), "size_m: must be given as three numbers"),
        (TEXT.replace("0.2", "true"), "size_m: must be given as three numbers"),
        (TEXT.replace("0.2", "NaN"), "size_m: must be from 0.01 to 100"),
        (TEXT.replace("0.2", "9" * 5000), "size_m: must be from 0.01 to 100"),
        (TEXT.replace("]}]", '], "heading_degrees": null}]'), "heading_degrees: must be a number"),
        (TEXT.replace("]}]", '], "size_m": [1, 1, 1]}]'), "'size_m' twice"),
        ("[" * 100_000, "nested too deeply"),
        (" " * (2 << 20), "larger than"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "scene.json").write_text(text)
    with pytest.raises(InvalidInputError, match=f"scene.json: .*{cause}"):
        scene.load(tmp_path / "scene.json")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InvalidInputError, match=r"none\.json: no such file"):
        scene.load(tmp_path / "none.json")
