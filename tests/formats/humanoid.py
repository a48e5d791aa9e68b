"""A character with other proportions, names and axes than ours, as GLB and as BVH."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from physdiff.formats.bvh import syntax
from physdiff.formats.bvh.tree import Bvh, Node
from physdiff.formats.glb import container


@dataclass
class Humanoid:
    """1.55 m tall, long in the leg and on thick soles, with a root on the floor, twist bones and a finger."""

    spine: int = 4
    droop: float = 0.0  # of the arms from level, in radians
    elbow: float = 0.0
    turn: tuple = (0, 0, 0)  # of the whole rest pose
    biped: bool = False  # the thighs hang from the spine, and the clavicles from the neck

    def bones(self):
        """Name to parent and position, parents first."""
        rows = {"root": (None, (0, 0, 0)), "pelvis": ("root", (0, 0.92, 0))}
        for side, out in ("l", 1), ("r", -1):
            leg = {"thigh": (0.88, 0), "thigh_twist": (0.7, 0.005), "calf": (0.5, 0.01), "foot": (0.1, -0.02)}
            leg |= {"ball": (0.03, 0.11), "tip": (0.0, 0.19)}
            self._chain(rows, "pelvis", {f"{name}_{side}": (0.09 * out, *at) for name, at in leg.items()})
        spine = {f"spine_{n}": (0, 0.92 + 0.38 * (n + 1) / (self.spine + 1), 0) for n in range(self.spine)}
        self._chain(rows, "pelvis", spine | {"neck": (0, 1.3, -0.01), "head": (0, 1.38, 0)})
        for side, out in ("l", 1), ("r", -1):
            lower = Rotation.from_rotvec((0, 0, -out * self.droop))
            shoulder, upper = np.array([0.15 * out, 1.26, 0]), lower.apply((0.25 * out, 0, 0))
            fore = lower.apply((0.22 * out * np.cos(self.elbow), 0, 0.22 * np.sin(self.elbow)))
            arm = {"clavicle": (0.04 * out, 1.25, 0), "upperarm": shoulder, "lowerarm": shoulder + upper}
            arm |= {name: shoulder + upper + n * fore for name, n in (("twist", 0.5), ("hand", 1), ("index", 1.4))}
            self._chain(rows, [*spine][-1], {f"{name}_{side}": at for name, at in arm.items()})
        if self.biped:
            rows = {name: rows[name] for name in sorted(rows, key=lambda name: name.endswith(("_l", "_r")))}
            for name, parent in ("thigh", "spine_0"), ("clavicle", "neck"):
                rows |= {f"{name}_{side}": (parent, rows[f"{name}_{side}"][1]) for side in "lr"}
        return rows

    @staticmethod
    def _chain(rows, parent, places):
        for name, at in places.items():
            rows[name], parent = (parent, at), name

    def glb(self):
        """Each bone has axes of its own, under a node scaled by 0.01. The mesh is the soles' corners."""
        bones, rng, turn = self.bones(), np.random.default_rng(0), Rotation.from_rotvec(self.turn)
        glb, order, world = container.Glb({"asset": {"version": "2.0"}}), [*bones], {None: np.eye(4)}
        for name, (parent, at) in bones.items():
            world[name] = np.eye(4)
            world[name][:3] = np.c_[0.01 * Rotation.random(rng=rng).as_matrix(), turn.apply(at)]
            node = {"name": name, "matrix": np.linalg.solve(world[parent], world[name]).T.ravel().tolist()}
            if children := [order.index(child) for child in bones if bones[child][0] == name]:
                node["children"] = children
            glb.add("nodes", node)
        rows = [
            ((0.09 * out + x, 0, z), order.index(f"{bone}_{side}"))
            for side, out in (("l", 1), ("r", -1))
            for bone, z in (("foot", -0.07), ("foot", 0.11), ("ball", 0.19))
            for x in (-0.03, 0.03)
        ]
        points, joints = zip(*rows, strict=True)
        attributes = {
            "POSITION": glb.store(turn.apply(points), bounds=True),
            "JOINTS_0": glb.store(np.outer(joints, (1, 0, 0, 0)), "<u2"),
            "WEIGHTS_0": glb.store([(1, 0, 0, 0)] * len(rows)),
        }
        unbind = glb.store([np.linalg.inv(world[name]).T for name in bones])
        skin = glb.add("skins", {"joints": [*range(len(bones))], "inverseBindMatrices": unbind})
        mesh = glb.add("meshes", {"primitives": [{"attributes": attributes, "material": glb.add("materials", {})}]})
        nodes = [0, glb.add("nodes", {"name": "Head", "mesh": mesh, "skin": skin})]
        glb.add("scenes", {"nodes": nodes, "extras": {"author": "theirs"}})
        return glb

    def bvh(self, frames=0, unit=0.0254):
        bones, nodes, column = self.bones(), [], 0
        for name, (parent, at) in bones.items():
            channels = ("Xposition", "Yposition", "Zposition") * (name == "root") + (
                "Zrotation",
                "Xrotation",
                "Yrotation",
            )
            offset = Rotation.from_rotvec(self.turn).apply(np.subtract(at, bones[parent][1] if parent else 0)) / unit
            end = not any(each[0] == name for each in bones.values())
            above = [*bones].index(parent) if parent else -1
            nodes.append(
                Node("", above, offset) if end and name != "head" else Node(name, above, offset, channels, column)
            )
            column += len(nodes[-1].channels)
        text = syntax.unparse(Bvh(nodes, np.zeros((frames, column)), 0.04)).decode()
        before, after = text.split("JOINT head")
        return (before + "JOINT head" + after.replace("}", "End Site\n{\nOFFSET 0 0 0\n}\n}", 1)).encode()
