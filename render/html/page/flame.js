// The flame graph of the chosen range and threads.
import { mountViewer } from "../../flame/viewer/controls.js";
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { formatDuration } from "../../flame/viewer/format.js";
import { Shade } from "./capture.js";
import { Profiler } from "./profiles.js";
import { GRAPH_TITLES } from "./view.js";
import { button, countThreads, emptyNote } from "./widgets.js";
/** @import { Profile } from "../../flame/viewer/profile.js" */
/** @import { Viewer } from "../../flame/viewer/viewer.js" */
/** @import { Label } from "./capture.js" */
/** @import { Page } from "./page.js" */

/** @type {Record<string, {title: string, command: string}>} */
const GRAPHS = {
  off: { title: "Off-CPU time", command: "offcpu-fold --causes" },
  on: { title: "On-CPU time", command: "oncpu-fold --weight time" },
  wall: { title: "Wall-clock time", command: "wall-fold --causes" },
};
const HEAVY_SHARE = 0.25;
const MOST_NAMED_THREADS = 3;

export class FlamePanel {
  /** @type {Viewer | undefined} */ #viewer;
  #shownKey = "";
  #host = html("div", "flame-host");
  #empty = emptyNote();
  element = html("div", "flame", this.#host, this.#empty);
  #idle = withAttributes(html("input"), { type: "checkbox" });
  #idleLabel = html("label", "", this.#idle, "Idle waits");

  /** @param {Page} page */
  constructor(page) {
    this.page = page;
    this.profiler = new Profiler(page.capture);
    this.hasIdle = page.capture.labels.some(({ isIdle }) => isIdle);
    this.buttons = Object.entries(GRAPH_TITLES).map(([graph, title]) =>
      withAttributes(
        button("", () => page.change({ graph }), title),
        { value: graph },
      ),
    );
    this.controls = html(
      "span",
      "graphs",
      this.#idleLabel,
      html("span", "segments", ...this.buttons),
    );
    this.#idle.addEventListener("change", () => page.change({ showsIdle: this.#idle.checked }));
  }

  get command() {
    const { view, report } = this.page;
    const dropsIdle = this.hasIdle && view.graph !== "on" && !view.showsIdle;
    const words = [GRAPHS[view.graph].command, dropsIdle && "--no-idle", report.stackOptions];
    return `${this.page.commandFor(words.filter(Boolean).join(" "))} | flamesvg > flame.svg`;
  }

  /** @returns {Profile} */
  #makeProfile() {
    const { capture, view, period, chosenThreads: threads, report } = this.page;
    const takes = (/** @type {Label} */ { shade, isIdle }) =>
      shade === Shade.RUNNING
        ? view.graph !== "off"
        : view.graph !== "on" && (view.showsIdle || !isIdle);
    const { rows, isExact } = this.profiler.fold({ threads, period, takes });
    const who =
      threads.length <= MOST_NAMED_THREADS
        ? threads.map(({ name }) => name).join(", ")
        : `${view.threads.length ? "" : "all "}${countThreads(threads)}`;
    const subtitle = `${who}, over ${formatDuration(period[1] - period[0])}`;
    const settings = {
      ...report.flameSettings,
      title: GRAPHS[view.graph].title,
      subtitle: isExact ? subtitle : `approximate, for ${subtitle}`,
    };
    return { settings, names: capture.names, styles: new Map(), rows };
  }

  update() {
    const { page } = this;
    const { graph, showsIdle, threads, flame } = page.view;
    for (const one of this.buttons) one.setAttribute("aria-pressed", String(one.value === graph));
    this.#idle.checked = showsIdle;
    this.#idleLabel.hidden = !this.hasIdle || graph === "on";

    const key = JSON.stringify([graph, showsIdle, threads, page.period]);
    if (key === this.#shownKey) {
      if (this.#viewer?.view !== flame) this.#viewer?.show(flame);
      return;
    }
    this.#shownKey = key;
    const profile = this.#makeProfile();
    this.#host.hidden = !profile.rows.length;
    this.#empty.hidden = !this.#host.hidden;
    this.#empty.textContent = `${GRAPHS[graph].title}: none in these threads and this range.`;
    // Unless the reader goes to another view, the zoom follows the frames' names.
    this.#viewer?.load(profile, this.#viewer.view === flame ? undefined : flame);
    this.#viewer ??= mountViewer(this.#host, profile, {
      view: flame,
      onChange: (view, gesture) => page.change({ flame: view }, gesture),
    });
    page.view.flame = this.#viewer.view;
    // The panel is low, and the innermost frames say more than `main` does.
    const { layout, graph: drawn } = this.#viewer;
    const heavy = layout.boxes.filter(({ frame }) => frame.size >= HEAVY_SHARE * layout.base.size);
    drawn.scrollTo(layout.base);
    drawn.scrollTo({ depth: heavy.reduce((most, { frame }) => Math.max(most, frame.depth), 0) });
  }
}
