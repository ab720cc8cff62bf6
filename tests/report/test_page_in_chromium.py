import pytest

from rulesight import RuleLearner
from rulesight.logic.syntax import quote
from rulesight.report import gallery
from tests.report.browser import CHROMIUM, Browser
from tests.report.test_page import HOSTILE, scene

PHONE = 390
CLOSE = "kp(X) :- closeby(A,B)."
LONG = "a_rather_long_name_of_a_value"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture
def thirty(browser, tmp_path):
    """An open page of thirty examples, of which the last two are errors."""
    scenes = [
        scene(0.2 if i < 28 else 0.8, True, image_filename=str(tmp_path / f"My Set {i}.png"))
        for i in range(30)
    ]
    browser.open(page := RuleLearner.from_rules(CLOSE).report(scenes, tmp_path / "page.html"))
    return page


def every_section(full_run, folder):
    full_run.save(folder / "run")
    scenes = [scene(0.2, True), scene(0.8, False, split="test")]
    return RuleLearner.load(folder / "run").report(scenes, folder / "page.html")


def several_classes(full_run, folder):
    names = [f"{LONG}_{i}" for i in range(8)]
    rules = "\n".join(f"{name}(X) :- in(A,X), kind(A,{name})." for name in names)
    scenes = [
        {"objects": [{"kind": names[i % 8]}], "label": names[i % 7], "split": split}
        for i, split in enumerate(["train", "test"] * 10)
    ]
    return RuleLearner.from_rules(rules).report(scenes, folder / "page.html")


def long_proofs_and_no_labels(full_run, folder):
    rules = ["kp(X) :- in(A,X), step_0(A).", f"step_25(A) :- closeby(A,B), kind(B,{LONG})."]
    rules += [f"step_{i}(A) :- color(A,red), step_{i + 1}(A)." for i in range(25)]
    scenes = [{"objects": [one | {"kind": LONG} for one in scene(0.2, None)["objects"]]}]
    return RuleLearner.from_rules("\n".join(rules)).report(scenes, folder / "page.html")


@pytest.mark.parametrize("write", [every_section, several_classes, long_proofs_and_no_labels])
def test_the_page_is_readable_on_a_phone(browser, full_run, tmp_path, write):
    browser.open(write(full_run, tmp_path), PHONE)
    assert browser.run("document.documentElement.scrollWidth") <= PHONE
    assert not any(browser.each(".card, .proof", "one.scrollWidth > one.clientWidth"))
    assert min(browser.each(".proof span", "one.clientWidth")) > PHONE / 2
    assert all(width > PHONE / 2 for width in browser.each("td.long", "one.clientWidth"))
    assert browser.each(".english", "one.getBoundingClientRect().bottom")[0] < 500
    (headline,) = browser.each(".headline")
    assert ("no labels" if write is long_proofs_and_no_labels else "'test' split") in headline


def test_controls_and_list_agree_after_back(browser, thirty, tmp_path):
    (elsewhere := tmp_path / "elsewhere.html").write_text("<p>Another page")
    for errors, count in ((True, "1–2 of 2"), (False, "1–24 of 30")):
        browser.click("#errors")
        browser.open(elsewhere)
        browser.back()
        assert browser.each("#errors", "one.checked") == [errors]
        assert browser.each(".count") == [count] * 2
    browser.click(".next", 1)
    browser.open(elsewhere)
    browser.back()
    assert browser.each(".count")[0] == "25–30 of 30" and len(browser.each(".example")) == 6


def test_the_gallery_explains_searches_and_enlarges(browser, thirty, tmp_path):
    assert str(tmp_path) not in thirty.read_text("utf-8")
    browser.type("#name", " my  set29 ")
    (card,) = browser.each(".example")
    assert "Predicted false" in card and "Probability 0.000 that the label is true" in card
    (small,) = browser.each(".example svg", "one.clientWidth")
    browser.click(".example .enlarge")
    assert browser.each("dialog svg", "one.clientWidth")[0] > 3 * small
    browser.click("dialog button")
    assert browser.each("dialog", "one.open") == [False]


def test_a_suspect_leads_to_its_one_example_and_back(browser, tmp_path):
    scenes = [
        {"objects": [{"color": "red" if i % 2 else "blue"}], "label": bool(i % 2) and i != 1}
        for i in range(40)
    ]
    browser.open(RuleLearner().fit(scenes).report(scenes, tmp_path / "page.html"))
    browser.click(".find")
    assert browser.each(".example .name") == browser.each(".find") != []
    browser.back()
    assert browser.each(".count")[0] == "1–24 of 40" and browser.each("#name", "one.value") == [""]


def test_hostile_names_stay_text(browser, tmp_path):
    scenes = [scene(0.2, HOSTILE), scene(0.8, HOSTILE, image_filename=HOSTILE)]
    for one in scenes:
        one["objects"][0][f"{HOSTILE}!"] = HOSTILE
    rules = f"""{quote(HOSTILE)}(X) :- closeby(A,B).
        far(X) :- {quote(f"{HOSTILE}!")}(A,{quote(HOSTILE)}), in(B,X), \\+ closeby(A,B)."""
    browser.open(RuleLearner.from_rules(rules).report(scenes, tmp_path / "page.html"))
    browser.click("#errors")
    (error,) = browser.each(".example", "one.textContent")
    assert HOSTILE in error and "✗ 0.00 closeby(obj" in error
    assert browser.each("img[src=x]") == [] and len(browser.each(".example svg text")) == 2


def test_a_report_about_pairs_lists_the_telling_ones(browser, tmp_path, monkeypatch):
    monkeypatch.setattr(gallery, "MOST_LISTED", 4)
    objects = [{"box": [x, 0.5, x + 0.05, 0.55]} for x in (0.1, 0.15, 0.8)]
    scenes = [{"objects": []}] + [
        {"objects": objects, "relationships": {"near": rows}, "image_filename": name}
        for name, rows in (("a.png", [[1], [0], []]), ("b.png", [[1], [0], [1]]))
    ]
    model = RuleLearner(rules="near(A,B) :- closeby(A,B).", target="near").fit(scenes)
    browser.open(model.report(scenes, tmp_path / "page.html"), PHONE)
    text = browser.run("document.body.innerText")
    assert "0.917" in text and "Of the 12 ordered pairs, 4 are listed" in text
    assert browser.each(".example .proof > :first-child span") == [
        f"near(obj{a},obj{b})" for a, b in ("01", "10", "01", "12")
    ]
    browser.click(".find")
    assert browser.each(".example.error .name") == ["b.png (obj1, obj2)"]
