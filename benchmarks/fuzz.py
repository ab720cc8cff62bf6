"""Fuzzes one parser with atheris. Only a RulesightError may come out of it, and what it accepts
must arrive whole, or with a warning.

Run as ``python benchmarks/fuzz.py clauses 600``, after ``pip install atheris``. The first input
that fails in each place is printed, and the run goes on.
"""

import argparse
import contextlib
import csv
import io
import json
import random
import re
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple


@cache
def _grounding() -> Any:
    from rulesight import Grounding

    return Grounding()


def clauses(text: str) -> None:
    from rulesight.logic.clauses import parse_clauses
    from rulesight.logic.program import Program

    parsed = parse_clauses(text)
    assert parse_clauses("\n".join(map(str, parsed))) == parsed
    Program(_grounding().language, parsed)


def modes(text: str) -> None:
    from rulesight.logic.modes import check_modes, parse_modes

    parsed = parse_modes(text)
    assert parse_modes("\n".join(map(str, parsed))) == parsed
    check_modes(parsed, _grounding().language.signatures)


def declarations(text: str) -> None:
    """Three files, with a line of dashes between them."""
    import torch

    from rulesight.logic.language_files import CONSTS, NEURAL_PREDS, PREDS, LanguageFiles
    from rulesight.logic.program import Program
    from rulesight.scenes.schema import KANDINSKY
    from rulesight.valuation.registry import assemble

    files = LanguageFiles(
        dict(zip((CONSTS, NEURAL_PREDS, PREDS), text.split("--\n"), strict=False))
    )
    language, _ = assemble(KANDINSKY.including(files.constants), files, (), torch.device("cpu"))
    Program(language, ())


def axioms(text: str) -> None:
    from rulesight.logic.formulas import parse_axioms
    from rulesight.ltn import KnowledgeBase

    parsed = parse_axioms(text)
    assert parse_axioms("\n".join(map(str, parsed))) == parsed
    predicates = dict.fromkeys(
        "rs", lambda first, *_: first.reshape(len(first), -1)[:, 0].sigmoid()
    )
    knowledge = KnowledgeBase(text, **predicates, p=[0.0, 1.0], q=[2.0, -1.0], c=0.5)
    assert 0 <= knowledge.satisfaction() <= 1


class Loaded(NamedTuple):
    """The scenes as a scenes file has them, and whether there was a warning."""

    records: list[dict[str, Any]]
    warned: bool

    @property
    def objects(self) -> int:
        return sum(len(record["objects"]) for record in self.records)


def _load(files: dict[str, str], data: str, labels: str | None = None) -> Loaded:
    """Reads these files from a folder that also has a picture. Once written, the scenes must
    read the same again."""
    from PIL import Image

    from rulesight.data.loader import Loader
    from rulesight.data.scenes_file import read_scenes, write_scenes
    from rulesight.errors import RulesightError

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "data")
        folder.mkdir()
        Image.new("RGB", (8, 4)).save(folder / "a.png")
        for name, text in files.items():
            (folder / name).write_bytes(text.encode())
        given = folder / data, labels and folder / labels
        with warnings.catch_warnings(record=True, action="always") as caught:
            loaded = Loader().load(*given)
        with warnings.catch_warnings(action="ignore"):
            with contextlib.suppress(RulesightError):
                Loader().load_for_learning(*given)
            first, second = folder / "first.json", folder / "second.json"
            write_scenes(loaded, first)
            try:
                write_scenes(read_scenes(first), second)
            except RulesightError as error:
                raise AssertionError(f"our own file is refused: {error}") from None
        records, again = (json.loads(path.read_bytes())["scenes"] for path in (first, second))
    assert records == again, "the scenes change when they are written and read"
    return Loaded(records, bool(caught))


def _says_something(value: Any) -> bool:
    return any(value.values()) if isinstance(value, dict) else value not in (None, "")


def scenes(text: str) -> None:
    loaded, document = (
        _load({"scenes.json": text}, "scenes.json"),
        json.loads(text.lstrip("\ufeff")),
    )
    given = document.get("scenes", []) if isinstance(document, dict) else document
    for before, after in zip(given, loaded.records, strict=bool(given)):
        for one, read in zip(before["objects"], after["objects"], strict=True):
            kept = {key for key, value in one.items() if _says_something(value)}
            assert loaded.warned or len(kept - {"objectness"}) <= len(read), "a key is lost"


def coco(text: str) -> None:
    loaded, document = _load({"coco.json": text}, "coco.json"), json.loads(text.lstrip("\ufeff"))
    if "images" in document and "scenes" not in document:
        annotations = document.get("annotations") or []
        count = sum(len(one.get("segments_info", [one]) or []) for one in annotations)
        assert loaded.warned or loaded.objects == count, "an annotation is lost"


