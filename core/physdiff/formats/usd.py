"""USD: the mannequin on a UsdSkel skeleton, in metres with Y up, one time code a frame."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdShade, UsdSkel, UsdUtils, Vt

from physdiff.errors import InvalidInputError
from physdiff.formats import records
from physdiff.formats.bvh.humanik import NAMES
from physdiff.motion import quaternion as quat
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.render import mannequin

_REACH = 0.3  # of the mesh past the joints, in metres on a body of size 1


def write(motion: Motion, kind: str) -> bytes:
    stage, body = Usd.Stage.CreateInMemory(), mannequin.build(motion.offsets)
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.y)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    layer = stage.GetRootLayer()
    layer.timeCodesPerSecond = layer.framesPerSecond = motion.fps
    layer.startTimeCode, layer.endTimeCode = 0, motion.frames - 1
    layer.customLayerData = {records.KEY: json.dumps(records.of(motion))}

    root = UsdSkel.Root.Define(stage, "/Character")
    stage.SetDefaultPrim(root.GetPrim())
    root.CreateExtentAttr(_extent(motion.joints.reshape(-1, 3), _REACH * sk.size(motion.offsets)))
    _add_mesh(stage, body, _add_skeleton(stage, body, motion))
    _key(root.GetPrim().CreateAttribute("physdiff:contacts", Sdf.ValueTypeNames.BoolArray), motion.contacts)
    if motion.ground_forces is not None:
        forces = root.GetPrim().CreateAttribute("physdiff:groundForces", Sdf.ValueTypeNames.Vector3fArray)
        _key(forces, motion.ground_forces)

    with tempfile.TemporaryDirectory() as folder:  # the library writes binary layers only to files
        path = Path(folder, "motion.usda" if kind == "usda" else "motion.usdc")
        layer.Export(str(path))
        if kind == "usdz":
            UsdUtils.CreateNewUsdzPackage(str(path), str(path := path.with_suffix(".usdz")))
        return path.read_bytes()


def records_in(data: bytes) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "motion.usdz" if data.startswith(b"PK") else "motion.usd")).write_bytes(data)
        try:  # a layer, unlike a stage, opens none of the files that it refers to
            layer = Sdf.Layer.OpenAsAnonymous(str(path), metadataOnly=True)
            notes = layer.customLayerData if layer else None
        except Tf.ErrorException:
            notes = None
        if notes is None:
            raise InvalidInputError("is truncated, or not a valid USD file")
        return json.loads(notes.get(records.KEY, "{}"))


def _key(attribute: Usd.Attribute, frames: np.ndarray) -> None:
    layer, path = attribute.GetStage().GetRootLayer(), attribute.GetPath()
    convert = attribute.GetTypeName().type.pythonClass.FromNumpy
    with Sdf.ChangeBlock():
        for frame, values in enumerate(frames if frames.dtype == bool else frames.astype(np.float32)):
            layer.SetTimeSample(path, frame, convert(values))


def _extent(points: np.ndarray, margin: float = 0.0) -> Vt.Vec3fArray:
    return Vt.Vec3fArray.FromNumpy(np.array([points.min(axis=0) - margin, points.max(axis=0) + margin]))


def _add_skeleton(stage: Usd.Stage, body: mannequin.Figure, motion: Motion) -> UsdSkel.Skeleton:
    paths = [NAMES[sk.PELVIS]]
    for joint in range(1, sk.JOINTS):
        paths.append(f"{paths[sk.PARENTS[joint]]}/{NAMES[joint]}")
    skeleton = UsdSkel.Skeleton.Define(stage, "/Character/Armature")
    skeleton.CreateJointsAttr(paths)
    for attribute, places in (
        (skeleton.CreateBindTransformsAttr(), body.rest),
        (skeleton.CreateRestTransformsAttr(), np.vstack([body.rest[:1], motion.offsets[1:]])),
    ):
        attribute.Set([Gf.Matrix4d(1).SetTranslate(place) for place in places.tolist()])

    animation = UsdSkel.Animation.Define(stage, "/Character/Armature/Motion")
    animation.CreateJointsAttr(paths)
    animation.CreateScalesAttr([(1, 1, 1)] * sk.JOINTS)  # without them the animation is ignored
    translations = np.tile(motion.offsets, (motion.frames, 1, 1))
    translations[:, sk.PELVIS] = motion.root
    _key(animation.CreateTranslationsAttr(), translations)
    _key(animation.CreateRotationsAttr(), quat.continuous(motion.rotations))
    UsdSkel.BindingAPI.Apply(skeleton.GetPrim()).CreateAnimationSourceRel().SetTargets([animation.GetPath()])
    return skeleton


def _add_mesh(stage: Usd.Stage, body: mannequin.Figure, skeleton: UsdSkel.Skeleton) -> None:
    mesh, triangles = UsdGeom.Mesh.Define(stage, "/Character/Mannequin"), np.vstack([*body.triangles.values()])
    mesh.CreatePointsAttr(Vt.Vec3fArray.FromNumpy(body.points))
    mesh.CreateNormalsAttr(Vt.Vec3fArray.FromNumpy(body.normals))
    mesh.CreateExtentAttr(_extent(body.points))
    mesh.CreateFaceVertexCountsAttr([3] * len(triangles))
    mesh.CreateFaceVertexIndicesAttr(triangles.ravel().tolist())
    mesh.CreateSubdivisionSchemeAttr(UsdGeom.Tokens.none)

    skin = UsdSkel.BindingAPI.Apply(mesh.GetPrim())
    skin.CreateSkeletonRel().SetTargets([skeleton.GetPath()])
    skin.CreateGeomBindTransformAttr(Gf.Matrix4d(1))
    skin.CreateJointIndicesPrimvar(False, 1).Set(body.joints.tolist())
    skin.CreateJointWeightsPrimvar(False, 1).Set([1.0] * len(body.joints))

    finishes, first = UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()), 0
    for name, faces in body.triangles.items():
        subset = finishes.CreateMaterialBindSubset(name, [*range(first, first := first + len(faces))])
        UsdShade.MaterialBindingAPI.Apply(subset.GetPrim()).Bind(_add_material(stage, name))


def _add_material(stage: Usd.Stage, name: str) -> UsdShade.Material:
    material = UsdShade.Material.Define(stage, f"/Character/{name}")
    shader = UsdShade.Shader.Define(stage, f"/Character/{name}/Surface")
    shader.CreateIdAttr("UsdPreviewSurface")
    shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(mannequin.COLOURS[name])
    shader.CreateInput("roughness", Sdf.ValueTypeNames.Float).Set(mannequin.ROUGHNESS)
    material.CreateSurfaceOutput().ConnectToSource(shader.ConnectableAPI(), "surface")
    return material
