// The timeline's rows: CPUs, and threads by cgroup and process, with the idle ones folded away.
import { formatCount } from "../../flame/viewer/format.js";
import { Shade } from "./capture.js";
import { countThreads } from "./widgets.js";
/** @import { Capture, Thread, Track } from "./capture.js" */

/**
 * @typedef {object} TimelineRow
 * @property {"cpus" | "cpu" | "cgroup" | "process" | "thread" | "folded"} kind
 * @property {string} key of one that can be opened
 * @property {string} name
 * @property {string} note
 * @property {Thread[]} threads
 * @property {Track[]} tracks
 * @property {TimelineRow[]} children
 * @property {boolean} isOpen
 * @property {number} depth
 * @property {number} [cpu]
 *
 * @typedef {object} Emphasis
 * @property {Map<Thread, string>} roles in the chosen diagnosis or request, the main one first
 * @property {Set<Thread>} named by any diagnosis or request, and so never idle
 * @property {Set<Thread>} revealed those without a row get one at the end, where it moves none
 * @property {string} filter
 * @property {string[]} toggled
 */

/**
 * A thread is idle if it wanted a CPU for less than this share of the time; the kernel's and
 * the recorder have to do far more.
 */
const IDLE_SHARE = 0.005;
const BACKGROUND_IDLE_SHARE = 0.25;
/** Beside threads that have a role, more than this many others are folded too. */
const MOST_BYSTANDERS = 6;
const MOST_OPEN_CPUS = 4;
/** Ends the keys of rows while there is a filter, so that a closed group hides no match. */
export const WHILE_FILTERED = "*";

/** @param {Thread} thread */
function activeNs({ ns }) {
  return ns[Shade.RUNNING] + ns[Shade.WOKEN] + ns[Shade.PREEMPTED] + ns[Shade.THROTTLED];
}

/**
 * @param {TimelineRow["kind"]} kind
 * @param {Thread[]} threads
 * @param {Partial<TimelineRow>} rest
 * @returns {TimelineRow}
 */
function makeRow(kind, threads, rest) {
  const usual = { key: "", name: "", note: "", children: [], isOpen: true, depth: 0 };
  return { kind, threads, tracks: threads, ...usual, ...rest };
}

/** @param {Thread} thread */
function threadRow(thread) {
  return makeRow("thread", [thread], { name: thread.name, note: String(thread.tid ?? "") });
}

/**
 * @param {Thread[]} threads
 * @param {(thread: Thread) => unknown} keyOf
 */
function groupThreads(threads, keyOf) {
  /** @type {Map<unknown, Thread[]>} */
  const groups = new Map();
  for (const thread of threads)
    if (!groups.get(keyOf(thread))?.push(thread)) groups.set(keyOf(thread), [thread]);
  return [...groups.values()];
}

class RowMaker {
  /**
   * @param {Capture} capture
   * @param {Emphasis} emphasis
   */
  constructor(capture, emphasis) {
    this.capture = capture;
    this.emphasis = emphasis;
    this.ranks = new Map([...emphasis.roles.keys()].map((thread, rank) => [thread, rank]));
    // Where nothing is active, there is nothing to make room for.
    this.foldsIdle = !emphasis.filter && capture.threads.some((thread) => !this.isIdle(thread));
  }

  /** @param {Thread} thread */
  isIdle(thread) {
    const share = thread.isBackground ? BACKGROUND_IDLE_SHARE : IDLE_SHARE;
    const lifetime = thread.ns.reduce((a, b) => a + b);
    return (
      !this.emphasis.named.has(thread) &&
      activeNs(thread) < share * (thread.isBackground ? this.capture.whole[1] : lifetime)
    );
  }

  /**
   * Those with a role first, then the most active.
   * @param {TimelineRow[]} rows
   */
  sorted(rows) {
    const measured = rows.map((row) => ({
      row,
      rank: row.threads.reduce((best, one) => Math.min(best, this.ranks.get(one) ?? 1e9), 1e9),
      ns: row.threads.reduce((sum, thread) => sum + activeNs(thread), 0),
    }));
    return measured.sort((a, b) => a.rank - b.rank || b.ns - a.ns).map(({ row }) => row);
  }

