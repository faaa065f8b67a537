// What surrounds the frames: the heading, the controls, the legend, the status line and the help.
import { html, withAttributes } from "./dom.js";
import { formatAmount, formatGrowth, formatShare, formatWeight } from "./format.js";
import { colourAt } from "./profile.js";
import { exactly } from "./search.js";
import { inUnits } from "./tree.js";
/** @import { KeyEntry, Settings } from "./profile.js" */
/** @import { Frame } from "./tree.js" */

const CONTROLS = [
  ["Click, Enter", "Zoom to a frame"],
  ["Backspace", "Zoom out one frame"],
  ["Arrow keys", "Move between frames"],
  ["/, Ctrl+F", "Search for text or a regular expression"],
  ["n, N", "Next and previous match (Enter and Shift+Enter while typing)"],
  ["h, Shift+click", "Hide a frame and its subtree"],
  ["u", "Show what is hidden"],
  ["k", "Fold or unfold kernel frames"],
  ["Esc", "Clear the search, then the zoom"],
  ["0", "Reset everything"],
  ["?", "Open or close this help"],
];

const STATE_MEANINGS = [
  "On a CPU",
  "Woken, and waiting for a CPU",
  "Taken off a CPU while it still had work",
  "Waiting for a lock, I/O, a timer or another thread",
  "Blocked and then runnable: the wakeup between them was not recorded",
  "At most this long off CPU: the capture does not show when it ran again",
];

/**
 * @param {KeyEntry} entry
 * @param {(Node | string)[]} more
 */
export function keyEntry({ label, fills, style }, ...more) {
  const swatches = Array.from({ length: fills.length / 6 }, (_, index) =>
    withAttributes(html("i"), { style: `background:${colourAt(fills, index)}` }),
  );
  const swatch = fills.length ? [html("span", `swatch ${style}`, ...swatches)] : [];
  return html("span", "entry", ...swatch, label, ...more);
}

/**
 * @param {string} id
 * @param {string} label
 * @param {string} title
 */
function button(id, label, title) {
  return withAttributes(html("button", "", label), { id, title });
}

/** @param {Settings} settings */
function helpPanel({ notes, order, paint, isDifferential }) {
  const controls = CONTROLS.map(([keys, effect]) =>
    html("tr", "", html("td", "name", keys), html("td", "", effect)),
  );
  const meaning =
    `A frame is as wide as its share of the profile${isDifferential ? " after" : ""}. ` +
    (paint === "state" ? "It has its main state's colour; the others line its edge. " : "") +
    (order === "input" ? "Left to right is the input's order." : "Left to right is not time.");
  const panel = html("div", "help", html("div", "name", "Help: keyboard and mouse"));
  panel.append(html("table", "", ...controls), html("p", "faint", meaning));
  if (notes) panel.append(html("p", "", notes));
  panel.role = "dialog";
  panel.hidden = true;
  return panel;
}

export class Panels {
  search = withAttributes(html("input"), {
    id: "search",
    type: "search",
    placeholder: "Search  /",
    "aria-label": "Search",
    spellcheck: "false",
  });
  previous = button("previous", "\u2039", "Previous match (N)");
  next = button("next", "\u203a", "Next match (n)");
  reset = button("reset", "Reset zoom", "Show the whole profile (Esc)");
  fold = button("fold", "Fold kernel", "Fold kernel frames into their callers (k)");
  unhide = button("unhide", "", "Show what is hidden (u)");
  more = withAttributes(button("more", "", "Scroll to the leaves"), { class: "plain" });
  helpButton = button("help", "?", "Help (?)");
  matched = withAttributes(html("span"), { id: "matched", role: "status" });
  details = withAttributes(html("span"), { id: "details", role: "status" });
  pruned = withAttributes(html("span", "faint"), { id: "pruned" });
  scroller = html("main");
  #totals = html("span", "entries");

  /**
   * @param {Settings} settings
   * @param {(name: string) => void} searchFor
   */
  constructor(settings, searchFor) {
    this.settings = settings;
    this.help = helpPanel(settings);
    const heading = html("div", "heading", html("h1", "", settings.title));
    heading.append(html("span", "faint", settings.subtitle));
    const controls = html("div", "controls", this.unhide, this.reset, this.fold);
    controls.append(this.search, this.previous, this.next, this.helpButton);
    const key = html("span", "entries faint", ...settings.key.map((entry) => keyEntry(entry)));
    const changes = settings.changes.map((entry) => {
      const link = html("button", "plain", keyEntry(entry));
      link.addEventListener("click", () => searchFor(exactly(entry.frame ?? "")));
      return link;
    });
    const header = html("header", "", html("div", "bar", heading, controls));
    header.append(html("div", "bar", this.#totals, key));
    if (changes.length)
      header.append(html("div", "entries", html("span", "faint", "Largest changes"), ...changes));
    const footer = html("footer", "", this.details, this.matched, this.pruned, this.more);
    this.element = html("div", "viewer", header, this.scroller, footer, this.help);
  }

  /**
   * @param {Frame} base the frame zoomed to
   * @param {number} whole
   */
  showTotals(base, whole) {
    const { settings } = this;
    let total = formatWeight(base.after, settings);
    if (settings.isDifferential) {
      const growth = formatGrowth(inUnits(base.before), base.size);
      total = `${formatWeight(base.before, settings)} \u2192 ${total} (${growth})`;
    }
    const share = base.size < whole ? ` ${formatShare(base.size, whole)} of all` : "";
    const states = base.statesAfter.flatMap((amount, state) => {
      if (settings.isDifferential) return [];
      const figures = ` ${formatAmount(amount, settings)} (${formatShare(amount, base.size)})`;
      const entry = keyEntry(settings.stateKey[state], html("span", "faint", figures));
      return [withAttributes(entry, { title: STATE_MEANINGS[state] })];
    });
    const sum = html("span", "entry", html("b", "", total), html("span", "faint", share));
    this.#totals.replaceChildren(sum, ...states);
  }
}
