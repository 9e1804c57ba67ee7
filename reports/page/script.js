"use strict";
// The examples and comparison views. All state lives in the address after the #,
// so any view can be linked to. Text reaches the page only as text nodes.

const pageSize = 40; // list items that are added at a time
const largestDiff = 4e6; // the most pairs of tokens that are aligned
const byId = (id) => document.getElementById(id);
const blocks = new Map();
let state = new URLSearchParams();
let shown = []; // the positions of the examples that pass the filters

/** Parses a block of embedded data on its first use. */
function block(id) {
  if (!blocks.has(id)) blocks.set(id, JSON.parse(byId(id).textContent));
  return blocks.get(id);
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat().filter((child) => child || child === 0));
  return node;
}

const plural = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const words = (name) => name.replaceAll("_", " ");
const capitalized = (text) => text[0].toUpperCase() + text.slice(1);

/** Returns what the state selects, with defaults for what it leaves out. */
function selection() {
  const { datasets, verdicts } = block("index");
  const place = (key, list, fallback) => (state.has(key) && list[state.get(key)] ? Number(state.get(key)) : fallback);
  const comparing = state.get("view") === "compare";
  const d = place("dataset", datasets, comparing ? Math.max(0, datasets.findIndex((one) => one.systems.length > 1)) : 0);
  const dataset = datasets[d];
  const system = (s) => ({
    place: s,
    name: dataset.systems[s].name,
    verdict: (i) => verdicts[dataset.systems[s].verdicts[i]],
    answer: (i) => block(`answers-${d}-${s}`)[i],
  });
  const first = place("system", dataset.systems, 0);
  const chosen = comparing ? [first, place("other", dataset.systems, (first + 1) % dataset.systems.length)] : [first];
  return { d, dataset, comparing, examples: block(`examples-${d}`), systems: chosen.map(system), all: dataset.systems.map((_, s) => system(s)) };
}

function update(changes) {
  for (const [key, value] of Object.entries(changes)) value === "" ? state.delete(key) : state.set(key, value);
  history.replaceState(null, "", `#${state}`);
}

function drawFilters() {
  const { d, dataset, comparing, systems } = selection();
  const { datasets, verdicts } = block("index");
  const choice = (label, name, options, value = state.get(name) ?? "") => {
    const select = element("select", { name }, options.map(([key, text]) => element("option", { value: key }, text)));
    select.value = value;
    return element("label", {}, label, select);
  };
  const numbered = (list) => list.map((item, i) => [i, item.name]);
  const any = ["", "any"];
  const outcomes = [any, ["wrong", "not a match"], ...verdicts.map((verdict) => [verdict, words(verdict)]), ["strict", "match, but not strictly"], ["links", "links missed"]];
  byId("filters").replaceChildren(
    ...[
      datasets.length > 1 && choice("Data set", "dataset", numbered(datasets), d),
      choice("System", "system", numbered(dataset.systems), systems[0].place),
      comparing ? choice("Against", "other", numbered(dataset.systems), systems[1].place) : choice("Verdict", "verdict", outcomes),
      ...Object.entries(dataset.slices).map(([dimension, slices]) => choice(capitalized(dimension), dimension, [any, ...slices.map(({ name }) => [name, name])])),
      element("label", {}, "Search", element("input", { name: "search", type: "search", placeholder: "question, SQL, reason or #index", value: state.get("search") ?? "" })),
    ].filter(Boolean),
  );
}

