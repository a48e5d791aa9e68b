"""Takes as files."""

from dataclasses import replace

from physdiff import formats
from physdiff.errors import InvalidInputError
from physdiff.motion import scene
from physdiff_client.studio import naming
from physdiff_client.studio.fields import Fields
from physdiff_client.studio.takes import Takes

SCENE = "scene"  # offered beside the formats: the take's boxes, as `--scene` reads them


def file(takes: Takes, form: Fields) -> tuple[str, bytes]:
    """Return the name and the bytes of a file of the form's `takes`. Several become clips, named as they are."""
    chosen = [takes.folder.take(row.text("id")) for row in form.rows("takes")]
    kind, root = form.text("format"), form.text("root")
    if not chosen:
        raise InvalidInputError("choose a take")
    if len(chosen) > 1:
        names = naming.distinct(take.name for take in chosen)
        clips = {name: takes.motion(take) for name, take in zip(names, chosen, strict=True)}
        return f"{len(clips)} takes{formats.suffix(kind)}", formats.encode_clips(clips, kind, root)

    (take,) = chosen
    name, motion = take.name, takes.motion(take)
    if kind == SCENE:
        return f"{naming.file_stem(name)}.scene.json", scene.to_json(motion.scene).encode()
    if form.ticked("before"):
        name, motion = f"{name} ({'as loaded' if take.form == 'clip' else 'no physics'})", takes.before(take)
    if motion.source:  # or its clip would keep the name that it was read with
        motion = replace(motion, source=replace(motion.source, name=""))
    data = formats.encode(motion, kind, form.text("units"), root, name)
    return naming.file_stem(name) + formats.suffix(kind), data
