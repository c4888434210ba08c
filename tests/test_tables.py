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
        'file,cat,"chèvre, wild"\n0.png,1,0\n1.png,0,1\n007.png,1,0',
        "choice;id;image;label source\ncat;1;/data/upload/1/8f3a2b1c-0.png;a\n"
        "chèvre, wild;2;/data/upload/1/00ffe2d1-1.png;a\n"
        "cat;3;/data/upload/1/77c0ffee-007.png;b",
        'file;label;note\n0;cat;"two\nlines" \n1;chèvre, wild;"big" one\n7;cat;5" tall',
    ],
)
def test_every_spelling_gives_the_same(load, text, encoding):
    assert load(text, encoding) == EXPECTED


def test_numbers_are_labels_even_where_photos_have_such_names(load):
    assert [label for _, label in load("id,label\n0,1\n1,0\n7,1")] == ["1", "0", "1"]


@pytest.mark.parametrize("cell", ["", "#N/A"])
def test_a_line_with_no_label_is_skipped_aloud(load, cell):
    with pytest.warns(UserWarning, match="no label: 1, from line 3"):
        assert load(f"file,label\n0,cat\n1,{cell}\n7,cat") == EXPECTED[::2]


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
        ('file,label,note\n0,cat,"big\n1,dog,\n7,cat,', "Line 2 .* not closed"),
        ('file,label,note\n0,cat,"big\n1,dog,"old\n7,cat,', "Line 2 .* not closed"),
        ("file,cat,dog\n0.png,1,0\n1.png,1,1\n007.png,0,1", "line 3 marks"),
        ("file,is_cat,blurry\n0.png,1,0\n1.png,0,0\n007.png,0,1", "marks none"),
        ("file,Class (manual),my_class\n0,a,a\n1,b,a\n7,a,b", "label_column="),
        ("file,kind,label source\n0,cat,a\n1,dog,a\n7,cat,b", "label_column="),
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


def test_a_column_may_give_the_splits(load):
    text = "file,kind,set\n0,cat,\n1,cat,Validation\n7,cat,train"
    assert load(text, split="train") == EXPECTED[::2]
    assert load(text, split="val") == [("1.png", "cat")]
    with pytest.raises(ValueError, match='in a "test" split'):
        load(text, split="test")
    with pytest.raises(ValueError, match="No column"):
        load(text.replace("set", "notes"), split="train")
    with pytest.warns(UserWarning, match=r"split is \['unused'\]"):
        assert (
            load(text.replace("Validation", "unused"), split="train") == EXPECTED[::2]
        )


@pytest.mark.parametrize("prefix", ["", "train/cat/", "/elsewhere/train/cat/"])
def test_a_missing_photo_is_not_replaced_by_a_namesake(tmp_path, prefix):
    below = "cat" if prefix else ""
    for split, n_photos in (("train", 2), ("test", 3)):
        (tmp_path / split / below).mkdir(parents=True)
        for number in range(n_photos):
            Image.new("L", (4, 4)).save(tmp_path / split / below / f"{number}.png")
    lines = (f"{prefix}{number}.png,cat\n" for number in range(3))
    (tmp_path / "train.csv").write_text("".join(lines))
    with pytest.raises(ValueError, match=r"missing: 1, such as .*2\.png"):
        load_image_table(tmp_path / "train.csv")
