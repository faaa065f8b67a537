// The timeline: its toolbar, the names of its rows, and the canvas beside them.
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { formatCount, formatDuration } from "../../flame/viewer/format.js";
import { STATE_MEANINGS } from "../../flame/viewer/panels.js";
import { Shade, spanIndexAt, spansIn } from "./capture.js";
import { Drawing, ROW_PITCH, ROWS_TOP } from "./drawing.js";
import { listRows, matchesFilter, WHILE_FILTERED } from "./rows.js";
import { SHADE_WORDS, Slice } from "./slice.js";
import { STACKING } from "./strips.js";
import { fitPeriod } from "./view.js";
import { button, shadeSwatch } from "./widgets.js";
/** @import { Period, Span, Thread } from "./capture.js" */
/** @import { Page } from "./page.js" */
/** @import { TimelineRow } from "./rows.js" */

const SHADE_MEANINGS = [
  ...STATE_MEANINGS,
  "Runnable, but held back by a CPU limit",
  "Waiting with nothing to do",
];
const MOST_REVEALED = 10;

export class Timeline {
  /** @type {TimelineRow[]} */ rows = [];
  /** The row that the keyboard is on. */
  cursor = -1;
  /** @type {Set<Thread>} those of the slices chosen so far, which must have a row */
  #revealed = new Set();
  #rowsKey = "";
  #namesKey = "";
  #filtered = "";
  filter = withAttributes(html("input"), {
    type: "search",
    placeholder: "Find threads",
    "aria-label": "Find threads by name, id or cgroup",
    spellcheck: "false",
  });
  #chips = html("span", "chips");
  #notice = withAttributes(html("span", "notice"), { role: "status" });
  #axisTitle = html("div", "axis-title");
  #names = withAttributes(html("div", "names"), { role: "presentation" });
  #spacer = html("div", "spacer");
  scroller = withAttributes(html("div", "tracks", this.#spacer), {
    tabindex: 0,
    role: "tree",
    "aria-label": "Timeline of CPUs and threads",
  });

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    const { capture } = page;
    const scene = { rows: [], scrollTop: 0, chain: [], chosen: new Set(), range: null };
    this.drawing = new Drawing(capture, { ...scene, visible: capture.whole });
    const headings = [html("div", "overview-title", "Demand for CPU"), this.#axisTitle];
    const side = html("div", "side", ...headings, this.#names);
    this.#spacer.append(html("div", "stuck", side, this.drawing.canvas));

    /** @type {[string, string, () => void][]} */
    const actions = [
      ["−", "Zoom out (S)", () => this.zoom(2)],
      ["+", "Zoom in (W)", () => this.zoom(0.5)],
      ["All", "Show all threads and all the time (0)", () => page.reset()],
    ];
    const buttons = actions.map(([text, title, act]) =>
      withAttributes(button("", act, text), { title }),
    );
    const toolbar = html(
      "div",
      "toolbar",
      this.filter,
      this.#chips,
      html("span", "zoom", ...buttons),
    );
    const legend = html("div", "legend", ...this.#legendEntries(), this.#notice);
    this.element = html("section", "timeline", toolbar, this.scroller, legend);

    let typing = Symbol();
    this.filter.addEventListener("change", () => (typing = Symbol()));
    this.filter.addEventListener("input", () => {
      const toggled = page.view.toggled.filter((key) => !key.endsWith(WHILE_FILTERED));
      page.drift({ filter: this.filter.value, toggled }, typing);
      this.scrollToRow(0);
      this.scrollToRow(this.rows.findIndex(({ kind }) => kind === "thread"));
    });
    this.scroller.addEventListener("scroll", () => this.draw());
    new ResizeObserver(() => this.draw()).observe(this.scroller);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
  }

  #legendEntries() {
    const { threads, stored } = this.page.capture;
    const entries = STACKING.filter((shade) => threads.some(({ ns }) => ns[shade])).map((shade) =>
      withAttributes(html("span", "", shadeSwatch(shade), SHADE_WORDS[shade]), {
        title: SHADE_MEANINGS[shade],
      }),
    );
    const lost = html("span", "", html("i", "shade lost"), "lost records");
    return stored.losses.length ? [...entries, lost] : entries;
  }

  /** Follows the page's view. */
  update() {
    const { capture, view, roles, chain, namedThreads } = this.page;
    const { filter, toggled } = view;
    const revealed = this.#revealed;
    if (!chain.length || filter !== this.#filtered) revealed.clear();
    this.#filtered = filter;
    for (const { thread } of chain) revealed.add(thread);
    const key = JSON.stringify([view.topic, filter, toggled, [...revealed].map(({ id }) => id)]);
    if (key !== this.#rowsKey) {
      const [was] = this.rows.slice(this.cursor < 0 ? Infinity : this.cursor);
      this.rows = listRows(capture, { roles, named: namedThreads, revealed, filter, toggled });
      this.cursor = this.rows.findIndex(
        (row) => row.kind === was?.kind && row.tracks[0] === was.tracks[0] && row.key === was.key,
      );
      this.#spacer.style.height = `${ROWS_TOP + this.rows.length * ROW_PITCH + 2}px`;
    }
    this.#rowsKey = key;
    if (this.filter.value !== filter) this.filter.value = filter;
    this.#showChips();
    this.draw();
  }

  #showChips() {
    const { page } = this;
    const { range, threads, filter } = page.view;
    /** @type {(text: string, title: string, clear: () => void) => HTMLElement} */
    const chip = (text, title, clear) =>
      withAttributes(button("chip", clear, `${text} ×`), { title });
    const chips = [];
    if (range) {
      const text = `Range ${formatDuration(range[1] - range[0])}`;
      chips.push(chip(text, "Clear the range (Esc)", () => page.change({ range: null })));
    }
    if (threads.length) {
      const text = formatCount(threads.length, "thread");
      chips.push(chip(text, "Choose all threads", () => page.change({ threads: [] })));
    }
    const hint = page.capture.threads.some((thread) => matchesFilter(thread, filter))
      ? html("span", "hint", "Drag on the axis to choose a range")
      : html("span", "faint", "No thread matches");
    this.#chips.replaceChildren(...chips, hint);
  }

  draw() {
    const { drawing, rows, scroller } = this;
    const { view, chain, chosenThreads } = this.page;
    const [width, height] = [drawing.canvas.clientWidth, scroller.clientHeight];
    if (!width || !height) return;
    const { visible, range } = view;
    const chosen = new Set(view.threads.length ? chosenThreads : []);
    drawing.draw(
      { rows, scrollTop: scroller.scrollTop, visible, range, chosen, chain },
      width,
      height,
    );
    this.#axisTitle.textContent = `${formatDuration(visible[1] - visible[0])} in view`;

    const [first, end] = drawing.indexesInSight;
    const inSight = rows.slice(first, end);
    this.#noteSums(inSight);
    this.#names.style.setProperty("--shift", `${drawing.topOf(first) - ROWS_TOP}px`);
    const key = JSON.stringify([this.#rowsKey, first, end, view.threads, this.cursor]);
    if (key === this.#namesKey) return;
    this.#namesKey = key;
    this.#names.replaceChildren(...inSight.map((row, i) => this.#nameOf(row, first + i, chosen)));
    scroller.setAttribute("aria-activedescendant", `row-${this.cursor}`);
  }

  /** @param {TimelineRow[]} rows */
  #noteSums(rows) {
    const { visible } = this.page.view;
    const summed = rows
      .flatMap(({ tracks }) => tracks)
      .filter(
        (track) => track.summedBelow && spansIn(track, visible).some(({ shade }) => shade < 0),
      );
    const below = summed.reduce((most, { summedBelow }) => Math.max(most, summedBelow), 0);
    this.#notice.textContent = below
      ? `Approximate: some slices under ${formatDuration(below)} are summed`
      : "";
  }

  /**
   * @param {TimelineRow} row
   * @param {number} index
   * @param {Set<Thread>} chosen
   */
  #nameOf(row, index, chosen) {
    const { kind, name, note, threads, children, isOpen, depth } = row;
    const role = kind === "thread" ? this.page.roles.get(threads[0]) : undefined;
    const count = threads.filter((thread) => chosen.has(thread)).length;
    const box = withAttributes(html("input"), {
      type: "checkbox",
      tabindex: -1,
      "aria-label": name,
    });
    box.checked = count > 0 && count === threads.length;
    box.indeterminate = count > 0 && !box.checked;
    const element = html("div", `row ${kind}`, html("span", "twisty"), threads.length ? box : "");
    element.append(
      html("span", "row-name", name),
      role ? html("span", `role ${role}`, role) : "",
      html("span", "faint", note),
    );
    element.style.setProperty("--depth", String(depth));
    element.classList.toggle("cursor", index === this.cursor);
    if (children.length) element.setAttribute("aria-expanded", String(isOpen));
    // The row under the pointer may be replaced, and the focus with it.
    element.addEventListener("mousedown", (event) => event.preventDefault());
    element.addEventListener("click", (event) => {
      this.cursor = index;
      this.scroller.focus({ preventScroll: true });
      if (event.target === box || event.ctrlKey || event.metaKey) this.toggleChoice(row);
      else if (children.length) this.toggleOpen(row);
      else if (threads.length)
        this.page.change({ threads: box.checked && chosen.size === 1 ? [] : [threads[0].id] });
    });
    const title = `${kind === "cgroup" ? threads[0].cgroup : name} ${note}`;
    return withAttributes(element, {
      id: `row-${index}`,
      role: "treeitem",
      "aria-level": depth + 1,
      title,
    });
  }

  /** @param {TimelineRow} row */
  toggleOpen({ key }) {
    const { toggled } = this.page.view;
    const others = toggled.filter((other) => other !== key);
    this.page.change({ toggled: others.length < toggled.length ? others : [...others, key] });
  }

  /** @param {TimelineRow} row */
  toggleChoice({ threads }) {
    const ids = new Set(this.page.view.threads);
    const hasAll = threads.every(({ id }) => ids.has(id));
    for (const { id } of threads) ids[hasAll ? "delete" : "add"](id);
    this.page.change({ threads: [...ids] });
  }

  /**
   * @param {number} factor of the visible length
   * @param {number} [time] that keeps its place
   * @param {symbol} [gesture]
   */
  zoom(factor, time, gesture) {
    const [from, to] = this.page.view.visible;
    const span = this.page.chain[0]?.span;
    const middle = span ? (span.start + span.end) / 2 : -1;
    time ??= middle > from && middle < to ? middle : (from + to) / 2;
    this.showPeriod([time - (time - from) * factor, time + (to - time) * factor], gesture);
  }

  /**
   * @param {number} share of the visible length
   * @param {symbol} [gesture]
   */
  pan(share, gesture) {
    const [from, to] = this.page.view.visible;
    this.showPeriod([from + share * (to - from), to + share * (to - from)], gesture);
  }

  /**
   * @param {Period} period
   * @param {symbol} [gesture]
   */
  showPeriod(period, gesture) {
    this.page.drift({ visible: fitPeriod(this.page.capture, period) }, gesture);
  }

  /** @param {number} index of a row */
  scrollToRow(index) {
    if (index < 0) return;
    const { scroller } = this;
    const lowest = ROWS_TOP + (index + 1) * ROW_PITCH - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), index * ROW_PITCH);
    this.draw();
  }

