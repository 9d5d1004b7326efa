// The table of functions: the whole first view, and a narrow column beside the others.
import { callsCell, changeCell, costCell, heading, nameCell, pathCell } from "src/cells.js";
import { html } from "src/dom.js";
import { List, row } from "src/list.js";
import { baseName, fileOf, objectOf, searchFor, shortName } from "src/names.js";
import { currentState, go, selecting } from "src/state.js";

/** @import { Selection } from "src/figures.js" */

export const EMPTY = "This profile is empty.";

/**
 * @typedef {object} Column
 * @property {string} id
 * @property {string} label
 * @property {string} kind
 * @property {(fn: number) => HTMLElement} draw
 * @property {(fn: number) => number | string} rank Lower comes first.
 */

/**
 * @param {Selection} selection
 * @param {"self" | "inclusive" | "calls"} id
 * @param {string} label
 * @returns {Column[]}
 */
function figureColumns({ run, base }, id, label) {
  const now = run[id];
  /** @type {Column} */
  const figure = {
    id,
    label,
    kind: id === "calls" ? id : `cost ${id}`,
    draw: (fn) => id === "calls"
      ? callsCell(now[fn])
      : costCell(id, now[fn], run.total, id === "inclusive" && run.estimated.has(fn)),
    rank: (fn) => -now[fn],
  };
  if (!base) return [figure];
  const before = base[id];
  return [figure, {
    id: `${id}-change`,
    label: "Change",
    kind: `change of-${id}`,
    draw: (fn) => changeCell(`of-${id}`, now[fn], before[fn]),
    rank: (fn) => -Math.abs(now[fn] - before[fn]),
  }];
}

/**
 * @param {string} id
 * @param {string} label
 * @param {(fn: number) => string} pathOf
 * @returns {Column}
 */
const pathColumn = (id, label, pathOf) => ({
  id,
  label,
  kind: `path ${id}`,
  draw: (fn) => pathCell(id, pathOf(fn)),
  rank: (fn) => baseName(pathOf(fn)),
});

/**
 * @param {Selection} selection
 * @returns {Column[]}
 */
const columnsFor = (selection) => [
  ...figureColumns(selection, "self", "Self"),
  ...figureColumns(selection, "inclusive", "Inclusive"),
  ...figureColumns(selection, "calls", "Calls"),
  { id: "name", label: "Function", kind: "name", draw: nameCell, rank: shortName },
  pathColumn("file", "File", fileOf),
  pathColumn("object", "Object", objectOf),
];

/**
 * @param {Column} column
 * @param {Column} sorted
 * @param {boolean} reversed
 */
function sortingHeading(column, sorted, reversed) {
  const sort = column === sorted && !reversed ? `-${column.id}` : column.id;
  const button = html("button", { id: `sort-${column.id}`, click: () => go({ sort }) },
    column.label);
  const element = heading(column.kind, button);
  const ascending = reversed !== (typeof column.rank(0) === "string");
  if (column === sorted) element.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  return element;
}

/**
 * @param {Selection} selection
 * @param {Column} column
 * @param {boolean} reversed
 */
function sortedIds({ run, base }, column, reversed) {
  const ids = base ? [...new Set(run.ids.concat(base.ids))] : run.ids;
  const ranked = ids.map((fn) => ({ fn, rank: column.rank(fn) }));
  const order = reversed ? -1 : 1;
  ranked.sort((a, b) => a.rank < b.rank ? -order : a.rank > b.rank ? order : 0);
  return ranked.map(({ fn }) => fn);
}

/** @param {number} fn */
function open(fn) {
  const { view } = currentState();
  go({ ...selecting(fn), view: view === "functions" ? "calls" : view });
}

export class FunctionTable {
  list = new List("functions", "Functions");
  /** @type {Selection | null} */
  shown = null;
  /** @type {number[]} */
  sorted = [];
  /** @type {number[]} */
  found = [];

  /** @param {Selection} selection */
  show(selection) {
    const { state, run, base } = selection;
    const columns = columnsFor(selection);
    const reversed = state.sort.startsWith("-");
    const sorted = columns.find(({ id }) => id === state.sort.slice(Number(reversed)))
      ?? columns[base ? 1 : 0];

    const resort = run !== this.shown?.run || state.sort !== this.shown.state.sort;
    const refilter = resort || state.search !== this.shown?.state.search;
    const reselect = state.fn !== this.shown?.state.fn;
    if (resort) this.sorted = sortedIds(selection, sorted, reversed);
    if (refilter) this.found = this.sorted.filter(searchFor(state.search));
    this.shown = selection;

    const ids = this.found;
    const marked = state.fn || state.view !== "functions" ? selection.fn : -1;
    this.list.show({
      count: ids.length,
      headings: columns.map((column) => sortingHeading(column, sorted, reversed)),
      empty: this.sorted.length ? "No function matches the search." : EMPTY,
      draw: (at) =>
        row(ids[at] === marked ? "selected" : "", ...columns.map(({ draw }) => draw(ids[at]))),
      open: (at) => open(ids[at]),
    }, refilter ? 0 : undefined);
    if (reselect && ids.includes(marked)) this.list.moveTo(ids.indexOf(marked));
  }
}
