// All that is known about one frame.
import { html } from "./dom.js";
import { formatAmount, formatFigure, formatGrowth, formatShare } from "./format.js";
import { formatWeight, signOf } from "./format.js";
import { keyEntry } from "./panels.js";
import { inUnits } from "./tree.js";
/** @import { Settings } from "./profile.js" */
/** @import { Frame } from "./tree.js" */

const KIND_NOTES = ["", "kernel", "inlined", "JIT-compiled", "thread state", ""];
const POINTER_GAP = 14;

/** @typedef {(Node | string)[]} Line */

/**
 * @param {Frame} frame
 * @param {Settings} settings
 * @returns {{key: Node, before: number, after: number}[]}
 */
function statesOf({ statesBefore, statesAfter }, { stateKey, isDifferential }) {
  return stateKey
    .map((entry, state) => ({
      key: keyEntry(isDifferential ? { ...entry, fills: "" } : entry),
      before: statesBefore[state] ?? 0,
      after: statesAfter[state] ?? 0,
    }))
    .filter(({ before, after }) => before || after);
}

/**
 * @param {Frame} frame
 * @param {number} view the size of the frame zoomed to, or 0
 * @param {number} whole
 * @param {Settings} settings
 * @returns {Line[]}
 */
function shareLines(frame, view, whole, settings) {
  const shares = (/** @type {number} */ size) =>
    [...(view ? [Math.max(view, frame.size)] : []), whole].map((of) => formatShare(size, of));
  /** @type {(name: Node | string, size: number) => Line} */
  const line = (name, size) => [name, formatAmount(size, settings), ...shares(size)];
  const unhidden = frame.size + frame.hidden;
  const ofAll = formatShare(unhidden, whole);
  return [
    ["", "", ...(view ? ["of view"] : []), "of all"],
    ["Total", formatWeight(frame.after, settings), ...shares(frame.size)],
    ["Self", formatWeight(frame.selfAfter, settings), ...shares(inUnits(frame.selfAfter))],
    ...statesOf(frame, settings).map(({ key, after }) => line(key, after)),
    ...(frame.pruned ? [line("Pruned above", frame.pruned)] : []),
    ...(frame.hidden ? [["Total with hidden", formatAmount(unhidden, settings), "", ofAll]] : []),
  ];
}

/**
 * @param {Frame} frame
 * @param {Settings} settings
 * @returns {Line[]}
 */
function changeLines(frame, settings) {
  /** @type {(name: Node | string, before: number, after: number) => Line} */
  const line = (name, before, after) => [
    name,
    formatAmount(before, settings),
    formatAmount(after, settings),
    signOf(after - before) + formatAmount(Math.abs(after - before), settings),
    before || after ? formatGrowth(before, after) : "",
  ];
  return [
    ["", "before", "after", "change", ""],
    line("Total", inUnits(frame.before), frame.size),
    line("Self", inUnits(frame.selfBefore), inUnits(frame.selfAfter)),
    ...statesOf(frame, settings).map(({ key, before, after }) => line(key, before, after)),
  ];
}

export class Tooltip {
  element = html("div", "tooltip");

  constructor() {
    this.element.setAttribute("role", "tooltip");
    this.hide();
  }

  /**
   * @param {Frame} frame
   * @param {number} view the size of the frame zoomed to, or 0
   * @param {number} whole
   * @param {Settings} settings
   */
  describe(frame, view, whole, settings) {
    const { isDifferential, unit, unitNs } = settings;
    const lines = isDifferential
      ? changeLines(frame, settings)
      : shareLines(frame, view, whole, settings);
    const hasShares = isDifferential && frame.size > 0;
    const notes = [
      frame.style?.title,
      frame.partOf?.size && "the frame itself remains, at the left",
      frame.isWaker && "waker",
      frame.cause ? "why it was runnable" : KIND_NOTES[frame.kind],
      hasShares && view >= frame.size && `${formatShare(frame.size, view)} of view`,
      hasShares && `${formatShare(frame.size, whole)} of all`,
      frame.goneSize && frame.size && `${formatAmount(frame.goneSize, settings)} gone`,
      isDifferential && frame.hidden && `without ${formatAmount(frame.hidden, settings)} hidden`,
      unitNs && !isDifferential && `${formatFigure(frame.after)} ${unit}`,
    ];
    const rows = lines.map((line) => html("tr", "", ...line.map((cell) => html("td", "", cell))));
    this.element.replaceChildren(
      html("div", "name", frame.label),
      html("div", "faint", notes.filter(Boolean).join(" \u00b7 ")),
      html("table", "", ...rows),
    );
  }

  /**
   * @param {number} x from the corner of `bounds`
   * @param {number} y
   * @param {{width: number, height: number}} bounds
   */
  showAt(x, y, bounds) {
    const { element } = this;
    element.hidden = false;
    const left = Math.min(x + POINTER_GAP, bounds.width - element.offsetWidth - POINTER_GAP);
    const fitsBelow = y + POINTER_GAP + element.offsetHeight < bounds.height;
    const top = fitsBelow ? y + POINTER_GAP : y - POINTER_GAP - element.offsetHeight;
    element.style.translate = `${Math.max(left, 0)}px ${Math.max(top, 0)}px`;
  }

  hide() {
    this.element.hidden = true;
  }
}
