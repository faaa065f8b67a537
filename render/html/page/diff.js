// The page of a comparison: its changes, and the differential flame graph.
import { mountViewer } from "../../flame/viewer/controls.js";
import { html } from "../../flame/viewer/dom.js";
import { readProfile } from "../../flame/viewer/profile.js";
import { findingsPanel, Topics } from "./topics.js";
/** @import { Report } from "./topics.js" */

function openDiff() {
  /** @type {Report & {basis: string, picture: string | null}} */
  const report = JSON.parse(document.getElementById("report")?.textContent ?? "");
  const topics = new Topics({ report, openTopic: ({ key }) => topics.update(key) });
  topics.update(report.topics[0]?.key ?? "");
  if (report.findings.length)
    topics.element.append(html("h2", "", "Limits"), findingsPanel({ report }));
  const heading = html("div", "", html("h1", "", report.verdict), html("p", "faint", report.basis));
  const host = html("div", "flame-host");
  document.title = report.verdict;
  document.body.replaceChildren(
    html("header", "masthead", heading),
    topics.element,
    html("div", "flame", host),
  );
  if (report.picture) {
    // Only the stored profile is parsed, as this page allows no style sheet but its own.
    const start = report.picture.indexOf("<profile");
    const end = report.picture.lastIndexOf("</metadata>");
    const picture = new DOMParser().parseFromString(report.picture.slice(start, end), "text/xml");
    mountViewer(host, readProfile(picture.documentElement), {});
  }
}

openDiff();
