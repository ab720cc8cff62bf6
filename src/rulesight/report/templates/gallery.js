// Users' text enters the page only as text nodes.
"use strict";
const PAGE = 24, GRID = 1000, HOLDS = "#0b7a4b", FAILS = "#c2185b";
const byId = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
const plain = (text) => text.normalize("NFKC").toLowerCase().replaceAll("\\", "/").replace(/\s/g, "");
const data = JSON.parse(byId("data").textContent);
const withoutRule = new Set(data.without_rule);
const examples = data.examples.map(
  ([place, about, given, predicted, probability, lines, clear, blamed], index) => {
    const [scene, split, objects, relations, groups] = data.scenes[place];
    const name = about.length ? `${scene} (${about.map((one) => `obj${one}`).join(", ")})` : scene;
    return {
      name, split: data.texts[split], given, predicted, probability, objects, relations, lines, clear,
      blamed, thumbnail: data.thumbnails[place], wrong: given >= 0 && given !== predicted,
      groups, plainName: plain(name), withoutRule: withoutRule.has(index),
    };
  });
// The controls and the list are both drawn from the view, which each history entry keeps.
const EVERYTHING = { errors: false, split: "", label: "", name: "", first: 0 };
let view = EVERYTHING;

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
  // Tags point away from the other marked objects, which are often close by.
  const lefts = [...example.clear, ...example.blamed].map((one) => example.objects[one][1] ?? x1);
  const onLeft = x2 > GRID - 90 || (x1 > 90 && 2 * x1 <= Math.min(...lefts) + Math.max(...lefts));
  const tag = { x: onLeft ? x1 - 18 : x2 + 18, y: Math.max(y1 + 30, 56), fill: colour,
    "text-anchor": onLeft ? "end" : "start", "font-size": 64, "font-weight": 700,
    stroke: "white", "stroke-width": 14, "paint-order": "stroke" };
  return [drawn("rect", { ...frame, fill: "none", stroke: colour, "stroke-width": 10 }),
    drawn("text", tag, String(index))];
}

function groupLines(example, pairs, group) {
  const centre = ([, x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
  const d = pairs.map((pair) => `M${pair.map((one) => centre(example.objects[one])).join("L")}`).join("");
  const shade = data.group_shades[group % data.group_shades.length];
  return [["white", 12], [shade, 6]].map(([stroke, width]) =>
    drawn("path", { d, stroke, "stroke-width": width, "stroke-linecap": "round" }));
}

function picture(example) {
  const placed = example.objects.filter((one) => one.length > 1), whole = { width: GRID, height: GRID };
  if (!example.thumbnail && !placed.length) return "";
  const backdrop = example.thumbnail
    ? [drawn("image", { ...whole, href: example.thumbnail, preserveAspectRatio: "xMinYMin" })]
    : [drawn("rect", { ...whole, fill: "#e2e4e8" }), ...placed.map(outline)];
  const svg = drawn("svg", { viewBox: `0 0 ${GRID} ${GRID}` }, ...backdrop,
    ...example.groups.flatMap((pairs, group) => groupLines(example, pairs, group)),
    ...example.clear.flatMap((index) => mark(example, index, HOLDS)),
    ...example.blamed.flatMap((index) => mark(example, index, FAILS)));
  const button = Object.assign(element("button", "enlarge", svg), { title: "Enlarge" });
  return element("div", "picture", button, example.thumbnail ? "" : "Drawn from its objects");
}

function proof({ lines }) {
  const tree = element("div", "proof");
  for (let i = 0; i < lines.length; i += 4) {
    const [depth, text, truth, note] = lines.slice(i, i + 4), holds = truth > GRID / 2;
    const value = text ? `${holds ? "✓" : "✗"} ${(truth / GRID).toFixed(2)} ` : "";
    const literal = element("span", "", data.texts[text],
      note ? element("i", "", ` % ${data.texts[note]}`) : "");
    literal.style.setProperty("--depth", depth);
    tree.append(element("div", holds ? "" : "fails", element("b", "", value), literal));
  }
  return tree;
}

function card(example) {
  const { name, split, given, predicted, probability, objects, relations } = example;
  const label = given < 0 ? "no label" : `labelled ${data.classes[given]}`;
  // Classes that are true or false come in pairs, the true one second.
  const chanceOf = data.classes[data.binary ? predicted | 1 : predicted];
  const listing = objects.map(([kind], index) => `obj${index}: ${data.kinds[kind][0]}`);
  const text = element("div", "text",
    element("p", "", "Predicted ", element("b", "", data.classes[predicted]),
      `${example.withoutRule ? ", as no rule applies" : ""} · ${label}${split ? ` · ${split}` : ""}`),
    element("p", "faint", `Probability ${probability.toFixed(3)} that the label is ${chanceOf}`),
    element("p", "faint name", name), proof(example),
    element("details", "faint", element("summary", "", `${objects.length} object${objects.length === 1 ? "" : "s"}`),
      element("pre", "", [...listing, ...relations].join("\n"))));
  return element("div", `card example${example.wrong ? " error" : ""}`, picture(example), text);
}

// A name in quotes must match whole.
function matching({ errors, split, label, name }) {
  const whole = name.match(/^"(.*)"$/s)?.[1], part = plain(name);
  return examples.filter((one) => (!errors || one.wrong)
    && (whole ? one.name === whole : one.plainName.includes(part))
    && (!split || one.split === split) && (!label || one.predicted === Number(label)));
}

function show(wanted) {
  const matches = matching(wanted);
  view = wanted.first < matches.length ? wanted : { ...wanted, first: 0 };
  byId("errors").checked = view.errors;
  for (const id of ["split", "label", "name"]) if (byId(id).value !== view[id]) byId(id).value = view[id];
  const shown = matches.slice(view.first, view.first + PAGE), last = view.first + shown.length;
  byId("cards").replaceChildren(...shown.map(card));
  const count = last ? `${view.first + 1}–${last} of ${matches.length}` : "Nothing matches";
  for (const one of all(".count")) one.textContent = count;
  for (const one of all(".previous")) one.disabled = view.first === 0;
  for (const one of all(".next")) one.disabled = last === matches.length;
  history.replaceState(view, "");
}

function turn(pages) {
  show({ ...view, first: view.first + pages * PAGE });
  byId("gallery").scrollIntoView();
}

function find(link) {
  history.pushState(null, "", "#gallery");
  show({ ...EVERYTHING, name: `"${link.textContent}"` });
  byId("gallery").scrollIntoView();
}

function enlarge(button) {
  byId("enlarged").firstChild.replaceChildren(button.firstChild.cloneNode(true));
  byId("enlarged").showModal();
}

const CLICKS = {
  ".previous": () => turn(-1), ".next": () => turn(1), ".find": find, ".enlarge": enlarge,
  "#enlarged": (dialog) => dialog.close(),
};
document.addEventListener("click", (event) => {
  for (const [selector, act] of Object.entries(CLICKS)) {
    const target = event.target.closest(selector);
    if (target) {
      event.preventDefault();
      act(target);
    }
  }
});
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("filters").addEventListener("input", () => show({
  errors: byId("errors").checked, split: byId("split").value, label: byId("label").value,
  name: byId("name").value, first: 0,
}));
addEventListener("popstate", () => show(history.state ?? view));
show(history.state ?? view);
