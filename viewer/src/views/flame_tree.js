// The tree behind the flame graph, and where its frames go.
import { loadBlock } from "src/blocks.js";

/** @import { Stacks } from "src/blocks.js" */
/** @import { Figures } from "src/figures.js" */

/**
 * @typedef {object} Frame
 * @property {number} fn -1 at the root.
 * @property {number} cost
 * @property {number} baseCost Of the same stack in the base profile.
 * @property {Frame | null} parent
 * @property {Map<number, Frame> | null} children By function.
 *
 * @typedef {{root: Frame, estimated: boolean}} Tree
 * @typedef {{frame: Frame, left: number, width: number}} Box In fractions of the whole width.
 */

/**
 * @param {number} fn
 * @param {Frame | null} parent
 * @returns {Frame}
 */
const newFrame = (fn, parent) => ({ fn, cost: 0, baseCost: 0, parent, children: null });

/**
 * @param {Frame} root
 * @param {Stacks} stacks
 * @param {"cost" | "baseCost"} field
 */
function addStacks(root, { frames: numbers }, field) {
  const frames = [root];
  root[field] = numbers[2];
  for (let at = 3; at < numbers.length; at += 3) {
    const parent = frames[numbers[at]];
    const fn = numbers[at + 1];
    parent.children ??= new Map();
    const frame = parent.children.get(fn) ?? newFrame(fn, parent);
    parent.children.set(fn, frame);
    frame[field] += numbers[at + 2];
    frames.push(frame);
  }
}

/** @type {WeakMap<Figures, Tree>} */
const trees = new WeakMap();

/**
 * @param {Figures} run
 * @param {Figures | null} base
 * @returns {Promise<Tree>}
 */
export async function loadTree(run, base) {
  const known = trees.get(run);
  if (known) return known;
  /** @type {(Stacks | null)[]} */
  const [now, before] = await Promise.all([run, base].map((figures) => {
    const block = figures?.slice.stacks[figures.event];
    return block ? loadBlock(block) : null;
  }));
  const tree = { root: newFrame(-1, null), estimated: !!(now?.estimated || before?.estimated) };
  if (now) addStacks(tree.root, now, "cost");
  if (before) addStacks(tree.root, before, "baseCost");
  trees.set(run, tree);
  return tree;
}

/**
 * The frames from the root down to `frame`.
 * @param {Frame} frame
 */
function stackOf(frame) {
  const stack = [];
  for (let /** @type {Frame | null} */ up = frame; up; up = up.parent) stack.push(up);
  return stack.reverse();
}

/**
 * Names a frame in a way that holds across events and threads.
 * @param {Frame} frame
 */
export const pathOf = (frame) => stackOf(frame).slice(1).map(({ fn }) => fn).join(".");

/**
 * Follows `path` as far as the tree has cost on it.
 * @param {Frame} root
 * @param {string} path
 */
export function frameAt(root, path) {
  let frame = root;
  for (const step of path ? path.split(".") : []) {
    const child = frame.children?.get(Number(step));
    if (!child?.cost) break;
    frame = child;
  }
  return frame;
}

/**
 * Returns the boxes of each level, with `zoomed` at full width and the dearest child leftmost.
 * @param {Frame} zoomed
 * @param {number} narrowest
 * @returns {Box[][]}
 */
export function layOut(zoomed, narrowest) {
  const levels = stackOf(zoomed).map((frame) => [{ frame, left: 0, width: 1 }]);
  for (;;) {
    const level = [];
    for (const box of levels[levels.length - 1]) {
      let left = box.left;
      for (const frame of [...box.frame.children?.values() ?? []].sort((a, b) => b.cost - a.cost)) {
        const width = frame.cost / zoomed.cost;
        if (width < narrowest) break;
        level.push({ frame, left, width });
        left += width;
      }
    }
    if (!level.length) return levels;
    levels.push(level);
  }
}
