// The page: one view, which every part follows and may change.
import { readFragment, writeFragment } from "../../flame/viewer/address.js";
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { overlap, Shade, spansIn } from "./capture.js";
import { slicePanel } from "./details.js";
import { FlamePanel } from "./flame.js";
import { chosenHistogram, latencyPanel } from "./latency.js";
import { locksPanel } from "./locks.js";
import { Slice } from "./slice.js";
import { Timeline } from "./timeline.js";
import { findingsPanel, Topics } from "./topics.js";
import { around, fieldsOfPageView, fitPeriod, readPageView, TAB_TITLES } from "./view.js";
import { button, commandLine } from "./widgets.js";
/** @import { Capture, Period, Thread } from "./capture.js" */
/** @import { Report, Topic } from "./topics.js" */
/** @import { PageView } from "./view.js" */

/** The panel and the address follow a gesture after a pause this long. */
const SETTLING_MS = 80;

/** @type {Record<string, (page: Page) => HTMLElement>} by tab */
const PLAIN_PANELS = {
  slice: slicePanel,
  locks: locksPanel,
  latency: latencyPanel,
  findings: findingsPanel,
};

export class Page {
  /** @type {Slice[]} the chosen slice, and those that it waited for */ chain = [];
  /** @type {Map<Thread, string>} in the chosen topic */ roles = new Map();
  isDragging = false;
  #timer = 0;
  #panel = withAttributes(html("div", "panel"), { tabindex: -1 });
  footer = html("footer", "same-view");

