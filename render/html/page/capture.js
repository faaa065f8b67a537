// The capture that the page explores, read from what ../tracks.c wrote. Times are nanoseconds from
// the page's start.
/** @import { Histogram } from "./latency.js" */
/** @import { Lock } from "./locks.js" */

export const Shade = {
  RUNNING: 0,
  WOKEN: 1,
  PREEMPTED: 2,
  BLOCKED: 3,
  UNSPLIT: 4,
  UNCERTAIN: 5,
  THROTTLED: 6,
  IDLE: 7,
};
export const SHADE_COUNT = 8;
export const Waker = { UNKNOWN: 0, INTERRUPT: 1, RECORDED: 2, LOOPBACK: 3, EXIT: 4, DEDUCED: 5 };
export const TIME_FIELDS = 5;

/**
 * @typedef {[number, number]} Period from and to
 *
 * @typedef {object} Label the frames around a stack, as indexes of names
 * @property {number} cgroup or -1
 * @property {number} comm or -1
 * @property {number} stateFrame
 * @property {number} causeFrame or -1
 * @property {number} state
 * @property {number} shade
 * @property {number} isIdle 0 or 1
 *
 * @typedef {object} Span one slice of a track, or the sum of several short ones
 * @property {number} start
 * @property {number} end
 * @property {number[]} fields as they were written; see slice.js and sumsOf()
 * @property {number} shade -1 for a sum
 *
 * @typedef {object} Track
 * @property {Span[]} spans
 * @property {number} summedBelow
 *
 * @typedef {object} ThreadFacts
 * @property {number} id -1 for the sum of those that the page has no room for
 * @property {string} name
 * @property {string} process
 * @property {string | null} cgroup
 * @property {string | null} shortCgroup
 * @property {number | null} pid
 * @property {number | null} tid
 * @property {number} count of the threads that it stands for
 * @property {boolean} isSelected
 * @property {boolean} isBackground
 * @property {number[]} times TIME_FIELDS for each: start, end, amount, stack and label
 * @property {boolean} isPruned
 * @property {number} runningLabel for running time that no sample fell in
 * @property {number[]} ns by shade
 *
 * @typedef {Track & ThreadFacts} Thread
 * @typedef {{start: number, spans: number[][], summedBelow: number}} StoredTrack
 *
 * @typedef {object} StoredCapture
 * @property {string} name
 * @property {string | null} host
 * @property {string | null} kernel
 * @property {string} origin the page's start on the capture's clock
 * @property {number} length
 * @property {string[]} names
 * @property {string} kinds a digit for each name
 * @property {string} roles likewise
 * @property {string[]} rules of the wait graph
 * @property {string[]} causes their kinds
 * @property {number[]} nodes for each: how far back its parent is, and its name
 * @property {number[]} sites pairs of a node and a name
 * @property {number[][]} labels
 * @property {(StoredTrack & ThreadFacts)[]} threads
 * @property {StoredTrack[]} cpus
 * @property {{start: number, end: number, cpu: number | null}[]} losses
 * @property {Lock[]} locks
 * @property {number} lockCount
 * @property {boolean} showsLocks whether the capture can
 * @property {Histogram[]} histograms
 */

/**
 * @param {StoredTrack} stored
 * @param {(field: number) => number} shadeOf
 * @returns {Track}
 */
function readTrack({ start, spans, summedBelow }, shadeOf) {
  let end = start;
  return {
    summedBelow,
    spans: spans.map((fields) => ({
      start: end,
      end: (end += fields[0]),
      fields,
      shade: fields[1] < 0 ? -1 : shadeOf(fields[1] ?? 0),
    })),
  };
}

/**
 * Starts were written as differences, ends as lengths, and an amount that fills its time as 0.
 * @param {number[]} times
 */
function restoreTimes(times) {
  for (let at = 0, start = 0; at < times.length; at += TIME_FIELDS) {
    times[at] = start += times[at];
    times[at + 2] ||= times[at + 1];
    times[at + 1] += start;
  }
}

