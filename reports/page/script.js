// The examples and comparison views. All state lives in the address after the #,
// so any view can be linked to. Text reaches the page only as text nodes.

const pageSize = 40; // list items that are added at a time
const byId = (id) => document.getElementById(id);
const blocks = new Map();
let state = new URLSearchParams();
let shown = []; // the positions of the examples that pass the filters
let lastAction; // what made the last entry of the history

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

/** Returns what the state selects by name, with defaults for what it leaves out. */
function selection() {
  const { datasets, verdicts } = block("index");
  const named = (key, list) => list.find(({ name }) => name === state.get(key));
  const comparing = state.get("view") === "compare";
  const usable = (system) => !comparing || !system.linksOnly;
  const choices = datasets.filter(({ systems }) => systems.filter(usable).length > (comparing ? 1 : 0));
  const dataset = named("dataset", choices) ?? choices[0];
  const d = datasets.indexOf(dataset);
  const all = dataset.systems
    .map((system, s) => ({
      name: system.name,
      linksOnly: system.linksOnly,
      flagged: system.flagged,
      verdict: (i) => (system.linksOnly ? "links_only" : verdicts[system.verdicts[i]]),
      flags: (i) => Object.keys(system.flagged).filter((flag) => system.flagged[flag].includes(i)),
      answer: (i) => block(`answers-${d}-${s}`)[i],
    }))
    .filter(usable);
  const first = named("system", all) ?? all[0];
  const systems = comparing ? [first, named("other", all) ?? all[(all.indexOf(first) + 1) % all.length]] : [first];
  return { choices, dataset, comparing, examples: block(`examples-${d}`), systems, all };
}

function update(changes) {
  for (const [key, value] of Object.entries(changes)) value === "" ? state.delete(key) : state.set(key, value);
  history.replaceState(null, "", `#${state}`);
}

/** Updates the state so that Back undoes it. Repeats of one action, such as typing, are undone together. */
function go(changes, action) {
  if (!action || action !== lastAction) history.pushState(null, "");
  lastAction = action;
  byId("notice").textContent = "";
  update(changes);
}

function drawFilters() {
  const { choices, dataset, comparing, systems, all } = selection();
  const { datasets, verdicts, flags, causes } = block("index");
  const choice = (label, name, options) => {
    const select = element("select", { name }, options.map(([key, text]) => element("option", { value: key }, text)));
    // An address may come from a report that had other systems or slices.
    if (state.has(name) && !options.some(([key]) => key === state.get(name))) update({ [name]: "" });
    select.value = state.get(name) ?? "";
    return element("label", {}, label, select);
  };
  // Defaults go into the address too, since another report may rank its systems otherwise.
  update({ dataset: datasets.length > 1 || state.has("dataset") ? dataset.name : "", system: systems[0].name, ...(comparing && { other: systems[1].name }) });
  const byName = (list) => list.map(({ name }) => [name, name]);
  const any = ["", "any"];
  const ofSQL = [
    ["wrong", "not a match"],
    ...verdicts.map((verdict) => [verdict, words(verdict)]),
    ["strict", "match, but not strictly"],
    ...Object.entries(flags).map(([flag, { title }]) => [flag, title[0].toLowerCase() + title.slice(1)]),
  ];
  const outcomes = [any, ...(systems[0].linksOnly ? [] : ofSQL), ["links", "links missed"]];
  byId("filters").replaceChildren(
    ...[
      datasets.length > 1 && choice("Data set", "dataset", byName(choices)),
      choice("System", "system", byName(all)),
      comparing ? choice("Against", "other", byName(all)) : choice("Verdict", "verdict", outcomes),
      causes.length > 0 && choice("Cause", "cause", [any, ...causes.map(({ name }) => [name, words(name)])]),
      ...Object.entries(dataset.slices).map(([dimension, slices]) => choice(capitalized(dimension), dimension, [any, ...byName(slices)])),
      element("label", {}, "Search", element("input", { name: "search", type: "search", placeholder: "question, SQL, reason or #index", value: state.get("search") ?? "" })),
    ].filter(Boolean),
  );
}

