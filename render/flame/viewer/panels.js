// What surrounds the frames: the heading, the controls, the legend, the status line and the help.
import { html, withAttributes } from "./dom.js";
import { formatAmount, formatGrowth, formatShare, formatWeight } from "./format.js";
import { colourAt, isKernelFrame } from "./profile.js";
import { inUnits, walk } from "./tree.js";
/** @import { KeyEntry, Profile, Settings } from "./profile.js" */
/** @import { Frame } from "./tree.js" */

const CONTROLS = [
  ["Click, Enter", "Zoom to a frame"],
  ["Backspace", "Zoom out one frame"],
  ["Arrow keys", "Move between frames"],
  ["/, Ctrl+F", "Search for text, the legend's words or a regular expression"],
  ["n, N", "Next and previous match (Enter and Shift+Enter while typing)"],
  ["z", "Zoom to the match (Ctrl+Enter while typing)"],
  ["t", "Open or close the table of functions, ranked by self time"],
  ["h, Shift+click", "Hide a frame and its subtree"],
  ["u", "Show what is hidden"],
  ["k", "Fold or unfold kernel frames"],
  ["Esc", "Close the tooltip; clear the search, then the zoom"],
  ["0", "Reset everything"],
  ["?", "Open or close this help"],
];

export const STATE_MEANINGS = [
  "On a CPU",
  "Woken, and waiting for a CPU",
  "Taken off a CPU while it still had work",
  "Waiting for a lock, I/O, a timer or another thread",
  "Blocked and then runnable: the wakeup between them was not recorded",
  "At most this long off CPU: the capture does not show when it ran again",
];

/** @param {string} colour */
function swatchOf(colour) {
  const swatch = html("i");
  swatch.style.background = colour; // a content security policy may refuse the attribute
  return swatch;
}

/**
 * @param {KeyEntry} entry
 * @param {(Node | string)[]} more
 */
export function keyEntry({ label, fills, style }, ...more) {
  const swatches = Array.from({ length: fills.length / 6 }, (_, index) =>
    swatchOf(colourAt(fills, index)),
  );
  const swatch = fills.length ? [html("span", `swatch ${style}`, ...swatches)] : [];
  return html("span", "entry", ...swatch, label, ...more);
}

/**
 * @param {string} part
 * @param {string} label
 * @param {string} title
 */
function partButton(part, label, title) {
  return withAttributes(html("button", "", label), { "data-part": part, title });
}

/** @param {Settings} settings */
function helpContents({ notes, order, paint, isDifferential }) {
  const controls = CONTROLS.map(([keys, effect]) =>
    html("tr", "", html("td", "name", keys), html("td", "", effect)),
  );
  const meaning =
    `A frame is as wide as its share of the profile${isDifferential ? " after" : ""}. ` +
    (paint === "state" ? "It has its main state's colour; the others line its edge. " : "") +
    (order === "input" ? "Left to right is the input's order." : "Left to right is not time.");
  return [
    html("div", "name", "Help: keyboard and mouse"),
    html("table", "", ...controls),
    html("p", "faint", meaning),
    ...(notes ? [html("p", "", notes)] : []),
  ];
}

export class Panels {
  search = withAttributes(html("input"), {
    "data-part": "search",
    type: "search",
    placeholder: "Search  /",
    "aria-label": "Search",
    spellcheck: "false",
  });
  previous = partButton("previous", "\u2039", "Previous match (N)");
  next = partButton("next", "\u203a", "Next match (n)");
  reset = partButton("reset", "Reset zoom", "Show the whole profile (Esc)");
  fold = partButton("fold", "Fold kernel", "Fold kernel frames into their callers (k)");
  rank = partButton("rank", "Functions", "Rank the functions by self time (t)");
  unhide = partButton("unhide", "", "Show what is hidden (u)");
  more = withAttributes(partButton("more", "", "Scroll to the leaves"), { class: "plain" });
  helpButton = partButton("help", "?", "Help (?)");
  matched = withAttributes(html("span"), { "data-part": "matched", role: "status" });
  details = withAttributes(html("span"), { "data-part": "details", role: "status" });
  pruned = withAttributes(html("span", "faint"), { "data-part": "pruned" });
  footer = html("footer", "", this.details, this.matched, this.pruned, this.more);
  scroller = html("main");
  help = withAttributes(html("div", "help"), { role: "dialog", hidden: "" });
  #heading = html("div", "heading");
  #totals = html("span", "entries");
  #key = html("span", "entries faint");
  #guide = html("div", "faint");
  #causes = html("div", "entries causes");
  #changes = html("div", "entries");