  /**
   * Moves the rows of little interest under a closed one.
   * @param {TimelineRow[]} rows
   * @param {string} key
   */
  fold(rows, key) {
    const { roles } = this.emphasis;
    const hasRole = (/** @type {TimelineRow} */ row) => row.threads.some((one) => roles.has(one));
    const isActive = (/** @type {TimelineRow} */ row) =>
      !this.foldsIdle || row.threads.some((thread) => !this.isIdle(thread));
    const sorted = this.sorted(rows);
    const isCrowded =
      this.foldsIdle &&
      rows.some(hasRole) &&
      rows.filter((row) => !hasRole(row) && isActive(row)).length > MOST_BYSTANDERS;
    const stays = (/** @type {TimelineRow} */ row) => hasRole(row) || (isActive(row) && !isCrowded);
    const children = sorted.filter((row) => !stays(row));
    const threads = children.flatMap((row) => row.threads);
    const isAllIdle = !rows.some(isActive) && children.length === rows.length;
    if (threads.length < 2 || isAllIdle) return sorted;
    const name = countThreads(threads, isCrowded ? "other thread" : "idle thread");
    const folded = makeRow("folded", threads, { key: `f${key}`, name, children, isOpen: false });
    return [...sorted.filter(stays), folded];
  }

  /** @param {Thread[]} threads */
  processes(threads) {
    return groupThreads(threads, (thread) => thread.pid || thread).map((members) => {
      const rows = members.map(threadRow);
      if (rows.length === 1) return rows[0];
      const [{ id, pid, process }] = members;
      const children = this.fold(rows, `p${id}`);
      return makeRow("process", members, {
        key: `p${id}`,
        name: process,
        note: `pid ${pid}`,
        children,
      });
    });
  }

  /** @param {Thread[]} threads */
  cgroups(threads) {
    return groupThreads(threads, ({ cgroup }) => cgroup ?? "/").flatMap((members) => {
      const [{ id, cgroup, shortCgroup }] = members;
      const rows = this.processes(members);
      if (!shortCgroup || cgroup === "/") return rows;
      const children = this.fold(rows, `c${id}`);
      return makeRow("cgroup", members, {
        key: `c${id}`,
        name: shortCgroup,
        note: "cgroup",
        children,
      });
    });
  }

  cpus() {
    const children = this.capture.cpus.flatMap((track, cpu) =>
      track.spans.length ? makeRow("cpu", [], { name: `CPU ${cpu}`, tracks: [track], cpu }) : [],
    );
    if (children.length <= MOST_OPEN_CPUS) return children;
    const tracks = children.flatMap((row) => row.tracks);
    const name = formatCount(children.length, "CPU");
    return [makeRow("cpus", [], { key: "cpus", name, tracks, children, isOpen: false })];
  }
}

/**
 * From top to bottom.
 * @param {Capture} capture
 * @param {Emphasis} emphasis
 */
export function listRows(capture, emphasis) {
  const maker = new RowMaker(capture, emphasis);
  const threads = capture.threads.filter((thread) => matchesFilter(thread, emphasis.filter));
  /** @type {TimelineRow[]} */
  const rows = [];
  const add = (/** @type {TimelineRow} */ row, /** @type {number} */ depth) => {
    row.depth = depth;
    if (row.key && emphasis.filter) row.key += WHILE_FILTERED;
    row.isOpen = row.isOpen !== emphasis.toggled.includes(row.key);
    rows.push(row);
    if (row.isOpen) for (const child of row.children) add(child, depth + 1);
  };
  for (const row of [...maker.cpus(), ...maker.fold(maker.cgroups(threads), "")]) add(row, 0);
  const shown = new Set(rows.flatMap((row) => (row.kind === "thread" ? row.threads : [])));
  return [...rows, ...[...emphasis.revealed].filter((one) => !shown.has(one)).map(threadRow)];
}

/**
 * @param {Thread} thread
 * @param {string} filter
 */
export function matchesFilter(thread, filter) {
  const wanted = filter.trim().toLowerCase();
  return [thread.name, thread.process, thread.cgroup, thread.tid, thread.pid].some((text) =>
    String(text ?? "")
      .toLowerCase()
      .includes(wanted),
  );
}
