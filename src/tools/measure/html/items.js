// The list of items. The address's fragment holds the filters, so links, reloading and Back all agree with the list.

const PAGE_SIZE = 100;
const FILTERS = { corpus: "all corpora", route: "all routes", kind: "all outcomes", tag: "all tags", versus: "against the bare model" };

function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

const stories = (await unpack(data.stories)).map((story) => story.toLowerCase());
let matching = [];

function pointAtWords(body, step) {
  const [start, end] = [Number(step.dataset.start), Number(step.dataset.end)];
  for (const piece of body.querySelectorAll("[data-at]")) {
    piece.classList.toggle("pointed", start <= piece.dataset.at && piece.dataset.at < end);
  }
  const [first, text] = [body.querySelector(".pointed"), body.querySelector(".item")];
  if (first) text.scrollTop = first.offsetTop - text.clientHeight / 3;
}

function showExchanges(body, title, exchanges) {
  for (const { messages, reply, verdict } of exchanges) {
    const turns = messages.map(({ role, content }) => `${role}: ${content}`);
    add(body, "h3", title);
    add(body, "pre", [...turns, `reply: ${reply}`, verdict].join("\n\n"));
  }
}

async function showDetail(item, body) {
  const line = (pairs) => add(body, "p", pairs.filter(([, text]) => text).map((pair) => pair.join(": ")).join(" · "));
  const names = line([["Id", item.id], ["Corpus", item.corpus], ["Route", item.route], ["Tags", item.tag.join(", ")]]);
  names.append(" · ");
  add(names, "a", "Link").href = `#item=${item.number + 1}`;
  line([[item.status === "unresolved" ? "Guess" : "Answer", item.choice], ["Label", item.label], ["Bare model", item.bare]]);
  line([["Reason", item.reason]]);
  const detail = (await unpack(data.bundles[Math.floor(item.number / data.bundleSize)]))[item.number % data.bundleSize];
  if (!detail) return;
  add(body, "div").innerHTML = detail.explanation;
  for (const kind of ["mouseover", "focusin"]) {
    body.addEventListener(kind, ({ target }) => target.matches("q") && pointAtWords(body, target));
  }
  // A click on a step's words points at them, and does not fold the step.
  body.addEventListener("click", (event) => event.target.matches("q") && event.preventDefault());
  showExchanges(body, "Exchange with the model", detail.exchanges);
  showExchanges(body, "Exchange with the bare model", detail.bare_exchanges);
}

// Returns the entries that it has added.
function showMore() {
  const list = byId("items");
  const entries = matching.slice(list.childElementCount, list.childElementCount + PAGE_SIZE).map((item) => {
    const entry = add(list, "details");
    const summary = add(entry, "summary");
    add(summary, "b", item.kind).style.borderColor = COLOURS[item.kind];
    summary.append(item.question ?? item.reason);
    add(summary, "small", item.id);
    entry.addEventListener("toggle", () => showDetail(item, add(entry, "div")), { once: true });
    return entry;
  });
  byId("more").hidden = list.childElementCount === matching.length;
  return entries;
}

function fits(item, wanted, words) {
  if (wanted.has("item")) return item.number + 1 === Number(wanted.get("item"));
  const text = [item.id, item.question, item.choice, item.label, item.reason].join(" ").toLowerCase();
  const has = (key) => !wanted.get(key) || [item[key]].flat().includes(wanted.get(key));
  return Object.keys(FILTERS).every(has) && words.every((word) => text.includes(word) || stories[item.story]?.includes(word));
}

function showAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const key of ["search", ...Object.keys(FILTERS)]) {
    if (byId(key).value !== (wanted.get(key) ?? "")) byId(key).value = wanted.get(key) ?? "";
  }
  const words = byId("search").value.toLowerCase().split(/\s+/);
  matching = items.filter((item) => fits(item, wanted, words.filter(Boolean)));
  byId("count").textContent = `${matching.length} of ${items.length}`;
  byId("all").hidden = matching.length === items.length;
  byId("items").replaceChildren();
  const [first] = showMore();
  if (first && wanted.has("item")) {
    first.open = true;
    byId("items-title").scrollIntoView();
  }
}

// Each choice is a step in the history, but each letter of a search is not.
function changeAddress({ target }) {
  const chosen = ["search", ...Object.keys(FILTERS)].map((key) => [key, byId(key).value]).filter(([, value]) => value);
  const isTyping = target.id === "search";
  history[isTyping && history.state?.isTyping ? "replaceState" : "pushState"]({ isTyping }, "", `#${new URLSearchParams(chosen)}`);
  showAddress();
}

for (const [key, all] of Object.entries(FILTERS)) {
  add(byId(key), "option", all).value = "";
  distinct(key).sort().forEach((value) => (add(byId(key), "option", value).value = value));
  byId(key).hidden = byId(key).length === 1;
  byId(key).addEventListener("input", changeAddress);
}
byId("search").addEventListener("input", changeAddress);
byId("more").addEventListener("click", () => showMore()[0].firstChild.focus());
addEventListener("popstate", showAddress);
showAddress();
