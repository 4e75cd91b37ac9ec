// Draws one stored run. Whatever comes from the run reaches the page as text nodes, never as markup.

/** @typedef {{kind: string, name: string, message: string, stack: string | null, step_id: string | null}} Failure */
/** @typedef {{fuel: number, peak_memory_bytes: number, duration_us: number}} Usage */
/** @typedef {{started_at_us: number, duration_us: number}} Timed */
/** @typedef {Timed & {status: string, mode: string, args: unknown, result: unknown, error: Failure | null}} Outcome */
/** @typedef {Outcome & {kind: string, name: string, step?: string}} Call */
/** @typedef {Outcome & {id: string, address: string, type: string, attempts: number, branch?: number, logs: string, usage: Usage}} Step */
/** @typedef {{message: string, step_id: string | null, expression: string | null}} Warning */
/** @typedef {{kind: string, address: string, prompt: string, schema: unknown, required: number, received: number, due_at: string}} Interaction */
/** @typedef {{title: string | null, modules: Module[]}} Body */
/** @typedef {{id: string, label: string, type: string, summary?: string | null, path?: string | null, bodies: Body[]}} Module */
/**
 * @typedef {object} Data
 * @property {{run_id: string, target: string, status: string, test: boolean, environment: string | null, started_at: string, ended_at: string | null}} run
 * @property {{result: unknown, error: Failure | null, logs: string, warnings: Warning[], usage: Usage, calls: Call[], steps: Step[],
 *   arguments?: {name: string, value: unknown, source: string}[], logs_truncated: boolean, calls_truncated: boolean, steps_truncated: boolean}} record
 * @property {Interaction[]} interactions
 * @property {Module[]} outline
 */
/** @typedef {{address: string, step?: Step, scopes: Map<number, Scope>}} Place A module at one address. */
/** @typedef {{address: string, index: number, failed: boolean, places: Map<string, Place>}} Scope One pass through a body. */
/** @typedef {[number, number]} Span */
/** @typedef {Node | string | false | null | undefined} Child */

const NO_INDEX = -1;
const MAX_WARNINGS = 100;
/** A step's logs are cut at the last whole character within 16 KiB. */
const CUT_LOG_BYTES = 16384 - 3;
const SHORTEST_GAP_US = 50_000;
/** How many rows of the timeline stay in view above the one at which it opens. */
const ROWS_ABOVE_FAILURE = 3;

/** The sign and the word for each status, the most pressing first. @type {Record<string, [string, string]>} */
const STATUSES = {
  failed: ["✕", "failed"],
  interrupted: ["!", "interrupted"],
  waiting: ["◷", "waiting"],
  running: ["▸", "running"],
  ok: ["✓", "ok"],
  skipped: ["»", "skipped"],
  unlisted: ["?", "not listed"],
  unreached: ["○", "not reached"],
};

/** @type {Record<string, string | undefined>} */
const TYPES = {
  rawscript: "inline script",
  forloopflow: "for loop",
  whileloopflow: "while loop",
  branchone: "one branch",
  branchall: "all branches",
  aiagent: "agent",
};

// ---- The data

