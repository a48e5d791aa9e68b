import os
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from physdiff.formats import humanml3d
from physdiff.motion import quaternion as quat
from physdiff_client import Box, InvalidInputError, Motion


def test_a_stored_format_1_file_opens_whole(walk, stored):
    with np.load(stored / "walk-format-1.npz") as raw:
        assert raw["format_version"] == 1 and raw["fps"] == walk.fps == 30
        assert_allclose(walk.joints, raw["joints"], atol=1e-9)
    assert walk.recipe.segments[0].prompt == "a person walks forward" and walk.recipe.seed == 0
    assert walk.report.projected_steps == (0, 1, 2, 3)


def test_a_stored_format_2_file_opens_whole(stored):
    shot = Motion.load(stored / "shot-format-2.npz")
    with np.load(stored / "shot-format-2.npz") as raw:
        assert raw["format_version"] == 2 and shot.fps == shot.recipe.fps == 24
        assert_allclose(shot.joints, raw["joints"], atol=1e-9)
        assert_array_equal(shot.ground_forces, raw["ground_forces"])
        assert_array_equal(shot.contacts, raw["contacts"])
    assert (shot.recipe.start.x_m, shot.recipe.path[0].at_seconds, shot.recipe.keys[0].pose) == (1, 1.5, True)
    assert len(shot.recipe.offsets_m) == 66 and "keys[0]" in [each.name for each in shot.report.constraints]


def test_a_stored_format_3_file_opens_whole(stored):
    shot = Motion.load(stored / "shot-format-3.npz")
    with np.load(stored / "shot-format-3.npz") as raw:
        assert raw["format_version"] == 3
        assert_allclose(shot.joints, raw["joints"], atol=1e-9)
        assert_array_equal(shot.hands, raw["hands"])
    assert (shot.recipe.moves[0].example, shot.recipe.path[0].heading_degrees) == ("walk", None)
    assert (shot.scene, shot.loop, shot.recipe.scene, shot.report.departure) == ((), False, None, None)


def test_a_stored_format_4_file_opens_whole(stored):
    shot = Motion.load(stored / "shot-format-4.npz")
    assert shot.loop and shot.scene == shot.recipe.scene.boxes == (Box((1, 0.2, 2), (0.5, 0.4, 0.3), 30),)
    assert (shot.recipe.speed_m_s, shot.recipe.targets[0].point_m) == (1.2, (0, 1.5, 3))
    assert (shot.report.departure.joint, shot.report.loop_closure_mm) == ("left_foot", 4)


def test_npz_round_trip_is_exact(walk, tmp_path):
    walk.save(tmp_path / "new" / "Walk.NPZ")
    back = Motion.load(tmp_path / "new" / "Walk.NPZ")
    assert_array_equal(back.rotations, walk.rotations)
    assert (back.report, back.recipe) == (walk.report, walk.recipe)


@pytest.mark.parametrize(
    ("change", "message"),
    [({"format_version": 5}, "format version 5"), ({"joints": np.ones((90, 22, 3))}, "joints do not match")],
)
def test_newer_or_edited_npz_is_refused(stored, tmp_path, change, message):
    np.savez(tmp_path / "a.npz", **dict(np.load(stored / "walk-format-1.npz")) | change)
    with pytest.raises(InvalidInputError, match=message):
        Motion.load(tmp_path / "a.npz")


def test_gif_moves_and_plays_in_real_time(walk, tmp_path):
    walk.save(tmp_path / "walk.gif")
    with Image.open(tmp_path / "walk.gif") as gif:
        first = np.asarray(gif.convert("RGB"))
        assert gif.n_frames * gif.info["duration"] == pytest.approx(1000 * walk.seconds, abs=60)
        gif.seek(10)
        assert (np.asarray(gif.convert("RGB")) != first).mean() > 0.02


