// The selected function's instructions with their cost, source lines, calls and jumps.
import { index } from "src/blocks.js";
import { cell, trend } from "src/cells.js";
import { caption, html, notice } from "src/dom.js";
import { baseName } from "src/names.js";
import { count, signed } from "src/numbers.js";
import { go } from "src/state.js";
import { Arrows } from "src/views/arrows.js";
import {
  callEntries, LEFT_OUT, loadRecord, showListing, sum, tallyCalls, tallyUp,
} from "src/views/listing.js";
import { loadSource } from "src/views/source.js";

/** @import { Assembly, Instruction, Lines } from "src/blocks.js" */
/** @import { Selection } from "src/figures.js" */
/** @import { Entry } from "src/views/listing.js" */

/** @typedef {{targets: Map<number, number>, taken: number, executed: number}} Jump */

/**
 * The jumps that the code holds or the profile saw, by instruction.
 * @param {Selection} selection
 * @param {Assembly} record
 */
function jumpsOf({ run }, record) {
  /** @type {Map<number, Jump>} */
  const jumps = new Map();
  const measured = record.jumps.filter(([part]) => run.parts.has(part));
  const written = record.instructions.flatMap(([, , , , to], from) =>
    to < 0 ? [] : [[0, from, to, 0, 0]]);
  for (const [, from, to, taken, executed] of [...written, ...measured]) {
    const jump = jumps.get(from) ?? { targets: new Map(), taken: 0, executed: 0 };
    if (to >= 0) jump.targets.set(to, (jump.targets.get(to) ?? 0) + taken);
    jump.taken += taken;
    jump.executed += Math.max(taken, executed);
    jumps.set(from, jump);
  }
  return jumps;
}

/**
 * The change of each source line, which still compares when the instructions do not.
 * @param {Selection} selection
 */
async function changesByLine(selection) {
  /** @type {Lines | null} */
  const record = await loadRecord(selection.fn, "lines");
  /** @type {Map<string, number>} */
  const changes = new Map();
  for (const [place, tallies] of record ? tallyUp(selection, record, "self") : []) {
    const total = sum(tallies.values());
    if (record && total) changes.set(record.places[place].join(":"), total.cost - total.baseCost);
  }
  return changes;
}

/**
 * Says which source line the instructions from here on belong to.
 * @param {Instruction} instruction
 * @param {string | undefined} text
 * @param {number | undefined} change
 */
const originCell = ([, , file, line], text, change) => cell("code origin",
  change ? html("span", { class: `pill ${trend(change)}` }, signed(change)) : null,
  `${baseName(index.files[file].path)}:${line}  ${text?.trim() ?? ""}`);

/**
 * @param {string} text
 * @param {Jump | undefined} jump
 */
function instructionCell(text, jump) {
  const [, mnemonic, operands] = /^(\S*)\s*(.*)$/s.exec(text) ?? [];
  const outOf = jump && jump.executed > jump.taken ? ` of ${count(jump.executed)}` : "";
  return cell("code operation", html("b", {}, mnemonic.padEnd(7)), ` ${operands}`,
    jump && jump.executed > 0
    && html("span", { class: "remark" }, `taken ${count(jump.taken)}${outOf}`));
}

/**
 * @param {Selection} selection
 * @param {Assembly} record
 * @param {Map<number, Jump>} jumps
 * @param {Map<string, number> | null} changes
 */
async function listInstructions(selection, record, jumps, changes) {
  const files = [...new Set(record.instructions.map(([, , file]) => file))];
  const texts = new Map(await Promise.all(files.map(async (file) =>
    /** @type {const} */ ([file, await loadSource(file)]))));
  const [self, calls] = [tallyUp(selection, record, "self"), tallyCalls(selection, record)];
  /** @type {Entry[]} */
  const entries = [];
  let previous = "";
  let address = 0n;
  const rowOf = record.instructions.map((instruction, position) => {
    const [step, text, file, line] = instruction;
    address += BigInt(`0x${step}`);
    const at = `${file}:${line}`;
    const startsLine = line > 0 && at !== previous;
    const change = changes?.get(at);
    changes?.delete(at);
    previous = at;
    const ownRow = entries.length;
    entries.push({
      kind: self.has(position) ? "instruction" : "instruction idle",
      at,
      tally: sum(self.get(position)?.values()),
      cells: () => [
        instructionCell(text, jumps.get(position)),
        startsLine && originCell(instruction, texts.get(file)?.[line - 1], change),
      ],
      open: line ? () => go({ view: "source", at }) : undefined,
      address: address.toString(16),
    });
    for (const entry of callEntries(calls.get(position), "call")) entries.push(entry);
    return ownRow;
  });
  return { entries, rowOf };
}

/** @type {import("src/main.js").View} */
export async function assemblyView(selection) {
  /** @type {Assembly | null} */
  const record = await loadRecord(selection.fn, "assembly");
  if (!record) return (host) => host.append(notice(`This function's assembly was ${LEFT_OUT}`));
  if (!record.instructions.length) return (host) => host.append(notice(record.note));

  const byLine = selection.base && !record.base;
  const jumps = jumpsOf(selection, record);
  const changes = byLine ? await changesByLine(selection) : null;
  const { entries, rowOf } = await listInstructions(selection, record, jumps, changes);
  const arrows = new Arrows([...jumps].flatMap(([from, { targets }]) =>
    [...targets].map(([to, times]) => ({
      from: rowOf[from],
      to: rowOf[to],
      taken: times > 0 || !record.jumps.length,
    }))), entries.length);
  const digits = entries[rowOf[rowOf.length - 1]].address?.length ?? 0;
  entries.forEach((entry, at) => {
    const { cells, address = "" } = entry;
    entry.cells = () => [cell("address", address.padStart(digits)), arrows.draw(at), ...cells()];
  });

  return (host) => {
    const notes = [record.note, byLine && "The code differs, so changes are by source line."];
    const text = notes.filter(Boolean).join(" ");
    if (text) host.append(caption(html("span", { class: "text warning" }, text)));
    const compare = Boolean(selection.base && record.base);
    const list = showListing(host, selection, { label: "Assembly", entries, compare });
    for (const [from, { targets }] of jumps) {
      const [dearest] = [...targets].sort(([, a], [, b]) => b - a);
      if (dearest) entries[rowOf[from]].open = () => list.moveTo(rowOf[dearest[0]]);
    }
  };
}
