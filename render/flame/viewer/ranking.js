// The functions in view as a table, sorted by self time, total or name.
import { findOwners } from "./credit.js";
import { html, withAttributes } from "./dom.js";
import { formatAmount, formatCount, formatShare, signOf } from "./format.js";
import { Kind } from "./profile.js";
import { inUnits, walk } from "./tree.js";
/** @import { Profile } from "./profile.js" */
/** @import { Frame, Tree } from "./tree.js" */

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

/**
 * @param {Tree} tree
 * @param {Frame} base
 * @param {(number | undefined)[]} owners see findOwners()
 */
function rankFunctions(tree, base, owners) {
  /** @type {Map<number, Rank>} by name */
  const ranks = new Map();
  /** @type {number[]} the names from the base up */
  const path = [];
  /** @type {number[]} by name, how often it is in `path` */
  const uses = [];
  /** @type {(frame: Frame) => Rank} */
  const rankOf = (frame) => {
    const rank = ranks.get(frame.nameId) ?? { frame, self: 0, total: 0 };
    ranks.set(frame.nameId, rank);
    return rank;
  };
  walk(base, (frame) => {
    while (path.length > frame.depth - base.depth) uses[/** @type {number} */ (path.pop()) + 1]--;
    path.push(frame.nameId);
    uses[frame.nameId + 1] = (uses[frame.nameId + 1] ?? 0) + 1;
    if (frame.parent && frame.kind < Kind.STATE && uses[frame.nameId + 1] === 1)
      rankOf(frame).total += frame.size - inUnits(frame.before);
  });
  walk(base, ({ weightRows }) => {
    for (const row of weightRows) {
      const owner = tree.frameOfRow[owners[row] ?? -1];
      if (!owner?.parent || owner.kind >= Kind.STATE) continue;
      const { before, after } = tree.profile.rows[row];
      const rank = rankOf(owner);
      rank.self += inUnits(after - before);
      // A caller of the base is in every stack in view.
      if (owner.depth < base.depth) rank.total = base.size - inUnits(base.before);
    }
  });
  return [...ranks.values()];
}

export class Ranking {
  element = withAttributes(html("aside", "ranking"), { "aria-label": "Functions" });
  #column = "Self";
  #isReversed = false;
  #limit = ROWS_AT_A_TIME;
  /** @type {Rank[]} */ #ranks = [];
  /** @type {{base: Frame, profile: Profile} | undefined} */ #shown;
  /** @type {(number | undefined)[]} */ #owners = [];
  /** @type {boolean[] | undefined} */ #matchedRows;
  /** @type {Map<HTMLElement, Frame>} */ #frameOfLine = new Map();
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
  #note = html("p", "faint", "A wait is the Self of the code that waited.");

  /** @param {(name: string) => void} onChoice */
  constructor(onChoice) {
    this.onChoice = onChoice;
    const head = html("thead", "", html("tr", "", ...this.#headings));
    this.element.append(html("table", "", head, this.#body), this.#more, this.#note);
    this.#more.addEventListener("click", () => {
      this.#limit *= 4;
      this.#fill();
    });
  }

  /**
   * @param {Tree} tree
   * @param {Frame} base the frame zoomed to
   * @param {boolean[] | undefined} matchedRows
   */
  show(tree, base, matchedRows) {
    const { profile } = tree;
    this.#matchedRows = matchedRows;
    if (this.#shown?.base === base) return this.#markMatches();
    if (this.#shown?.profile !== profile) this.#owners = findOwners(profile);
    this.#shown = { base, profile };
    this.#note.hidden = !base.statesAfter.length;
    this.#ranks = rankFunctions(tree, base, this.#owners);
    this.#limit = ROWS_AT_A_TIME;
    this.#fill();
  }

  #markMatches() {
    for (const [line, { row }] of this.#frameOfLine)
      line.classList.toggle("match", Boolean(this.#matchedRows?.[row]));
  }

  #fill() {
    if (!this.#shown) return;
    const { base } = this.#shown;
    const { settings } = this.#shown.profile;
    const cell = (/** @type {number} */ amount) => {
      const sign = settings.isDifferential ? signOf(amount) : "";
      const share = settings.isDifferential ? "" : formatShare(amount, base.size);
      const text = sign + formatAmount(Math.abs(amount), settings);
      return html("td", "", text, html("span", "faint", share));
    };
    this.#ranks.sort(RANK_ORDERS[this.#column]);
    if (this.#isReversed) this.#ranks.reverse();
    this.#frameOfLine.clear();
    for (const { frame, self, total } of this.#ranks.slice(0, this.#limit)) {
      const name = withAttributes(html("button", "plain", frame.label), { title: frame.label });
      name.addEventListener("click", () => this.onChoice(frame.name));
      const style = frame.kind === Kind.KERNEL ? "faint" : "";
      const row = html("tr", "", html("td", style, name), cell(self), cell(total));
      this.#frameOfLine.set(row, frame);
    }
    this.#body.replaceChildren(...this.#frameOfLine.keys());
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
