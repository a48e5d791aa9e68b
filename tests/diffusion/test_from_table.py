import numpy as np
import pytest
from numpy.testing import assert_allclose

from physdiff.errors import InvalidInputError
from physdiff.motion import quaternion as quat
from physdiff.motion.clip import Motion
from physdiff_diffusion.data import dataset, from_table
from physdiff_diffusion.models.native import features


@pytest.fixture
def build(tmp_path, walk):
    """From a table beside a giant's walk, in the air."""
    Motion(1.3 * walk.root + quat.Y, walk.rotations, walk.fps, 1.3 * walk.offsets).save(tmp_path / "giant.bvh")

    def build(rows, **options):
        (tmp_path / "t.csv").write_text("file,caption,action,start,end\n" + rows)
        return from_table.build(tmp_path / "t.csv", **options)

    return build


def test_a_file_comes_to_the_default_body_and_the_floor(build, walk):
    built = build("giant.bvh,a walk", mirror=False)
    assert built.captions == ["a walk"]
    assert_allclose(features.decode(built.features).joints, features.decode(features.encode(walk)).joints, atol=0.02)


def test_rows_are_cut_mirrored_labelled_and_drawn_equally(build):
    built = build("giant.bvh,left step,Step,1,1.5\ngiant.bvh,a walk")
    captions = np.array(built.captions)[built.wordings[:, 0]]
    assert built.actions == {"step": "left step"}
    assert {each: built.odds[captions == each].sum() for each in captions} == pytest.approx(
        {"left step": 0.25, "right step": 0.25, "a walk": 0.5}
    )
    assert built.spans["length"][captions == "left step"].max() <= 15
    assert_allclose(built.features[:15, features.TURN], -built.features[15:30, features.TURN], atol=1e-5)
    assert set(build("giant.bvh,a walk", window=2).spans["length"]) == {60}


def test_mixing_keeps_each_window_with_its_caption(build):
    first, second = build("giant.bvh,one,a,0,1"), build("giant.bvh,two,b,1,3")
    mixed, at = dataset.mix(first, second), len(first.spans)
    assert (mixed.captions[mixed.wordings[at, 0]], mixed.actions) == ("two", {"a": "one", "b": "two"})
    assert_allclose(mixed.features[mixed.spans["start"][at]], second.features[second.spans["start"][0]])
    assert mixed.odds[at:].sum() == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("lost.bvh,a walk", "lost.bvh: no such file"),
        ("giant.bvh,a walk,,30,90", "lasts 3.0 s"),
        ("giant.bvh,a,,2.9", "less than"),
    ],
)
def test_a_row_that_does_not_fit_its_file_is_named(build, row, message):
    with pytest.raises(InvalidInputError, match=f"t.csv: row 2: .*{message}"):
        build(row)
