// The figures of one event in one scope. quern has worked them out; this only looks them up.
import { index, loadBlock } from "src/blocks.js";
import { functions } from "src/names.js";

/** @import { Slice, Table } from "src/blocks.js" */
/** @import { State } from "src/state.js" */

/** @typedef {{fn: number, count: number, cost: number, recursive: boolean}} Call */

export class Figures {
  /**
   * @param {Slice} slice
   * @param {Table} table
   * @param {number} event
   */
  constructor(slice, table, event) {
    const size = functions.length;
    this.slice = slice;
    this.table = table;
    this.event = event;
    this.parts = new Set(slice.parts);
    this.total = table.totals[event] ?? 0;
    this.ids = table.functions.map((row) => row[0]);
    /** The functions whose inclusive cost the profile does not determine. */
    this.estimated = new Set(table.functions.filter((row) => row[2]).map((row) => row[0]));
    this.calls = new Float64Array(size);
    this.self = new Float64Array(size);
    this.inclusive = new Float64Array(size);
    for (const row of table.functions) {
      this.calls[row[0]] += row[1];
      this.self[row[0]] += row[3 + event] ?? 0;
      this.inclusive[row[0]] += row[3 + index.events.length + event] ?? 0;
    }
  }

  /**
   * The functions that call `fn` or that it calls.
   * @param {number} fn
   * @param {"callers" | "callees"} side
   */
  neighbours(fn, side) {
    const [near, far] = side === "callees" ? [0, 1] : [1, 0];
    /** @type {Map<number, Call>} */
    const found = new Map();
    for (const row of this.table.calls) {
      if (row[near] !== fn) continue;
      const call = found.get(row[far]) ?? { fn: row[far], count: 0, cost: 0, recursive: false };
      call.count += row[2];
      call.cost += row[4 + this.event] ?? 0;
      call.recursive ||= row[3] > 0;
      found.set(call.fn, call);
    }
    return found;
  }
}

/**
 * @typedef {object} Selection The state, checked against the profile, and its figures.
 * @property {State} state
 * @property {number} scope
 * @property {number} fn -1 if the profile has no function.
 * @property {Figures} run
 * @property {Figures | null} base Null if there is nothing to compare with.
 */

/** @type {WeakMap<Slice, Figures>} */
const latest = new WeakMap();

/**
 * @param {Slice} slice
 * @param {number} event
 */
async function figuresOf(slice, event) {
  const known = latest.get(slice);
  if (known?.event === event) return known;
  const figures = new Figures(slice, await loadBlock(slice.table), event);
  latest.set(slice, figures);
  return figures;
}

/**
 * @param {string} text
 * @param {number} count
 * @param {number} otherwise
 */
const idOr = (text, count, otherwise) =>
  /^\d+$/.test(text) && Number(text) < count ? Number(text) : otherwise;

/**
 * The one that heads the table: the dearest or, in a comparison, the most changed.
 * @param {Figures} run
 * @param {Figures | null} base
 */
function topFunction(run, base) {
  const weight = (/** @type {number} */ fn) => Math.abs(run.self[fn] - (base?.self[fn] ?? 0));
  const ids = run.ids.concat(base?.ids ?? []);
  return ids.reduce((best, fn) => weight(fn) > weight(best) ? fn : best, ids[0] ?? -1);
}

/**
 * @param {State} state
 * @returns {Promise<Selection>}
 */
export async function select(state) {
  const scope = idOr(state.scope, index.scopes.length, 0);
  const event = Math.max(0, index.events.findIndex(({ name }) => name === state.event));
  const slices = index.scopes[scope];
  const [run, base] = await Promise.all([
    figuresOf(slices.run, event),
    slices.base && index.events[event]?.inBase ? figuresOf(slices.base, event) : null,
  ]);
  const fn = idOr(state.fn, functions.length, -1);
  return { state, scope, fn: fn < 0 ? topFunction(run, base) : fn, run, base };
}
