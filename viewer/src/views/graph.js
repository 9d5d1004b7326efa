// The call graph around the selected function, laid out by dagre.
import { changeColour, trend } from "src/cells.js";
import { caption, html, svg } from "src/dom.js";
import { fullName, shortName } from "src/names.js";
import { changeText, count, percent, relativeChange } from "src/numbers.js";
import { selecting, urlAfter } from "src/state.js";
import { pickGraph } from "src/views/graph_picker.js";
import { Graph, layout } from "vendor/dagre/dagre.esm.js";

/** @import { Selection } from "src/figures.js" */
/** @import { Edge } from "src/views/graph_picker.js" */

/** @typedef {{x: number, y: number}} Point */

const LONGEST_LABEL = 28;
const LETTER_WIDTH = 7.3;
const SMALLEST_SCALE = 0.75;
const LOOP_WIDTH = 24;

/** @param {number} fn */
function label(fn) {
  const name = shortName(fn).replace(/(?<=\w)\(.*\)( const)?$/, "");
  return name.length > LONGEST_LABEL ? `…${name.slice(1 - LONGEST_LABEL)}` : name;
}

/**
 * @param {Selection} selection
 * @param {number} fn
 * @param {Point & {width: number, height: number}} box
 */
function drawNode({ run, base, fn: selected }, fn, { x, y, width, height }) {
  const cost = run.inclusive[fn];
  const heat = 8 + 52 * cost / (run.total || 1);
  const fill = base
    ? changeColour(cost, base.inclusive[fn])
    : `color-mix(in srgb, var(--heat) ${heat}%, var(--page))`;
  const detail = base
    ? relativeChange(cost, base.inclusive[fn]) || "no change"
    : `self ${percent(run.self[fn], run.total)}`;
  return svg("a", {
    "class": fn === selected ? "node selected" : "node",
    "href": urlAfter(selecting(fn)),
    "transform": `translate(${x} ${y})`,
    "data-focus": fn === selected ? "" : undefined,
  },
  svg("title", {}, `${fullName(fn)}\n${count(cost)} inclusive, ${count(run.self[fn])} self`),
  svg("rect", { x: -width / 2, y: -height / 2, width, height, rx: 6, style: `fill:${fill}` }),
  svg("text", { class: "fn", y: -3 }, label(fn)),
  svg("text", { y: 13 }, `${percent(cost, run.total)} · ${detail}`));
}

/**
 * Rounds the corners of a route.
 * @param {Point[]} points
 */
function curve(points) {
  const bends = points.slice(1, -1).map((point, at) => {
    const next = points[at + 2];
    return `Q${point.x} ${point.y} ${(point.x + next.x) / 2} ${(point.y + next.y) / 2}`;
  });
  const last = points[points.length - 1];
  return `M${points[0].x} ${points[0].y}${bends.join("")}L${last.x} ${last.y}`;
}

/** @param {Edge} edge */
const edgeLabel = (edge) => edge.count ? `${count(edge.count)}×` : "";

/** @param {Edge} edge */
const labelWidth = (edge) => edgeLabel(edge).length * 6.5;

/**
 * dagre leaves room for a function's calls to itself, but its route for them is no loop.
 * @param {Graph} graph
 * @param {Edge} edge
 */
function routeOf(graph, edge) {
  if (edge.from !== edge.to) return graph.edge(String(edge.from), String(edge.to));
  const { x, y, width } = graph.node(String(edge.from));
  const near = x + width / 2;
  const far = near + LOOP_WIDTH;
  const points = [[near, y - 11], [far, y - 11], [far, y + 11], [near, y + 11]];
  const labelX = far + 3 + labelWidth(edge) / 2;
  return { x: labelX, y, points: points.map((at) => ({ x: at[0], y: at[1] })) };
}

/**
 * @param {Selection} selection
 * @param {Edge} edge
 * @param {Partial<Point> & {points: Point[]}} route
 */
function drawEdge({ run, base, fn }, edge, { x, y, points }) {
  const before = base ? base.neighbours(edge.from, "callees").get(edge.to)?.cost ?? 0 : edge.cost;
  const thickness = 1 + 3 * Math.min(1, edge.cost / (run.inclusive[fn] || 1));
  const change = base ? `, ${changeText(edge.cost, before)}` : "";
  return svg("g", { class: `edge ${trend(edge.cost - before)}` },
    svg("title", {}, `${count(edge.cost)} (${percent(edge.cost, run.total)})${change}`),
    svg("path", { "d": curve(points), "stroke-width": thickness, "marker-end": "url(#tip)" }),
    svg("text", { x, y }, edgeLabel(edge)));
}

const arrowTip = () => svg("marker", {
  id: "tip", markerWidth: 10, markerHeight: 10, refX: 8, refY: 5, orient: "auto",
  markerUnits: "userSpaceOnUse",
}, svg("path", { d: "M0 0L10 5L0 10z" }));

/** @param {ReturnType<typeof pickGraph>} picked */
function arrange({ nodes, edges }) {
  const graph = new Graph();
  graph.setGraph({ nodesep: 14, edgesep: 12, ranksep: 34, marginx: 16, marginy: 16 });
  for (const fn of nodes) {
    const width = Math.max(18, label(fn).length) * LETTER_WIDTH + 16;
    graph.setNode(String(fn), { width, height: 42 });
  }
  for (const edge of edges) {
    const width = labelWidth(edge) + (edge.from === edge.to ? LOOP_WIDTH : 0);
    graph.setEdge(String(edge.from), String(edge.to), { width, height: 12, labelpos: "c" });
  }
  layout(graph);
  return graph;
}

/** @type {import("src/main.js").View} */
export const graphView = async (selection) => (host) => {
  const picked = pickGraph(selection.run, selection.fn);
  const graph = arrange(picked);
  const { width, height } = graph.graph();
  const canvas = html("div", { class: "graph" });
  host.append(caption(html("span", { class: "text" },
    "The dearest callers and callees, with inclusive cost. Click a box to move there.")), canvas);

  const fit = Math.min(canvas.clientWidth / width, canvas.clientHeight / height) - 0.01;
  const scale = Math.max(SMALLEST_SCALE, Math.min(1, fit));
  const size = { width: width * scale, height: height * scale };
  canvas.append(svg("svg", { ...size, viewBox: `0 0 ${width} ${height}` },
    arrowTip(),
    ...picked.edges.map((edge) => drawEdge(selection, edge, routeOf(graph, edge))),
    ...[...picked.nodes].map((fn) => drawNode(selection, fn, graph.node(String(fn))))));
  canvas.querySelector(".selected")?.scrollIntoView({ block: "center", inline: "center" });
};
