// Connects the mouse, touch and the keyboard to the timeline.
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { spansIn } from "./capture.js";
import { describePoint } from "./details.js";
import { OVERVIEW_HEIGHT, ROWS_TOP } from "./drawing.js";
import { occupantOf, Slice } from "./slice.js";
import { around } from "./view.js";
/** @import { Period } from "./capture.js" */
/** @import { Timeline } from "./timeline.js" */

export const TIMELINE_CONTROLS = [
  ["Wheel, W, S", "Zoom in and out"],
  ["Drag, Shift+wheel, A, D", "Pan"],
  ["Drag on the axis, Shift+drag", "Choose a range for the flame graph"],
  ["Click, ← →", "Choose a slice, and see whom it waited for"],
  ["Double click, Enter", "Go to the thread that it waited for"],
  ["↑ ↓", "Move between rows; ← → and Enter close and open a group"],
  ["Click on a name, Space", "Choose threads for the flame graph"],
  ["R", "Make the chosen slice, or what is in view, the range"],
  ["F", "Zoom to the chosen slice or the range"],
  ["Esc", "Clear the slice, then the range, then the threads"],
  ["0", "Show everything"],
];
const DRAG_PIXELS = 4;
const WHEEL_PIXELS_PER_DOUBLING = 300;
const WHEEL_LINE_PIXELS = 33;

/**
 * What a drag does as the pointer reaches `x`, by where it began.
 * @param {Timeline} timeline
 * @param {PointerEvent} press
 * @returns {(x: number) => void}
 */
function dragOf(timeline, { offsetX, offsetY, shiftKey }) {
  const { drawing, page } = timeline;
  const [from, to] = page.view.visible;
  const clamp = (/** @type {number} */ x) => Math.min(Math.max(x, 0), drawing.width);
  /** @type {(x: number, timeAt: (x: number) => number) => Period} */
  const swept = (x, timeAt) => {
    const start = Math.round(timeAt(Math.min(clamp(x), offsetX)));
    return [start, Math.max(Math.round(timeAt(Math.max(clamp(x), offsetX))), start + 1)];
  };
  if (offsetY < OVERVIEW_HEIGHT) {
    const scale = page.capture.whole[1] / drawing.width;
    const holdsView =
      to - from < page.capture.whole[1] && offsetX * scale > from && offsetX * scale < to;
    if (!holdsView) return (x) => timeline.showPeriod(swept(x, (at) => at * scale));
    return (x) => timeline.showPeriod([from + (x - offsetX) * scale, to + (x - offsetX) * scale]);
  }
  if (offsetY < ROWS_TOP || shiftKey)
    return (x) => page.drift({ range: swept(x, (at) => drawing.timeAt(at)) });
  const scale = (to - from) / drawing.width;
  return (x) => timeline.showPeriod([from - (x - offsetX) * scale, to - (x - offsetX) * scale]);
}

/**
 * @param {Timeline} timeline
 * @param {MouseEvent} event
 */
function clickTimeline(timeline, { offsetX, offsetY }) {
  const { page, drawing } = timeline;
  const { capture } = page;
  if (offsetY < OVERVIEW_HEIGHT) {
    const [from, to] = page.view.visible;
    const time = (capture.whole[1] * offsetX) / drawing.width;
    return timeline.showPeriod([time - (to - from) / 2, time + (to - from) / 2]);
  }
  if (offsetY < ROWS_TOP) return page.change({ range: null });
  const { row, span } = timeline.hit(offsetX, offsetY);
  if (row?.children.length) return timeline.toggleOpen(row);
  const thread = span && (row?.threads[0] ?? occupantOf(capture, span));
  const own = thread && (row?.threads[0] ? span : spansIn(thread, [span.start, span.end])[0]);
  if (own) page.chooseSlice(new Slice(capture, thread, own), true);
  else page.change({ slice: null });
}

