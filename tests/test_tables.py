"""Tables of labels, as spreadsheets save them."""

import pytest
from PIL import Image

from sklearn_catlr.io import load_image_table

EXPECTED = [("0.png", "cat"), ("1.png", "chèvre, wild"), ("007.png", "cat")]


@pytest.fixture
def load(tmp_path):
    (tmp_path / "images").mkdir()
    for shade, (name, _) in enumerate(EXPECTED):
        Image.new("L", (4, 4), shade).save(tmp_path / "images" / name)

    def load(text, encoding="utf-8", name="labels.csv", **options):
        (tmp_path / name).write_bytes(text.encode(encoding))
        data = load_image_table(tmp_path / name, size=2, **options)
        return [
            (EXPECTED[i][0], label)
            for i, label in zip(data.images[:, 0, 0, 0], data.labels, strict=True)
        ]

    return load


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        'file,label\nimages/0.png,cat\n1.png,"chèvre, wild"\nimages/007.png,cat',
        "Bild;K\r\n0.png;cat\r\n;\r\n\r\n1.PNG; chèvre, wild \r\n007.png;cat\r\n;\r\n",
        "cat\t0\nchèvre, wild\t1\ncat\t7\n",
        "sep=;\nMy photos;;\n\nid;notes;Class\n0;dark;cat\n1;;chèvre, wild\n007;;cat\n",
        ";photo;label\n0;0;cat\n1;1;chèvre, wild\n2;7;cat\n",
        "f;k;split\n0.png;cat;train\n1.png;chèvre, wild;test\n"
        "007.png;cat;test\n0.png;cat;test",
        "a|b\nC:\\me\\images\\0.png|cat\nimages\\1.png|chèvre, wild\n"
        "./images/007.png|cat",
    ],
)
def test_every_spelling_gives_the_same(load, text, encoding):
    assert load(text, encoding) == EXPECTED


def test_numbers_are_labels_even_where_photos_have_such_names(load):
    assert [label for _, label in load("id,label\n0,1\n1,0\n7,1")] == ["1", "0", "1"]


def test_a_line_with_no_label_is_skipped_aloud(load):
    with pytest.warns(UserWarning, match="no label: 1, from line 3"):
        assert load("file,label\n0,cat\n1,\n7,cat") == EXPECTED[::2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,colour,kind\n0,red,cat\n1,red,dog\n7,tan,cat", "label_column="),
        ("front,back,label\n0.png,1.png,cat\n1.png,007.png,dog", "file_column="),
        ("file,label\nx.png,cat\ny.png,dog", "root="),
        (
            "file,label\nx.png,cat\n0.png,dog\n1.png,cat",
            r"missing: 1, such as .*x\.png",
        ),
        ("x.png,cat\n0.png,dog\n1.png,cat", "missing: 1"),
        ("5,cat\n0,dog\n1,cat", "missing: 1"),
        ("file,label\n0,cat\n1,dog\n0,dog", 'Line 4 .* earlier one "cat"'),
        ("file,label\n0,cat\n1,Cat", '"Cat" and "cat"'),
        ("file,label\n0,cat\n1,dog, wild\n7,cat", "Line 3 .* more cells"),
        ("0.png\n1.png", "two columns"),
        ("file,label\n", "no lines"),
        ("file,label\n0,chèvre", "CSV UTF-8"),
    ],
)
def test_what_is_unclear_is_an_error_with_its_cause(load, text, cause):
    with pytest.raises(ValueError, match=cause):
        load(text, "cp1252")


def test_options_settle_it(load, tmp_path):
    text = "file,colour,kind\n0,red,cat\n1,red,dog\n7,tan,cat"
    assert load(text, label_column="Kind") == load(text, label_column=2)
    (tmp_path / "test").mkdir()
    Image.new("L", (4, 4), 2).save(tmp_path / "test" / "0.png")
    with pytest.raises(ValueError, match=r"0 could be .* root="):
        load("id,label\n0,cat")
    assert load("id,label\n0,cat", root=tmp_path / "images") == EXPECTED[:1]
    assert load("id,label\n0,cat", name="images.csv") == EXPECTED[:1]
