// The frames on show: the stored rows, less what is hidden or folded away.
import { DECIMALS, isKernelFrame, Kind, KIND_COUNT, labelOf, NO_STATE } from "./profile.js";
/** @import { Profile, Row } from "./profile.js" */

/** @param {bigint} weight */
export function inUnits(weight) {
  return Number(weight) / 10 ** DECIMALS;
}

export class Frame {
  /** @type {Frame[]} */ children = [];
  before = 0n;
  after = 0n;
  selfBefore = 0n;
  selfAfter = 0n;
  // The rest are in units. Stacks that are gone have their own place, beside the others.
  size = 0;
  offset = 0;
  goneSize = 0;
  goneOffset = 0;
  pruned = 0;
  prunedHere = 0; // without what its children have
  hasPruned = false; // before or after
  hidden = 0; // above it, and not in its size
  /** @type {Frame | undefined} the figures of its stacks that are gone */ gonePart;
  /** @type {Frame | undefined} whose gonePart it is */ partOf;
  /** @type {number[]} the rows of the weights that end here */ weightRows = [];
  /** @type {number[]} */ statesBefore = [];
  /** @type {number[]} */ statesAfter = [];

  /**
   * @param {Frame | null} parent
   * @param {number} row the first that it stands for; -1 for the root
   * @param {Profile} profile
   */
  constructor(parent, row, { names, rows, styles, settings }) {
    this.parent = parent;
    this.row = row;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
    this.nameId = parent ? rows[row].name : -1;
    this.name = parent ? names[this.nameId] : "all";
    this.kind = parent ? rows[row].trait % KIND_COUNT : Kind.USER;
    this.isWaker = parent !== null && rows[row].trait >= KIND_COUNT;
    this.ordinal = parent ? rows[row].ordinal : 0;
    this.style = styles.get(this.name);
    this.cause =
      this.kind === Kind.STATE
        ? settings.causeKey.find(({ frame }) => frame && this.name.startsWith(frame))
        : undefined;
  }

  /** @param {Profile} profile */
  ensureGonePart(profile) {
    this.gonePart ??= Object.assign(new Frame(this.parent, this.row, profile), { partOf: this });
    return this.gonePart;
  }

  get label() {
    return (this.parent && this.partOf?.size ? "stacks gone from " : "") + labelOf(this.name);
  }

  /**
   * @param {Row} row
   * @param {Frame[]} owners of the self time
   */
  addWeight({ type, before, after, trait: state }, owners) {
    this.before += before;
    this.after += after;
    if (after === 0n) this.goneSize += inUnits(before);
    if (state !== NO_STATE) {
      addAt(this.statesBefore, state, inUnits(before));
      addAt(this.statesAfter, state, inUnits(after));
    }
    if (type === "p") {
      this.hasPruned = true;
      this.pruned += inUnits(after);
      this.prunedHere += inUnits(after);
      return;
    }
    for (const owner of owners) {
      owner.selfBefore += before;
      owner.selfAfter += after;
    }
  }

  /** @param {Frame} child */
  addFigures(child) {
    this.before += child.before;
    this.after += child.after;
    this.goneSize += child.goneSize;
    this.pruned += child.pruned;
    this.hasPruned ||= child.hasPruned;
    child.statesBefore.forEach((amount, state) => addAt(this.statesBefore, state, amount));
    child.statesAfter.forEach((amount, state) => addAt(this.statesAfter, state, amount));
  }
}

/**
 * @param {number[]} sums
 * @param {number} index
 * @param {number} amount
 */
function addAt(sums, index, amount) {
  if (amount > 0) sums[index] = (sums[index] ?? 0) + amount;
}

const FRAME_ORDERS = {
  /** @type {(a: Frame, b: Frame) => number} */
  name: (a, b) => Number(a.name > b.name) - Number(a.name < b.name),
  /** @type {(a: Frame, b: Frame) => number} */
  weight: (a, b) => b.size - a.size || b.goneSize - a.goneSize || a.row - b.row,
  /** @type {(a: Frame, b: Frame) => number} */
  input: (a, b) => a.row - b.row,
};

export class Tree {
  /** @type {Frame[]} parents first */ frames = [];
  /** @type {(Frame | undefined)[]} a folded row has the frame that took it in */ frameOfRow = [];
  /** @type {Map<string, Frame>} */ #merged = new Map();
  hiddenBefore = 0n;
  hiddenAfter = 0n;

