import json
from dataclasses import replace

import numpy as np
import pytest

from physdiff import formats
from physdiff_client import InvalidInputError, Motion


@pytest.fixture
def brief(shot):
    return replace(shot.cut(0, 3), report=shot.report, recipe=shot.recipe)


@pytest.mark.parametrize("kind", formats.available())
def test_every_format_gives_its_recipe_back(brief, tmp_path, kind):
    brief.save(path := tmp_path / f"a{formats.suffix(kind)}")
    assert formats.read_recipe(path) == brief.recipe
    replace(brief, recipe=None).save(path)
    assert formats.read_recipe(path) is None and list(tmp_path.iterdir()) == [path]


def test_npz_keeps_forces_and_records(shot, tmp_path):
    shot.save(tmp_path / "a.npz")
    back = Motion.load(tmp_path / "a.npz")
    assert (back.report, back.recipe) == (shot.report, shot.recipe)
    assert (back.ground_forces == shot.ground_forces).all()
    assert (np.load(tmp_path / "a.npz")["contacts"] == shot.contacts).all()


def test_a_sidecar_is_believed_only_for_its_own_file(shot, tmp_path):
    shot.save(path := tmp_path / "a.bvh")
    assert json.loads((tmp_path / "a.bvh.json").read_text())["ground_forces"] == shot.ground_forces.tolist()
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert formats.read_recipe(path) == shot.recipe
    path.write_bytes(formats.encode(shot.mirrored(), "bvh"))
    assert formats.read_recipe(path) is None


@pytest.mark.parametrize("text", ['{"take": 3}', "[1, 2]", "not JSON", ""])
def test_someone_elses_json_is_left_alone(shot, tmp_path, text):
    (theirs := tmp_path / "a.bvh.json").write_text(text)
    with pytest.warns(UserWarning, match="not PhysDiff's"):
        shot.save(tmp_path / "a.bvh")
    replace(shot, recipe=None).save(tmp_path / "a.bvh")
    assert theirs.read_text() == text and formats.read_recipe(tmp_path / "a.bvh") is None


@pytest.mark.parametrize("change", [{"seed": "7"}, {"segments": [{"seconds": 1, "prompt": 3}]}, {"steps": None}])
def test_a_recipe_with_wrong_types_is_refused(shot, tmp_path, change):
    shot.save(tmp_path / "a.bvh")
    contents = json.loads((sidecar := tmp_path / "a.bvh.json").read_text())
    sidecar.write_text(json.dumps(contents | {"recipe": contents["recipe"] | change}))
    with pytest.raises(InvalidInputError, match="recipe is damaged"):
        formats.read_recipe(tmp_path / "a.bvh")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["amass", "npy", "glb", "usda", "usdc", "usdz", "gif", "mp4"])
def test_damaged_files_give_only_clean_errors(brief, tmp_path, kind):
    path, clean, rng = tmp_path / f"a{formats.suffix(kind)}", formats.encode(brief, kind), np.random.default_rng(0)
    refused = 0
    for _ in range(60):
        at, damaged = rng.integers(min(rng.choice([20, 3000, len(clean)]), len(clean))), bytearray(clean)
        damaged[at : at + rng.choice([1, 20, len(clean)])] = rng.bytes(rng.integers(3))
        path.write_bytes(damaged)
        try:
            formats.read_recipe(path)
        except InvalidInputError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 5
