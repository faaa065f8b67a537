// Where frames go, across the picture.
/** @import { Frame } from "./tree.js" */

export const MARGIN = 10;
const GONE_GAP = 16;
const NARROWEST = 0.1;

/**
 * @typedef {object} Box
 * @property {Frame} frame
 * @property {number} x
 * @property {number} width
 * @property {boolean} isGone whether it is among the stacks that are gone
 *
 * @typedef {object} Stub a run of frames that are too narrow to draw
 * @property {number} depth
 * @property {number} x
 * @property {number} width
 */

/**
 * A box among the stacks that are gone stands for those alone, though its frame may live on.
 * @param {Box} box
 */
export function figuresOf({ frame, isGone }) {
  return (isGone && frame.gonePart) || frame;
}

export class Layout {
  /** @type {Box[]} */ boxes = [];
  /** @type {Stub[]} */ stubs = [];
  /** @type {Box[]} the base's, one on each side */ bases = [];
  depth = 0;
  /** The size of the stacks that are not drawn to their end. */
  cutShort = 0;

  /**
   * @param {Frame} base the frame zoomed to
   * @param {number} size what the width stands for, apart from stacks that are gone
   * @param {number} width
   */
  constructor(base, size, width) {
    this.base = base;
    const gap = size && base.goneSize ? GONE_GAP : 0;
    this.scale = Math.max(width - 2 * MARGIN - gap, 1) / (size + base.goneSize || 1);
    const split = MARGIN + size * this.scale;
    if (size) this.#addSide({ frame: base, x: MARGIN, width: size * this.scale, isGone: false });
    if (base.goneSize) {
      const goneWidth = base.goneSize * this.scale;
      this.#addSide({ frame: base, x: split + gap, width: goneWidth, isGone: true });
    }
  }

  /** @param {Box} base */
  #addSide(base) {
    this.bases.push(base);
    for (let frame = base.frame.parent; frame; frame = frame.parent)
      this.boxes.push({ ...base, frame });
    const pending = [base];
    for (let box; (box = pending.pop()); ) {
      this.boxes.push(box);
      this.depth = Math.max(this.depth, box.frame.depth);
      this.#addChildren(box, pending);
    }
  }

  /**
   * @param {Box} parent
   * @param {Box[]} pending
   */
  #addChildren(parent, pending) {
    for (const frame of parent.frame.children) {
      const box = this.#childBox(parent, frame);
      if (box.width >= NARROWEST) pending.push(box);
      else if (box.width > 0) this.#addStub(box);
    }
    if (!parent.isGone) this.cutShort += parent.frame.prunedHere;
  }

  /** @param {Box} box */
  #addStub({ frame, x, width, isGone }) {
    const last = this.stubs.at(-1);
    if (last?.depth === frame.depth && Math.abs(x - last.x - last.width) < NARROWEST)
      last.width += width;
    else this.stubs.push({ depth: frame.depth, x, width });
    this.depth = Math.max(this.depth, frame.depth);
    if (!isGone) this.cutShort += frame.size;
  }

  /**
   * @param {Box} parent
   * @param {Frame} frame
   * @returns {Box}
   */
  #childBox({ x, isGone }, frame) {
    return {
      frame,
      x: x + (isGone ? frame.goneOffset : frame.offset) * this.scale,
      width: (isGone ? frame.goneSize : frame.size) * this.scale,
      isGone,
    };
  }

  /**
   * @param {number} x
   * @param {number} depth
   */
  boxAt(x, depth) {
    const covers = (/** @type {Box} */ box) => x >= box.x && x < box.x + box.width;
    let box = depth >= 0 ? this.bases.find(covers) : undefined;
    while (box?.frame.parent && box.frame.depth > depth) box = { ...box, frame: box.frame.parent };
    while (box && box.frame.depth < depth) {
      const parent = box;
      box = parent.frame.children.map((frame) => this.#childBox(parent, frame)).find(covers);
    }
    return box;
  }

  /** @param {Frame} frame */
  boxOf(frame) {
    return this.boxes.find((box) => box.frame === frame);
  }
}
