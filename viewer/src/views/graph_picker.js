// Chooses the part of the call graph that is worth drawing around one function.

/** @import { Figures } from "src/figures.js" */

/** @typedef {{from: number, to: number, count: number, cost: number}} Edge */

const MOST = { callers: 6, callees: 11 };
const MOST_STEPS = 3;
const MOST_CROSS_EDGES = 8;
/** Calls below this part of the function's cost are left out, unless they are its own. */
const SMALLEST_SHARE = 0.01;

/**
 * Grows the graph in one direction, always along the dearest call that leads somewhere new.
 * @param {Figures} figures
 * @param {number} centre
 * @param {keyof MOST} side
 * @param {{nodes: Set<number>, edges: Edge[], others: Edge[]}} graph
 */
function grow(figures, centre, side, graph) {
  /** @type {{fn: number, steps: number, weight: number, edge: Edge}[]} */
  const offers = [];
  const offer = (/** @type {number} */ near, steps = 1, limit = Infinity) => {
    for (const { fn, count, cost } of figures.neighbours(near, side).values()) {
      if (steps > 1 && cost <= figures.inclusive[centre] * SMALLEST_SHARE) continue;
      const [from, to] = side === "callees" ? [near, fn] : [fn, near];
      offers.push({ fn, steps, weight: Math.min(cost, limit), edge: { from, to, count, cost } });
    }
    offers.sort((a, b) => a.weight - b.weight || b.steps - a.steps);
  };
  offer(centre);
  let added = 0;
  for (let best = offers.pop(); best; best = offers.pop()) {
    if (graph.nodes.has(best.fn)) {
      graph.others.push(best.edge);
    } else if (added++ < MOST[side]) {
      graph.nodes.add(best.fn);
      graph.edges.push(best.edge);
      if (best.steps < MOST_STEPS) offer(best.fn, best.steps + 1, best.weight);
    }
  }
}

/**
 * @param {Figures} figures
 * @param {number} centre
 * @returns {{nodes: Set<number>, edges: Edge[]}}
 */
export function pickGraph(figures, centre) {
  /** @type {Parameters<typeof grow>[3]} */
  const graph = { nodes: new Set([centre]), edges: [], others: [] };
  grow(figures, centre, "callees", graph);
  grow(figures, centre, "callers", graph);
  const others = graph.others.sort((a, b) => b.cost - a.cost).slice(0, MOST_CROSS_EDGES);
  const distinct = new Map([...graph.edges, ...others].map((e) => [`${e.from} ${e.to}`, e]));
  return { nodes: graph.nodes, edges: [...distinct.values()] };
}
