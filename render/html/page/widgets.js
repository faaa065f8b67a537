// Small parts that several panels use.
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { formatDuration } from "../../flame/viewer/format.js";
import { labelOf } from "../../flame/viewer/profile.js";

/**
 * @param {string} className
 * @param {() => void} action
 * @param {(Node | string)[]} children
 */
export function button(className, action, ...children) {
  const element = html("button", className, ...children);
  element.addEventListener("click", action);
  return element;
}

/** @param {number} shade */
export function shadeSwatch(shade) {
  const swatch = html("i", "shade");
  swatch.style.background = `var(--shade-${shade})`;
  return swatch;
}

/**
 * A line of a list of shares: a duration on a bar, and what it went on.
 * @param {number} ns
 * @param {number} whole
 * @param {(Node | string)[]} children
 */
export function shareLine(ns, whole, ...children) {
  const amount = html("span", "amount", formatDuration(ns));
  amount.style.setProperty("--share", `${Math.min((100 * ns) / (whole || 1), 100)}%`);
  return html("li", "share", amount, html("span", "", ...children));
}

/**
 * @param {string[]} frames innermost first
 * @param {string} site the one to stress
 * @param {{most?: number, foldsKernel?: boolean}} options
 */
export function stackList(frames, site, { most = Infinity, foldsKernel = false } = {}) {
  const isKernel = (/** @type {string} */ frame) => frame.endsWith("_[k]");
  const own = frames.filter((frame) => !isKernel(frame));
  const folds = foldsKernel && own.length > 0 && own.length < frames.length;
  const shown = folds ? own : frames;
  const items = shown.slice(0, most).map((frame) => {
    const style = isKernel(frame) ? "faint" : labelOf(frame) === site ? "site" : "";
    return html("li", style, labelOf(frame));
  });
  if (folds) items.unshift(html("li", "faint", `${frames.length - own.length} in the kernel`));
  if (shown.length > most) items.push(html("li", "faint", `${shown.length - most} more`));
  return html("ol", "stack", ...items);
}

/** @param {string} text */
export function commandLine(text) {
  const code = withAttributes(html("code", "", text), { title: text });
  const copy = button("", async () => {
    getSelection()?.selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Ctrl+C"; // the browser keeps its clipboard from this page
    }
  });
  copy.append("Copy");
  return html("div", "command", code, withAttributes(copy, { title: "Copy the command" }));
}

/** @param {(Node | string)[]} children */
export function emptyNote(...children) {
  return html("p", "empty", ...children);
}
