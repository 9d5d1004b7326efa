// The flame graph, callers on top. Each level is a row of a list, so depth costs nothing.
import { changeColour } from "src/cells.js";
import { caption, hasModifier, html, notice } from "src/dom.js";
import { List, row } from "src/list.js";
import { fullName, functions, searchFor, shortName } from "src/names.js";
import { changeText, count, percent } from "src/numbers.js";
import { go, selecting } from "src/state.js";
import { frameAt, layOut, loadTree, pathOf } from "src/views/flame_tree.js";

/** @import { Selection } from "src/figures.js" */
/** @import { Box, Frame, Tree } from "src/views/flame_tree.js" */

const NARROWEST_PIXELS = 3;
const LABELLED_PIXELS = 28;
const FORK_WIDTH = 0.8;
const HUES = [32, 205, 48, 265, 170, 12, 325, 85];

/**
 * One hue to an object, varied a little so that neighbours stand apart.
 * @param {number} fn
 */
function objectColour(fn) {
  if (fn < 0) return "var(--unchanged)";
  const hue = HUES[hueOrder(functions[fn].object) % HUES.length] + fn * 7 % 15 - 7;
  return `hsl(${hue} var(--frame-saturation) calc(var(--frame-lightness) + ${fn * 5 % 9 - 4}%))`;
}

/** @type {Map<number, number>} */
const hues = new Map();

/** @param {number} object */
function hueOrder(object) {
  const order = hues.get(object) ?? hues.size;
  hues.set(object, order);
  return order;
}

/** @param {Frame} frame */
function zoomTo(frame) {
  go({ zoom: pathOf(frame), ...frame.parent && selecting(frame.fn) });
}

class FlameGraph {
  list = new List("flame", "Flame graph");
  status = html("div", { "class": "status", "aria-live": "polite" });

  /**
   * @param {Selection} selection
   * @param {Tree} tree
   * @param {number} pixels
   */
  constructor(selection, { root }, pixels) {
    this.selection = selection;
    this.pixels = pixels;
    this.zoomed = frameAt(root, selection.state.zoom);
    this.levels = layOut(this.zoomed, NARROWEST_PIXELS / pixels);
    this.top = this.levels.findIndex(([box]) => box.frame === this.zoomed);
    this.cursor = this.levels[this.firstFork()][0];
    this.matches = searchFor(selection.state.search);
    this.list.element.toggleAttribute("data-focus");
    this.list.element.addEventListener("keydown", (event) => this.onKey(event), { capture: true });
    for (const fn of selection.run.ids.slice(0, 50)) hueOrder(functions[fn].object);
  }

  /** The level to open at: start-up code often fills a screen with frames of full width. */
  firstFork() {
    const fork = this.levels.findIndex(([widest]) => widest.width < FORK_WIDTH);
    return this.top || Math.max(0, fork);
  }

  /** @param {number} [centre] */
  show(centre) {
    const draw = (/** @type {number} */ depth) =>
      row(depth < this.top ? "above" : "", ...this.levels[depth].map((box) => this.drawBox(box)));
    this.list.show({ count: this.levels.length, draw }, centre);
    this.status.textContent = this.describe(this.cursor.frame, shortName);
  }

  /**
   * @param {Frame} frame
   * @param {(fn: number) => string} nameOf
   */
  describe({ fn, cost, baseCost }, nameOf) {
    const { run, base } = this.selection;
    const change = base ? `, ${changeText(cost, baseCost)}` : "";
    return `${count(cost)} (${percent(cost, run.total)})${change}  ${fn < 0 ? "all" : nameOf(fn)}`;
  }

  /** @param {Box} box */
  drawBox(box) {
    const { frame, left, width } = box;
    const { base, fn, state } = this.selection;
    const fill = base ? changeColour(frame.cost, frame.baseCost) : objectColour(frame.fn);
    const element = html("div", {
      class: "frame",
      role: "gridcell",
      style: `left:${100 * left}%;width:${100 * width}%;background:${fill}`,
      click: () => zoomTo(frame),
      mouseenter: () => {
        element.title = this.describe(frame, fullName);
        this.status.textContent = this.describe(frame, shortName);
      },
    }, width * this.pixels >= LABELLED_PIXELS && (frame.parent ? shortName(frame.fn) : "all"));
    if (box === this.cursor) element.classList.add("current");
    if (frame.fn === fn) element.classList.add("selected");
    if (state.search && !(frame.parent && this.matches(frame.fn))) element.classList.add("dimmed");
    return element;
  }

  /** @param {string} key */
  neighbour(key) {
    const depth = this.levels.findIndex((level) => level.includes(this.cursor));
    const level = this.levels[depth];
    const { frame } = this.cursor;
    switch (key) {
      case "ArrowUp": return this.levels[depth - 1]?.find((box) => box.frame === frame.parent);
      case "ArrowDown": return this.levels[depth + 1]?.find((box) => box.frame.parent === frame);
      case "ArrowLeft": return level[level.indexOf(this.cursor) - 1];
      default: return level[level.indexOf(this.cursor) + 1];
    }
  }

  /** @param {KeyboardEvent} event */
  onKey(event) {
    if (hasModifier(event)) return;
    if (event.key === "Enter") {
      zoomTo(this.cursor.frame);
    } else if (event.key === "Escape") {
      go({ zoom: "" });
    } else if (event.key.startsWith("Arrow")) {
      this.cursor = this.neighbour(event.key) ?? this.cursor;
      this.show();
      this.list.moveTo(this.levels.findIndex((level) => level.includes(this.cursor)));
    } else {
      return;
    }
    event.preventDefault();
    event.stopImmediatePropagation();
  }
}

/** @type {import("src/main.js").View} */
export async function flameView(selection) {
  const tree = await loadTree(selection.run, selection.base);
  return (host) => {
    if (!tree.root.cost) {
      host.append(notice("There is no cost of this event to draw."));
      return;
    }
    const graph = new FlameGraph(selection, tree, host.clientWidth);
    const reset = html("button", { id: "zoom-out", click: () => go({ zoom: "" }) }, "Zoom out");
    reset.disabled = graph.zoomed === tree.root;
    host.append(
      caption(
        tree.estimated && html("span", { class: "pill warning" }, "Estimated"),
        html("span", { class: "text" }, tree.estimated
          ? "This profile has no whole stacks; widths are inferred from caller and callee pairs."
          : "Callers are on top. Click a frame to zoom."),
        reset),
      graph.list.element, graph.status);
    graph.show(graph.firstFork());
  };
}
