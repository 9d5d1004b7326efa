// The selected function's source with cost per line: its own file, then those of inlined code.
import { index, loadBlock } from "src/blocks.js";
import { cell } from "src/cells.js";
import { html, notice } from "src/dom.js";
import { baseName, functions, shortName } from "src/names.js";
import { go } from "src/state.js";
import {
  callEntries, LEFT_OUT, loadRecord, showListing, sum, tallyCalls, tallyUp,
} from "src/views/listing.js";

/** @import { Lines } from "src/blocks.js" */
/** @import { Entry, Tallies } from "src/views/listing.js" */

/** @typedef {{self: Tallies, calls: Tallies, inlined: Tallies}} LineCosts */
/** @typedef {{file: number, places: Map<number, number>, cost: number}} Section Places by line. */

const CONTEXT_LINES = 4;
/** A gap of this many lines without cost is not folded. The page holds the text for it. */
const LONGEST_GAP = 12;

/**
 * @param {number} file
 * @returns {Promise<string[]>}
 */
export async function loadSource(file) {
  const block = index.files[file].text;
  return block ? loadBlock(block) : [];
}

/**
 * @param {number} fn
 * @param {Lines} record
 * @param {LineCosts} costs
 */
function sectionsOf(fn, record, { self, calls, inlined }) {
  /** @type {Map<number, Section>} */
  const sections = new Map();
  for (const place of new Set([...self.keys(), ...calls.keys(), ...inlined.keys()])) {
    const [file, line] = record.places[place];
    const section = sections.get(file) ?? { file, places: new Map(), cost: 0 };
    section.places.set(line, place);
    section.cost += sum(self.get(place)?.values())?.cost ?? 0;
    sections.set(file, section);
  }
  const isOwn = (/** @type {Section} */ { file }) => Number(file === functions[fn].file);
  return [...sections.values()].sort((a, b) => isOwn(b) - isOwn(a) || b.cost - a.cost);
}

/**
 * The lines with cost and those around them, in order. Line 0 holds cost without a line.
 * @param {Section} section
 * @param {number} length Of the file, or 0 if its text is missing.
 */
function linesToShow({ places }, length) {
  const shown = new Set(places.keys());
  let previous = 0;
  for (const line of [...places.keys()].filter(Boolean).sort((a, b) => a - b)) {
    const joined = previous && line - previous <= LONGEST_GAP + 2 * CONTEXT_LINES;
    const last = Math.min(length, line + CONTEXT_LINES);
    for (let near = joined ? previous : Math.max(1, line - CONTEXT_LINES); near <= last; near++) {
      shown.add(near);
    }
    previous = line;
  }
  return [...shown].sort((a, b) => a - b);
}

/**
 * @param {Section} section
 * @param {LineCosts} costs
 * @returns {Entry}
 */
function fileEntry({ file, places }, { self }) {
  const { path, note } = index.files[file];
  return {
    kind: "file",
    tally: sum([...places.values()].flatMap((place) => [...self.get(place)?.values() ?? []])),
    cells: () => [cell("code",
      html("b", { title: path }, baseName(path) || "Code without a source file"),
      note && html("span", { class: "remark warning" }, note))],
  };
}

/**
 * @param {Section} section
 * @param {string[]} text
 * @param {LineCosts} costs
 */
function sectionEntries(section, text, costs) {
  const entries = [fileEntry(section, costs)];
  let previous = 0;
  for (const line of linesToShow(section, text.length)) {
    if (previous && line > previous + 1 && text.length) {
      entries.push({ kind: "gap", cells: () => [cell("number", "⋮")] });
    }
    previous = line;
    const place = section.places.get(line) ?? -1;
    const own = costs.self.get(place);
    const origins = [...own?.keys() ?? []].filter(Boolean);
    const at = `${section.file}:${line}`;
    entries.push({
      kind: "line",
      at,
      tally: sum(own?.values()),
      cells: () => [
        cell("number", line ? String(line) : "?"),
        cell("code", text[line - 1], origins.length > 0 && html("span", { class: "remark" },
          `inlined ${shortName(origins[0])}${origins.length > 1 ? ", …" : ""}`)),
      ],
      open: own && (() => go({ view: "assembly", at })),
    });
    for (const entry of callEntries(costs.inlined.get(place), "inlined")) entries.push(entry);
    for (const entry of callEntries(costs.calls.get(place), "call")) entries.push(entry);
  }
  return entries;
}

/** @type {import("src/main.js").View} */
export async function sourceView(selection) {
  /** @type {Lines | null} */
  const record = await loadRecord(selection.fn, "lines");
  if (!record) return (host) => host.append(notice(`This function's source was ${LEFT_OUT}`));
  const costs = {
    self: tallyUp(selection, record, "self"),
    calls: tallyCalls(selection, record),
    inlined: tallyUp(selection, record, "inlined"),
  };
  const sections = sectionsOf(selection.fn, record, costs);
  if (!sections.length) return (host) => host.append(notice("This function did not run here."));
  if (!record.places.some(([, line]) => line)) {
    return (host) => host.append(notice(
      "The profile has no line numbers for this function. They come from debug information (-g)."));
  }
  const texts = await Promise.all(sections.map(({ file }) => loadSource(file)));
  const entries = sections.flatMap((section, at) => sectionEntries(section, texts[at], costs));
  const compare = Boolean(selection.base);
  return (host) => showListing(host, selection, { label: "Source", entries, compare });
}
