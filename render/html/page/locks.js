// The contended locks, with their holders and waiters.
import { html } from "../../flame/viewer/dom.js";
import { formatCount, formatDuration } from "../../flame/viewer/format.js";
import { button, emptyNote, shareLine } from "./widgets.js";
/** @import { Page } from "./page.js" */

/**
 * @typedef {object} LockShare
 * @property {string} actor
 * @property {number | null} tid
 * @property {string | null} namesakes the name of the other threads that it counts in
 * @property {number} ns
 * @property {{text: string, ns: number}[]} activities
 *
 * @typedef {object} Lock
 * @property {string} name
 * @property {string} kind
 * @property {string} evidence
 * @property {number | null} pid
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

/**
 * @param {Page} page
 * @param {Lock} lock
 */
function lockCard(
  page,
  { name, kind, evidence, pid, ns, waits, waiters, maxNs, holders, victims },
) {
  const { capture } = page;
  const shares = [...holders, ...victims];
  const threads = capture.threads
    .filter((thread) =>
      shares.some(({ tid, namesakes }) =>
        namesakes === thread.name ? !pid || pid === thread.pid : tid && tid === thread.tid,
      ),
    )
    .map(({ id }) => id);
  const choose = () =>
    page.change({ threads, range: null, visible: capture.whole, graph: "wall", tab: "flame" });
  const facts =
    ` ${formatDuration(ns)} in ${formatCount(waits, "wait")} by ` +
    `${formatCount(waiters, "thread")}, longest ${formatDuration(maxNs)}. Evidence: ${evidence}. `;
  const heading = html("p", "", html("span", "kind", kind), " ", html("b", "", name), facts);
  heading.append(button("link", choose, "Choose its threads"));
  const lists = [lockShares("Held by", holders, ns), lockShares("Waiters", victims, ns)];
  return html("article", "lock", heading, html("div", "columns", ...lists));
}

/** @param {Page} page */
export function locksPanel(page) {
  const { locks, lockCount, showsLocks } = page.capture.stored;
  if (!showsLocks)
    return emptyNote("This capture cannot show locks. The command below says what to record.");
  if (!locks.length)
    return emptyNote("No contended lock was found. The findings say what may be missed.");
  const left = lockCount - locks.length;
  const rest = left ? `; ${formatCount(left, "smaller lock")} left out` : "";
  const note = `Over the whole capture${rest}.`;
  return html("div", "", ...locks.map((lock) => lockCard(page, lock)), html("p", "faint", note));
}
