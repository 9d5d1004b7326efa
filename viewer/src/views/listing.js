// What source and assembly share: cost by place, and a list of code with its calls beneath it.
import { index, loadBlock } from "src/blocks.js";
import { cell, changeCell, costCell, heading, nameLabel } from "src/cells.js";
import { hasModifier, html } from "src/dom.js";
import { List, row } from "src/list.js";
import { count } from "src/numbers.js";
import { go, selecting } from "src/state.js";

/** @import { Costs } from "src/blocks.js" */
/** @import { Child } from "src/dom.js" */
/** @import { Figures, Selection } from "src/figures.js" */

/**
 * @typedef {{cost: number, baseCost: number, count: number}} Tally
 * @typedef {Map<number, Map<number, Tally>>} Tallies By place, then by function.
 *
 * @typedef {object} Entry One row of a listing.
 * @property {string} kind
 * @property {Tally} [tally]
 * @property {string} [at] FILE:LINE
 * @property {string} [address]
 * @property {() => Child[]} cells What follows the cost.
 * @property {() => void} [open]
 */

export const LEFT_OUT = "left out to keep this page small. Raise --max-size to include it.";

/**
 * The selected function's record, or null if the page was too full for it.
 * @param {number} fn
 * @param {"lines" | "assembly"} kind
 */
export async function loadRecord(fn, kind) {
  const block = index[kind][fn];
  return block ? (await loadBlock(block))[fn] : null;
}

/**
 * @param {Tallies} tallies
 * @param {number[][]} rows
 * @param {Figures} figures
 * @param {"cost" | "baseCost"} field
 */
function addRows(tallies, rows, figures, field) {
  for (const values of rows) {
    const [part, place, fn, calls] = values;
    if (!figures.parts.has(part)) continue;
    const here = tallies.get(place) ?? new Map();
    const tally = here.get(fn) ?? { cost: 0, baseCost: 0, count: 0 };
    tally[field] += values[4 + figures.event] ?? 0;
    if (field === "cost") tally.count += calls;
    tallies.set(place, here.set(fn, tally));
  }
}

/**
 * Adds up the rows of the chosen scope and event.
 * @param {Selection} selection
 * @param {{run: Costs, base?: Costs}} record
 * @param {keyof Costs} kind
 */
export function tallyUp({ run, base }, record, kind) {
  /** @type {Tallies} */
  const tallies = new Map();
  addRows(tallies, record.run[kind], run, "cost");
  if (base && record.base) addRows(tallies, record.base[kind], base, "baseCost");
  return tallies;
}

/**
 * Some formats count a recursive call again at each level. The call graph has the true bound.
 * @param {Selection} selection
 * @param {{run: Costs, base?: Costs}} record
 */
export function tallyCalls(selection, record) {
  const tallies = tallyUp(selection, record, "calls");
  const [now, before] = [selection.run, selection.base]
    .map((figures) => figures?.neighbours(selection.fn, "callees"));
  for (const callees of tallies.values()) {
    for (const [fn, tally] of callees) {
      tally.cost = Math.min(tally.cost, now?.get(fn)?.cost ?? 0);
      tally.baseCost = Math.min(tally.baseCost, before?.get(fn)?.cost ?? 0);
    }
  }
  return tallies;
}

/**
 * @param {Iterable<Tally> | undefined} tallies
 * @returns {Tally | undefined}
 */
export function sum(tallies) {
  if (!tallies) return undefined;
  const total = { cost: 0, baseCost: 0, count: 0 };
  for (const { cost, baseCost } of tallies) {
    total.cost += cost;
    total.baseCost += baseCost;
  }
  return total;
}

/**
 * The rows that say what one place called, or had inlined into it.
 * @param {Map<number, Tally> | undefined} tallies
 * @param {"call" | "inlined"} kind
 * @returns {Entry[]}
 */
export function callEntries(tallies, kind) {
  return [...tallies ?? []].sort(([, a], [, b]) => b.cost - a.cost).map(([fn, tally]) => ({
    kind: `note ${kind}`,
    tally,
    cells: () => [cell("code",
      kind === "inlined" ? "↳ inlined " : `→ ${tally.count ? `${count(tally.count)}× ` : ""}`,
      nameLabel(fn))],
    open: kind === "call" ? () => go(selecting(fn)) : undefined,
  }));
}

/**
 * The place that the state asks for, or else the dearest or most changed.
 * @param {Entry[]} entries
 * @param {string} at
 */
function firstInSight(entries, at) {
  const asked = entries.some((entry) => entry.at === at);
  let [best, most] = [0, -1];
  entries.forEach(({ tally, at: place }, position) => {
    if (asked ? place !== at : !place) return;
    const weight = tally ? Math.abs(tally.cost - tally.baseCost) + tally.cost * 1e-9 : 0;
    if (weight > most) [best, most] = [position, weight];
  });
  return best;
}

/**
 * @param {List} list
 * @param {Entry[]} entries
 * @param {KeyboardEvent} event
 */
function skipToCost(list, entries, event) {
  if (hasModifier(event) || (event.key !== "n" && event.key !== "p")) return;
  const step = event.key === "n" ? 1 : -1;
  let at = list.cursor + step;
  while (entries[at] && !entries[at].tally?.cost) at += step;
  if (entries[at]) list.moveTo(at);
}

/**
 * @param {HTMLElement} host
 * @param {Selection} selection
 * @param {{label: string, entries: Entry[], compare: boolean}} listing
 */
export function showListing(host, { run, fn, state }, { label, entries, compare }) {
  const list = new List(`listing ${label.toLowerCase()}`, label);
  const hottest = entries.filter(({ at }) => at)
    .reduce((most, { tally }) => Math.max(most, tally?.cost ?? 0), 1);
  const whole = Math.max(run.inclusive[fn], run.self[fn]);
  const draw = (/** @type {number} */ position) => {
    const { kind, tally, at, cells, open } = entries[position];
    const bar = kind.startsWith("note") ? "inclusive" : "self";
    const element = row(open ? kind : `${kind} inert`,
      tally ? costCell(bar, tally.cost, whole) : cell("cost"),
      compare && (tally ? changeCell("", tally.cost, tally.baseCost) : cell("change")),
      ...cells());
    if (at && tally) element.style.setProperty("--glow", `${20 * tally.cost / hottest}%`);
    return element;
  };
  const share = html("span", { title: "Shares are of this function's inclusive cost" }, "Cost");
  list.element.toggleAttribute("data-focus");
  list.element.addEventListener("keydown", (event) => skipToCost(list, entries, event));
  host.append(list.element);
  list.show({
    count: entries.length,
    headings: [
      heading("cost", share), compare && heading("change", "Change"), heading("name", label),
    ],
    draw,
    open: (position) => entries[position].open?.(),
  }, firstInSight(entries, state.at));
  return list;
}
