// Finding frames by name, and how much of the profile passes through them.
import { formatAmount, formatCount, formatShare } from "./format.js";
import { relativeChange } from "./paint.js";
import { Kind, labelOf } from "./profile.js";
import { inUnits, Tree, walk } from "./tree.js";
/** @import { Layout } from "./layout.js" */
/** @import { Profile, Settings } from "./profile.js" */
/** @import { Frame } from "./tree.js" */

/**
 * A query that matches one name alone.
 * @param {string} label
 */
export function exactly(label) {
  return `^${label.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
}

/**
 * The words of the legend, each with the frames that it stands for.
 * @param {Settings} settings
 * @returns {[string, (frame: Frame) => boolean][]}
 */
function legendWords(settings) {
  /** @type {Record<string, (frame: Frame) => boolean>} */
  const meanings = {
    user: ({ kind, isWaker }) => kind === Kind.USER && !isWaker,
    kernel: ({ kind }) => kind === Kind.KERNEL,
    inlined: ({ kind }) => kind === Kind.INLINED,
    JIT: ({ kind }) => kind === Kind.JIT,
    waker: ({ isWaker }) => isWaker,
    "gone (at right)": ({ size }) => !size,
    new: ({ before }) => !before,
    grew: (frame) => frame.before > 0n && relativeChange(frame, settings) > 0,
    shrank: (frame) => frame.size > 0 && relativeChange(frame, settings) < 0,
    "little change": (frame) => relativeChange(frame, settings) === 0,
    "self grew": ({ selfBefore, selfAfter }) => selfAfter > selfBefore,
    "self shrank": ({ selfBefore, selfAfter }) => selfAfter < selfBefore,
    "self unchanged": ({ selfBefore, selfAfter }) => selfAfter === selfBefore,
  };
  for (const { label } of settings.stateKey)
    meanings[label] = ({ name }) => name.startsWith(`[${label.replace(" ", "")}`);
  for (const entry of settings.causeKey) meanings[entry.label] = ({ cause }) => cause === entry;
  const shown = [...settings.key, ...settings.stateKey, ...settings.causeKey];
  return Object.entries(meanings).filter(([words]) => shown.some(({ label }) => label === words));
}

/**
 * By row, if the query is the first words of an entry in the legend.
 * @param {string} query
 * @param {Profile} profile
 */
function matchLegend(query, profile) {
  const entries = legendWords(profile.settings).filter(([words]) =>
    `${words} `.toLowerCase().startsWith(`${query.trim().toLowerCase()} `),
  );
  if (!entries.length) return undefined;
  const { frameOfRow } = new Tree(profile, new Set(), false);
  return frameOfRow.map((frame) => entries.some(([, means]) => frame && means(frame)));
}

/**
 * @param {Frame} base
 * @param {boolean[]} matchedRows
 * @returns the frames from left to right, and the size of the stacks that hold one
 */
function findMatches(base, matchedRows) {
  const matches = { frames: /** @type {Frame[]} */ ([]), size: 0, goneSize: 0 };
  const count = (/** @type {Frame} */ { size, goneSize }) => {
    matches.size += size;
    matches.goneSize += goneSize;
  };
  for (let caller = base.parent; caller; caller = caller.parent)
    if (matchedRows[caller.row]) matches.frames.push(caller);
  matches.frames.reverse();
  // Every stack in view passes through the callers of its base.
  let countedDepth = matches.frames.length ? -1 : Infinity;
  if (matches.frames.length) count(base);
  walk(base, (frame) => {
    if (frame.depth <= countedDepth) countedDepth = Infinity;
    if (!matchedRows[frame.row]) return;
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
 * @param {boolean[]} matchedRows
 */
function findStoredMatches({ profile, frameOfRow }, matchedRows) {
  const stored = { size: 0, areHidden: false, areFolded: false };
  let weight = 0n;
  let countedDepth = Infinity;
  profile.rows.forEach((row, index) => {
    if (row.depth <= countedDepth) countedDepth = Infinity;
    if (row.type !== "f" && countedDepth < Infinity) weight += row.after;
    if (!matchedRows[index]) return;
    countedDepth = Math.min(countedDepth, row.depth);
    const frame = frameOfRow[index];
    stored.areHidden ||= !frame || frame.size + frame.goneSize === 0;
    stored.areFolded ||= frame !== undefined && frame.nameId !== row.name;
  });
  stored.size = inUnits(weight);
  return stored;
}

export class Search {
  isBroken = false;

  /**
   * Text that some name contains is taken as it is, since names are full of brackets. Next come the
   * words of the legend, and anything else is a regular expression. Case matters only if the query
   * has capitals, and a suffix such as _[k] only if the query spells it out.
   * @param {string} query
   * @param {Tree} tree
   * @param {Frame} base the frame zoomed to
   */
  constructor(query, tree, base) {
    const { names, rows } = tree.profile;
    const texts = /_\\?\[[kijw]\\?\]/.test(query) ? names : names.map(labelOf);
    const ignoresCase = query === query.toLowerCase();
    const byRow = (/** @type {boolean[]} */ byName) => rows.map(({ name }) => byName[name]);
    const holders = texts.map((text) => (ignoresCase ? text.toLowerCase() : text).includes(query));
    let matched = holders.includes(true) ? byRow(holders) : matchLegend(query, tree.profile);
    try {
      const pattern = matched ? undefined : new RegExp(query, ignoresCase ? "i" : "");
      if (pattern) matched = byRow(texts.map((text) => pattern.test(text)));
    } catch {
      this.isBroken = true;
    }
    this.matchedRows = matched ?? [];
    this.tree = tree;
    this.inView = findMatches(base, this.matchedRows);
    this.inTree = base.parent ? findMatches(tree.root, this.matchedRows) : this.inView;
    this.stored = findStoredMatches(tree, this.matchedRows);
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
    const isDrawn = layout.boxes.some(({ frame }) => this.matchedRows[frame.row]);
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