  /**
   * Brings the chosen slice's row in sight, and as far as there is room, the culprit's and the
   * waker's.
   * @param {Thread} [culprit]
   */
  revealChain(culprit) {
    const [own, waker] = this.page.chain.map(({ thread }) => thread);
    if (own) this.cursor = this.#indexOf(own);
    this.reveal([waker, culprit, own]);
  }

  /** @param {(Thread | undefined)[]} threads the last is sure to be in sight */
  reveal(threads) {
    for (const thread of threads.slice(-MOST_REVEALED))
      if (thread) this.scrollToRow(this.#indexOf(thread));
  }

  /**
   * Of its own row, or else of the closed group that holds it.
   * @param {Thread} thread
   */
  #indexOf(thread) {
    return this.rows.map(({ threads }) => threads.includes(thread)).lastIndexOf(true);
  }

  /**
   * The row at a point of the canvas, and its longest span within a pixel of it.
   * @param {number} x
   * @param {number} y
   * @returns {{row?: TimelineRow, span?: Span}}
   */
  hit(x, y) {
    const row = y < ROWS_TOP ? undefined : this.rows[this.drawing.indexAt(y)];
    if (!row || row.children.length) return { row };
    const [track] = row.tracks;
    const [from, to] = [this.drawing.timeAt(x - 0.5), this.drawing.timeAt(x + 0.5)];
    let span;
    for (let i = spanIndexAt(track, from); track.spans[i]?.start < to; i++)
      if (!span || track.spans[i].fields[0] > span.fields[0]) span = track.spans[i];
    return { row, span };
  }

  /**
   * Chooses the next or previous slice of the keyboard's row, or at first the longest in view.
   * @param {1 | -1} direction
   */
  step(direction) {
    const { capture, chain, view } = this.page;
    const [thread] = this.rows[this.cursor].threads;
    const waits = spansIn(thread, view.visible).sort(
      (a, b) =>
        Number(a.shade === Shade.RUNNING) - Number(b.shade === Shade.RUNNING) ||
        b.fields[0] - a.fields[0],
    );
    const span =
      chain[0]?.thread === thread
        ? thread.spans[spanIndexAt(thread, chain[0].span.start) + direction]
        : waits[0];
    if (span) this.page.chooseSlice(new Slice(capture, thread, span));
  }
}
