"""USD: the mannequin on a UsdSkel skeleton, in metres with Y up, one time code a frame."""

import itertools
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pxr import Gf, Sdf, Tf, Usd, UsdGeom, UsdShade, UsdSkel, UsdUtils, Vt

from physdiff.errors import InvalidInputError
from physdiff.formats import clip_names, clip_notes, records
from physdiff.formats.bvh.humanik import MANNEQUIN_NAMES
from physdiff.motion import retiming, root_motion
from physdiff.motion import skeleton as sk
from physdiff.motion.clip import Motion
from physdiff.motion.report import Box
from physdiff.render import cube, mannequin

_REACH = 0.3  # of the mesh past the joints, in metres on a body of size 1


def write(motion: Motion, kind: str, root: str = "hips", name: str = clip_names.UNNAMED) -> bytes:
    stage, body = Usd.Stage.CreateInMemory(), mannequin.build(motion.offsets)
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.y)
    UsdGeom.SetStageMetersPerUnit(stage, 1.0)
    layer = stage.GetRootLayer()
    layer.timeCodesPerSecond = layer.framesPerSecond = motion.fps
    layer.startTimeCode, layer.endTimeCode = 0, motion.frames - 1
    layer.customLayerData = {records.KEY: json.dumps(clip_notes.of(motion, root, name) | records.of(motion))}

    character = UsdSkel.Root.Define(stage, "/Character")
    stage.SetDefaultPrim(character.GetPrim())
    skeleton = _add_skeleton(stage, body, has_root=root == "bone")
    hips = _add_animation(skeleton, body, motion, root, name)
    _add_mesh(stage, body, skeleton, first_joint=1 if root == "bone" else 0)
    reach = np.linalg.norm(motion.joints - motion.root[:, None], axis=2).max() + _REACH * sk.size(motion.offsets)
    character.CreateExtentAttr(_extent(hips, reach))
    _add_feet(character.GetPrim(), motion)
    if motion.scene and root != "in-place":
        _add_boxes(stage, motion.scene)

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


def _add_feet(character: Usd.Prim, motion: Motion) -> None:
    _key(character.CreateAttribute("physdiff:contacts", Sdf.ValueTypeNames.BoolArray), motion.contacts)
    if motion.ground_forces is not None:
        _key(character.CreateAttribute("physdiff:groundForces", Sdf.ValueTypeNames.Vector3fArray), motion.ground_forces)
    events = character.CreateAttribute("physdiff:events", Sdf.ValueTypeNames.TokenArray)
    for seconds, together in itertools.groupby(motion.contact_events, lambda event: event.at_seconds):
        events.Set([event.name for event in together], round(seconds * motion.fps))


def _add_skeleton(stage: Usd.Stage, body: mannequin.Figure, has_root: bool) -> UsdSkel.Skeleton:
    roots, paths = ["Root"] if has_root else [], [""] * len(MANNEQUIN_NAMES)
    for joint, (name, parent) in enumerate(zip(MANNEQUIN_NAMES, mannequin.PARENTS, strict=True)):
        paths[joint] = "/".join([*roots, name] if parent < 0 else [paths[parent], name])
    skeleton = UsdSkel.Skeleton.Define(stage, "/Character/Armature")
    skeleton.CreateJointsAttr(roots + paths)
    for attribute, places in (
        (skeleton.CreateBindTransformsAttr(), body.rest),
        (skeleton.CreateRestTransformsAttr(), body.offsets),
    ):
        attribute.Set([Gf.Matrix4d(1) for _ in roots] + [Gf.Matrix4d(1).SetTranslate(at) for at in places.tolist()])
    return skeleton


def _add_animation(
    skeleton: UsdSkel.Skeleton, body: mannequin.Figure, motion: Motion, root: str, name: str
) -> np.ndarray:
    """Gives where the hips are in each frame of it."""
    rotations, hips = mannequin.rotations(motion), motion.root
    translations = np.tile(body.offsets[: rotations.shape[1]], (motion.frames, 1, 1))
    translations[:, sk.PELVIS] = hips
    if root != "hips":
        path = root_motion.path(motion, root)
        translations[:, sk.PELVIS], rotations[:, sk.PELVIS] = path.seen_from(hips, rotations[:, sk.PELVIS])
        if motion.loop:
            translations, rotations = retiming.closed(translations), retiming.closed_rotations(rotations)
        if root == "bone":
            translations = np.concatenate([path.positions[:, None], translations], axis=1)
            rotations = np.concatenate([path.rotations[:, None], rotations], axis=1)
        else:
            hips = translations[:, sk.PELVIS]

    prim = skeleton.GetPrim()
    animation = UsdSkel.Animation.Define(prim.GetStage(), prim.GetPath().AppendChild(Tf.MakeValidIdentifier(name)))
    animation.CreateJointsAttr(list(skeleton.GetJointsAttr().Get())[: rotations.shape[1]])
    animation.CreateScalesAttr([(1, 1, 1)] * rotations.shape[1])  # without them the animation is ignored
    _key(animation.CreateTranslationsAttr(), translations)
    _key(animation.CreateRotationsAttr(), rotations)
    UsdSkel.BindingAPI.Apply(prim).CreateAnimationSourceRel().SetTargets([animation.GetPath()])
    return hips


def _add_mesh(stage: Usd.Stage, body: mannequin.Figure, skeleton: UsdSkel.Skeleton, first_joint: int) -> None:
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
    skin.CreateJointIndicesPrimvar(False, 1).Set((first_joint + body.joints).tolist())
    skin.CreateJointWeightsPrimvar(False, 1).Set([1.0] * len(body.joints))

    finishes, first = UsdShade.MaterialBindingAPI.Apply(mesh.GetPrim()), 0
    for name, faces in body.triangles.items():
        subset = finishes.CreateMaterialBindSubset(name, [*range(first, first := first + len(faces))])
        material = _add_material(stage, f"/Character/{name}", mannequin.COLOURS[name], mannequin.ROUGHNESS)
        UsdShade.MaterialBindingAPI.Apply(subset.GetPrim()).Bind(material)


def _add_boxes(stage: Usd.Stage, boxes: Sequence[Box]) -> None:
    """Beside the character, so that a file that refers to this one gets the character alone."""
    group = UsdGeom.Xform.Define(stage, "/Boxes").GetPrim()
    UsdShade.MaterialBindingAPI.Apply(group).Bind(_add_material(stage, "/Boxes/Material", cube.COLOUR, cube.ROUGHNESS))
    for number, box in enumerate(boxes, start=1):
        shape = UsdGeom.Cube.Define(stage, f"/Boxes/Box{number}")
        shape.CreateSizeAttr(1.0)
        shape.CreateExtentAttr(_extent(cube.FACES.reshape(-1, 3)))
        shape.AddTranslateOp().Set(box.center_m)
        shape.AddRotateYOp().Set(box.heading_degrees)
        shape.AddScaleOp().Set(box.size_m)


def _add_material(stage: Usd.Stage, path: str, colour: tuple[float, ...], roughness: float) -> UsdShade.Material:
    material = UsdShade.Material.Define(stage, path)
    shader = UsdShade.Shader.Define(stage, f"{path}/Surface")
    shader.CreateIdAttr("UsdPreviewSurface")
    shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(colour)
    shader.CreateInput("roughness", Sdf.ValueTypeNames.Float).Set(roughness)
    material.CreateSurfaceOutput().ConnectToSource(shader.ConnectableAPI(), "surface")
    return material