  /** @param {(name: string) => void} goTo */
  constructor(goTo) {
    this.goTo = goTo;
    const controls = html("div", "controls", this.unhide, this.reset, this.fold, this.rank);
    controls.append(this.search, this.previous, this.next, this.helpButton);
    const header = html("header", "", html("div", "bar", this.#heading, controls));
    header.append(this.#guide, html("div", "bar", this.#totals, this.#key));
    header.append(this.#causes, this.#changes);
    const stage = html("div", "stage", this.scroller, this.help);
    this.element = html("div", "viewer", header, stage, this.footer);
    this.element.tabIndex = 0;
  }

  /**
   * Fills in what depends on the profile alone.
   * @param {Profile} profile
   */
  describe({ settings, rows }) {
    this.element.classList.toggle("differential", settings.isDifferential);
    this.fold.hidden = !rows.some(isKernelFrame);
    this.help.replaceChildren(...helpContents(settings));
    const subtitle = html("span", "faint", settings.subtitle);
    this.#heading.replaceChildren(html("h1", "", settings.title), subtitle);
    this.#guide.textContent = settings.guide;
    this.#guide.hidden = !settings.guide;
    this.#key.replaceChildren(...settings.key.map((entry) => keyEntry(entry)));
    const changes = settings.changes.map((entry) => {
      const link = html("button", "plain", keyEntry(entry));
      link.addEventListener("click", () => this.goTo(entry.frame ?? ""));
      return link;
    });
    this.#changes.replaceChildren(html("span", "faint", "Largest changes"), ...changes);
    this.#changes.hidden = !changes.length;
  }

  /**
   * @param {Frame} base the frame zoomed to
   * @param {number} whole
   * @param {Settings} settings
   */
  showTotals(base, whole, settings) {
    let total = formatWeight(base.after, settings);
    if (settings.isDifferential) {
      const growth = formatGrowth(inUnits(base.before), base.size);
      total = `${formatWeight(base.before, settings)} \u2192 ${total} (${growth})`;
    }
    const share = base.size < whole ? ` ${formatShare(base.size, whole)} of all` : "";
    const measured = (/** @type {KeyEntry} */ entry, /** @type {number} */ amount) => {
      const figures = ` ${formatAmount(amount, settings)} (${formatShare(amount, base.size)})`;
      return keyEntry(entry, html("span", "faint", figures));
    };
    const states = (settings.isDifferential ? [] : base.statesAfter).flatMap((amount, state) =>
      withAttributes(measured(settings.stateKey[state], amount), { title: STATE_MEANINGS[state] }),
    );
    const amounts = settings.causeKey.map(() => 0);
    walk(base, ({ cause, size }) => {
      if (cause) amounts[settings.causeKey.indexOf(cause)] += size;
    });
    const causes = amounts.flatMap((ns, at) => (ns ? measured(settings.causeKey[at], ns) : []));
    this.#causes.replaceChildren(html("span", "faint", "Why runnable"), ...causes);
    this.#causes.hidden = settings.isDifferential || !amounts.some((ns) => ns > base.size / 200);
    const sum = html("span", "entry", html("b", "", total), html("span", "faint", share));
    this.#totals.replaceChildren(sum, ...states);
  }
}
