// Histograms of waits, a row for each group, on one logarithmic axis.
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { formatCount, formatDuration } from "../../flame/viewer/format.js";
import { button, emptyNote } from "./widgets.js";
/** @import { Page } from "./page.js" */

/**
 * @typedef {object} HistogramGroup
 * @property {string} name
 * @property {number} count
 * @property {number} censored
 * @property {(number | null)[]} percentiles
 * @property {number} maxNs
 * @property {number | null} worstTid
 * @property {number} worstStart
 * @property {number[]} bins counts, between the histogram's bounds
 *
 * @typedef {object} Histogram
 * @property {string} of
 * @property {string} by
 * @property {string} title
 * @property {string} definition
 * @property {number} shade
 * @property {string[]} percentiles
 * @property {number[]} bounds
 * @property {number} groupCount
 * @property {HistogramGroup[]} groups
 */

/** @param {Page} page */
export function chosenHistogram({ capture, view }) {
  const { histograms } = capture.stored;
  return histograms.find(({ of }) => of === view.histogram) ?? histograms.at(0);
}

/**
 * @param {Histogram} histogram
 * @param {HistogramGroup} group
 */
function histogramBars({ bounds, shade }, { bins }) {
  const tallest = Math.max(...bins);
  const bars = bins.map((count, at) => {
    const [low, high] = [bounds[at], bounds[at + 1]].map(formatDuration);
    const column = withAttributes(html("i"), { title: `${low} to ${high}: ${count}` });
    column.style.setProperty("--share", count ? `${Math.max((100 * count) / tallest, 7)}%` : "0%");
    return column;
  });
  const element = html("div", "bars", ...bars);
  element.style.setProperty("--fill", `var(--shade-${shade})`);
  return element;
}

/**
 * @param {Page} page
 * @param {Histogram} histogram
 * @param {HistogramGroup} group
 */
function histogramRow(page, histogram, group) {
  const { name, count, censored, percentiles, maxNs, worstTid, worstStart } = group;
  const figure = (/** @type {Node | string} */ value) => html("td", "figure", value);
  const show = () => page.showMoment(worstTid, [worstStart, worstStart + maxNs]);
  const longest = withAttributes(button("link", show, formatDuration(maxNs)), {
    title: "Show it on the timeline",
  });
  return html(
    "tr",
    "",
    html("th", "", name),
    figure(count.toLocaleString("en-US")),
    ...percentiles.map((ns) =>
      figure(ns === null ? html("span", "faint", "too few") : formatDuration(ns)),
    ),
    figure(count ? longest : ""),
    figure(censored ? censored.toLocaleString("en-US") : ""),
    html("td", "plot", histogramBars(histogram, group)),
  );
}

/** @param {Page} page */
export function latencyPanel(page) {
  const histogram = chosenHistogram(page);
  if (!histogram)
    return emptyNote("The capture has no wait whose start and end were both recorded.");
  const choices = page.capture.stored.histograms.map(({ of, title }) =>
    withAttributes(
      button("", () => page.change({ histogram: of }), title),
      {
        "aria-pressed": String(of === histogram.of),
        "data-focus": of,
      },
    ),
  );
  const { bounds, groups, groupCount, percentiles, definition } = histogram;
  const ticks = bounds
    .slice(0, -1)
    .map((ns) =>
      html(
        "i",
        "",
        /^10*$/.test(String(ns)) ? html("span", "", formatDuration(ns).replace(/\.0+/, "")) : "",
      ),
    );
  const headings = ["Count", ...percentiles, "Longest", "Unfinished"].map((text) =>
    html("th", "figure", text),
  );
  const head = html(
    "tr",
    "",
    html("th"),
    ...headings,
    html("th", "plot", html("div", "bars ticks", ...ticks)),
  );
  const rest =
    groupCount > groups.length
      ? ` ${formatCount(groupCount - groups.length, "smaller group")} left out.`
      : "";
  const note = html("span", "faint", `Measured ${definition}, over the whole capture.${rest}`);
  const table = html(
    "table",
    "histogram",
    head,
    ...groups.map((group) => histogramRow(page, histogram, group)),
  );
  return html("div", "", html("div", "toolbar", html("span", "segments", ...choices), note), table);
}
