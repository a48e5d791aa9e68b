"""A whole shot list as one GLB or FBX of named clips.

The shots are kept as .npz files in a folder beside it, so that it resumes as any list does and its takes stay.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from physdiff import files, formats
from physdiff.motion.clip import Motion
from physdiff_client.shot_list.table import Shot

if TYPE_CHECKING:
    from physdiff.rigs.character import Character


def folder_of(path: Path) -> Path:
    """Return where a set's shots are kept: hero.shots for hero.glb."""
    return path.with_suffix(".shots")


def check(paths: Sequence[Path], shots: Sequence[Shot], root: str) -> None:
    """Raise now, and not after the work, if the set cannot be saved at one of the paths."""
    for path in paths:
        formats.check_clips(str(path), formats.extension(path), [shot.name for shot in shots], root)
        files.check_replaceable(path)


def save(paths: Sequence[Path], shots: Sequence[Shot], rig: "Character | None", root: str) -> None:
    """Write the finished shots at each of the paths, in the list's order."""
    clips = {shot.name: Motion.load(folder_of(paths[0]) / shot.outputs[0]) for shot in shots}
    for path in paths:
        formats.save_clips(path, clips, character=rig, root=root)
    print(f"{', '.join(map(str, paths))}: {len(clips)} {'clip' if len(clips) == 1 else 'clips'}")