/** Returns the positions of the examples in the chosen slices and with the chosen cause that hold every word searched for. */
function matching({ dataset, examples, systems }) {
  let positions = examples.map((_, i) => i);
  for (const [dimension, slices] of Object.entries(dataset.slices)) {
    const slice = slices.find(({ name }) => name === state.get(dimension));
    const indexes = new Set(slice?.indexes);
    if (slice) positions = positions.filter((i) => indexes.has(examples[i].index));
  }
  if (state.has("cause")) positions = positions.filter((i) => systems.some((system) => system.answer(i).cause === state.get("cause")));
  const terms = (state.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  if (terms.length === 0) return positions;
  return positions.filter((i) => {
    const { index, db_id, question, evidence, gold } = examples[i];
    const answers = systems.map((system) => system.answer(i)).flatMap(({ sql, reason, strict, witness }) => [sql, reason, strict?.reason, witness?.reason]);
    const text = [db_id, question, evidence, gold, ...answers].join("\n").toLowerCase();
    return terms.every((term) => term === `#${index}` || text.includes(term));
  });
}

function withVerdict(positions, system) {
  const wanted = state.get("verdict");
  const flagged = Object.entries(system.flagged).map(([flag, list]) => [flag, Set.prototype.has.bind(new Set(list))]);
  const special = new Map([
    ...flagged,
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
        go({ agreement: kind.key });
        drawList();
        byId("agreement").children[kinds.indexOf(kind)].focus();
      };
      const count = element("b", {}, kind.positions.length.toLocaleString("en"));
      return element("button", { className: "card", name: kind.key, title: kind.label, ariaPressed: kind === chosen, onclick }, count, kind.label);
    }),
  );
  return chosen.positions;
}

const badge = (verdict) => element("span", { className: `verdict ${verdict}` }, words(verdict));
const badges = (system, i) => [system.verdict(i), ...system.flags(i)].map(badge);
const summary = (example) => [`#${example.index}`, example.db_id, example.hardness, example.difficulty].filter(Boolean).join(" · ");

/** Draws the list. With keep, the example in the address is shown even if it is not in the list. */
function drawList(keep) {
  const current = selection();
  byId("agreement").replaceChildren();
  shown = current.comparing ? withAgreement(matching(current), current.systems) : withVerdict(matching(current), current.systems[0]);
  byId("count").textContent = `${shown.length.toLocaleString("en")} of ${plural(current.examples.length, "example")}`;
  byId("list").replaceChildren();
  byId("list").scrollTop = 0;
  extendList();
  const wanted = current.examples.findIndex(({ index }) => String(index) === state.get("example"));
  const place = shown.indexOf(wanted);
  if (!keep || wanted < 0 || place >= 0 || shown.length === 0) return openExample(Math.max(0, place));
  byId("list").firstChild.tabIndex = 0;
  byId("notice").append("This example does not pass the filters.");
  drawExample(wanted);
}

function extendList() {
  const { examples, systems } = selection();
  const start = byId("list").childElementCount;
  const items = shown.slice(start, start + pageSize).map((i, offset) =>
    element(
      "button",
      { tabIndex: -1, onclick: () => pickExample(start + offset) },
      element("span", { className: "question" }, examples[i].question || examples[i].gold),
      element("span", { className: "meta" }, element("span", {}, summary(examples[i])), systems.flatMap((system) => badges(system, i))),
    ),
  );
  byId("list").append(...items);
}

/** Shows the example at a place in the list. */
function openExample(place) {
  const list = byId("list");
  if (shown.length === 0) return byId("detail").replaceChildren(element("p", { className: "none" }, "No example passes these filters."));
  while (list.childElementCount <= place) extendList();
  // The list is one stop for Tab, at the open example.
  for (const item of list.querySelectorAll('[tabindex="0"]')) Object.assign(item, { ariaCurrent: null, tabIndex: -1 });
  const item = Object.assign(list.children[place], { ariaCurrent: "true", tabIndex: 0 });
  // Only the list scrolls: on a phone, the page would jump away from the filters.
  const [inner, outer] = [item.getBoundingClientRect(), list.getBoundingClientRect()];
  list.scrollTop += Math.min(0, inner.top - outer.top) + Math.max(0, inner.bottom - outer.bottom);
  drawExample(shown[place]);
}

