import pytest

from physdiff.errors import InvalidInputError
from physdiff_diffusion.data import table
from physdiff_diffusion.data.table import mirrored


def read(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return table.read(tmp_path / "t.csv")


@pytest.mark.parametrize(
    "text",
    [
        'file,caption,action,start,end\ntakes/a.bvh,"a café bow, deep",deep bow,1.5,3\n',
        '\ufeffFile,CAPTION,Action,Start,End\r\n\r\n,,,,\r\ntakes\\a.bvh,"a café bow, deep",Deep_Bow,1.5,3\r\n,,,,\r\n',
        "sep=;\nend;start;file;caption;action;\n3,0;1,5;takes/a.bvh;a café bow, deep;deep bow;",
        'My takes\n file , caption ,action,start,end\n takes/a.bvh , "a café bow,\n deep",deep bow , 1.5 ,3',
        "file\tcaption\taction\tstart\tend\rtakes/a.bvh\ta café bow, deep\tdeep bow\t1.5\t3\r",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (row,) = read(tmp_path, text)
    assert row == table.Row(row.number, tmp_path / "takes/a.bvh", "a café bow, deep", "deep bow", 1.5, 3.0)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,text\na.bvh,a bow", "needs a header row"),
        ("file,caption\n", "no rows"),
        ("file,caption,caption\na.bvh,a,b", "row 1: has two columns named caption"),
        ("file,caption\n\na.bvh,", "row 3: caption: is empty"),
        ("file,caption\na.bvh,walks, then bows", "row 2: .* needs quotes"),
        ('file,caption\na.bvh,a bow\nb.bvh,"a wave\nc.bvh,a kick', "row 3: .* unclosed quote"),
        ("file,caption,start\na.bvh,a bow,0:12", "row 2: start: must be seconds"),
        ("file,caption,start,end\na.bvh,a bow,2,1", "row 2: end: must be after start"),
        ("file,caption\na.bvh," + "bow " * 200, "row 2: caption: has 799 characters"),
        ("file,caption\na.bvh,café".encode("cp1252"), "line 2 is not UTF-8"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, message):
    with pytest.raises(InvalidInputError, match=f"t.csv: .*{message}"):
        read(tmp_path, content)


def test_a_misspelt_column_is_named(tmp_path):
    with pytest.warns(UserWarning, match="ignoring strat"):
        assert read(tmp_path, "file,caption,strat\na.bvh,a bow,1")[0].start == 0


def test_a_mirrored_caption_swaps_sides_and_nothing_else():
    caption = "Left-hand wave, upright, steps rightwards past leftovers, clockwise then anti-clockwise"
    swapped = "right-hand wave, upright, steps leftwards past leftovers, counterclockwise then clockwise"
    assert mirrored(caption) == swapped