/** Returns the positions of the examples in the chosen slices that hold every word searched for. */
function matching({ dataset, examples, systems }) {
  let positions = examples.map((_, i) => i);
  for (const [dimension, slices] of Object.entries(dataset.slices)) {
    const slice = slices.find(({ name }) => name === state.get(dimension));
    const indexes = new Set(slice?.indexes);
    if (slice) positions = positions.filter((i) => indexes.has(examples[i].index));
  }
  const terms = (state.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  if (terms.length === 0) return positions;
  return positions.filter((i) => {
    const { index, db_id, question, evidence, gold } = examples[i];
    const text = [db_id, question, evidence, gold, ...systems.flatMap((system) => [system.answer(i).sql, system.answer(i).reason])].join("\n").toLowerCase();
    return terms.every((term) => term === `#${index}` || text.includes(term));
  });
}

function withVerdict(positions, system) {
  const wanted = state.get("verdict");
  const special = new Map([
    [null, () => true],
    ["wrong", (i) => system.verdict(i) !== "match"],
    ["strict", (i) => system.answer(i).strict],
    ["links", (i) => system.answer(i).missed],
  ]);
  return positions.filter(special.get(wanted) ?? ((i) => system.verdict(i) === wanted));
}

/** Draws the counts of agreement between two systems, and returns the positions in the chosen one. */
function withAgreement(positions, [first, second]) {
  const kinds = [
    ["differ", "They disagree", (a, b) => a !== b],
    ["first", `Only ${first.name} is right`, (a, b) => a && !b],
    ["second", `Only ${second.name} is right`, (a, b) => b && !a],
    ["both", "Both are right", (a, b) => a && b],
    ["neither", "Neither is right", (a, b) => !a && !b],
  ].map(([key, label, test]) => ({ key, label, positions: positions.filter((i) => test(first.verdict(i) === "match", second.verdict(i) === "match")) }));
  const chosen = kinds.find(({ key }) => key === state.get("agreement")) ?? kinds[0];
  byId("agreement").append(
    ...kinds.map((kind) => {
      const onclick = () => {
        update({ agreement: kind.key });
        drawList();
      };
      const count = element("b", {}, kind.positions.length.toLocaleString("en"));
      return element("button", { className: "card", name: kind.key, title: kind.label, ariaPressed: kind === chosen, onclick }, count, kind.label);
    }),
  );
  return chosen.positions;
}

const badge = (verdict) => element("span", { className: `verdict ${verdict}` }, words(verdict));
const summary = (example) => [`#${example.index}`, example.db_id, example.hardness, example.difficulty].filter(Boolean).join(" · ");

function drawList() {
  const current = selection();
  byId("agreement").replaceChildren();
  shown = current.comparing ? withAgreement(matching(current), current.systems) : withVerdict(matching(current), current.systems[0]);
  byId("count").textContent = `${shown.length.toLocaleString("en")} of ${plural(current.examples.length, "example")}`;
  byId("list").replaceChildren();
  byId("list").scrollTop = 0;
  extendList();
  openExample(Math.max(0, shown.findIndex((i) => String(current.examples[i].index) === state.get("example"))));
}

function extendList() {
  const { examples, systems } = selection();
  const start = byId("list").childElementCount;
  const items = shown.slice(start, start + pageSize).map((i, offset) =>
    element(
      "button",
      { onclick: () => openExample(start + offset) },
      element("span", { className: "question" }, examples[i].question || examples[i].gold),
      element("span", { className: "meta" }, element("span", {}, summary(examples[i])), systems.map((system) => badge(system.verdict(i)))),
    ),
  );
  byId("list").append(...items);
}

/** Shows the example at a place in the list. */
function openExample(place) {
  const list = byId("list");
  if (shown.length === 0) return byId("detail").replaceChildren(element("p", { className: "none" }, "No example passes these filters."));
  while (list.childElementCount <= place) extendList();
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  list.children[place].ariaCurrent = "true";
  list.children[place].scrollIntoView({ block: "nearest" });
  drawExample(shown[place]);
}

const tokensOf = (sql) => sql.match(/\s+|'(?:[^']|'')*'|"[^"]*"|`[^`]*`|[\p{L}\p{N}_]+|[^]/gu) ?? [];

