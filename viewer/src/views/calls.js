// The callers and callees of the selected function.
import { callsCell, cell, changeCell, costCell, heading, nameLabel, pathCell } from "src/cells.js";
import { html } from "src/dom.js";
import { List, row } from "src/list.js";
import { objectOf } from "src/names.js";
import { go, selecting } from "src/state.js";

/** @import { Selection } from "src/figures.js" */

const SIDES = {
  callers: { label: "Called by", empty: "The profile records no call of this function." },
  callees: { label: "Calls to", empty: "The profile records no call from this function." },
};

const recursionRemark = () => html("span", {
  class: "remark",
  title: "A call into a function that is already running adds no inclusive cost.",
}, "recursive");

/**
 * Dearest first or, in a comparison, the most changed.
 * @param {Selection} selection
 * @param {keyof SIDES} side
 */
function pairedCalls({ fn, run, base }, side) {
  const [calls, baseCalls] = [run.neighbours(fn, side), base?.neighbours(fn, side)];
  const none = { count: 0, cost: 0, recursive: false };
  return [...new Set([...calls.keys(), ...baseCalls?.keys() ?? []])]
    .map((other) => ({ other, now: calls.get(other) ?? none, was: baseCalls?.get(other) ?? none }))
    .sort((a, b) => Math.abs(b.now.cost - b.was.cost) - Math.abs(a.now.cost - a.was.cost)
      || b.now.cost - a.now.cost);
}

/**
 * @param {Selection} selection
 * @param {keyof SIDES} side
 * @returns {import("src/list.js").Rows}
 */
function rowsFor(selection, side) {
  const { run, base } = selection;
  const calls = pairedCalls(selection, side);
  return {
    count: calls.length,
    empty: SIDES[side].empty,
    headings: [
      heading("cost", "Inclusive"), base && heading("change", "Change"),
      heading("calls", "Calls"), base && heading("change of-calls", "Change"),
      heading("name", SIDES[side].label), heading("path object", "Object"),
    ],
    draw(at) {
      const { other, now, was } = calls[at];
      return row("",
        costCell("inclusive", now.cost, run.total), base && changeCell("", now.cost, was.cost),
        callsCell(now.count), base && changeCell("of-calls", now.count, was.count),
        cell("name", nameLabel(other), now.recursive && recursionRemark()),
        pathCell("object", objectOf(other)));
    },
    open: (at) => go(selecting(calls[at].other)),
  };
}

/** @type {import("src/main.js").View} */
export const callsView = async (selection) => (host) => {
  for (const side of /** @type {const} */ (["callers", "callees"])) {
    const list = new List(side, SIDES[side].label);
    const rows = rowsFor(selection, side);
    if (rows.count) {
      list.element.id = side;
      list.element.toggleAttribute("data-focus");
    }
    host.append(list.element);
    list.show(rows);
  }
};
