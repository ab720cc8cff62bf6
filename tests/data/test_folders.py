"""Image folders as people have them."""

import pytest

from rulesight.data.folders import list_images
from rulesight.errors import RulesightError, RulesightWarning

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def listed(tmp_path):
    """Makes these files, or folders for names that end in a slash, and lists the images."""

    def make(*names):
        for name in names:
            (tmp_path / f"{name}x").parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).touch()
        return [(one.path.name, one.label, one.split) for one in list_images(tmp_path)]

    return make


@pytest.mark.parametrize(
    ("name", "label", "split"),
    [
        ("Train/Positive/a.PNG", "Positive", "train"),
        ("validation /1 /deeper/a b.jpeg", "1", "val"),
        ("pos/a.tif", "pos", None),
        ("true/Test/a.png", "true", "test"),
        ("cafe\u0301/a.webp", "café", None),
        ("train/Unlabeled/a.png", None, "train"),
        ("test/a.bmp", None, "test"),
    ],
)
def test_the_place_gives_label_and_split(listed, name, label, split):
    assert listed(name) == [(name.split("/")[-1], label, split)]


def test_litter_is_passed_over(listed):
    litter = ["true/._a.png", "true/Thumbs.db", ".DS_Store", "__MACOSX/true/a.png", ".git/a.png"]
    assert listed("true/a.png", *litter) == [("a.png", "true", None)]


def test_links_are_followed_but_not_in_circles(listed, tmp_path):
    listed("true/a.png", ".store/b.png")
    (tmp_path / "false").symlink_to(tmp_path / ".store")
    (tmp_path / "true/back").symlink_to(tmp_path)
    assert listed() == [("b.png", "false", None), ("a.png", "true", None)]
    (tmp_path / "gone").symlink_to(tmp_path / "nowhere")
    with pytest.warns(RulesightWarning, match="gone leads nowhere"):
        listed()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["train/false/"], "class folder .*false holds no images"),
        (["val/"], "split folder .*val holds no images"),
        (["train/true/b.heic"], r"b\.heic"),
        (["train/false/a.png", "train/thumbnails/a.png"], "'thumbnails' beside true and false"),
        (["train/flase/a.png"], "'flase'.* Did you mean 'false'"),
    ],
)
def test_what_is_left_out_or_odd_is_named(listed, names, message):
    with pytest.warns(RulesightWarning, match=message):
        listed("train/true/a.png", *names)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["notes.txt"], "holds no images"),
        (["train/true/a.png", "tset/true/a.png"], "beside split folders"),
        (["train/cat/a.png", "test/Cat/a.png"], "one way"),
    ],
)
def test_a_folder_that_cannot_be_read_rightly_is_refused(listed, names, message):
    with pytest.raises(RulesightError, match=message):
        listed(*names)
