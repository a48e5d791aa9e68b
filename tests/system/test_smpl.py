"""`smplx` itself, on a small made-up model: a cube of vertices around each joint."""

import itertools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff_client import InvalidInputError, Motion, SmplBody, physical_errors
from physdiff_client.cli import main

PELVIS = np.array([0, -0.24, 0.03])
HALF_CUBE = 0.03  # so the mesh's soles are 12 mm lower than the capsules'


@pytest.fixture
def models(make, tmp_path):
    rest = make.standing().joints[0]
    joints = np.concatenate([rest, rest[sk.WRISTS] * (1.1, 1, 1)]) - rest[0] + PELVIS
    corners = HALF_CUBE * np.array(list(itertools.product((-1, 1), repeat=3)))
    owner = np.arange(6890) // 8 % 24  # smplx looks up SMPL's own vertex numbers
    for gender, scale in ("NEUTRAL", 1.0), ("FEMALE", 0.9):
        vertices = scale * joints[owner] + corners[np.arange(6890) % 8]
        shapes = np.zeros((6890, 3, 10), np.float32)
        shapes[..., 0] = 0.1 * scale * joints[owner]  # the first beta adds a tenth
        model = {
            "v_template": vertices,
            "shapedirs": shapes,
            "posedirs": np.zeros((6890, 3, 207), np.int8),
            "J_regressor": np.pad(np.eye(24)[owner[:192]].T / 8, ((0, 0), (0, 6890 - 192))),
            "weights": np.eye(24)[owner],
            "kintree_table": np.array([[*sk.PARENTS, *sk.WRISTS], range(24)]),
            "f": np.array([[0, 1, 2]]),
        }
        (tmp_path / f"SMPL_{gender}.pkl").write_bytes(pickle.dumps(model))
    return tmp_path


def test_bones_come_from_betas_and_gender(models):
    assert_allclose(SmplBody(models).offsets, sk.OFFSETS, atol=1e-6)
    assert_allclose(SmplBody(models, [1.0], "female").offsets, 0.99 * sk.OFFSETS, atol=1e-6)
    with pytest.raises(InvalidInputError, match="has no male model"):
        SmplBody(models, gender="male")


def test_metrics_are_taken_on_the_mesh(models, make):
    assert physical_errors(make.standing()).penetrate_mm == 0
    assert SmplBody(models).physical_errors(make.standing()).penetrate_mm == pytest.approx(12 - 5, abs=0.01)


def test_an_amass_file_is_projected_on_its_own_body(models, walk, services, capsys):
    z_up = quat.about(quat.X, np.pi / 2)
    rotations = np.concatenate([quat.multiply(z_up, walk.rotations[:, :1]), walk.rotations[:, 1:]], axis=1)
    trans = quat.rotate(z_up, walk.root * 0.945 + (0, 0.2, 0)) - 0.945 * PELVIS
    take, clean = models / "take.npz", models / "clean.npz"
    np.savez(
        take,
        poses=quat.to_rotvec(rotations).reshape(-1, 66),
        trans=trans,
        betas=[0.5],
        gender=b"female",
        mocap_framerate=30,
    )
    assert (
        main(["project", str(take), f"--smpl={models}", f"-o{clean}", "--server", services.addresses["orchestrator"]])
        == 0
    )
    result = Motion.load(clean)
    assert_allclose(result.offsets, 0.945 * sk.OFFSETS, atol=1e-6)
    body, source = SmplBody.load_amass(take, models)
    assert result.report.errors == body.physical_errors(result)
    assert result.report.errors.phys_err_mm < body.physical_errors(source).phys_err_mm / 10
    assert capsys.readouterr().err == ""
