// Words for what is pointed at or chosen on the timeline.
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { formatDuration, formatShare } from "../../flame/viewer/format.js";
import { labelOf } from "../../flame/viewer/profile.js";
import { Shade, sumsOf, Waker } from "./capture.js";
import { occupantOf, SHADE_WORDS, Slice, threadTitle } from "./slice.js";
import { STACKING } from "./strips.js";
import { button, emptyNote, shadeSwatch, stackList } from "./widgets.js";
/** @import { Capture, Period, Span, Track } from "./capture.js" */
/** @import { Page } from "./page.js" */
/** @import { TimelineRow } from "./rows.js" */

const TOOLTIP_FRAMES = 8;
const CPU_WORDS = { [Shade.RUNNING]: "busy", [Shade.IDLE]: "idle", [Shade.UNCERTAIN]: "unknown" };

/**
 * @param {Track[]} tracks
 * @param {Period} period
 * @param {Record<number, string>} words by shade
 */
function shadeTable(tracks, period, words) {
  const sums = tracks.map((track) => sumsOf(track, period).ns);
  const amounts = STACKING.map((shade) => sums.reduce((sum, ns) => sum + ns[shade], 0));
  const total = amounts.reduce((a, b) => a + b);
  const rows = STACKING.flatMap((shade, at) => {
    const figures = [formatDuration(amounts[at]), formatShare(amounts[at], total)];
    const cells = figures.map((figure) => html("td", "figure", figure));
    return amounts[at]
      ? html("tr", "", html("td", "", shadeSwatch(shade), words[shade]), ...cells)
      : [];
  });
  return html("table", "", ...rows);
}

/**
 * @param {Capture} capture
 * @param {Span} span
 */
function whenLine(capture, { start, end }) {
  return html("div", "faint", `${capture.seconds(start, 6)} to ${capture.seconds(end, 6)}`);
}

/** @param {Slice} slice */
function sliceLines({ thread, span, isSum, headline, cause, verdict }) {
  return [
    html("b", "", threadTitle(thread)),
    html("div", "", isSum ? "" : shadeSwatch(span.shade), headline),
    html("div", "", cause),
    html("div", "verdict", verdict),
  ];
}

/**
 * @param {Capture} capture
 * @param {TimelineRow} row
 * @param {Span} span
 */
function cpuLines(capture, { name, tracks }, span) {
  if (span.shade < 0)
    return [html("b", "", name), shadeTable(tracks, [span.start, span.end], CPU_WORDS)];
  const occupant = occupantOf(capture, span);
  const isKnown = span.shade === Shade.RUNNING;
  const what = occupant && isKnown ? threadTitle(occupant) : CPU_WORDS[span.shade];
  const first = occupant && !isKnown ? `; ${threadTitle(occupant)} had it first` : "";
  const length = formatDuration(span.end - span.start);
  return [
    html("b", "", name),
    html("div", "", shadeSwatch(span.shade), `${what} for ${length}${first}`),
  ];
}

/**
 * The contents of the tooltip.
 * @param {Page} page
 * @param {TimelineRow} row
 * @param {Span | undefined} span
 * @param {number} time
 */
export function describePoint({ capture, view }, row, span, time) {
  const [thread] = row.threads;
  const isLost = capture.stored.losses.some(({ start, end }) => start <= time && time <= end);
  const loss = isLost ? [html("div", "alarm", "Records were lost at this time")] : [];
  if (row.children.length) {
    const table = shadeTable(row.tracks, view.visible, thread ? SHADE_WORDS : CPU_WORDS);
    return [html("b", "", `${row.name}, in view`), table, ...loss];
  }
  if (!span) return loss;
  if (!thread) return [...cpuLines(capture, row, span), whenLine(capture, span), ...loss];
  const slice = new Slice(capture, thread, span);
  return [
    ...sliceLines(slice),
    ...(slice.isSum ? [shadeTable([thread], slice.period, SHADE_WORDS)] : []),
    whenLine(capture, span),
    ...loss,
    ...(slice.stack ? [stackList(capture.framesOf(slice.stack), slice.site, TOOLTIP_FRAMES)] : []),
  ];
}

/**
 * @param {Capture} capture
 * @param {string} title
 * @param {number} stack
 */
function stackColumn(capture, title, stack) {
  const frames = stackList(capture.framesOf(stack), labelOf(capture.siteOf(stack)));
  return html(
    "div",
    "",
    html("h3", "", title),
    stack ? frames : html("p", "faint", "No stack was recorded."),
  );
}

/**
 * The chosen slice, the threads that it waited for, and the stacks.
 * @param {Page} page
 */
export function slicePanel(page) {
  const { capture, chain } = page;
  if (!chain.length)
    return emptyNote("Choose a slice on the timeline to see its stack and its waker.");
  const steps = chain.map((step, index) => {
    const site = step.site ? [html("div", "", "in ", html("code", "site", step.site))] : [];
    const card = button("step", () => page.chooseSlice(step), ...sliceLines(step), ...site);
    card.append(whenLine(capture, step.span));
    return html("li", "", withAttributes(card, { "aria-current": String(!index) }));
  });
  const [{ stack, wakerStack, wakerKind, other, isSum, span, thread, period }] = chain;
  const whom = span.shade === Shade.IDLE ? "Who woke it" : "Whom it waited for";
  const title = chain.length > 1 ? whom : "The slice";
  const first = html("div", "", html("h3", "", title), html("ol", "chain", ...steps));
  if (isSum) first.append(shadeTable([thread], period, SHADE_WORDS));
  const own = isSum
    ? "Heaviest stack"
    : span.shade === Shade.RUNNING
      ? "Most sampled stack"
      : "Where it waited";
  const columns = [stackColumn(capture, own, stack)];
  const waker = wakerKind === Waker.INTERRUPT ? "the interrupt" : other?.name;
  if (wakerStack)
    columns.push(stackColumn(capture, `Where ${waker ?? "its waker"} woke it`, wakerStack));
  return html("div", "wait", first, html("div", "columns", ...columns));
}
