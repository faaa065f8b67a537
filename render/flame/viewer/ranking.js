// The functions in view as a table, sorted by self time, total or name.
import { html, withAttributes } from "./dom.js";
import { formatAmount, formatCount, formatShare, signOf } from "./format.js";
import { Kind } from "./profile.js";
import { inUnits, walk } from "./tree.js";
/** @import { Settings } from "./profile.js" */
/** @import { Frame } from "./tree.js" */

const ROWS_AT_A_TIME = 50;

/**
 * @typedef {object} Rank in a differential, its amounts are changes
 * @property {Frame} frame one that has the name
 * @property {number} self
 * @property {number} total of the stacks that hold the name, each counted once
 */

/** @type {Record<string, (a: Rank, b: Rank) => number>} by column */
const RANK_ORDERS = {
  Function: (a, b) => Number(a.frame.name > b.frame.name) - Number(a.frame.name < b.frame.name),
  Self: (a, b) => Math.abs(b.self) - Math.abs(a.self) || Math.abs(b.total) - Math.abs(a.total),
  Total: (a, b) => Math.abs(b.total) - Math.abs(a.total) || b.frame.depth - a.frame.depth,
};

/** @param {Frame} base */
function rankFunctions(base) {
  /** @type {Map<number, Rank>} by name */
  const ranks = new Map();
  /** @type {number[]} the names from the base up */
  const path = [];
  /** @type {number[]} by name, how often it is in `path` */
  const uses = [];
  walk(base, (frame) => {
    while (path.length > frame.depth - base.depth) uses[/** @type {number} */ (path.pop()) + 1]--;
    path.push(frame.nameId);
    uses[frame.nameId + 1] = (uses[frame.nameId + 1] ?? 0) + 1;
    if (!frame.parent || frame.kind >= Kind.STATE) return;
    const rank = ranks.get(frame.nameId) ?? { frame, self: 0, total: 0 };
    ranks.set(frame.nameId, rank);
    if (frame.selfAfter || frame.selfBefore)
      rank.self += inUnits(frame.selfAfter - frame.selfBefore);
    if (uses[frame.nameId + 1] === 1) rank.total += frame.size - inUnits(frame.before);
  });
  return [...ranks.values()];
}

export class Ranking {
  element = withAttributes(html("aside", "ranking"), { "aria-label": "Functions" });
  #column = "Self";
  #isReversed = false;
  #limit = ROWS_AT_A_TIME;
  /** @type {Rank[]} */ #ranks = [];
  /** @type {{base: Frame, settings: Settings} | undefined} */ #shown;
  /** @type {boolean[] | undefined} */ #matchedNames;
  /** @type {Map<HTMLElement, number>} */ #nameOfRow = new Map();
  #body = html("tbody");
  #headings = Object.keys(RANK_ORDERS).map((column) => {
    const button = html("button", "plain", column);
    button.addEventListener("click", () => {
      this.#isReversed = this.#column === column && !this.#isReversed;
      this.#column = column;
      this.#fill();
    });
    return html("th", "", button);
  });
  #more = html("button", "plain faint");

  /** @param {(name: string) => void} onChoice */
  constructor(onChoice) {
    this.onChoice = onChoice;
    const head = html("thead", "", html("tr", "", ...this.#headings));
    this.element.append(html("table", "", head, this.#body), this.#more);
    this.#more.addEventListener("click", () => {
      this.#limit *= 4;
      this.#fill();
    });
  }

  /**
   * @param {Frame} base the frame zoomed to
   * @param {Settings} settings
   * @param {boolean[] | undefined} matchedNames
   */
  show(base, settings, matchedNames) {
    this.#matchedNames = matchedNames;
    if (this.#shown?.base === base) return this.#markMatches();
    this.#shown = { base, settings };
    this.#ranks = rankFunctions(base);
    this.#limit = ROWS_AT_A_TIME;
    this.#fill();
  }

  #markMatches() {
    for (const [row, name] of this.#nameOfRow)
      row.classList.toggle("match", Boolean(this.#matchedNames?.[name]));
  }

  #fill() {
    if (!this.#shown) return;
    const { base, settings } = this.#shown;
    const cell = (/** @type {number} */ amount) => {
      const sign = settings.isDifferential ? signOf(amount) : "";
      const share = settings.isDifferential ? "" : formatShare(amount, base.size);
      const text = sign + formatAmount(Math.abs(amount), settings);
      return html("td", "", text, html("span", "faint", share));
    };
    this.#ranks.sort(RANK_ORDERS[this.#column]);
    if (this.#isReversed) this.#ranks.reverse();
    this.#nameOfRow.clear();
    for (const { frame, self, total } of this.#ranks.slice(0, this.#limit)) {
      const name = withAttributes(html("button", "plain", frame.label), { title: frame.label });
      name.addEventListener("click", () => this.onChoice(frame.name));
      const style = frame.kind === Kind.KERNEL ? "faint" : "";
      const row = html("tr", "", html("td", style, name), cell(self), cell(total));
      this.#nameOfRow.set(row, frame.nameId);
    }
    this.#body.replaceChildren(...this.#nameOfRow.keys());
    this.#markMatches();

    const ascends = (this.#column === "Function") !== this.#isReversed;
    for (const heading of this.#headings) {
      const order = ascends ? "ascending" : "descending";
      heading.setAttribute("aria-sort", heading.textContent === this.#column ? order : "none");
    }
    this.#more.hidden = this.#ranks.length <= this.#limit;
    this.#more.textContent = formatCount(this.#ranks.length - this.#limit, "more function");
  }
}
