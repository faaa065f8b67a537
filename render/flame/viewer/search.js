// Finding frames by name, and how much of the profile passes through them.
import { formatAmount, formatCount, formatShare } from "./format.js";
import { labelOf } from "./profile.js";
import { inUnits, walk } from "./tree.js";
/** @import { Layout } from "./layout.js" */
/** @import { Frame, Tree } from "./tree.js" */

/**
 * A query that matches one name alone.
 * @param {string} label
 */
export function exactly(label) {
  return `^${label.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
}

/**
 * @param {Frame} base
 * @param {boolean[]} matchedNames
 * @returns the frames from left to right, and the size of the stacks that hold one
 */
function findMatches(base, matchedNames) {
  const matches = { frames: /** @type {Frame[]} */ ([]), size: 0, goneSize: 0 };
  const count = (/** @type {Frame} */ { size, goneSize }) => {
    matches.size += size;
    matches.goneSize += goneSize;
  };
  for (let caller = base.parent; caller; caller = caller.parent)
    if (matchedNames[caller.nameId]) matches.frames.push(caller);
  matches.frames.reverse();
  // Every stack in view passes through the callers of its base.
  let countedDepth = matches.frames.length ? -1 : Infinity;
  if (matches.frames.length) count(base);
  walk(base, (frame) => {
    if (frame.depth <= countedDepth) countedDepth = Infinity;
    if (!matchedNames[frame.nameId]) return;
    matches.frames.push(frame);
    if (countedDepth < Infinity) return;
    countedDepth = frame.depth;
    count(frame);
  });
  return matches;
}

/**
 * The same for the whole profile, whatever is hidden or folded.
 * @param {Tree} tree
 * @param {boolean[]} matchedNames
 */
function findStoredMatches({ profile, frameOfRow }, matchedNames) {
  const stored = { size: 0, areHidden: false, areFolded: false };
  let weight = 0n;
  let countedDepth = Infinity;
  profile.rows.forEach((row, index) => {
    if (row.depth <= countedDepth) countedDepth = Infinity;
    if (row.type !== "f" && countedDepth < Infinity) weight += row.after;
    if (!matchedNames[row.name]) return;
    countedDepth = Math.min(countedDepth, row.depth);
    const frame = frameOfRow[index];
    stored.areHidden ||= !frame || frame.size + frame.goneSize === 0;
    stored.areFolded ||= frame !== undefined && frame.nameId !== row.name;
  });
  stored.size = inUnits(weight);
  return stored;
}

export class Search {
  /** @type {boolean[]} by name */ matchedNames;
  isBroken = false;

  /**
   * Text that some name contains is taken as it is, since names are full of brackets. Anything else
   * is a regular expression. Case matters only if the query has capitals, and a suffix such as _[k]
   * only if the query spells it out.
   * @param {string} query
   * @param {Tree} tree
   * @param {Frame} base the frame zoomed to
   */
  constructor(query, tree, base) {
    const { names } = tree.profile;
    const texts = /_\\?\[[kijw]\\?\]/.test(query) ? names : names.map(labelOf);
    const ignoresCase = query === query.toLowerCase();
    this.matchedNames = texts.map((text) =>
      (ignoresCase ? text.toLowerCase() : text).includes(query),
    );
    if (!this.matchedNames.includes(true)) {
      try {
        const pattern = new RegExp(query, ignoresCase ? "i" : "");
        this.matchedNames = texts.map((text) => pattern.test(text));
      } catch {
        this.isBroken = true;
      }
    }
    this.tree = tree;
    this.inView = findMatches(base, this.matchedNames);
    this.inTree = base.parent ? findMatches(tree.root, this.matchedNames) : this.inView;
    this.stored = findStoredMatches(tree, this.matchedNames);
  }

  /** Why nothing on show matches. */
  #excuse() {
    const { root } = this.tree;
    const { areHidden, areFolded } = this.stored;
    if (this.isBroken) return "No match: not a valid regular expression";
    if (areHidden) return "Matches only hidden frames (u shows them)";
    if (areFolded) return "Matches only folded kernel frames (k unfolds them)";
    if (!root.hasPruned) return "No match";
    return "No match here, but frames too narrow to draw were pruned";
  }

  /**
   * @param {Layout} layout
   * @param {number} whole
   */
  describe(layout, whole) {
    const { inView, inTree, stored, tree } = this;
    if (!inTree.frames.length) return this.#excuse();
    const { base } = layout;
    const unseen = stored.size - inTree.size;
    const unseenAs = [tree.hiddenAfter > 0n && "hidden", stored.areFolded && "folded"];
    const isDrawn = layout.boxes.some(({ frame }) => this.matchedNames[frame.nameId]);
    const parts = [
      (base.parent || tree.hiddenAfter > 0n) && `${formatShare(inView.size, base.size)} of view`,
      `${formatShare(stored.size, whole)} of all` +
        (unseen > 1e-9 * stored.size
          ? ` (${formatShare(unseen, whole)} ${unseenAs.filter(Boolean).join(" or ")})`
          : ""),
      inView.goneSize && `${formatAmount(inView.goneSize, tree.profile.settings)} gone`,
      formatCount(inView.frames.length, "frame"),
      inView.frames.length && !isDrawn && "too narrow to draw (z zooms in)",
    ];
    return `Matched: ${tree.root.pruned ? "at least " : ""}${parts.filter(Boolean).join(", ")}`;
  }
}