/** Returns, for each of two token lists, the places that are not in their longest common subsequence. */
function differences(first, second) {
  const significant = (tokens) => tokens.map((text, place) => ({ place, key: /^['"]/.test(text) ? text.slice(1, -1) : text.toLowerCase() })).filter(({ place }) => /[^\s;]/.test(tokens[place]));
  const [a, b] = [significant(first), significant(second)];
  if (a.length * b.length > largestDiff) return [new Set(), new Set()];
  const common = Array.from({ length: a.length + 1 }, () => new Uint16Array(b.length + 1));
  for (let i = a.length - 1; i >= 0; i--) {
    for (let j = b.length - 1; j >= 0; j--) common[i][j] = a[i].key === b[j].key ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
  }
  const changed = [new Set(), new Set()];
  for (let i = 0, j = 0; i < a.length || j < b.length; ) {
    if (i < a.length && j < b.length && a[i].key === b[j].key) i++, j++;
    else if (j === b.length || (i < a.length && common[i + 1][j] >= common[i][j + 1])) changed[0].add(a[i++].place);
    else changed[1].add(b[j++].place);
  }
  return changed;
}

/** Draws SQL with its changed tokens inside tag. One-line queries get a line for each clause. */
function sqlView(tokens, changed = new Set(), tag) {
  const oneLine = !tokens.some((token) => token.includes("\n"));
  const view = element("pre", { className: "sql" });
  tokens.forEach((token, place) => {
    const beforeClause = oneLine && /^\s/.test(token) && /^(from|where|group|having|order|limit|union|intersect|except)$/i.test(tokens[place + 1] ?? "");
    const marked = changed.has(place) || (!beforeClause && /^\s/.test(token) && changed.has(place - 1) && changed.has(place + 1));
    const text = beforeClause ? "\n" : token;
    if (marked && view.lastChild?.localName !== tag) view.append(element(tag, {}));
    (marked ? view.lastChild : view).append(text);
  });
  return view;
}

function resultView(result) {
  if (!result) return null;
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, { title: cell }, cell)));
  const rows = result.rows ?? [];
  const count = rows.length < result.row_count ? `The first ${rows.length} of ${plural(result.row_count, "row")}` : plural(result.row_count, "row");
  const table = element("table", { className: "rows" }, row("th", result.columns ?? []), rows.map((cells) => row("td", cells)));
  return element("div", {}, element("div", { className: "scroll" }, table), element("p", { className: "note" }, count));
}

const fact = (label, text) => text && element("p", { className: "fact" }, element("b", {}, `${label}: `), text);

function answerView(system, i, example, tokens, changed) {
  const answer = system.answer(i);
  return element(
    "div",
    { className: `answer ${system.verdict(i)}` },
    element("h3", {}, system.name, badge(system.verdict(i))),
    tokens.length > 0 && sqlView(tokens, changed, "ins"),
    resultView(answer.same ? example.gold_result : answer.result),
    fact("Reason", answer.reason),
    fact("Vacuous", answer.vacuous && "both results are empty"),
    fact("Strict rule", answer.strict),
    fact("Exact match", answer.em),
    fact("Links missed", answer.missed?.join(", ")),
    fact("Extra links", answer.extra?.join(", ")),
    answer.witness && element("details", {}, element("summary", {}, "A database on which the two differ"), sqlView([answer.witness])),
  );
}

function drawExample(i) {
  const { examples, systems, all, comparing } = selection();
  const example = examples[i];
  update({ example: example.index });
  const gold = tokensOf(example.gold);
  const predicted = systems.map((system) => tokensOf(system.answer(i).sql));
  const changed = predicted.map((tokens) => differences(gold, tokens));
  const goldView = element(
    "div",
    { className: `gold ${systems[0].verdict(i)}` },
    element("h3", {}, "Gold"),
    sqlView(gold, comparing ? undefined : changed[0][0], "del"),
    resultView(example.gold_result),
    example.alternatives && element("details", {}, element("summary", {}, plural(example.alternatives.length, "other gold")), example.alternatives.map((sql) => sqlView(tokensOf(sql)))),
  );
  const other = (system) => {
    const onclick = () => {
      update(comparing ? { other: system.place } : { system: system.place, verdict: "" });
      if (comparing) update({ agreement: agreementOn(systems[0].verdict(i), system.verdict(i)) });
      drawFilters();
      drawList();
    };
    return element("button", { className: `verdict ${system.verdict(i)}`, onclick }, `${system.name}: ${words(system.verdict(i))}`);
  };
  const detail = element(
    "div",
    {},
    element("h2", {}, example.question || `Example ${example.index}`),
    element("p", { className: "meta" }, summary(example)),
    fact("Evidence", example.evidence),
    element("div", { className: "sides" }, goldView, systems.map((system, s) => answerView(system, i, example, predicted[s], changed[s][1]))),
    all.length > systems.length && [element("h3", {}, "Every system"), element("div", { className: "others" }, all.map(other))],
  );
  byId("detail").replaceChildren(detail);
  byId("detail").scrollTop = 0;
}

function agreementOn(first, second) {
  if ((first === "match") !== (second === "match")) return "differ";
  return first === "match" ? "both" : "neither";
}

function drawView() {
  const tabs = [...document.querySelectorAll("nav a")];
  const tab = tabs.find((link) => link.hash === `#view=${state.get("view")}`) ?? tabs[0];
  for (const link of tabs) link.ariaCurrent = link === tab ? "page" : null;
  byId("overview").hidden = tab !== tabs[0];
  byId("explorer").hidden = tab === tabs[0];
  if (tab === tabs[0]) return;
  drawFilters();
  drawList();
}

function readAddress() {
  state = new URLSearchParams(location.hash.slice(1));
  drawView();
}

for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    history.pushState(null, "");
    update({ view: link.hash.split("=")[1] });
    drawView();
  };
}
byId("filters").onsubmit = (event) => event.preventDefault();
byId("filters").oninput = ({ target }) => {
  // The other filters name systems and slices of the data set before.
  if (target.name === "dataset") state = new URLSearchParams({ view: state.get("view") });
  update({ [target.name]: target.value });
  if (target.name === "dataset" || target.name === "system") drawFilters();
  byId("filters").elements[target.name].focus();
  drawList();
};
byId("list").onscroll = ({ target }) => target.scrollTop + 2 * target.clientHeight > target.scrollHeight && extendList();
addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step || byId("explorer").hidden || event.target.localName === "select") return;
  const place = [...byId("list").children].findIndex((item) => item.ariaCurrent) + step;
  if (place < 0 || place >= shown.length) return;
  event.preventDefault();
  openExample(place);
});
addEventListener("popstate", readAddress);
readAddress();