/** @param {Timeline} timeline */
function connectTimelinePointer(timeline) {
  const { canvas } = timeline.drawing;
  const tip = withAttributes(html("div", "tip"), { role: "tooltip", hidden: "" });
  timeline.element.append(tip);
  /** @type {{x: number, move: (x: number) => void} | undefined} */
  let drag;
  let hasMoved = false;
  let wheeling = Symbol();

  const point = (/** @type {MouseEvent} */ { offsetX, offsetY, clientX, clientY }) => {
    const { row, span } = timeline.hit(offsetX, offsetY);
    const parts = row
      ? describePoint(timeline.page, row, span, timeline.drawing.timeAt(offsetX))
      : [];
    canvas.style.cursor = offsetY < ROWS_TOP ? "col-resize" : row ? "pointer" : "";
    tip.hidden = !parts.length;
    tip.replaceChildren(...parts);
    const fitsBelow = clientY + 18 + tip.offsetHeight < innerHeight;
    const left = Math.min(clientX + 12, document.body.clientWidth - tip.offsetWidth - 6);
    const top = fitsBelow ? clientY + 18 : Math.max(clientY - 12 - tip.offsetHeight, 0);
    tip.style.translate = `${Math.max(left, 0)}px ${top}px`;
  };
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.offsetX, move: dragOf(timeline, event) };
    hasMoved = false;
  });
  canvas.addEventListener("pointermove", (event) => {
    if (!drag) return point(event);
    hasMoved ||= Math.abs(event.offsetX - drag.x) >= DRAG_PIXELS;
    tip.hidden = true;
    timeline.page.isDragging = hasMoved;
    if (hasMoved) drag.move(event.offsetX);
  });
  canvas.addEventListener("lostpointercapture", () => {
    drag = undefined;
    timeline.page.isDragging = false;
    if (hasMoved) timeline.page.settle();
  });
  canvas.addEventListener("pointerleave", () => {
    tip.hidden = true;
    wheeling = Symbol();
  });
  timeline.scroller.addEventListener("scroll", () => (tip.hidden = true));
  canvas.addEventListener("click", (event) => {
    if (hasMoved) return;
    if (event.detail === 2 && event.offsetY >= ROWS_TOP) timeline.page.followWaker();
    else clickTimeline(timeline, event);
  });
  const turnWheel = (/** @type {WheelEvent} */ event) => {
    event.preventDefault();
    tip.hidden = true;
    const unit = event.deltaMode ? WHEEL_LINE_PIXELS : 1;
    const [across, down] = [event.deltaX * unit, event.deltaY * unit];
    if (event.shiftKey || Math.abs(across) > Math.abs(down))
      timeline.pan((across || down) / timeline.drawing.width, wheeling);
    else
      timeline.zoom(
        2 ** (down / WHEEL_PIXELS_PER_DOUBLING),
        timeline.drawing.timeAt(event.offsetX),
        wheeling,
      );
  };
  canvas.addEventListener("wheel", turnWheel, { passive: false });
}

/**
 * By key: those that act on the time, wherever the focus is, and those that act on a row.
 * @param {Timeline} timeline
 * @returns {Record<string, () => void>[]}
 */
function timelineCommands(timeline) {
  const { page } = timeline;
  const row = () => timeline.rows[timeline.cursor];
  const moveCursor = (/** @type {number} */ rows) => {
    timeline.cursor = Math.min(Math.max(timeline.cursor + rows, 0), timeline.rows.length - 1);
    timeline.scrollToRow(timeline.cursor);
  };
  const across = (/** @type {1 | -1} */ direction) => {
    if (row()?.kind === "thread") timeline.step(direction);
    else if (!row()?.children.length) timeline.pan(direction / 4);
    else if (row().isOpen === direction < 0) timeline.toggleOpen(row());
  };
  const zoomIn = () => timeline.zoom(0.5);
  const zoomOut = () => timeline.zoom(2);
  const onTime = {
    w: zoomIn,
    "+": zoomIn,
    "=": zoomIn,
    s: zoomOut,
    "-": zoomOut,
    a: () => timeline.pan(-0.25),
    d: () => timeline.pan(0.25),
    r: () => page.change({ range: page.chain[0]?.period ?? page.view.visible, tab: "flame" }),
    f: () => page.change({ visible: around(page.capture, page.chain[0]?.period ?? page.period) }),
    0: () => page.reset(),
    escape: () => {
      const { slice, range } = page.view;
      page.change(slice ? { slice: null } : range ? { range: null } : { threads: [] });
    },
  };
  const onRow = {
    arrowup: () => moveCursor(-1),
    arrowdown: () => moveCursor(1),
    arrowleft: () => across(-1),
    arrowright: () => across(1),
    " ": () => row() && timeline.toggleChoice(row()),
    enter: () => (row()?.children.length ? timeline.toggleOpen(row()) : page.followWaker()),
  };
  return [onTime, onRow];
}

/** @param {Timeline} timeline */
export function connectTimeline(timeline) {
  connectTimelinePointer(timeline);
  const [onTime, onRow] = timelineCommands(timeline);
  addEventListener("keydown", (event) => {
    const { target, ctrlKey, metaKey, altKey } = event;
    const isTyping = target instanceof HTMLInputElement && target.type === "search";
    if (ctrlKey || metaKey || altKey || isTyping || document.querySelector("dialog[open]")) return;
    const key = event.key.toLowerCase();
    const command = onTime[key] ?? (target === timeline.scroller ? onRow[key] : undefined);
    if (!command) return;
    event.preventDefault();
    command();
  });
}
