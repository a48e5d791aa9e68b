import json

import numpy as np
import pytest
import torch
from torch import nn

from physdiff.formats import humanml3d
from physdiff_diffusion.models.mdm.datasets import ACTION_DATASETS
from physdiff_diffusion.models.mdm.features import Rotations

WIDTH = 16


@pytest.fixture
def checkpoint(tmp_path, walk):
    """Writes a tiny checkpoint in MDM's layout. Its weights are random, and its output stays near a standing pose."""

    def write(dataset="humanml", **args):
        torch.manual_seed(0)
        folder, actions = tmp_path / "save" / "run", ACTION_DATASETS.get(dataset)
        folder.mkdir(parents=True)
        columns = Rotations.columns if actions else humanml3d.COLUMNS
        parts = {
            "input_process.poseEmbedding": nn.Linear(columns, WIDTH),
            "embed_timestep.time_embed": nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.SiLU(), nn.Linear(WIDTH, WIDTH)),
            "seqTransEncoder.layers.0": nn.TransformerEncoderLayer(WIDTH, 4, 1024),
            "output_process.poseFinal": nn.Linear(WIDTH, columns),
        }
        state = {f"{name}.{key}": value for name, part in parts.items() for key, value in part.state_dict().items()}
        if actions:
            pose = Rotations(actions.up, 60).encode(walk, 60).mean(axis=0)
            state["output_process.poseFinal.weight"] *= 0.01
            state["output_process.poseFinal.bias"] = torch.tensor(pose, dtype=torch.float32)
            if not args.get("unconstrained"):
                state["embed_action.action_embedding"] = torch.randn(len(actions.labels), WIDTH)
        else:
            rows = humanml3d.from_joints(walk.resample(20).joints)
            rows[:, 1:3] = 0
            np.save(folder / "Mean.npy", rows.mean(axis=0))
            np.save(folder / "Std.npy", np.full(columns, 0.005))
            state |= {f"embed_text.{key}": value for key, value in nn.Linear(16, WIDTH).state_dict().items()}
        (folder / "args.json").write_text(json.dumps({"dataset": dataset, "layers": 1, "latent_dim": WIDTH} | args))
        torch.save(state, folder / "model000000001.pt")
        return folder / "model000000001.pt"

    return write
