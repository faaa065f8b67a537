// Small parts that several panels use.
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { formatCount, formatDuration } from "../../flame/viewer/format.js";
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

/**
 * @param {{count: number}[]} threads
 * @param {string} noun
 */
export function countThreads(threads, noun = "thread") {
  return formatCount(
    threads.reduce((sum, { count }) => sum + count, 0),
    noun,
  );
}

/** @param {number} shade */
export function shadeSwatch(shade) {
  const swatch = html("i", "shade");
  swatch.style.background = `var(--shade-${shade})`;
  return swatch;
}

/**
 * A line of a list of shares: a bar, a duration, and what it went on.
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
 * A line for each frame, or for each run of equal ones.
 * @param {string[]} frames
 * @param {string} site
 */
function frameLines(frames, site) {
  return frames.flatMap((frame, at) => {
    if (frame === frames[at - 1]) return [];
    let count = 1;
    while (frames[at + count] === frame) count++;
    const repeats = html("span", "faint", count > 1 ? ` \u00d7 ${count}` : "");
    return html("li", labelOf(frame) === labelOf(site) ? "site" : "", labelOf(frame), repeats);
  });
}

/**
 * The kernel's frames are folded, unless there are no others.
 * @param {string[]} frames innermost first
 * @param {string} site the one to stress
 * @param {number} most lines before the rest is folded
 */
export function stackList(frames, site, most = Infinity) {
  /** @type {(title: string, lines: HTMLElement[]) => HTMLLIElement} */
  const folded = (title, lines) =>
    html("li", "faint", html("details", "", html("summary", "", title), html("ol", "", ...lines)));
  const inKernel = Math.max(
    frames.findIndex((frame) => !frame.endsWith("_[k]")),
    0,
  );
  const lines = frameLines(frames.slice(inKernel), site);
  if (lines.length > most + 1)
    lines.push(folded(`${lines.length - most} more`, lines.splice(most)));
  if (inKernel)
    lines.unshift(folded(`${inKernel} in the kernel`, frameLines(frames.slice(0, inKernel), site)));
  return html("ol", "stack", ...lines);
}

/** @param {string} text */
export function commandLine(text) {
  // A line breaks between words, and not after the dashes of an option.
  const words = text.split(/( )/).map((word) => (word === " " ? word : html("span", "", word)));
  const code = withAttributes(html("code", "", ...words), { title: text });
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
