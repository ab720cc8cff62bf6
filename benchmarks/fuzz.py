"""Fuzzes one parser with atheris. Only a RulesightError may come out of it.

Run as ``python benchmarks/fuzz.py clauses 600``, after ``pip install atheris``. An input that
fails is saved in the working folder as ``crash-*`` or ``timeout-*``.
"""

import argparse
import contextlib
import json
import re
import sys
import tempfile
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

    parsed = parse_axioms(text)
    assert parse_axioms("\n".join(map(str, parsed))) == parsed


def scenes(text: str) -> None:
    from rulesight.data.scenes_file import read_scenes, write_scenes

    with tempfile.TemporaryDirectory() as folder:
        given, written = Path(folder, "given.json"), Path(folder, "written.json")
        given.write_text(text, encoding="utf-8")
        write_scenes(read_scenes(given), written)


def _load(files: dict[str, str], data: str, labels: str | None = None) -> None:
    """Reads these files from a folder that also has a picture, and writes the scenes again."""
    from PIL import Image

    from rulesight.data.loader import Loader
    from rulesight.data.scenes_file import read_scenes, write_scenes

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "data")
        folder.mkdir()
        Image.new("RGB", (8, 4)).save(folder / "a.png")
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
        loaded = Loader().load(folder / data, labels and folder / labels)
        write_scenes(loaded, folder / "written.json")
        assert [*read_scenes(folder / "written.json").counts] == [*loaded.counts]


def coco(text: str) -> None:
    _load({"coco.json": text}, "coco.json")


def yolo(text: str) -> None:
    """The names and classes of a data.yaml, a line of dashes, and a label file."""
    settings, _, rows = text.partition("--\n")
    if not re.search(r"path|train|val|test|\\", settings):  # they would lead out of the folder
        _load({"data.yaml": f"train: .\n{settings}", "a.txt": rows}, "data.yaml")


def objects(text: str) -> None:
    _load({"objects.csv": text}, "objects.csv")


def labels(text: str) -> None:
    records = [{"image_filename": name, "objects": []} for name in ("a.png", "x/b.png")]
    _load({"scenes.json": json.dumps(records), "labels.csv": text}, "scenes.json", "labels.csv")


class Harness(NamedTuple):
    """``sample`` is a valid input, and ``words`` are more pieces to build inputs from."""

    read: Callable[[str], None]
    sample: str
    words: str

    @property
    def pieces(self) -> list[str]:
        """The sample's words and signs, which join to give it back."""
        return re.findall(r'"[^"]*"|\d+\.\d+|\w+|:-|\\[+=]|<?->|--\n|.', self.sample, re.DOTALL)

    def run(self, text: str) -> None:
        from rulesight.errors import RulesightError

        with warnings.catch_warnings(action="ignore"), contextlib.suppress(RulesightError):
            self.read(text)


