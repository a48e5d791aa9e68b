"""SMPL bodies, on a made-up model: a cube of vertices around each joint. `smplx` is the reference for its mesh."""

import itertools
import pickle
import sys
import types

import numpy as np
import pytest
import scipy.sparse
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


def test_the_mesh_is_posed_as_smplx_poses_it(models, make):
    import smplx
    import torch

    rng, model = np.random.default_rng(0), pickle.loads((models / "SMPL_NEUTRAL.pkl").read_bytes())
    model["posedirs"] = rng.normal(0, 0.01, (6890, 3, 207)).astype(np.float32)
    model["weights"] = 0.7 * model["weights"] + 0.3 * rng.dirichlet(np.full(24, 0.1), 6890)
    (models / "SMPL_NEUTRAL.pkl").write_bytes(pickle.dumps(model))
    body, rotations = SmplBody(models, [0.5]), make.flailing(0, 5).rotations
    poses = torch.tensor(np.pad(quat.to_rotvec(rotations).reshape(5, 66), ((0, 0), (0, 6)))).float()
    mesh = smplx.SMPL(str(models))(torch.tensor([[0.5] + [0] * 9] * 5), poses[:, 3:], poses[:, :3]).vertices
    assert_allclose(body._lowest(rotations) + body.rest_pelvis[1], mesh[..., 1].amin(dim=1).detach(), atol=1e-5)


def test_an_official_file_loads_without_chumpy_and_runs_nothing(models, monkeypatch):
    model, chumpy = pickle.loads((models / "SMPL_NEUTRAL.pkl").read_bytes()), types.ModuleType("chumpy")
    chumpy.Ch = type("Ch", (), {"__module__": "chumpy"})
    wrapped = chumpy.Ch()
    vars(wrapped).update(x=model["shapedirs"], _dirty_vars=set())
    model |= {"shapedirs": wrapped, "J_regressor": scipy.sparse.csc_matrix(model["J_regressor"])}
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "chumpy", chumpy)
        (models / "basicmodel_m_lbs_10_207_0_v1.0.0.pkl").write_bytes(pickle.dumps(model, 2))
    assert_allclose(SmplBody(models, [1.0], "male").offsets, 1.1 * sk.OFFSETS, atol=1e-6)
    (models / "other.pkl").write_bytes(pickle.dumps({"v_template": print}))
    with pytest.raises(InvalidInputError, match=r"holds a pickled builtins\.print"):
        SmplBody(models / "other.pkl")


@pytest.mark.parametrize(("joints", "family", "file"), [(52, "SMPL+H", "SMPLH"), (55, "SMPL-X", "SMPLX")])
def test_betas_are_used_only_on_the_model_that_they_are_for(models, walk, joints, family, file):
    poses = np.pad(quat.to_rotvec(walk.rotations), ((0, 0), (0, joints - 22), (0, 0))).reshape(90, -1)
    np.savez(take := models / "take.npz", poses=poses, trans=walk.root - PELVIS, betas=[1.0], fps=30)
    with pytest.raises(InvalidInputError, match=f"betas: are for {family[:4]}.{family[5]}.* which is SMPL$"):
        SmplBody.load_amass(take, models)

    model, more = pickle.loads((models / "SMPL_NEUTRAL.pkl").read_bytes()), joints - 24
    model |= {
        "shapedirs": -model["shapedirs"],
        "posedirs": np.zeros((6890, 3, 9 * (joints - 1)), np.int8),
        "J_regressor": np.pad(model["J_regressor"], ((0, more), (0, 0))),
        "weights": np.pad(model["weights"], ((0, 0), (0, more))),
        "kintree_table": np.pad(model["kintree_table"], ((0, 0), (0, more))),
    }
    np.savez(models / f"{file}_NEUTRAL.npz", **model)
    _, motion = SmplBody.load_amass(take, models)
    assert_allclose(motion.offsets, 0.9 * sk.OFFSETS, atol=1e-6)
    motion.save(models / "again.amass.npz")
    assert_allclose(SmplBody.load_amass(models / "again.amass.npz", models)[1].joints, motion.joints, atol=1e-6)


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