def yolo(text: str) -> None:
    """The names and classes of a data.yaml, a line of dashes, and a label file."""
    settings, _, rows = text.partition("--\n")
    if not re.search(r"path|train|val|test|\\", settings):  # they would lead out of the folder
        loaded = _load({"data.yaml": f"train: .\n{settings}", "a.txt": rows}, "data.yaml")
        count = len({tuple(row.split()) for row in rows.splitlines()} - {()})
        assert loaded.warned or "classes" in settings or loaded.objects >= count, "a row is lost"


def _as_saved_elsewhere(text: str) -> str:
    return "\ufeff" + text.replace("\r\n", "\n").replace("\n", "\r\n") + "\r\n\r\n"


def _rows_about(text: str, name: str) -> int:
    """The rows that start with this name, by another reading than ours."""
    rows = csv.reader(io.StringIO(text.replace("\r", "\n")), skipinitialspace=True)
    return sum(row[:1] == [name] and len(row) > 1 and all(row) for row in rows)


def objects(text: str) -> None:
    loaded = _load({"objects.csv": text}, "objects.csv")
    count = _rows_about(text, "a.png")
    assert loaded.warned or count < 2 or loaded.objects >= count, "a row is lost"
    assert _load({"objects.csv": _as_saved_elsewhere(text)}, "objects.csv") == loaded


def labels(text: str) -> None:
    records = [{"image_filename": name, "objects": []} for name in ("a.png", "x/b.png")]
    loaded, other = (
        _load({"scenes.json": json.dumps(records), "labels.csv": one}, "scenes.json", "labels.csv")
        for one in (text, _as_saved_elsewhere(text))
    )
    assert loaded.warned or all("label" in one for one in loaded.records), "a label is lost"
    assert other == loaded


def _pieces(text: str) -> list[str]:
    """The words and signs, which join to give the text back."""
    return re.findall(r'"[^"]*"|\d+\.\d+|\w+|:-|\\[+=]|<?->|--\n|.', text, re.DOTALL)


class Harness(NamedTuple):
    """``samples`` are valid inputs, and ``words`` are more pieces to build inputs from."""

    read: Callable[[str], None]
    samples: list[str]
    words: str

    def edited(self, text: str, chance: random.Random) -> str:
        """With a few pieces added, removed or replaced. Most edits keep the signs in place."""
        pieces = _pieces(text)
        words = [*_pieces("".join(self.samples)), *self.words.split() * 2, ""]
        for _ in range(chance.randint(1, 3)):
            start, word = chance.randint(0, len(pieces)), chance.choice(words)
            values = [place for place, piece in enumerate(pieces) if re.search(r"\w", piece)]
            if values and chance.random() < 0.7:
                pieces[chance.choice(values)] = word
            else:
                pieces[start : start + chance.randint(0, 2)] = [word]
        return "".join(pieces)

    def run(self, text: str) -> None:
        from rulesight.errors import RulesightError

        with warnings.catch_warnings(action="ignore"), contextlib.suppress(RulesightError):
            self.read(text)


_JSON_WORDS = (
    r'null NaN 1e39 1e999 1e-50 -1 0 9007199254740993 true [] {} [[]] [null] "" "\u0020" "in"'
    r' "true" "1.5" "\ud800" "\u0000" "none" "Red" "split" "label" "objectness"'
)
_TABLE_WORDS = (
    """; " | [ ] ' # - labels nan inf 1e999 1e39 -1 0 1.0 ² n/a none true in val [] {} \0"""
)