def test_a_failed_save_keeps_the_old_file(walk, tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError("No space left on device")

    (tmp_path / "a.bvh").write_text("precious")
    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match="No space"):
        walk.save(tmp_path / "a.bvh")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def test_bare_joints_need_a_frame_rate(walk, tmp_path):
    np.save(tmp_path / "joints.npy", walk.joints.astype(np.float32))
    with pytest.raises(InvalidInputError, match="no frame rate"):
        Motion.load(tmp_path / "joints.npy")
    assert_allclose(Motion.load(tmp_path / "joints.npy", fps=30).joints, walk.joints, atol=0.01)


def test_mdm_results_give_one_motion_each_without_padding(walk, tmp_path):
    stack = np.stack([walk.joints, walk.mirrored().joints]).transpose(0, 2, 3, 1).astype(np.float32)
    results = {"motion": stack, "text": ["a", "b"], "lengths": np.array([90, 40]), "num_samples": np.int64(2)}
    np.save(tmp_path / "results.npy", results)
    first, second = Motion.load_all(tmp_path / "results.npy")
    assert (first.frames, second.frames, first.fps) == (90, 40, 20)
    assert_allclose(second.joints, walk.mirrored().joints[:40], atol=0.01)
    with pytest.raises(InvalidInputError, match="holds 2 motions"):
        Motion.load(tmp_path / "results.npy")


def test_a_pickle_runs_nothing(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    assert b"mkdir" in pickle.dumps(MakesAFolder())
    np.save(tmp_path / "results.npy", {"motion": MakesAFolder()})
    with pytest.raises(InvalidInputError, match="only arrays"):
        Motion.load(tmp_path / "results.npy")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    ("columns", "rate"), [(72, "mocap_framerate"), (156, "mocap_framerate"), (165, "mocap_frame_rate")]
)
def test_amass_is_turned_to_y_up(walk, tmp_path, columns, rate):
    z_up = quat.about(quat.X, np.pi / 2)
    rotations = np.concatenate([quat.multiply(z_up, walk.rotations[:, :1]), walk.rotations[:, 1:]], axis=1)
    poses = np.pad(quat.to_rotvec(rotations).reshape(-1, 66), ((0, 0), (0, columns - 66)))
    trans = quat.rotate(z_up, walk.root) - (-0.002, -0.223, 0.028)
    np.savez(
        tmp_path / "a.npz", poses=poses, trans=trans, betas=np.ones(16), gender=b"male", labels={"a": 1}, **{rate: 30.0}
    )
    with pytest.warns(UserWarning, match="betas are unused"):
        assert_allclose(Motion.load(tmp_path / "a.npz").joints, walk.joints, atol=1e-9)


def test_humanml3d_features_decode_to_the_data_sets_joints(data, tmp_path):
    features, joints, mean, std = (
        np.load(data / "humanml3d" / f"{name}.npy") for name in ("012314_features", "012314_joints", "Mean", "Std")
    )
    assert_allclose(humanml3d.to_joints(features), joints, atol=1e-4)
    assert np.linalg.norm(Motion.load(data / "humanml3d/012314_features.npy").joints - joints, axis=-1).mean() < 1e-3
    np.save(tmp_path / "normalised.npy", (features - mean) / std)
    with pytest.raises(InvalidInputError, match="normalised"):
        Motion.load(tmp_path / "normalised.npy")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["npz", "npy", "bvh"])
def test_damaged_files_give_only_clean_errors(walk, tmp_path, kind):
    path, short = tmp_path / f"a.{kind}", walk.cut(0, 3)
    if kind == "npy":
        np.save(path, {"motion": short.joints.transpose(1, 2, 0)[None], "lengths": np.array([3])})
    else:
        short.save(path)
    clean, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(300):
        at, damaged = rng.integers(len(clean)), bytearray(clean)
        damaged[at : at + rng.choice([0, 1, 1, 20, len(clean)])] = rng.bytes(rng.integers(3))
        path.write_bytes(damaged)
        try:
            assert np.isfinite(Motion.load(path).joints).all()
        except InvalidInputError as error:
            assert str(error).startswith(str(path))
            refused += 1
    assert refused > 100
