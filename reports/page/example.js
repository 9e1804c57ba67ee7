// One example: the gold beside each prediction, and the rows behind each reason.

const largestDiff = 4e6; // the most pairs of tokens that are aligned
const tokensOf = (sql) => sql.match(/\s+|--.*|\/\*[^]*?(?:\*\/|$)|'(?:[^']|'')*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|[\p{L}\p{N}_]+|[^]/gu) ?? [];
const isComment = (token) => /^(--|\/\*)/.test(token);

/** Returns, for each of two token lists, the places that are not in their longest common subsequence. */
function differences(first, second) {
  const significant = (tokens) => tokens.map((text, place) => ({ place, key: /^['"]/.test(text) ? text.slice(1, -1) : text.toLowerCase() })).filter(({ place }) => /[^\s;]/.test(tokens[place]) && !isComment(tokens[place]));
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
    (marked ? view.lastChild : view).append(isComment(token) ? element("span", { className: "comment" }, token) : text);
  });
  return view;
}

const note = (text) => text && element("p", { className: "note" }, text);
const fact = (label, text) => text && element("p", { className: "fact" }, element("b", {}, `${label}: `), text);
const folded = (label, ...children) => element("details", {}, element("summary", {}, label), ...children);
const goldsOf = (example) => [example.gold, ...(example.alternatives ?? [])];
const goldName = (example, position) => (example.alternatives ? `Gold ${position + 1} of ${goldsOf(example).length}` : "Gold");

function resultView(result) {
  if (!result) return null;
  const { positions, row_count: total, ran } = result;
  const rows = result.rows ?? [];
  const row = (number, tag, cells) => element("tr", {}, positions && element("th", {}, number), cells.map((cell) => element(tag, { className: cell.length > 30 ? "long" : "" }, cell)));
  const body = rows.map((cells, i) => row(positions && positions[i] + 1, "td", cells));
  const part = rows.length < total ? `${positions ? "" : "The first "}${rows.length} of ` : "";
  return element(
    "div",
    {},
    ran && [note("The rule changed the query. These are the rows of:"), sqlView(tokensOf(ran))],
    element("div", { className: "scroll" }, element("table", { className: "rows" }, row("row", "th", result.columns ?? []), body)),
    note(part + plural(total, "row")),
  );
}

/** Returns the gold and the two results that a system's verdict speaks of. */
function evidenceOf(system, i, example) {
  const answer = system.answer(i);
  const ownGold = "gold_result" in answer ? answer.gold_result : example.gold_result;
  const position = answer.rows?.gold ?? 0;
  return {
    position,
    gold: answer.rows?.gold_result ?? (position === 0 ? ownGold : null),
    result: answer.rows?.result ?? (answer.same ? ownGold : answer.result),
  };
}

function goldView(system, i, example, changed, shared) {
  const { position, gold } = evidenceOf(system, i, example);
  const others = goldsOf(example).filter((_, place) => place !== position);
  return element(
    "div",
    { className: `gold ${system.verdict(i)}` },
    element("h3", {}, goldName(example, position), !shared && ` for ${system.name}`),
    sqlView(tokensOf(goldsOf(example)[position]), changed, "del"),
    resultView(gold),
    others.length > 0 && folded(plural(others.length, "other gold"), others.map((sql) => sqlView(tokensOf(sql)))),
  );
}

function answerView(system, i, example, changed) {
  const answer = system.answer(i);
  const { flags, causes } = block("index");
  const cause = causes.find(({ name }) => name === answer.cause);
  return element(
    "div",
    { className: `answer ${system.verdict(i)}` },
    element("h3", {}, system.name, badges(system, i)),
    answer.sql && sqlView(tokensOf(answer.sql), changed, "ins"),
    resultView(evidenceOf(system, i, example).result),
    fact("Reason", answer.reason),
    cause && fact("Cause", `${words(cause.name)}: ${cause.meaning}`),
    system.flags(i).map((flag) => fact(flags[flag].title, flags[flag].meaning)),
    answer.caveats?.map(note),
    fact("Exact match", answer.em),
    fact("Links missed", answer.missed?.join(", ")),
    fact("Extra links", answer.extra?.join(", ")),
  );
}

/** Draws a further check that the prediction fails, with its own rows. */
function checkView(heading, example, check) {
  if (!check) return null;
  const { reason, rows, database } = check;
  const side = (name, result) => element("div", {}, result && [element("h3", {}, name), resultView(result)]);
  return element(
    "div",
    { className: "check" },
    element("h3", {}, heading),
    fact("Reason", reason),
    rows && element("div", { className: "sides" }, side(goldName(example, rows.gold ?? 0), rows.gold_result), side("Prediction", rows.result)),
    database && folded("The SQL that builds this database", sqlView([database])),
  );
}

function exampleView({ examples, systems, comparing }, i) {
  const example = examples[i];
  const evidence = systems.map((system) => evidenceOf(system, i, example));
  const changed = systems.map((system, s) => differences(tokensOf(goldsOf(example)[evidence[s].position]), tokensOf(system.answer(i).sql)));
  const shared = new Set(evidence.map(({ position, gold }) => JSON.stringify([position, gold]))).size === 1;
  const golds = (shared ? [systems[0]] : systems).map((system, s) => goldView(system, i, example, (comparing && shared) || system.linksOnly ? undefined : changed[s][0], shared));
  const checks = systems.flatMap((system) => {
    const whose = comparing ? `: ${system.name}` : "";
    return [checkView(`Under the strict rule${whose}`, example, system.answer(i).strict), checkView(`On a witness database${whose}`, example, system.answer(i).witness)];
  });
  return element(
    "div",
    {},
    element("h2", {}, example.question || `Example ${example.index}`),
    element("p", { className: "meta" }, summary(example)),
    example.earlier_questions?.map((question, turn) => fact(`Turn ${turn + 1}`, question)),
    fact("Evidence", example.evidence),
    element("div", { className: "sides" }, golds, systems.map((system, s) => answerView(system, i, example, changed[s][1]))),
    checks,
  );
}