HARNESSES = {
    "clauses": Harness(
        clauses,
        [
            "kp(X):-in(A,X),color(A,C),warm(C),C\\=blue,\\+(closeby(A,B),\\+shape(B,'circle')),"
            "at_least(2,O,(in(O,X),near(O,_))).warm(red).near(A,B):-closeby(A,B).on.% note\n",
            ":-threshold(closeby,0.2).kp(X):-x(A)<0.5,distance(A,B)>size(B),"
            "number_of(C,color(_,C))>number_of_groups(P,Q,closeby(P,Q)),even(number_of(O,in(O,X))).",
        ],
        r"not exactly at_most \== /* */ '\x41\' '' -1 _G1 online 'not' image odd =< =:= 1e99 -0.0"
        " 1e999 99999999999999999999",
    ),
    "modes": Harness(
        modes,
        ["modeh(1,kp(+image)).:-modeb(*,in(-object,+image)).modeb(2,color(+object,#color))."],
        "closeby 'a b' 0 -1 % shape not",
    ),
    "declarations": Harness(
        declarations,
        [
            "color:red,'light blue'\nside:left,right\n--\nin:2:object,image\ncolor:2:object,color\n"
            "online:3:object,object,object\n--\nkp:1:image\nsame_color_pair:2:object,object\n"
        ],
        "% # 0 shape closeby -1 ''",
    ),
    "axioms": Harness(
        axioms,
        [
            "a[2.5]:forall X,diag(Y in p,Z in q) where X\\=Y:"
            "not r(X,c)->(exists W in q:s(W)|X=Z)<->s(1). r(c)."
        ],
        "and or iff implies ~ != == weight 1e9 1e99 1e-99 'in' 'forall' 'or' _ ∀ such that",
    ),
    "scenes": Harness(
        scenes,
        [
            '{"scenes":[{"label":true,"split":"val","image_filename":"a.png","objects":[{"box":'
            '[0,0,0.5,1],"color":{"red":0.5},"mass":2,"on":false},{"color":"blue","at":[1,2],'
            '"objectness":0.5}],"relationships":{"near":[[1],[]]}},{"objects":[]}]}',
            '[{"labels":["x","y"],"weather":"sun","speed":3,"objects":[{"size":"big","n":1}]},'
            '{"label":{"x":true},"split":"test","size":"big","objects":[{"size":"small","n":2.5}]}]',
            '[{"class_id":1,"objects":[{"3d_coords":[1,2,3],"shape":"cube"}]},'
            '{"class_id":2,"split":"train","objects":[]}]',
        ],
        rf'{_JSON_WORDS} "rulesight_format" "scene_size"',
    ),
    "coco": Harness(
        coco,
        [
            '{"images":[{"id":1,"file_name":"a.png","width":8,"height":4,"label":["x"]}],'
            '"categories":[{"id":1,"name":"cat","supercategory":"pet"}],"annotations":[{"image_id"'
            ':1,"category_id":1,"bbox":[0,0,2,2],"iscrowd":1,"score":0.9,"attributes":{"age":"2.5"}'
            '},{"image_id":1,"category_id":1,"segmentation":{"size":[4,8],"counts":"52203"}},'
            '{"image_id":1,"category_id":1,"segmentation":[[0,0,2,0,1,3]]}]}',
            '{"images":[{"id":1,"file_name":"a.png","split":"test","sky":"grey"},{"id":2,"label":1}'
            '],"categories":[{"id":1,"name":"cat"}],"annotations":[{"image_id":1,"segments_info":'
            '[{"category_id":1,"bbox":[1,1,2,2],"pose":"left"}]}]}',
        ],
        rf'{_JSON_WORDS} "objects" "relationships" "box" "kind" "crowd"',
    ),
    "yolo": Harness(
        yolo,
        [
            "nc: 2\nnames: [cat, on]\nclasses:\n  cat: {size: small}\n--\n0 0.5 0.5 0.2 0.2\n",
            "names: {0: cat, 1: red square}\n--\n0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.2 0.1 0.2 0.3\n",
        ],
        "kpt_shape box objectness in null nan inf -1 1e9 '' ~ [] {} true 2020-01-01 color",
    ),
    "objects": Harness(
        objects,
        [
            "Title\nimage,x1,y1,x2,y2,class,mass,sealed,score,at,label,split\n"
            'a.png,0,0,4,2,cat,1.5,yes,0.9,"[1,2]",true,train\n'
            'a.png,1,1,2,2,dog,2,no,0.8,"[3,4]",true,train\n',
            "file;bbox;colour;age;label_x;label_y;is_test\na.png;[0,0,4,2];red;1,5;1;0;0\n"
            "a.png;[1,1,2,2];blue;2;1;0;0\nb.png;;;;0;1;1\n",
            "scene,cx,cy,w,h,label\na.png,0.5,0.5,0.2,0.2,cat\na.png,0.2,0.2,0.1,0.1,dog\n",
        ],
        rf"{_TABLE_WORDS} box width height image_width x y objectness kind {{'a':1}} 5% total",
    ),
    "labels": Harness(
        labels,
        [
            "Title\nfile,label,split\na.png,a;b,train\nx/b.png,b,test\n",
            "id\tcat\tdog\na\t1\t0\nb\tno\tyes\n",
            "a.png,true\nb.png,false\n",
        ],
        rf"{_TABLE_WORDS} tags label1 label2 is_valid image_id class .. \ ['a']",
    ),
}


def main() -> None:
    import atheris

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=HARNESSES)
    parser.add_argument("seconds", type=int)
    options = parser.parse_args()
    harness, failures = HARNESSES[options.parser], set()
    import torch  # noqa: F401 (loaded first, so that it is not instrumented)

    with atheris.instrument_imports(include=["rulesight"]):
        harness.run(harness.samples[0])

    def run(data: bytes) -> None:
        text = data.decode(errors="ignore")
        try:
            harness.run(text)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            place = f"{frame.filename}:{frame.lineno}"
            if (failure := (place, str(error)[-30:])) not in failures:
                failures.add(failure)
                print(f"FAILED {place}: {error!r}\n  on {text!r}", flush=True)

    def mutated(data: bytes, longest: int, seed: int) -> bytes:
        chance = random.Random(seed)
        if chance.random() < 0.2:
            return atheris.Mutate(data, longest)
        text = chance.choice([data.decode(errors="ignore"), chance.choice(harness.samples)])
        return harness.edited(text, chance).encode()[:longest]

    flags = [
        f"-max_total_time={options.seconds}",
        "-timeout=10",
        "-len_control=0",
        "-mutate_depth=1",
    ]
    atheris.Setup([sys.argv[0], *flags], run, custom_mutator=mutated)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
