"""Rigs and files that are built here, in the ways that other programs write them."""

from dataclasses import replace

import numpy as np
from scipy.spatial.transform import Rotation

from physdiff.formats.bvh import humanik
from physdiff.formats.bvh.tree import Bvh, Node
from physdiff.formats.glb.container import Glb
from physdiff.motion import skeleton as sk

TURNS = ("Zrotation", "Xrotation", "Yrotation")
FINGERS = ("Thumb", "Index", "Middle", "Ring", "Pinky")


def index(tree, name):
    return [node.name for node in tree.nodes].index(name)


def places(bvh, *names):
    """(frames, names, 3) in metres, for a file in centimetres."""
    nodes = [index(bvh, name) for name in names]
    return np.stack([bvh.world(nodes)[0][node] for node in nodes], axis=1) / 100


def renamed(bvh, rename):
    return replace(bvh, nodes=[replace(node, name=node.name and rename(node.name)) for node in bvh.nodes])


def grafted(bvh, parent, bones):
    """With a chain under the named node: (name, offset in cm, degrees about Z). A bone with no name is an End Site."""
    nodes, values = list(bvh.nodes), bvh.values
    above = index(bvh, parent) if parent else -1
    for name, offset, degrees in bones:
        nodes.append(Node(name, above, np.array(offset, float), TURNS if name else (), values.shape[1]))
        above = len(nodes) - 1
        if name:
            values = np.hstack([values, np.outer(np.broadcast_to(degrees, bvh.frames), (1, 0, 0))])
    return depth_first(Bvh(nodes, values, bvh.frame_time))


def depth_first(bvh):
    def walk(node):
        return [each for child in bvh.children[node] for each in (child, *walk(child))]

    order, nodes, columns = walk(-1), [], []
    for old in order:
        node = bvh.nodes[old]
        nodes.append(replace(node, parent=order.index(node.parent) if node.parent >= 0 else -1, column=len(columns)))
        columns += range(node.column, node.column + len(node.channels))
    return Bvh(nodes, bvh.values[:, columns], bvh.frame_time)


def with_fingers(motion, bends=None, name="{side}Hand{finger}{joint}"):
    """A motion's BVH with five fingers on each hand. `bends` gives some, such as "LeftIndex", degrees at each joint."""
    bvh = humanik.from_motion(motion)
    for side, out in ("Left", 1), ("Right", -1):
        for number, finger in enumerate(FINGERS):
            degrees = -out * np.asarray((bends or {}).get(side + finger, 0))
            knuckle, bone = (9 * out, 0, 5 - 2 * number), (3 * out, 0, 0)
            if finger == "Thumb":
                knuckle, bone = (3 * out, -1, 3), (2 * out, 0, 2)
            names = [name.format(side=side, finger=finger, number=number, joint=joint) for joint in (1, 2, 3)]
            bones = zip([*names, ""], [knuckle, bone, bone, bone], [degrees] * 4, strict=True)
            bvh = grafted(bvh, f"{side}Hand", bones)
    return bvh


def glb_of(bvh, animated=True):
    """A BVH file in centimetres as glTF nodes without a mesh, each with axes of its own."""
    glb, tracks = Glb({"asset": {"version": "2.0"}}), {}
    axes = Rotation.random(len(bvh.nodes), rng=np.random.default_rng(0))
    for number, node in enumerate(bvh.nodes):
        above = axes[node.parent].inv() if node.parent >= 0 else Rotation.identity()
        item = {"name": node.name or "end", "translation": above.apply(node.offset / 100).tolist()}
        item["rotation"] = (above * axes[number]).as_quat().tolist()
        glb.add("nodes", item | ({"children": bvh.children[number]} if bvh.children[number] else {}))
        if node.name:
            tracks[number, "rotation"] = (above * Rotation.from_quat(bvh.rotation(number)) * axes[number]).as_quat()
        if node.columns("position"):
            tracks[number, "translation"] = above.apply(bvh.translation(number) / 100)
    glb.add("scenes", {"nodes": bvh.children[-1]})
    if animated:
        glb.animate(1 / bvh.frame_time, tracks, "Take")
    return glb