const byId = (/** @type {string} */ id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** Keeps the digits of an integer that a double cannot hold. @type {(key: string, value: unknown, context?: {source?: string}) => unknown} */
const keepDigits = (_, value, context) =>
  Number.isInteger(value) && !Number.isSafeInteger(value) && context?.source
    ? /** @type {any} */ (JSON).rawJSON(context.source)
    : value;

/** @type {Data} */
const { run, record, interactions, outline } = JSON.parse(byId("data").textContent, keepDigits);
const isFlow = outline.length > 0 || record.steps.length > 0;
const callsByStep = Map.groupBy(record.calls, (call) => call.step);
/** @type {Map<string, Place>} */
const places = new Map();
const top = newScope("", NO_INDEX);
record.steps.forEach(addStep);

/** @param {string} address @param {number} index @returns {Scope} */
function newScope(address, index) {
  return { address, index, failed: false, places: new Map() };
}

/** Files a step under its address. The steps that hold it need not be in the record. @param {Step} step */
function addStep(step) {
  let scope = top;
  const parts = step.address.split("/");
  for (const [depth, part] of parts.entries()) {
    const [, label = part, digits] = /^(.*)\[(\d+)\]$/s.exec(part) ?? [];
    const address = [...parts.slice(0, depth), label].join("/");
    /** @type {Place} */
    const place = places.get(address) ?? { address, scopes: new Map() };
    places.set(address, place);
    scope.places.set(label, place);
    scope.failed ||= step.status === "failed";
    if (depth === parts.length - 1) {
      place.step = step;
    } else {
      const index = digits === undefined ? NO_INDEX : Number(digits);
      scope = place.scopes.get(index) ?? newScope(parts.slice(0, depth + 1).join("/"), index);
      place.scopes.set(index, scope);
    }
  }
}

const waitsAt = (/** @type {string} */ address) => interactions.filter((wait) => wait.address === address);
const warningsOf = (/** @type {string} */ id) => record.warnings.filter((warning) => warning.step_id === id);
const statusOf = (/** @type {Place} */ place) => (waitsAt(place.address).length > 0 ? "waiting" : (place.step?.status ?? "unlisted"));
const endOf = (/** @type {Timed} */ timed) => timed.started_at_us + timed.duration_us;

/** @param {Call} call @returns {number | undefined} */
const httpStatusOf = (call) => (call.kind === "http" ? /** @type {{status?: number} | null} */ (call.result)?.status : undefined);
/** The record has a request as ok once it has any answer. @param {Call} call */
const callStatusOf = (call) => ((httpStatusOf(call) ?? 0) >= 400 ? "failed" : call.status);

/** What failed the run: a step, or in a script its last call if that failed. @returns {Step | Call | undefined} */
function findCulprit() {
  const { error, steps, calls } = record;
  if (!error) return undefined;
  if (!isFlow) return calls.slice(-1).find((call) => callStatusOf(call) === "failed");
  const failed = steps.filter((step) => step.status === "failed");
  const named = failed.filter((step) => step.id === error.step_id);
  // A step in a loop may have failed before with another error, and one that holds others fails with them.
  return named.find((step) => step.error?.message === error.message) ?? named[0] ?? failed.at(-1);
}

// ---- Words and elements

/** @param {number} us */
function duration(us) {
  const short = (/** @type {number} */ value) => Number(value.toPrecision(3));
  if (us < 1000) return `${Math.round(us)} µs`;
  if (us < 999_500) return `${short(us / 1e3)} ms`;
  if (us < 59.95e6) return `${short(us / 1e6)} s`;
  const seconds = Math.round(us / 1e6);
  /** @type {[number, string, number, string]} */
  const [large, unit, small, subunit] =
    seconds < 3600 ? [60, "min", 1, "s"] : seconds < 86400 ? [3600, "h", 60, "min"] : [86400, "d", 3600, "h"];
  const rest = Math.floor((seconds % large) / small);
  return `${Math.floor(seconds / large)} ${unit}${rest > 0 ? ` ${rest} ${subunit}` : ""}`;
}

const moment = (/** @type {string | number} */ time) => `${new Date(time).toISOString().slice(0, 19).replace("T", " ")} UTC`;
const counted = (/** @type {number} */ count, /** @type {string} */ noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} classes @param {Child[]} children
 */
function element(tag, classes, ...children) {
  const made = document.createElement(tag);
  made.className = classes;
  return fill(made, children);
}

/** @template {HTMLElement} Parent @param {Parent} parent @param {Child[]} children */
function fill(parent, children) {
  parent.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
  return parent;
}

const clipped = (/** @type {string} */ classes, /** @type {string} */ text) =>
  Object.assign(element("span", `clipped ${classes}`, text), { title: text });
const sign = (/** @type {string} */ status) =>
  Object.assign(element("span", "sign", STATUSES[status][0]), { role: "img", ariaLabel: STATUSES[status][1] });
const badge = (/** @type {string} */ tone, /** @type {string} */ text) => element("span", `badge ${tone}`, text);
const statusBadge = (/** @type {string} */ status) => badge(status, STATUSES[status].join(" "));
/** With the status of an HTTP answer in the place of the word. @param {Call} call */
const callBadge = (call) => {
  const [status, code] = [callStatusOf(call), httpStatusOf(call)];
  return code ? badge(status, `${STATUSES[status][0]} ${code}`) : statusBadge(status);
};
const triesBadge = (/** @type {number} */ tries) => tries > 1 && badge("note", `${tries} tries`);
const modeBadge = (/** @type {string} */ mode) => mode !== "real" && badge("mode", mode);
const text = (/** @type {string} */ content) => element("pre", "", content);
const json = (/** @type {unknown} */ value) => text(JSON.stringify(value ?? null, null, 2));

/** @type {(tone: string, title: string, ...children: Child[]) => HTMLElement} */
const notice = (tone, title, ...children) => element("div", `notice ${tone}`, element("strong", "", title), ...children);

/** A titled part of the details, or nothing if it has no content. @type {(title: string, ...children: Child[]) => Child} */
const part = (title, ...children) => children.some(Boolean) && element("section", "", element("h3", "", title), ...children);

/** @param {Record<string, string | false | null>} values */
function facts(values) {
  const pairs = Object.entries(values).map(([name, value]) => value && element("div", "", element("dt", "", name), element("dd", "", value)));
  return element("dl", "facts", ...pairs);
}

/** @param {Usage} usage */
function cost({ fuel, peak_memory_bytes: bytes }) {
  return { Fuel: fuel > 0 && fuel.toLocaleString("en"), "Peak memory": bytes > 0 && `${(bytes / 2 ** 20).toFixed(1)} MiB` };
}

/**
 * @param {string} id Unique, so that the focus can find the menu again when it is drawn anew.
 * @param {string} label @param {[string, string][]} options @param {string} chosen @param {(value: string) => void} choose
 */
function menu(id, label, options, chosen, choose) {
  const made = element("select", "", ...options.map(([value, words]) => new Option(words, value, false, value === chosen)));
  made.addEventListener("change", () => {
    choose(made.value);
    byId(id).focus({ preventScroll: true });
  });
  return Object.assign(made, { id, ariaLabel: label });
}

// ---- Choosing a step

/** The steps that each button stands for. @type {WeakMap<Element, Place[]>} */
const targets = new WeakMap();
/** @type {Place | undefined} */
let selected;

/** A button that shows the most pressing of `among`, or the whole run. @param {string} classes @param {Place[]} among @param {Child[]} children */
function opener(classes, among, ...children) {
  const button = element("button", classes, ...children);
  targets.set(button, among);
  button.addEventListener("click", () => {
    select(among.find((place) => statusOf(place) === "failed") ?? among[0], among);
    if (getComputedStyle(byId("details")).position !== "sticky") byId("details").focus();
  });
  return button;
}

/** @param {Place | undefined} place @param {Place[]} among */
function select(place, among) {
  selected = place;
  fill(byId("details"), place ? stepDetails(place, among) : runDetails()).scrollTop = 0;
  markSelected();
}

function markSelected() {
  for (const button of document.querySelectorAll("button.node, button.row:not(.call)")) {
    button.ariaCurrent = String(selected !== undefined && targets.get(button)?.includes(selected) === true);
  }
}

/** Up and down move between the buttons of a panel. @param {KeyboardEvent} event */
function moveFocus(event) {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (by === undefined || !(event.target instanceof HTMLButtonElement)) return;
  const buttons = [.../** @type {Element} */ (event.currentTarget).querySelectorAll("button")].filter((button) => !button.disabled);
  buttons[buttons.indexOf(event.target) + by]?.focus();
  event.preventDefault();
}

// ---- The header and the notices

function drawHeader() {
  document.title = `${run.target}: ${run.status}`;
  const modes = Map.groupBy([...record.steps, ...record.calls], (outcome) => outcome.mode);
  const unreal = [...modes].map(([mode, { length }]) => mode !== "real" && badge("mode", `${length} ${mode}`));
  fill(byId("header"), [
    element("div", "heading", element("h1", "", run.target), statusBadge(run.status), run.test && badge("mode", "test run"), ...unreal),
    facts({
      Run: run.run_id,
      Environment: run.environment,
      Started: moment(run.started_at),
      Ended: run.ended_at && moment(run.ended_at),
      "In sandboxes": duration(record.usage.duration_us),
      ...cost(record.usage),
    }),
  ]);
}

/** @param {string} name @param {Place[]} among */
const link = (name, among) => (among.length > 0 ? opener("link name", among, name) : element("span", "name", `${name} `));
const linkToId = (/** @type {string | null} */ id) => id && link(id, [...places.values()].filter((place) => place.step?.id === id));

/** @param {Interaction} wait @param {Child} [where] */
function waitNotice({ kind, prompt, received, required, due_at: due }, where) {
  const until = kind === "approval" ? `${received} of ${counted(required, "approval")}; expires ${moment(due)}` : `Until ${moment(due)}`;
  return notice("waiting", `Waiting: ${kind}`, where, prompt, element("p", "faint", until));
}

/** @param {Warning} warning @param {Child} [where] */
const warningNotice = ({ message, expression }, where) =>
  notice("warning", "Warning", where, message, expression && !message.includes(expression) && text(expression));

function drawNotices() {
  const { error, steps, calls, warnings } = record;
  const cuts = [
    record.steps_truncated && `Only ${counted(steps.length, "step")} of this run are listed: the first ones, and later ones that failed.`,
    record.calls_truncated && `Only the first ${counted(calls.length, "call")} are listed.`,
    record.logs_truncated && "The logs went past their limit, and the rest was dropped.",
    warnings.length >= MAX_WARNINGS && `There may be more warnings than these ${warnings.length}.`,
  ];
  fill(byId("notices"), [
    error && notice("failed", error.name, linkToId(error.step_id), error.message),
    ...interactions.map((wait) => waitNotice(wait, link(wait.address, [places.get(wait.address) ?? []].flat()))),
    ...cuts.map((cut) => cut && notice("note", "Cut", cut)),
    ...warnings.map((warning) => warningNotice(warning, linkToId(warning.step_id))),
  ]);
}

// ---- The structure

/** The address of the iteration that is picked, by the loop's place in the outline. @type {Map<string, string>} */
const picks = new Map();

function drawStructure() {
  const whole = opener("link end", [], "Show the run's result and logs");
  fill(byId("structure"), [element("div", "heading", element("h2", "", "Structure"), whole), moduleList(outline, [top], "", outline)]);
  markSelected();
}

/**
 * Draws `modules` as they ran in `scopes`, and whatever else ran there that is not among `known`, such as a failure handler.
 * @param {Module[]} modules @param {Scope[]} scopes @param {string} path @param {Module[] | null} known
 */
function moduleList(modules, scopes, path, known) {
  /** @type {Map<string, Module>} */
  const others = new Map();
  for (const [label, { step }] of known ? scopes.flatMap((scope) => [...scope.places]) : []) {
    if (!known?.some((module) => module.label === label)) others.set(label, { id: step?.id ?? label, label, type: step?.type ?? "", bodies: [] });
  }
  return element("ul", "nodes", ...[...modules, ...others.values()].map((module) => moduleItem(module, scopes, `${path}/${module.label}`)));
}

/** @param {Module} module @param {Scope[]} scopes @param {string} path @returns {HTMLElement} */
function moduleItem(module, scopes, path) {
  const found = scopes.flatMap((scope) => scope.places.get(module.label) ?? []);
  const byStatus = Map.groupBy(found, statusOf);
  const statuses = Object.keys(STATUSES).filter((status) => byStatus.has(status));
  if (found.length === 0) statuses.push(record.steps_truncated ? "unlisted" : "unreached");
  const count = (/** @type {string} */ status) => (found.length > 1 ? `${byStatus.get(status)?.length} ` : "");
  const warnings = found.length > 0 ? warningsOf(module.id).length : 0;
  const tries = found.length === 1 ? (found[0].step?.attempts ?? 1) : 1;
  const button = opener(
    `node ${statuses[0]}`,
    found,
    sign(statuses[0]),
    clipped("name", module.label),
    clipped("about", module.summary ?? ""),
    clipped("faint kind", [TYPES[module.type] ?? module.type, module.path].filter(Boolean).join(" ")),
    warnings > 0 && badge("warning", counted(warnings, "warning")),
    triesBadge(tries),
    ...[...new Set(found.map((place) => place.step?.mode ?? "real"))].map(modeBadge),
    ...statuses.map((status) => badge(status, count(status) + STATUSES[status][1])),
  );
  button.disabled = found.length === 0;
  return element("li", module.id === "failure" ? "handler" : "", button, ...bodiesOf(module, found, path));
}

/** @param {Module} module @param {Place[]} found @param {string} path @returns {HTMLElement[]} */
function bodiesOf(module, found, path) {
  const scopes = found.flatMap((place) => [...place.scopes.values()].sort((one, other) => one.index - other.index));
  const known = module.bodies.flatMap((body) => body.modules);
  const bodies = module.bodies.length === 0 && scopes.length > 0 ? [{ title: null, modules: [] }] : module.bodies;
  return bodies.map(({ title, modules }, index) => {
    /** @type {Child[]} */
    const heading = [title && clipped("faint", title)];
    let [own, showsOthers] = [scopes, true];
    if (module.type === "branchall") {
      own = scopes.filter((scope) => scope.index === index);
    } else if (module.type === "branchone") {
      const taken = found.filter((place) => place.step?.branch === index);
      if (taken.length > 0) heading.push(badge("note", found.length > 1 ? `taken ${counted(taken.length, "time")}` : "taken"));
      // The branches share one scope, and a run that is under way does not say yet which it took.
      showsOthers = taken.length > 0;
      if (showsOthers) own = taken.flatMap((place) => [...place.scopes.values()]);
    } else if (scopes.some((scope) => scope.index !== NO_INDEX)) {
      const picked = scopes.find((scope) => scope.address === picks.get(path));
      heading.push(iterationMenu(scopes, picked, path));
      if (picked) own = [picked];
    }
    return element("div", "body", element("div", "heading", ...heading), moduleList(modules, own, path, showsOthers ? known : null));
  });
}

/** @param {Scope[]} scopes @param {Scope | undefined} picked @param {string} path */
function iterationMenu(scopes, picked, path) {
  /** @type {[string, string][]} */
  const options = scopes.map(({ address, failed }) => [address, failed ? `${address} ✕ a step failed` : address]);
  options.unshift(["", `all: ${counted(scopes.length, record.steps_truncated ? "listed iteration" : "iteration")}`]);
  return menu(`loop${path}`, "Iteration", options, picked?.address ?? "", (address) => {
    picks.set(path, address);
    drawStructure();
  });
}

// ---- The timeline

/** When something was at work. Of a step that was retried only the last try is known. @param {Step} step @returns {Span[]} */
function workOf(step) {
  const [start, end] = [step.started_at_us, endOf(step)];
  if (places.get(step.address)?.scopes.size) return [[start, start], [end, end]];
  return step.attempts > 1 ? [[start, start], [Math.max(start, end - step.usage.duration_us), end]] : [[start, end]];
}

/** An axis that is linear but for long gaps between the spans of `work`, which all get one small width. @param {Span[]} work */
function timeAxis(work) {
  const sorted = work.toSorted((one, other) => one[0] - other[0]);
  const start = sorted[0][0];
  /** @type {Span[]} */
  const idle = [];
  let end = start;
  for (const [from, to] of sorted) {
    if (from > end) idle.push([end, from]);
    end = Math.max(end, to);
  }
  const lengthOf = (/** @type {Span[]} */ spans) => spans.reduce((sum, [from, to]) => sum + to - from, 0);
  const longest = Math.max(SHORTEST_GAP_US, (end - start - lengthOf(idle)) / 4);
  const gaps = idle.filter(([from, to]) => to - from > longest);
  const gapWidth = Math.min(6, 30 / gaps.length);
  const perUs = (100 - gapWidth * gaps.length) / Math.max(1, end - start - lengthOf(gaps));
  /** @param {number} time */
  const percent = (time) => {
    const passed = gaps.filter(([, to]) => to <= time);
    return (time - start - lengthOf(passed)) * perUs + passed.length * gapWidth;
  };
  return { start, end, gaps, percent };
}

/** @param {Step | Call | undefined} opensAt */
function drawTimeline(opensAt) {
  const { steps, calls } = record;
  const work = steps.flatMap(workOf);
  for (const call of calls) work.push([call.started_at_us, endOf(call)]);
  const heading = element("div", "heading", element("h2", "", "Timeline"));
  if (work.length === 0) return void fill(byId("timeline"), [heading, element("p", "faint", isFlow ? "No step has run." : "The script made no calls.")]);
  const { start, end, gaps, percent } = timeAxis(work);

  /** @type {(depth: number, label: Child[], span: Span, time?: string) => HTMLElement[]} */
  const cells = (depth, label, [from, to], time = duration(to - from)) => {
    const [name, bar] = [element("span", "label clipped", ...label), element("span", "bar")];
    name.style.setProperty("--depth", String(depth));
    Object.assign(bar.style, { left: `min(${percent(from)}%, 100% - 3px)`, width: `${percent(to) - percent(from)}%` });
    return [name, element("span", "track", bar), element("span", "time", time)];
  };
  /** @type {Map<Step | Call, HTMLElement>} */
  const rowOf = new Map();
  /** @type {(call: Call, depth: number, among: Place[]) => HTMLElement} */
  const callRow = (call, depth, among) => {
    const label = [httpStatusOf(call) ? callBadge(call) : sign(call.status), clipped("name", `${call.kind} ${call.name}`), modeBadge(call.mode)];
    const row = opener(`row call ${callStatusOf(call)}`, among, ...cells(depth, label, [call.started_at_us, endOf(call)]));
    row.addEventListener("click", () => byId(`call${calls.indexOf(call)}`).setAttribute("open", ""));
    rowOf.set(call, row);
    return row;
  };

  /** @type {HTMLElement[]} */
  const rows = [];
  const gapsLeft = [...gaps];
  const addGapsBefore = (/** @type {number} */ time) => {
    while (gapsLeft[0]?.[1] <= time) rows.push(element("div", "row idle", ...cells(0, [isFlow ? "idle" : "between calls"], gapsLeft.splice(0, 1)[0])));
  };
  for (const step of steps) {
    const place = /** @type {Place} */ (places.get(step.address));
    const [status, depth, isOpen] = [statusOf(place), step.address.split("/").length - 1, step.status === "waiting"];
    const label = [sign(status), clipped("name", step.address), triesBadge(step.attempts), modeBadge(step.mode)];
    const content = cells(depth, label, [step.started_at_us, isOpen ? end : endOf(step)], isOpen ? "not ended" : undefined);
    addGapsBefore(step.started_at_us);
    const row = opener(`row ${status} ${place.scopes.size > 0 ? "holder" : ""}`, [place], ...content);
    rowOf.set(step, row);
    rows.push(row);
    for (const call of callsByStep.get(step.address) ?? []) {
      addGapsBefore(call.started_at_us);
      rows.push(callRow(call, depth + 1, [place]));
    }
  }
  for (const call of calls.filter(({ step }) => !places.get(step ?? "")?.step)) {
    addGapsBefore(call.started_at_us);
    rows.push(callRow(call, 0, []));
  }
  addGapsBefore(Infinity);

  const axis = element("span", "axis", element("span", "", "0"), element("span", "", duration(end - start)));
  const list = element("div", "rows", element("div", "row", element("span", ""), axis), ...rows);
  const shades = gaps.map(([from, to]) => `transparent 0 ${percent(from)}%, var(--shade) 0 ${percent(to)}%, `);
  list.style.setProperty("--gaps", `linear-gradient(90deg, ${shades.join("")}transparent 0 100%)`);
  if (gaps.length > 0) heading.append(element("span", "faint end", "Shaded time is not to scale"));
  fill(byId("timeline"), [heading, list]);
  // Only the list scrolls, so the error at the top of the page stays in view.
  const opening = opensAt && rowOf.get(opensAt);
  if (opening) list.scrollTop = opening.offsetTop - ROWS_ABOVE_FAILURE * opening.offsetHeight;
}

// ---- The details

/** @param {Failure | null} error */
const errorPart = (error) =>
  error && part("Error", notice("failed", error.name, error.message, element("p", "faint", `Kind: ${error.kind}`), error.stack && text(error.stack)));

/** @param {Call} call */
function callDetails(call) {
  const summary = element("summary", "", callBadge(call), element("span", "name", `${call.kind} ${call.name}`), modeBadge(call.mode));
  summary.append(element("span", "faint", duration(call.duration_us)));
  const answer = errorPart(call.error) ?? (call.result !== null && part("Answer", json(call.result)));
  const made = element("details", "", summary, part("Request", json(call.args)), answer);
  return Object.assign(made, { id: `call${record.calls.indexOf(call)}` });
}

/** @param {Call[]} calls */
const callsPart = (calls) =>
  part("Calls", ...calls.map(callDetails), record.calls_truncated && notice("note", "Cut", "The run made more calls than are listed."));

/** @param {string} logs @param {boolean} isCut */
const logsPart = (logs, isCut) => part("Logs", logs && text(logs), isCut && notice("note", "Cut", "Only the start of the logs is shown."));

/** @returns {Child[]} */
function runDetails() {
  const given = (record.arguments ?? []).flatMap(({ name, value, source }) => [element("p", "faint", `${name}: ${source}`), json(value)]);
  return [
    element("div", "heading", element("h2", "", "The whole run"), statusBadge(run.status)),
    isFlow && element("p", "faint", "Pick a step to see its inputs, result, logs and calls."),
    errorPart(record.error),
    part("Inputs", ...given),
    run.ended_at && (record.result !== null || !record.error) && part("Result", json(record.result)),
    logsPart(record.logs, record.logs_truncated),
    callsPart(record.calls),
  ];
}

/** @param {Place} place @param {Place[]} among @returns {Child[]} */
function stepDetails(place, among) {
  const { address, step } = place;
  /** @type {[string, string][]} */
  const options = among.map((other) => [other.address, `${other.address} ${STATUSES[statusOf(other)].join(" ")}`]);
  const others = among.length > 1 && menu("instance", "Iteration", options, address, (chosen) => select(places.get(chosen), among));
  const heading = element("div", "heading", element("h2", "", address), statusBadge(statusOf(place)), modeBadge(step?.mode ?? "real"), others);
  if (!step) return [heading, element("p", "faint", "The record lists steps inside this one, but not this one itself.")];
  const hasEnded = step.status !== "waiting";
  return [
    heading,
    facts({
      Type: TYPES[step.type] ?? step.type,
      Mode: step.mode,
      Started: moment(step.started_at_us / 1000),
      Took: hasEnded && duration(step.duration_us),
      Tries: step.attempts > 1 && String(step.attempts),
      ...cost(step.usage),
    }),
    ...waitsAt(address).flatMap((wait) => [waitNotice(wait), wait.schema !== null && part("Schema of an answer", json(wait.schema))]),
    ...warningsOf(step.id).map((warning) => warningNotice(warning)),
    errorPart(step.error),
    step.args !== null && part("Inputs", json(step.args)),
    hasEnded && (!step.error || place.scopes.size > 0) && part("Result", json(step.result)),
    logsPart(step.logs, new TextEncoder().encode(step.logs).length >= CUT_LOG_BYTES),
    callsPart(callsByStep.get(address) ?? []),
  ];
}

drawHeader();
drawNotices();
if (isFlow) drawStructure();
else byId("structure").remove();
const culprit = findCulprit();
drawTimeline(culprit);
select(culprit && "address" in culprit ? places.get(culprit.address) : undefined, []);
for (const panel of document.querySelectorAll("section.panel")) /** @type {HTMLElement} */ (panel).addEventListener("keydown", moveFocus);
