"use strict";

const PAGE_SIZE = 100;
const COLOURS = {
  "rules, right": "#2467b3", "rules, wrong": "#c8372d", "rules": "#7fa8d6",
  "model, right": "#2f9e8f", "model, wrong": "#e8853a", "model": "#93cfc7",
  "unresolved": "#c3c9d2", "error": "#30343b",
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const items = data.items.map(([id, corpus, route, status, right, choice, reason, margin, question], number) => {
  const isGraded = right !== null && (status === "rules" || status === "model");
  const kind = isGraded ? `${status}, ${right ? "right" : "wrong"}` : status;
  const text = [id, question, choice, reason].join(" ").toLowerCase();
  return { number, id, corpus, route: route ?? "(none)", status, right, choice, reason, margin, question, kind, text };
});
const distinct = (key) => [...new Set(items.map((item) => item[key]))];

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

function drawTables() {
  for (const [header, rows] of data.tables) {
    const table = add(byId("tables"), "table");
    [header, ...rows].forEach((cells, number) => {
      const row = add(table, "tr");
      cells.forEach((cell) => add(row, number ? "td" : "th", cell));
    });
  }
}

function drawBars() {
  const kinds = Object.keys(COLOURS).filter((kind) => items.some((item) => item.kind === kind));
  for (const corpus of distinct("corpus")) {
    const row = add(byId("bars"), "div");
    row.className = "bar";
    add(row, "span", corpus);
    const bar = add(row, "div");
    for (const kind of kinds) {
      const count = items.filter((item) => item.corpus === corpus && item.kind === kind).length;
      Object.assign(add(bar, "span"), { title: `${kind}: ${count}` }).style.cssText = `flex: ${count}; background: ${COLOURS[kind]}`;
    }
  }
  for (const kind of kinds) {
    const entry = add(byId("legend"), "span");
    add(entry, "i").style.background = COLOURS[kind];
    entry.append(kind);
  }
}

// Answers come before guesses, and within each, wider margins come first.
function curvePoints() {
  const labelled = items.filter((item) => item.right !== null);
  const confidence = (item) => (item.status === "rules" ? 2e9 + (item.margin ?? 1e9) : item.margin ?? -1);
  const ranked = labelled.filter((item) => item.choice !== null && item.status !== "model");
  ranked.sort((a, b) => confidence(b) - confidence(a));
  let right = 0;
  return ranked.flatMap((item, number) => {
    right += item.right;
    const isTied = number + 1 < ranked.length && confidence(ranked[number + 1]) === confidence(item);
    return isTied ? [] : [[(number + 1) / labelled.length, right / (number + 1)]];
  });
}

function drawCurve() {
  const svg = byId("curve");
  const draw = (tag, attributes, text = "") => {
    const shape = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    Object.entries(attributes).forEach(([name, value]) => shape.setAttribute(name, value));
    shape.textContent = text;
  };
  const points = curvePoints();
  const floor = Math.min(0.9, Math.floor(10 * points.reduce((least, [, y]) => Math.min(least, y), 1)) / 10);
  const x = (coverage) => 45 + 420 * coverage;
  const y = (precision) => 10 + (145 * (1 - precision)) / (1 - floor);
  for (const step of [0, 0.25, 0.5, 0.75, 1]) {
    const precision = floor + step * (1 - floor);
    draw("line", { x1: x(0), x2: x(1), y1: y(precision), y2: y(precision), stroke: "#e0e4ea" });
    draw("text", { x: 40, y: y(precision) + 4, "text-anchor": "end" }, precision.toFixed(3));
    draw("text", { x: x(step), y: 170, "text-anchor": "middle" }, step);
  }
  draw("text", { x: x(0.5), y: 186, "text-anchor": "middle" }, "share of items answered or guessed");
  const colour = COLOURS["rules, right"];
  const line = [...points.slice(0, 1).map(([, first]) => [0, first]), ...points];
  draw("polyline", { points: line.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), fill: "none", stroke: colour, "stroke-width": 2 });
}

async function detailOf(item) {
  const bytes = Uint8Array.from(atob(data.bundles[Math.floor(item.number / data.bundleSize)]), (c) => c.charCodeAt(0));
  const bundle = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  return bundle[item.number % data.bundleSize];
}

async function open(item, body) {
  const detail = await detailOf(item);
  const section = (title, tag, text) => text && add(body, "h3", title) && add(body, tag, text);
  section(item.status === "unresolved" ? "Guess" : "Answer", "p", item.choice);
  section("Label", "p", detail?.label);
  section("Reason", "p", item.reason);
  add(body, "div").innerHTML = detail?.explanation ?? "";
  for (const { messages, reply, verdict } of detail?.exchanges ?? []) {
    const turns = messages.map(({ role, content }) => `${role}: ${content}`);
    section("Model exchange", "pre", [...turns, `reply: ${reply}`, verdict].join("\n\n"));
  }
}

let matching = [];

function showMore() {
  const list = byId("items");
  for (const item of matching.slice(list.childElementCount, list.childElementCount + PAGE_SIZE)) {
    const entry = add(list, "details");
    const summary = add(entry, "summary");
    add(summary, "b", item.kind).style.borderColor = COLOURS[item.kind];
    summary.append(item.question ?? item.reason);
    add(summary, "small", item.id);
    entry.addEventListener("toggle", () => open(item, add(entry, "div")), { once: true });
  }
  byId("more").hidden = list.childElementCount === matching.length;
}

const FILTERS = { corpus: "all corpora", route: "all routes", kind: "all outcomes" };

function filter() {
  const words = byId("search").value.toLowerCase();
  const chosen = Object.keys(FILTERS).map((key) => [key, byId(key).value]).filter(([, value]) => value);
  matching = items.filter((item) => item.text.includes(words) && chosen.every(([key, value]) => item[key] === value));
  byId("count").textContent = `${matching.length} of ${items.length}`;
  byId("items").replaceChildren();
  showMore();
}

for (const [key, all] of Object.entries(FILTERS)) {
  add(byId(key), "option", all).value = "";
  distinct(key).forEach((value) => (add(byId(key), "option", value).value = value));
  byId(key).addEventListener("input", filter);
}
byId("search").addEventListener("input", filter);
byId("more").addEventListener("click", showMore);
drawTables();
drawBars();
drawCurve();
filter();
