// Jump arrows in the margin of a listing, drawn a row at a time.
import { svg } from "src/dom.js";
import { ROW_HEIGHT } from "src/list.js";

/** @typedef {{from: number, to: number, taken: boolean}} Arrow Between two rows. */

const MOST_LANES = 10;
const LANE_WIDTH = 7;
const TIP_WIDTH = 12;

export class Arrows {
  /** @type {(Arrow & {top: number, bottom: number, lane: number})[]} */
  placed = [];
  lanes = 0;

  /**
   * Short arrows get the inner lanes. Those that find no free lane share the outermost.
   * @param {Arrow[]} arrows
   * @param {number} rows
   */
  constructor(arrows, rows) {
    const busy = Array.from({ length: MOST_LANES - 1 }, () => new Uint8Array(rows));
    const length = (/** @type {Arrow} */ { from, to }) => Math.abs(from - to);
    for (const arrow of [...arrows].sort((a, b) => length(a) - length(b))) {
      const [top, bottom] = [Math.min(arrow.from, arrow.to), Math.max(arrow.from, arrow.to)];
      const free = busy.findIndex((lane) => !lane.subarray(top, bottom + 1).includes(1));
      busy[free]?.fill(1, top, bottom + 1);
      const lane = free < 0 ? MOST_LANES - 1 : free;
      this.placed.push({ ...arrow, top, bottom, lane });
      this.lanes = Math.max(this.lanes, lane + 1);
    }
    this.width = this.lanes * LANE_WIDTH + TIP_WIDTH;
  }

  /**
   * The pieces of all arrows that cross one row.
   * @param {number} at
   */
  draw(at) {
    const { width } = this;
    const middle = ROW_HEIGHT / 2;
    /** @type {Record<string, Set<string>>} */
    const strokes = { untaken: new Set(), forward: new Set(), backward: new Set() };
    for (const { from, to, taken, top, bottom, lane } of this.placed) {
      if (at < top || at > bottom) continue;
      const x = width - TIP_WIDTH - lane * LANE_WIDTH;
      const pieces = strokes[!taken ? "untaken" : to > from ? "forward" : "backward"];
      pieces.add(`M${x} ${at === top ? middle : 0}V${at === bottom ? middle : ROW_HEIGHT}`);
      if (at === from || at === to) pieces.add(`M${x} ${middle}H${width - 1}`);
      if (at === to) pieces.add(`M${width - 6} ${middle - 4}l5 4l-5 4`);
    }
    const paths = Object.entries(strokes).filter(([, pieces]) => pieces.size)
      .map(([kind, pieces]) => svg("path", { class: kind, d: [...pieces].join("") }));
    return svg("svg", { "class": "arrows", width, "height": ROW_HEIGHT, "aria-hidden": "true" },
      ...paths);
  }
}
