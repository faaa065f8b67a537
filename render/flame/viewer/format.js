// Numbers for people.
import { DECIMALS } from "./profile.js";
import { inUnits } from "./tree.js";
/** @import { Settings } from "./profile.js" */
/** @import { Frame } from "./tree.js" */

const grouping = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });

/**
 * With three decimals at most, unless it is below one.
 * @param {bigint} exact
 */
export function formatFigure(exact) {
  const one = 10n ** BigInt(DECIMALS);
  const step = exact < one ? 1n : one / 1000n;
  const weight = ((exact + step / 2n) / step) * step;
  const fraction = String(weight % one).padStart(DECIMALS, "0");
  return grouping.format(weight / one) + `.${fraction}`.replace(/\.?0*$/, "");
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function formatCount(count, noun) {
  return `${grouping.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} ns */
export function formatDuration(ns) {
  if (ns < 999.5) return ns ? `${Math.round(ns)} ns` : "0";
  const units = ["\u00b5s", "ms", "s"];
  let value = ns / 1000;
  for (; value >= 999.5 && units.length > 1; units.shift()) value /= 1000;
  return `${value.toFixed(value < 9.995 ? 2 : value < 99.95 ? 1 : 0)} ${units[0]}`;
}

/**
 * @param {number} amount
 * @param {Settings} settings
 */
export function formatAmount(amount, { unit, unitNs }) {
  return unitNs ? formatDuration(amount * unitNs) : `${grouping.format(amount)} ${unit}`;
}

/**
 * @param {bigint} weight
 * @param {Settings} settings
 */
export function formatWeight(weight, settings) {
  if (settings.unitNs) return formatAmount(inUnits(weight), settings);
  return `${formatFigure(weight)} ${settings.unit}`;
}

/**
 * @param {number} part
 * @param {number} whole
 */
export function formatShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (percent > 0 && percent < 0.05) return "<0.1%";
  return `${percent.toFixed(percent > 0 && part !== whole ? 1 : 0)}%`;
}

/** @param {number | bigint} change */
export function signOf(change) {
  return change > 0 ? "+" : change < 0 ? "-" : "";
}

/**
 * @param {number} before
 * @param {number} after
 */
export function formatGrowth(before, after) {
  if (before === after) return "unchanged";
  if (before === 0 || after === 0) return after ? "new" : "gone";
  const percent = (100 * Math.abs(after - before)) / before;
  return `${signOf(after - before)}${percent.toFixed(1)}%`;
}

/**
 * The line that the picture has for a frame when scripts are off.
 * @param {Frame} frame
 * @param {number} whole
 * @param {Settings} settings
 */
export function formatTitle({ label, before, after, size, parent }, whole, settings) {
  const share = !parent && size === whole ? "100" : ((100 * size) / (whole || 1)).toFixed(2);
  const title = `${label} (${formatFigure(after)} ${settings.unit}, ${share}%`;
  if (!settings.isDifferential) return `${title})`;
  const change = formatFigure(after > before ? after - before : before - after);
  return (
    `${title}; before ${formatFigure(before)}, after ${formatFigure(after)}, ` +
    `change ${signOf(after - before)}${change}, ${formatGrowth(inUnits(before), size)})`
  );
}