  /**
   * @param {Profile} profile
   * @param {Set<number>} hiddenRows
   * @param {boolean} foldsKernel
   */
  constructor(profile, hiddenRows, foldsKernel) {
    this.profile = profile;
    this.foldsKernel = foldsKernel;
    this.root = new Frame(null, -1, profile);
    this.frames.push(this.root);
    this.#addRows(hiddenRows);
    for (let i = this.frames.length - 1; i >= 0; i--) this.#complete(this.frames[i]);
  }

  /** @param {Set<number>} hiddenRows */
  #addRows(hiddenRows) {
    const { rows } = this.profile;
    const open = [this.root];
    let hiddenDepth = Infinity;
    let position = 0;
    rows.forEach((row, index) => {
      if (row.depth <= hiddenDepth)
        hiddenDepth = row.type === "f" && hiddenRows.has(index) ? row.depth : Infinity;
      if (hiddenDepth < Infinity) {
        this.hiddenBefore += row.before;
        this.hiddenAfter += row.after;
        open[hiddenDepth - 1].hidden += inUnits(row.after);
      } else if (row.type === "f") {
        open[row.depth] = this.#frameFor(open[row.depth - 1], index, position);
        this.frameOfRow[index] = open[row.depth];
      } else {
        this.#addWeight(open[row.depth - 1], row);
        open[row.depth - 1].weightRows.push(index);
        position += inUnits(row.after);
      }
    });
  }

  /**
   * @param {Frame} frame
   * @param {Row} row
   */
  #addWeight(frame, row) {
    // A state or a cause is no function, so its time is also the self time of the frame below.
    const owners = [frame];
    for (let last = frame; last.kind === Kind.STATE && last.parent; last = last.parent)
      owners.push(last.parent);
    frame.addWeight(row, owners);
    if (row.after > 0n) return;
    const goneOwners = owners.map((owner) => owner.ensureGonePart(this.profile));
    goneOwners[0].addWeight(row, goneOwners);
  }

  /**
   * @param {Frame} parent
   * @param {number} row
   * @param {number} position
   */
  #frameFor(parent, row, position) {
    const { rows, settings } = this.profile;
    if (this.foldsKernel && isKernelFrame(rows[row])) return parent;
    const key = this.foldsKernel && settings.order !== "input" && `${parent.row} ${rows[row].name}`;
    const known = key && this.#merged.get(key);
    if (known) return known;

    const frame = new Frame(parent, row, this.profile);
    frame.offset = position; // from the root's start, until the parent is complete
    this.frames.push(frame);
    if (key) this.#merged.set(key, frame);
    return frame;
  }

  /** @param {Frame} frame whose children are complete */
  #complete(frame) {
    const { order } = this.profile.settings;
    frame.size = inUnits(frame.after);
    frame.children.sort(FRAME_ORDERS[order === "name" && !this.foldsKernel ? "input" : order]);
    let offset = 0;
    let goneOffset = 0;
    for (const child of frame.children) {
      child.offset = order === "input" ? child.offset - frame.offset : offset;
      child.goneOffset = goneOffset;
      offset += child.size;
      goneOffset += child.goneSize;
    }
    const { parent, gonePart } = frame;
    if (!parent) return;
    parent.hidden += frame.hidden;
    if (frame.before === 0n && frame.after === 0n) return;
    parent.children.push(frame);
    parent.addFigures(frame);
    if (gonePart) parent.ensureGonePart(this.profile).addFigures(gonePart);
  }

  /**
   * The frame that shows a row, or the nearest below it that is not empty.
   * @param {number} row
   */
  frameAt(row) {
    let frame = this.frameOfRow[row] ?? this.root;
    while (frame.parent && frame.size + frame.goneSize === 0) frame = frame.parent;
    return frame;
  }

  /** @param {Frame} frame */
  rowsOf(frame) {
    return this.frameOfRow.flatMap((other, row) =>
      other === frame && this.profile.rows[row].name === frame.nameId ? [row] : [],
    );
  }
}

/**
 * Visits a frame and all above it from left to right, without recursion.
 * @param {Frame} base
 * @param {(frame: Frame) => void} visit
 */
export function walk(base, visit) {
  const pending = [base];
  for (let frame; (frame = pending.pop()); ) {
    visit(frame);
    for (let i = frame.children.length - 1; i >= 0; i--) pending.push(frame.children[i]);
  }
}

/**
 * @param {Frame} frame
 * @param {Frame} base
 */
export function isWithin(frame, base) {
  while (frame.parent && frame.depth > base.depth) frame = frame.parent;
  return frame === base;
}
