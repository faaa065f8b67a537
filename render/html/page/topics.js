// The diagnoses and the slow requests, as cards that open on the timeline; and the findings.
import { html, withAttributes } from "../../flame/viewer/dom.js";
import { formatDuration } from "../../flame/viewer/format.js";
import { button, commandLine, emptyNote, shareLine, stackList } from "./widgets.js";
/** @import { Settings } from "../../flame/viewer/profile.js" */
/** @import { Period } from "./capture.js" */
/** @import { Page } from "./page.js" */

/**
 * @typedef {object} Topic a diagnosis or a slow request
 * @property {string} key
 * @property {string} kind
 * @property {boolean} isStall
 * @property {number} ns
 * @property {string} who
 * @property {string} summary
 * @property {string} [capture] where there are several
 * @property {{thread: number, start: string, end: string}} [moment] its worst, in perf's seconds;
 *   none unless it is in the capture that the page explores
 * @property {{thread: number, role: string}[]} [roles]
 * @property {{title: string, count: number, shares: {text: string, ns: number}[]}[]} lists
 * @property {{title: string, text: string}[]} notes
 * @property {string} stackTitle
 * @property {string[]} stack the culprit's, innermost first
 * @property {string | null} site
 * @property {string | null} next
 *
 * @typedef {object} Report
 * @property {string} verdict
 * @property {string} topicsTitle
 * @property {boolean} opensOnFirst
 * @property {Topic[]} topics
 * @property {number} topicCount
 * @property {{title: string, shares: {text: string, ns: number}[], note: string}[]} overviews
 * @property {{id: string, message: string, fix: string | null}[]} findings
 * @property {string} threadOptions those that the report was made with, quoted
 * @property {string} stackOptions likewise
 * @property {boolean} limitsTime whether it was made with --time
 * @property {string} inputArguments the symbol options and the capture, quoted
 * @property {Settings} flameSettings
 */

const CULPRIT_FRAMES = 4;

/** @param {{text: string, ns: number}[]} shares */
function shareList(shares) {
  const largest = Math.max(...shares.map(({ ns }) => ns));
  return html("ul", "", ...shares.map(({ text, ns }) => shareLine(ns, largest, text)));
}

/** @param {Topic} topic */
function topicBody(topic) {
  const { moment, lists, notes, stackTitle, stack, site, next } = topic;
  const body = html("div", "topic-body");
  if (!moment && topic.capture)
    body.append(html("p", "faint", "The timeline shows another capture."));
  for (const { title, count, shares } of lists) {
    if (count) body.append(html("h3", "", title), shareList(shares));
    const left = count - shares.length;
    if (left) body.append(html("p", "faint", `and ${left.toLocaleString("en-US")} more`));
  }
  if (stack.length) {
    const frames = stackList(stack, site ?? "", CULPRIT_FRAMES);
    body.append(html("h3", "", stackTitle), frames);
  }
  for (const { title, text } of notes) body.append(html("p", "", html("h3", "", title), text));
  if (next) body.append(commandLine(next));
  return body;
}

export class Topics {
  /** @type {Map<string, {head: HTMLElement, body: HTMLElement}>} */ #cards = new Map();
  element = withAttributes(html("nav", "topics"), { "aria-label": "Causes" });

  /** @param {Pick<Page, "report" | "openTopic">} page */
  constructor(page) {
    const { topics, topicCount, topicsTitle, overviews } = page.report;
    if (topics.length) this.element.append(html("h2", "", topicsTitle));
    for (const topic of topics) {
      const { key, kind, isStall, ns, who, summary, capture } = topic;
      const head = button(
        "topic-head",
        () => page.openTopic(topic),
        html("span", isStall ? "kind stall" : "kind", kind),
        html("b", "who", who),
        html("b", "", formatDuration(ns)),
        html("p", "", summary, html("span", "faint", capture ? ` (${capture})` : "")),
      );
      const body = topicBody(topic);
      this.#cards.set(key, { head, body });
      this.element.append(html("article", "topic", head, body));
    }
    if (topicCount > topics.length)
      this.element.append(html("p", "faint", `and ${topicCount - topics.length} smaller ones`));
    for (const { title, shares, note } of overviews) {
      const list = shareList(shares);
      this.element.append(html("h2", "", title), list, html("p", "faint", note));
    }
  }

  /** @param {string} chosen */
  update(chosen) {
    for (const [key, { head, body }] of this.#cards) {
      head.setAttribute("aria-expanded", String(key === chosen));
      body.hidden = key !== chosen;
    }
  }
}

/** @param {Pick<Page, "report">} page */
export function findingsPanel({ report: { findings } }) {
  if (!findings.length) return emptyNote("Nothing was found wrong with the capture.");
  const cards = findings.map(({ id, message, fix }) => {
    const cure = fix ? [commandLine(fix)] : [];
    return html(
      "article",
      "finding",
      html("p", "", html("span", "kind", id), " ", message),
      ...cure,
    );
  });
  return html("div", "", ...cards);
}