HARNESSES = {
    "clauses": Harness(
        clauses,
        "kp(X):-in(A,X),color(A,C),warm(C),C\\=blue,\\+(closeby(A,B),\\+shape(B,'circle')),"
        "at_least(2,O,(in(O,X),near(O,_))).warm(red).near(A,B):-closeby(A,B).on.% note\n"
        ":-threshold(closeby,0.2).kp(X):-x(A)<0.5,distance(A,B)>size(B),"
        "number_of(C,color(_,C))>number_of_groups(P,Q,near(P,Q)),even(number_of(O,in(O,X))).",
        r"not exactly at_most \== /* */ '\x41\' '' -1 _G1 online 'not' image odd =< =:= 1e99 -0.0",
    ),
    "modes": Harness(
        modes,
        "modeh(1,kp(+image)).:-modeb(*,in(-object,+image)).modeb(2,color(+object,#color)).",
        "closeby 'a b' 0 -1 % shape not",
    ),
    "declarations": Harness(
        declarations,
        "color:red,'light blue'\nside:left,right\n--\nin:2:object,image\ncolor:2:object,color\n"
        "online:3:object,object,object\n--\nkp:1:image\nsame_color_pair:2:object,object\n",
        "% # 0 shape closeby -1 ''",
    ),
    "axioms": Harness(
        axioms,
        "a[2.5]:forall X,diag(Y in p,Z in q) where X\\=Y:not r(X,c)->(exists W:s(W)|X=Z)<->t.",
        "and or iff implies ~ != == weight 1e9 'in' 'forall' 'or' _ ∀ such that",
    ),
    "scenes": Harness(
        scenes,
        '{"scenes":[{"label":true,"split":"val","image_filename":"a.png","objects":[{"box":'
        '[0,0,0.5,1],"color":{"red":0.5},"mass":2,"on":false},{"color":"blue","at":[1,2],'
        '"objectness":0.5}],"relationships":{"near":[[1],[]]}},{"objects":[]}]}',
        r'null NaN 1e39 -1 [] {} "" "in" "true" "1.5" "\ud800" "\u0000" "rulesight_format"',
    ),
    "coco": Harness(
        coco,
        '{"images":[{"id":1,"file_name":"a.png","width":8,"height":4,"label":["x"]}],"categories":'
        '[{"id":1,"name":"cat","supercategory":"pet"}],"annotations":[{"image_id":1,"category_id":1'
        ',"bbox":[0,0,2,2],"iscrowd":1,"score":0.9,"attributes":{"age":"2.5"}},{"image_id":1,'
        '"category_id":1,"segmentation":{"size":[4,8],"counts":"52203"}},{"image_id":1,'
        '"category_id":1,"segmentation":[[0,0,2,0,1,3]]}]}',
        r'null NaN 1e39 1e999 -1 0 [] {} "" "segments_info" "split" "in" "\u0000" "\ud800" true',
    ),
    "yolo": Harness(
        yolo,
        "nc: 2\nnames: [cat, on]\nclasses:\n  cat: {size: small}\n--\n"
        "0 0.5 0.5 0.2 0.2\n1 0.1 0.1 0.2 0.1 0.2 0.3\n",
        "kpt_shape box objectness in null nan inf -1 1e9 '' ~",
    ),
    "objects": Harness(
        objects,
        "Title\nimage,x1,y1,x2,y2,class,mass,sealed,score,at,label,split\na.png,0,0,4,2,cat,1.5,yes,"
        '0.9,"[1,2]",true,train\na.png,1,1,2,2,dog,2,no,0.8,"[3,4]",true,train\n',
        r"""; " | bbox box width height cx cy x y w h labels nan inf 1e999 -1 n/a {'a':1} in #""",
    ),
    "labels": Harness(
        labels,
        "Title\nfile,label,cat,split\na.png,a;b,,train\nx/b.png,b,,test\n",
        r"""; " | [ ] ' labels tags label1 label2 is_valid true 1 0 1.0 nan none id .. \ #""",
    ),
}


def main() -> None:
    import atheris

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parser", choices=HARNESSES)
    parser.add_argument("seconds", type=int)
    options = parser.parse_args()
    harness = HARNESSES[options.parser]
    import torch  # noqa: F401 (loaded first, so that it is not instrumented)

    with atheris.instrument_imports(include=["rulesight", "lark"]):
        harness.run(harness.sample)
        _grounding()
    with tempfile.TemporaryDirectory() as folder:
        corpus, dictionary = Path(folder, "corpus"), Path(folder, "words")
        corpus.mkdir()
        (corpus / "sample").write_text(harness.sample, encoding="utf-8")
        words = sorted({*harness.pieces, *harness.words.split()})
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in words)
        dictionary.write_text("".join(f'"{word}"\n' for word in escaped))
        flags = [f"-max_total_time={options.seconds}", f"-dict={dictionary}", "-timeout=10"]
        atheris.Setup(
            [sys.argv[0], str(corpus), *flags],
            lambda data: harness.run(data.decode(errors="ignore")),
        )
        atheris.Fuzz()


if __name__ == "__main__":
    main()
