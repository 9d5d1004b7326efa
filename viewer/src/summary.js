// The selected function's name and figures, above every view of it.
import { nameLabel, trend } from "src/cells.js";
import { html } from "src/dom.js";
import { baseName, fileOf, functions, objectOf } from "src/names.js";
import { changeText, count, percent } from "src/numbers.js";

/** @import { Selection } from "src/figures.js" */

/**
 * @param {Selection} selection
 * @param {"self" | "inclusive" | "calls"} id
 */
function figure({ fn, run, base }, id) {
  const now = run[id][fn];
  const before = base?.[id][fn] ?? now;
  if (id === "calls" && !now && !before) return null;
  return html("div", { class: `figure ${id}` },
    html("small", {}, id === "calls" ? id : `${id} · ${percent(now, run.total)}`),
    html("b", {}, id === "inclusive" && run.estimated.has(fn) && "≈", count(now)),
    base && html("small", { class: trend(now - before) }, changeText(now, before)));
}

/** @param {Selection} selection */
export function summary(selection) {
  const { fn } = selection;
  const { line } = functions[fn];
  const paths = [fileOf(fn) && fileOf(fn) + (line ? `:${line}` : ""), objectOf(fn)].filter(Boolean);
  return html("div", { class: "summary" },
    html("div", { class: "title" },
      html("h2", {}, nameLabel(fn)),
      html("small", { title: paths.join("\n") }, paths.map(baseName).join(" · "))),
    figure(selection, "self"), figure(selection, "inclusive"), figure(selection, "calls"));
}