function pickExample(place) {
  go({});
  openExample(place);
  // On a phone the example is under the list.
  if (byId("detail").offsetTop > byId("list").offsetTop) byId("detail").scrollIntoView();
}

/** Draws a button for each system, which opens the same example with that system. */
function othersView({ systems, all, comparing }, i) {
  const other = (system) => {
    const onclick = () => {
      go(comparing ? { other: system.name, agreement: agreementOn(systems[0].verdict(i), system.verdict(i)) } : { system: system.name, verdict: "" });
      // The search and the cause may have been true of the last system alone.
      if (!matching(selection()).includes(i)) update({ search: "", cause: "" });
      drawFilters();
      drawList();
      byId("detail").querySelectorAll(".others button")[all.indexOf(system)].focus({ preventScroll: true });
    };
    return element("button", { className: `verdict ${system.verdict(i)}`, onclick }, `${system.name}: ${[system.verdict(i), ...system.flags(i)].map(words).join(", ")}`);
  };
  return all.length > systems.length ? [element("h3", {}, "Every system"), element("div", { className: "others" }, all.map(other))] : [];
}

function drawExample(i) {
  const current = selection();
  update({ example: current.examples[i].index });
  byId("detail").replaceChildren(exampleView(current, i), ...othersView(current, i));
  byId("detail").scrollTop = 0;
}

function agreementOn(first, second) {
  if ((first === "match") !== (second === "match")) return "differ";
  return first === "match" ? "both" : "neither";
}

function drawView(keep) {
  const tabs = [...document.querySelectorAll("nav a")];
  const tab = tabs.find((link) => link.hash === `#view=${state.get("view")}`) ?? tabs[0];
  for (const link of tabs) link.ariaCurrent = link === tab ? "page" : null;
  byId("overview").hidden = tab !== tabs[0];
  byId("explorer").hidden = tab === tabs[0];
  if (tab === tabs[0]) return;
  const asked = new URLSearchParams(state);
  drawFilters();
  const lost = [...asked].filter(([key, value]) => keep && value !== "" && state.get(key) !== value);
  byId("notice").textContent = lost.map(([key, value]) => `This report has no ${key === "other" ? "system" : key} “${value}”. `).join("");
  drawList(keep);
}

function readAddress() {
  state = new URLSearchParams(location.hash.slice(1));
  lastAction = undefined;
  drawView(true);
}

for (const link of document.querySelectorAll("nav a")) {
  link.onclick = (event) => {
    event.preventDefault();
    go({ view: link.hash.split("=")[1] });
    drawView();
  };
}
byId("filters").onsubmit = (event) => event.preventDefault();
byId("filters").oninput = ({ target }) => {
  go({ [target.name]: target.value }, target.name === "search" && "search");
  if (target.name === "dataset") {
    // The other filters name slices and examples of the data set before.
    state = new URLSearchParams([...state].filter(([key]) => ["view", "dataset", "system", "other"].includes(key)));
  }
  if (target.name === "dataset" || target.name === "system") drawFilters();
  byId("filters").elements[target.name].focus();
  drawList();
};
byId("list").onscroll = ({ target }) => target.scrollTop + 2 * target.clientHeight > target.scrollHeight && extendList();
addEventListener("keydown", (event) => {
  const { target, key } = event;
  const list = byId("list");
  const typing = target.localName === "input";
  // The keys are left to a menu, and to the example when it is being scrolled.
  if (byId("explorer").hidden || event.altKey || target.localName === "select" || byId("detail").contains(target)) return;
  const now = [...list.children].findIndex((item) => item.ariaCurrent);
  const place = { ArrowDown: now + 1, ArrowUp: now - 1, ...(list.contains(target) && { Home: 0, End: shown.length - 1 }) }[key];
  if (!(place in shown)) return;
  event.preventDefault();
  go({}, "step");
  openExample(place);
  if (!typing) list.children[place].focus({ preventScroll: true });
});
addEventListener("popstate", readAddress);
readAddress();
