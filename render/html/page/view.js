// All that the reader has chosen, and its form in the URL's fragment.
import { fieldsOfView, viewFromFields, WHOLE_VIEW } from "../../flame/viewer/address.js";
/** @import { View } from "../../flame/viewer/address.js" */
/** @import { Capture, Period } from "./capture.js" */

/**
 * @typedef {object} PageView
 * @property {string} topic "d1" for the first diagnosis, "r1" for the slowest request, or ""
 * @property {Period} visible on the timeline
 * @property {Period | null} range of the flame graph; without one, it is what is visible
 * @property {number[]} threads of the flame graph; none means all
 * @property {{thread: number, time: number} | null} slice
 * @property {string} filter of the timeline's rows
 * @property {string[]} toggled the rows that the reader opened or closed
 * @property {string} tab
 * @property {string} graph
 * @property {boolean} showsIdle
 * @property {string} histogram
 * @property {View} flame
 */

/** The first of each is the default. */
export const TAB_TITLES = {
  flame: "Flame graph",
  slice: "Wait",
  locks: "Locks",
  latency: "Latency",
  findings: "Findings",
};
export const GRAPH_TITLES = { wall: "Wall", off: "Off-CPU", on: "On-CPU" };
export const USUAL_FLAME = { ...WHOLE_VIEW, foldsKernel: true, showsRanking: true };
const SHORTEST_VISIBLE_NS = 100;

/**
 * Moves and trims a period until it lies within the capture.
 * @param {Capture} capture
 * @param {Period} period
 * @returns {Period}
 */
export function fitPeriod({ whole: [, end] }, [from, to]) {
  const length = Math.round(Math.min(Math.max(to - from, SHORTEST_VISIBLE_NS), end));
  const start = Math.round(Math.max(Math.min(from, end - length), 0));
  return [start, start + length];
}

/**
 * With half its length to spare on each side.
 * @param {Capture} capture
 * @param {Period} period
 */
export function around(capture, [from, to]) {
  return fitPeriod(capture, [from - (to - from) / 2, to + (to - from) / 2]);
}

/**
 * Whatever makes no sense is left out, so that any fragment gives a view.
 * @param {Capture} capture
 * @param {URLSearchParams} fields
 * @returns {PageView}
 */
export function readPageView(capture, fields) {
  const text = (/** @type {string} */ key) => fields.get(key) ?? "";
  const list = (/** @type {string} */ key) => text(key).split(",").filter(Boolean);
  const among = (/** @type {string} */ key, /** @type {object} */ choices) =>
    Object.hasOwn(choices, text(key)) ? text(key) : Object.keys(choices)[0];
  const period = (/** @type {string} */ key) => {
    const [from, to] = list(key).map((seconds) => capture.timeOf(seconds));
    const inside = /** @type {Period} */ ([Math.max(from, 0), Math.min(to, capture.whole[1])]);
    return inside[0] < inside[1] ? inside : null;
  };
  const [thread, seconds = ""] = list("slice");
  const slice = { thread: Number(thread), time: capture.timeOf(seconds) };
  return {
    topic: text("topic"),
    visible: period("time") ?? capture.whole,
    range: period("range"),
    threads: list("threads")
      .map(Number)
      .filter((id) => capture.threadById.get(id)?.spans.length),
    slice: capture.threadById.has(slice.thread) && slice.time >= 0 ? slice : null,
    filter: text("filter"),
    toggled: list("toggled"),
    tab: among("tab", TAB_TITLES),
    graph: among("graph", GRAPH_TITLES),
    showsIdle: text("idle") === "shown",
    histogram: text("histogram"),
    flame: viewFromFields(fields, USUAL_FLAME),
  };
}

/**
 * Never empty, since an empty fragment stands for the view that the page opens with.
 * @param {Capture} capture
 * @param {PageView} view
 */
export function fieldsOfPageView(capture, view) {
  const seconds = (/** @type {Period | null} */ period) =>
    period?.map((time) => capture.seconds(time)).join();
  const fields = Object.entries({
    topic: view.topic,
    time: seconds(view.visible),
    range: seconds(view.range),
    threads: view.threads.join(),
    slice: view.slice && `${view.slice.thread},${capture.seconds(view.slice.time)}`,
    filter: view.filter,
    toggled: view.toggled.join(),
    tab: view.tab,
    graph: view.graph,
    idle: view.showsIdle && "shown",
    histogram: view.histogram,
  }).flatMap(([key, value]) => (value ? [[key, value]] : []));
  return new URLSearchParams([...fields, ...fieldsOfView(view.flame, USUAL_FLAME)]);
}