def fbx_of(takes):
    """ASCII FBX with Z up, in centimetres, of motions at 30 fps by name. Its mesh is a square under each foot."""
    ids, objects, links = iter(range(1000, 10**6)), [], []
    to_z_up = Rotation.from_euler("x", 90, degrees=True)

    def add(kind, name, variety, body, *owners):
        objects.append(f'{kind}: {(own := next(ids))}, "{kind}::{name}", "{variety}" {{\n{body}\n}}')
        for owner, slot in owners:
            links.append(f'C: "OP",{own},{owner}, "{slot}"' if slot else f'C: "OO",{own},{owner}')
        return own

    def array(name, values):
        return f"{name}: *{np.size(values)} {{\na: {','.join(map(str, np.ravel(values)))}\n}}\n"

    def vector(name, values):
        return f'Properties70: {{\nP: "{name}", "{name}", "", "A",{",".join(map(str, values))}\n}}'

    offsets = next(iter(takes.values())).offsets.copy()
    offsets[sk.PELVIS] = 0, 0.938, 0
    rest = sk.positions(offsets[sk.PELVIS], np.tile((0.0, 0, 0, 1), (sk.JOINTS, 1)), offsets)
    bones = []
    for name, parent, offset in zip(humanik.NAMES, sk.PARENTS, to_z_up.apply(100 * offsets), strict=True):
        above = bones[parent] if parent >= 0 else 0
        bones.append(add("Model", name, "LimbNode", vector("Lcl Translation", offset), (above, "")))
        add("NodeAttribute", name, "LimbNode", 'TypeFlags: "Skeleton"', (bones[-1], ""))

    square = np.array([(-0.04, 0, -0.05), (-0.04, 0, 0.15), (0.04, 0, 0.15), (0.04, 0, -0.05)])
    points = to_z_up.apply(100 * np.vstack([rest[ankle] * (1, 0, 1) + square for ankle in sk.ANKLES]))
    faces = array("Vertices", points) + array("PolygonVertexIndex", [0, 1, 2, ~3, 4, 5, 6, ~7])
    model = add("Model", "Soles", "Mesh", "", (0, ""))
    add("Material", "Rubber", "", vector("DiffuseColor", (1, 0.5, 0)), (model, ""))
    skin = add("Deformer", "Skin", "Skin", "", (add("Geometry", "Soles", "Mesh", faces, (model, "")), ""))
    for side, ankle in enumerate(sk.ANKLES):
        bound = np.eye(4)
        bound[3, :3] = to_z_up.apply(100 * rest[ankle])
        body = array("Indexes", 4 * side + np.arange(4)) + array("Weights", np.ones(4))
        body += array("Transform", np.linalg.inv(bound)) + array("TransformLink", bound)
        links.append(f'C: "OO",{bones[ankle]},{add("Deformer", "Foot", "Cluster", body, (skin, ""))}')

    for name, motion in takes.items():
        layer = add("AnimationLayer", "Base", "", "", (add("AnimationStack", name, "", ""), ""))
        curves = {(sk.PELVIS, "Lcl Translation"): to_z_up.apply(100 * motion.root)}
        for joint in range(sk.JOINTS):
            turns = to_z_up * Rotation.from_quat(motion.rotations[:, joint].copy()) * to_z_up.inv()
            curves[joint, "Lcl Rotation"] = turns.as_euler("xyz", degrees=True)
        for (joint, slot), values in curves.items():
            node = add("AnimationCurveNode", slot[4], "", "", (layer, ""), (bones[joint], slot))
            for axis, curve in zip("XYZ", values.T, strict=True):
                keys = array("KeyTime", np.arange(motion.frames) * 1539538600) + array("KeyValueFloat", curve.round(5))
                keys += array("KeyAttrFlags", [4]) + array("KeyAttrDataFloat", [0] * 4)
                add("AnimationCurve", "", "", keys + array("KeyAttrRefCount", [motion.frames]), (node, f"d|{axis}"))

    settings = {
        "UpAxis": 2,
        "UpAxisSign": 1,
        "FrontAxis": 1,
        "FrontAxisSign": -1,
        "CoordAxis": 0,
        "CoordAxisSign": 1,
        "TimeMode": 6,
    }
    sections = {
        "FBXHeaderExtension": ["FBXVersion: 7400"],
        "GlobalSettings": ["Properties70: {", *(f'P: "{k}", "int", "", "",{v}' for k, v in settings.items()), "}"],
        "Objects": objects,
        "Connections": links,
    }
    text = "".join(f"{name}: {{\n" + "\n".join(lines) + "\n}\n" for name, lines in sections.items())
    return f"; FBX 7.4.0 project file\n{text}".encode()
