// The data, and what the summary and the list of items both use.

const COLOURS = {
  "rules, right": "#3a7fcc", "rules, wrong": "#d2453b", "rules": "#7fa8d6",
  "model, right": "#2f9e8f", "model, wrong": "#e8853a", "model": "#93cfc7",
  "unresolved": "#aab2be", "error": "#8a4fb8",
};

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const items = data.items.map((item, number) => {
  const isGraded = item.right !== null && (item.status === "rules" || item.status === "model");
  const kind = isGraded ? `${item.status}, ${item.right ? "right" : "wrong"}` : item.status;
  return { ...item, number, kind, route: item.route ?? "(none)" };
});
const distinct = (key) => [...new Set(items.flatMap((item) => item[key] ?? []))];

function add(parent, tag, text = "") {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  return element;
}

