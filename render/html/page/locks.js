// The contended locks, with their holders and waiters.
import { html } from "../../flame/viewer/dom.js";
import { formatCount, formatDuration } from "../../flame/viewer/format.js";
import { button, emptyNote, shareLine } from "./widgets.js";
/** @import { Page } from "./page.js" */

/**
 * @typedef {object} LockShare
 * @property {string} actor
 * @property {number | null} tid
 * @property {number} ns
 * @property {{text: string, ns: number}[]} activities
 *
 * @typedef {object} Lock
 * @property {string} name
 * @property {string} kind
 * @property {string} evidence
 * @property {number} ns
 * @property {number} waits
 * @property {number} waiters
 * @property {number} maxNs
 * @property {LockShare[]} holders
 * @property {LockShare[]} victims
 */

/**
 * @param {string} title
 * @param {LockShare[]} shares
 * @param {number} whole
 */
function lockShares(title, shares, whole) {
  const lines = shares.map(({ actor, ns, activities }) => {
    const details = activities.map((activity) => {
      const amount = activities.length > 1 ? `${formatDuration(activity.ns)} ` : "";
      return html("div", "faint", amount + activity.text);
    });
    return shareLine(ns, whole, actor, ...details);
  });
  return html("div", "", html("h3", "", title), html("ul", "", ...lines));
}

/** @param {Page} page */
export function locksPanel(page) {
  const { capture } = page;
  const { locks, lockCount, showsLocks } = capture.stored;
  if (!showsLocks)
    return emptyNote("This capture cannot show locks. The command below says what to record.");
  if (!locks.length)
    return emptyNote("No contended lock was found. The findings say what may be missed.");
  const cards = locks.map(
    ({ name, kind, evidence, ns, waits, waiters, maxNs, holders, victims }) => {
      const tids = new Set([...holders, ...victims].map(({ tid }) => tid));
      const threads = capture.threads.filter(({ tid }) => tid && tids.has(tid)).map(({ id }) => id);
      const choose = () =>
        page.change({ threads, range: null, visible: capture.whole, graph: "wall", tab: "flame" });
      const facts =
        ` ${kind}: ${formatDuration(ns)} in ${formatCount(waits, "wait")} by ` +
        `${formatCount(waiters, "thread")}, longest ${formatDuration(maxNs)}. ` +
        `Evidence: ${evidence}. `;
      return html(
        "article",
        "lock",
        html(
          "p",
          "",
          html("code", "site", name),
          facts,
          button("link", choose, "Choose its threads"),
        ),
        html(
          "div",
          "columns",
          lockShares("Held by", holders, ns),
          lockShares("Waiters", victims, ns),
        ),
      );
    },
  );
  const rest =
    lockCount > locks.length
      ? `, and ${formatCount(lockCount - locks.length, "smaller lock")} left out`
      : "";
  return html("div", "", ...cards, html("p", "faint", `Over the whole capture${rest}.`));
}
