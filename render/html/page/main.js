// Builds the document from the data that it holds.
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { formatCount, formatDuration } from "../../flame/viewer/format.js";
import { Capture } from "./capture.js";
import { connectTimeline, TIMELINE_CONTROLS } from "./gestures.js";
import { Page } from "./page.js";
import { button, countThreads } from "./widgets.js";

const SPLITTER_STEP = 44;

function helpDialog() {
  const rows = TIMELINE_CONTROLS.map(([keys, effect]) =>
    html("tr", "", html("th", "", keys), html("td", "", effect)),
  );
  const note =
    "The wheel scrolls the rows when it is over their names. The flame graph has its own help.";
  const dialog = html("dialog", "", html("h2", "", "The timeline"), html("table", "", ...rows));
  dialog.append(
    html("p", "faint", note),
    button("", () => dialog.close(), "Close"),
  );
  addEventListener("keydown", ({ key, target }) => {
    if (key === "?" && !(target instanceof HTMLInputElement) && !dialog.open) dialog.showModal();
  });
  return dialog;
}

/**
 * Shares the height between the timeline and the panels.
 * @param {HTMLElement} above
 */
function splitter(above) {
  const handle = withAttributes(html("div", "splitter"), {
    role: "separator",
    tabindex: 0,
    "aria-label": "Height of the timeline",
  });
  const grow = (/** @type {number} */ pixels) =>
    above.style.setProperty(
      "--height",
      `${Math.min(Math.max(above.offsetHeight + pixels, 100), innerHeight - 260)}px`,
    );
  handle.addEventListener("pointerdown", ({ pointerId }) => handle.setPointerCapture(pointerId));
  handle.addEventListener("pointermove", ({ pointerId, offsetY }) => {
    if (handle.hasPointerCapture(pointerId)) grow(offsetY - handle.offsetHeight / 2);
  });
  handle.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowUp" || key === "ArrowDown")
      grow(key === "ArrowUp" ? -SPLITTER_STEP : SPLITTER_STEP);
  });
  return handle;
}

function openPage() {
  const data = (/** @type {string} */ id) =>
    JSON.parse(document.getElementById(id)?.textContent ?? "");
  const capture = new Capture(data("capture"));
  const page = new Page(capture, data("report"));
  const { name, host, kernel, length } = capture.stored;
  const facts = [
    host,
    kernel && `Linux ${kernel}`,
    formatDuration(length),
    countThreads(capture.threads),
  ];
  const { length: findings } = page.report.findings;
  const showFindings = () => page.showFindings();
  const limits = findings
    ? button("link", showFindings, `${formatCount(findings, "finding")} on what it can show`)
    : "";
  const help = helpDialog();
  const header = html(
    "header",
    "masthead",
    html("h1", "", page.report.verdict),
    html(
      "p",
      "faint",
      html("b", "", name),
      ...[...facts, limits].flatMap((fact) => (fact ? [" · ", fact] : [])),
    ),
    button("", () => help.showModal(), "Keys"),
  );
  const explorer = html(
    "div",
    "explorer",
    page.timeline.element,
    splitter(page.timeline.scroller),
    page.lower,
  );
  document.title = `${name}: ${page.report.verdict}`;
  document.body.replaceChildren(header, page.topics.element, explorer, help);
  connectTimeline(page.timeline);
  page.followAddress();
  addEventListener("hashchange", () => page.followAddress());
}

openPage();
