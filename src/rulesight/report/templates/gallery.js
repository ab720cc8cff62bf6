// Users' text enters the page only as text nodes.
"use strict";
const PAGE = 24, GRID = 1000, HOLDS = "#0b7a4b", FAILS = "#c2185b";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const examples = data.examples.map(
  ([name, split, given, predicted, probability, objects, relations, lines, clear, blamed], index) => ({
    name, split: data.texts[split], given, predicted, probability, objects, relations, lines, clear,
    blamed, thumbnail: data.thumbnails[index], wrong: given >= 0 && given !== predicted,
  }));
let matches = examples, first = 0;

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function drawn(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  made.append(...children);
  return made;
}

function outline([kind, x1, y1, x2, y2]) {
  const [, shape, shade] = data.kinds[kind];
  const points = data.polygons[shape].map(([x, y]) => [x1 + x * (x2 - x1), y1 + y * (y2 - y1)]);
  return drawn("polygon", { points: points.join(" "), fill: `rgb(${shade})` });
}

function mark(example, index, colour) {
  const [, x1, y1, x2, y2] = example.objects[index];
  if (x1 === undefined) return [];
  const frame = { x: x1 - 12, y: y1 - 12, width: x2 - x1 + 24, height: y2 - y1 + 24, rx: 12 };
  const tag = { x: x1 > 70 ? x1 - 18 : x2 + 18, y: Math.max(y1 + 30, 56), fill: colour,
    "text-anchor": x1 > 70 ? "end" : "start", "font-size": 64, "font-weight": 700,
    stroke: "white", "stroke-width": 14, "paint-order": "stroke" };
  return [drawn("rect", { ...frame, fill: "none", stroke: colour, "stroke-width": 10 }),
    drawn("text", tag, String(index))];
}

function picture(example) {
  const placed = example.objects.filter((one) => one.length > 1), whole = { width: GRID, height: GRID };
  if (!example.thumbnail && !placed.length) return "";
  const backdrop = example.thumbnail
    ? [drawn("image", { ...whole, href: example.thumbnail, preserveAspectRatio: "xMinYMin" })]
    : [drawn("rect", { ...whole, fill: "#e2e4e8" }), ...placed.map(outline)];
  const svg = drawn("svg", { viewBox: `0 0 ${GRID} ${GRID}` }, ...backdrop,
    ...example.clear.flatMap((index) => mark(example, index, HOLDS)),
    ...example.blamed.flatMap((index) => mark(example, index, FAILS)));
  return element("div", "picture", svg, example.thumbnail ? "" : "Drawn from its objects");
}

function proof({ lines }) {
  const tree = element("div", "proof");
  for (let i = 0; i < lines.length; i += 4) {
    const [depth, text, truth, note] = lines.slice(i, i + 4), holds = truth > GRID / 2;
    const value = text ? `${holds ? "✓" : "✗"} ${(truth / GRID).toFixed(2)} ` : "";
    tree.append(element("div", holds ? "" : "fails", element("b", "", value),
      "  ".repeat(depth) + data.texts[text] + (note ? `  % ${data.texts[note]}` : "")));
  }
  return tree;
}

function card(example) {
  const { name, split, given, predicted, probability, objects, relations } = example;
  const label = given < 0 ? "no label" : `labelled ${data.classes[given]}`;
  const listing = objects.map(([kind], index) => `obj${index}: ${data.kinds[kind][0]}`);
  const text = element("div", "text",
    element("p", "", element("b", "", `${data.classes[predicted]} (${probability.toFixed(3)})`),
      ` · ${label}${split ? ` · ${split}` : ""}`),
    element("p", "faint name", name), proof(example),
    element("details", "faint", element("summary", "", `${objects.length} objects`),
      element("pre", "", [...listing, ...relations].join("\n"))));
  return element("div", `card example${example.wrong ? " error" : ""}`, picture(example), text);
}

function turnTo(start) {
  first = start;
  const shown = matches.slice(first, first + PAGE), last = first + shown.length;
  byId("cards").replaceChildren(...shown.map(card));
  byId("count").textContent = last ? `${first + 1}–${last} of ${matches.length}` : "Nothing matches";
  byId("previous").disabled = first === 0;
  byId("next").disabled = last === matches.length;
}

function filter() {
  const errors = byId("errors").checked;
  const [split, label, name] = ["split", "label", "name"].map((id) => byId(id).value);
  matches = examples.filter((one) => (!errors || one.wrong) && one.name.includes(name)
    && (!split || (one.split || "train") === split) && (!label || one.predicted === Number(label)));
  turnTo(0);
}

byId("filters").addEventListener("input", filter);
byId("previous").addEventListener("click", () => turnTo(first - PAGE));
byId("next").addEventListener("click", () => turnTo(first + PAGE));
for (const link of document.querySelectorAll(".find")) {
  link.addEventListener("click", () => {
    byId("errors").checked = false;
    byId("split").value = byId("label").value = "";
    byId("name").value = link.textContent;
    filter();
  });
}
filter();