/**
 * The index of the first span that ends after `time`.
 * @param {Track} track
 * @param {number} time
 */
export function spanIndexAt({ spans }, time) {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (spans[middle].end > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * @param {Track} track
 * @param {Period} period
 */
export function spansIn(track, [from, to]) {
  const last = spanIndexAt(track, to);
  return track.spans.slice(spanIndexAt(track, from), last + Number(track.spans[last]?.start < to));
}

/**
 * @param {{start: number, end: number}} span
 * @param {Period} period
 */
export function overlap({ start, end }, [from, to]) {
  return Math.max(Math.min(end, to) - Math.max(start, from), 0);
}

/**
 * A track's time by shade. A sum that the period cuts counts in proportion, which is inexact.
 * @param {Track} track
 * @param {Period} period
 */
export function sumsOf(track, period) {
  const ns = Array(SHADE_COUNT).fill(0);
  let isExact = true;
  for (const span of spansIn(track, period)) {
    const inside = overlap(span, period);
    if (span.shade >= 0) {
      ns[span.shade] += inside;
      continue;
    }
    const share = inside / (span.end - span.start);
    isExact &&= share === 1;
    for (let at = 2; at < span.fields.length; at++) ns[at - 2] += share * span.fields[at];
  }
  return { ns, isExact };
}

export class Capture {
  /** @param {StoredCapture} stored */
  constructor(stored) {
    this.stored = stored;
    this.names = stored.names;
    this.origin = BigInt(stored.origin);
    /** @type {Period} */
    this.whole = [0, Math.max(stored.length, 1)];
    /** @type {Label[]} */
    this.labels = stored.labels.map((fields) => {
      const [comm, stateFrame, causeFrame, state, shade, isIdle, cgroup] = fields;
      return { comm, stateFrame, causeFrame, state, shade, isIdle, cgroup };
    });
    /** @type {Map<number, Thread>} with those that are only named, which have no spans */
    this.threadById = new Map();
    for (const facts of stored.threads) {
      const track = readTrack(facts, (label) => this.labels[label].shade);
      restoreTimes(facts.times);
      this.threadById.set(facts.id, { ...facts, ...track, ns: sumsOf(track, this.whole).ns });
    }
    this.threads = [...this.threadById.values()].filter(({ spans }) => spans.length);
    this.cpus = stored.cpus.map((track) => readTrack(track, (shade) => shade));
    /** @type {Map<number, number>} by node */
    this.sites = new Map();
    for (let at = 0; at < stored.sites.length; at += 2)
      this.sites.set(stored.sites[at], stored.sites[at + 1]);
  }

  /** @param {number} node not the root, 0 */
  parentOf(node) {
    return node - this.stored.nodes[2 * node - 2];
  }

  /** @param {number} node */
  nameOf(node) {
    return this.stored.nodes[2 * node - 1];
  }

  /**
   * Innermost first.
   * @param {number} node
   */
  framesOf(node) {
    const frames = [];
    for (; node; node = this.parentOf(node)) frames.push(this.names[this.nameOf(node)]);
    return frames;
  }

  /**
   * The innermost function of the program's own code, or "".
   * @param {number} node
   */
  siteOf(node) {
    return this.names[this.sites.get(node) ?? -1] ?? "";
  }

  /**
   * As perf's seconds.
   * @param {number} time
   */
  seconds(time, decimals = 9) {
    const digits = String(this.origin + BigInt(Math.round(time))).padStart(10, "0");
    return `${digits.slice(0, -9)}${decimals ? "." : ""}${digits.slice(-9).slice(0, decimals)}`;
  }

  /**
   * The reverse; NaN for anything else.
   * @param {string} text
   */
  timeOf(text) {
    const [, whole, fraction = ""] = /^(\d{1,11})(?:\.(\d{1,9}))?$/.exec(text) ?? [];
    return whole ? Number(BigInt(whole + fraction.padEnd(9, "0")) - this.origin) : NaN;
  }
}