  /**
   * @param {Capture} capture
   * @param {Report} report
   */
  constructor(capture, report) {
    this.capture = capture;
    this.report = report;
    this.view = this.#plainView;
    this.namedThreads = new Set(report.topics.flatMap((topic) => [...this.#rolesIn(topic).keys()]));
    this.topics = new Topics(this);
    this.timeline = new Timeline(this);
    this.flame = new FlamePanel(this);
    /** @type {Record<string, number>} */
    const counts = { locks: capture.stored.lockCount, findings: report.findings.length };
    this.tabs = Object.entries(TAB_TITLES).map(([tab, title]) => {
      const count = counts[tab] ? html("span", "count", counts[tab].toLocaleString("en-US")) : "";
      return withAttributes(
        button("", () => this.change({ tab }), title, count),
        { value: tab },
      );
    });
    const tabBar = html("div", "tab-bar", html("span", "tabs", ...this.tabs), this.flame.controls);
    this.lower = html("section", "lower", tabBar, this.flame.element, this.#panel, this.footer);
  }

  get #plainView() {
    return readPageView(this.capture, new URLSearchParams());
  }

  /** What the flame graph is of. */
  get period() {
    return this.view.range ?? this.view.visible;
  }

  get chosenThreads() {
    const ids = new Set(this.view.threads);
    return this.capture.threads.filter(({ id, isSelected }) =>
      ids.size ? ids.has(id) : isSelected,
    );
  }

  get #culprit() {
    return [...this.roles].find(([, role]) => role === "culprit")?.[0];
  }

  /** @param {Topic | undefined} topic */
  #rolesIn(topic) {
    /** @type {Map<Thread, string>} */
    const roles = new Map();
    for (const { thread: id, role } of topic?.roles ?? []) {
      const thread = this.capture.threadById.get(id);
      if (thread?.spans.length && !roles.has(thread)) roles.set(thread, role);
    }
    return roles;
  }

  /** Without a fragment, the page opens on its worst stall or its slowest request. */
  followAddress() {
    clearTimeout(this.#timer);
    const fields = readFragment();
    const [first] = this.report.topics;
    const opening = this.report.opensOnFirst && !String(fields) ? this.#viewOf(first) : undefined;
    this.#adopt(opening ?? readPageView(this.capture, fields));
    this.#showPanel();
    this.timeline.revealChain(this.#culprit);
    const ticked = this.view.threads.map((id) => this.capture.threadById.get(id));
    this.timeline.reveal(ticked.filter((thread) => thread && !this.roles.has(thread)));
  }

  /**
   * @param {Partial<PageView>} changes
   * @param {symbol} [gesture] see writeFragment()
   */
  change(changes, gesture) {
    this.#adopt({ ...this.view, ...changes });
    this.settle(gesture);
  }

  /**
   * Brings the panel and the address up to the timeline.
   * @param {symbol} [gesture]
   */
  settle(gesture) {
    clearTimeout(this.#timer);
    this.#showPanel();
    writeFragment(fieldsOfPageView(this.capture, this.view), gesture);
  }

  /**
   * A part of a gesture: the timeline follows at once, and the rest when it pauses.
   * @param {Partial<PageView>} changes
   * @param {symbol} [gesture] if it is one step for the Back button in spite of its pauses
   */
  drift(changes, gesture) {
    clearTimeout(this.#timer);
    this.#adopt({ ...this.view, ...changes });
    this.#timer = setTimeout(() => this.isDragging || this.settle(gesture), SETTLING_MS);
  }

  /** @param {PageView} view */
  #adopt(view) {
    const { capture, report } = this;
    if (view.slice !== this.view.slice) {
      const thread = view.slice && capture.threadById.get(view.slice.thread);
      const [span] =
        thread && view.slice ? spansIn(thread, [view.slice.time, view.slice.time + 1]) : [];
      this.chain = thread && span ? new Slice(capture, thread, span).chain : [];
    }
    this.view = view;
    this.roles = this.#rolesIn(report.topics.find(({ key }) => key === view.topic));
    this.topics.update(view.topic);
    this.timeline.update();
  }

  #showPanel() {
    const { tab } = this.view;
    for (const one of this.tabs) one.setAttribute("aria-pressed", String(one.value === tab));
    this.flame.element.hidden = this.flame.controls.hidden = tab !== "flame";
    this.#panel.hidden = tab === "flame";
    this.footer.replaceChildren(html("span", "faint", "The same view"), commandLine(this.#command));
    if (tab === "flame") {
      this.flame.update();
    } else {
      const hadFocus = this.#panel.contains(document.activeElement);
      this.#panel.replaceChildren(PLAIN_PANELS[tab](this));
      if (tab === "slice") this.#panel.scrollTop = 0;
      if (hadFocus) this.#panel.focus({ preventScroll: true });
    }
  }

  /**
   * @param {string} command with its own options
   * @param {Thread[]} threads none for those that the report was made with
   * @param {Period} period
   */
  commandFor(
    command,
    threads = this.view.threads.length ? this.chosenThreads : [],
    period = this.period,
  ) {
    const { capture, report } = this;
    const tids = [...new Set(threads.map(({ tid }) => tid))].filter(Boolean).join();
    const isWhole = !report.limitsTime && `${period}` === `${capture.whole}`;
    const time = isWhole ? "" : `--time ${period.map((end) => capture.seconds(end))}`;
    const words = [
      command,
      tids ? `-t ${tids}` : report.threadOptions,
      time,
      report.inputArguments,
    ];
    return words.filter(Boolean).join(" ");
  }

  get #command() {
    const [slice] = this.chain;
    const histogram = chosenHistogram(this);
    const ofAll = (/** @type {string} */ command) =>
      this.commandFor(command, [], this.capture.whole);
    switch (this.view.tab) {
      case "flame":
        return this.flame.command;
      case "slice":
        if (slice) return this.commandFor("critical-path", [slice.thread], slice.period);
        return this.commandFor("thread-states --intervals");
      case "locks":
        return ofAll("lock-report");
      case "latency":
        return ofAll(
          histogram ? `wait-hist --of ${histogram.of} --by ${histogram.by}` : "wait-hist",
        );
      default:
        return `trace-info ${this.report.inputArguments}`;
    }
  }

  reset() {
    const { tab, histogram } = this.view;
    this.change({ ...this.#plainView, tab: tab === "slice" ? "flame" : tab, histogram });
  }

  /**
   * The slice that fills most of a period, unless the thread ran in it undisturbed.
   * @param {Thread | undefined} thread
   * @param {Period} period
   */
  #worstSlice(thread, period) {
    const spans = thread ? spansIn(thread, period) : [];
    const [span] = spans.sort((a, b) => overlap(b, period) - overlap(a, period));
    if (!thread || !span) return null;
    const isLoss = span.shade !== Shade.RUNNING || new Slice(this.capture, thread, span).kind;
    return isLoss ? { thread: thread.id, time: span.start } : null;
  }

  /**
   * @param {Topic} topic
   * @returns {PageView}
   */
  #viewOf(topic) {
    const { capture } = this;
    const view = { ...this.#plainView, topic: topic.key };
    if (!topic.moment) return view;
    const { thread, start, end } = topic.moment;
    /** @type {Period} */
    const range = [
      Math.max(capture.timeOf(start), 0),
      Math.min(capture.timeOf(end), capture.whole[1]),
    ];
    const threads = [...this.#rolesIn(topic).keys()].map(({ id }) => id);
    if (range[0] >= range[1]) return { ...view, threads };
    const slice = this.#worstSlice(capture.threadById.get(thread), range);
    return {
      ...view,
      visible: around(capture, range),
      range,
      threads,
      slice,
      showsIdle: true,
      // A flame graph counts interrupts as running.
      tab: slice && topic.kind === "interrupts" ? "slice" : view.tab,
    };
  }

  /** @param {Topic} topic */
  openTopic(topic) {
    this.timeline.scroller.scrollTop = 0;
    this.change(this.#viewOf(topic));
    this.timeline.revealChain(this.#culprit);
    if (topic.moment) this.timeline.element.scrollIntoView({ block: "nearest" });
  }

  showFindings() {
    this.change({ tab: "findings" });
    this.lower.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {number | null} tid
   * @param {Period} range
   */
  showMoment(tid, range) {
    const thread = this.capture.threads.find(
      (one) => one.tid === tid && spansIn(one, range).length,
    );
    this.change({
      visible: around(this.capture, range),
      range,
      slice: this.#worstSlice(thread, range),
    });
    this.timeline.revealChain();
    this.timeline.element.scrollIntoView({ block: "nearest" });
  }

  /**
   * @param {Slice} slice
   * @param {boolean} isUnderPointer so that the rows must not scroll
   */
  chooseSlice({ thread, span }, isUnderPointer = false) {
    const [from, to] = this.view.visible;
    const half = (to - from) / 2;
    const nearest = span.end <= from ? span.end : span.start;
    const visible = overlap(span, [from, to])
      ? this.view.visible
      : fitPeriod(this.capture, [nearest - half, nearest + half]);
    this.change({ slice: { thread: thread.id, time: span.start }, visible, tab: "slice" });
    if (!isUnderPointer) this.timeline.revealChain();
  }

  followWaker() {
    if (this.chain[1]) this.chooseSlice(this.chain[1]);
  }
}
