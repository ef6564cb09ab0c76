// The tables and the plots.

const LONGEST_OPEN_TABLE = 12;

function drawTables() {
  const { rules, model } = data.about;
  byId("about").textContent = `Rules: ${rules} · Model: ${model ?? "none"} · Items: ${items.length} · Errors: ${data.errors}`;
  for (const [header, rows] of data.tables) {
    let holder = byId("tables");
    if (rows.length > LONGEST_OPEN_TABLE && header[0] === "tag") {
      holder = add(holder, "details");
      add(holder, "summary", `By tag: ${rows.length} rows`);
    }
    const table = add(holder, "table");
    [header, ...rows].forEach((cells, number) => {
      const row = add(table, "tr");
      cells.forEach((cell) => add(row, number ? "td" : "th", cell));
    });
  }
  data.notes.forEach((note) => add(byId("notes"), "p", note));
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
  const labelled = items.flatMap((item) => item.unaided ?? []).filter((item) => item.right !== null);
  const confidence = (item) => (item.status === "rules" ? 2e9 + (item.margin ?? 1e9) : item.margin ?? -1);
  const ranked = labelled.filter((item) => item.hasChoice);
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
    draw("line", { x1: x(0), x2: x(1), y1: y(precision), y2: y(precision) });
    draw("text", { x: 40, y: y(precision) + 4, "text-anchor": "end" }, precision.toFixed(3));
    draw("text", { x: x(step), y: 170, "text-anchor": "middle" }, step);
  }
  draw("text", { x: x(0.5), y: 186, "text-anchor": "middle" }, "share of items answered or guessed");
  const colour = COLOURS["rules, right"];
  const line = [...points.slice(0, 1).map(([, first]) => [0, first]), ...points];
  draw("polyline", { points: line.map(([a, b]) => `${x(a)},${y(b)}`).join(" "), fill: "none", stroke: colour, "stroke-width": 2 });
}

drawTables();
drawBars();
drawCurve();

