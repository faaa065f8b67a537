// Adds up the stacks of some threads in a period, as the fold commands do, for the flame viewer.
import { NO_STATE } from "../../flame/viewer/profile.js";
import { Shade, SHADE_COUNT, sumsOf, TIME_FIELDS } from "./capture.js";
/** @import { Row } from "../../flame/viewer/profile.js" */
/** @import { Capture, Label, Period, Thread } from "./capture.js" */

/** The viewer gets the heaviest frames, as many as it can lay out without a pause. */
const MOST_FRAMES = 10000;

/**
 * @typedef {object} Question
 * @property {Thread[]} threads
 * @property {Period} period
 * @property {(label: Label) => boolean} takes
 */

/** Every folded line of the page as one tree, in which a parent precedes its children. */
class LineTree {
  parents = [0];
  names = [-1];
  /** By frame: the state of the line that ends there. */
  states = [NO_STATE];
  /** @type {Map<number, number>} by parent and name */ #children = new Map();
  /** @type {Map<number, Int32Array>} by base, then by node; or 0 */ #stacks = new Map();
  /** @type {Map<Thread, Int32Array>} by time */ #leaves = new Map();

  /** @param {Capture} capture */
  constructor(capture) {
    this.capture = capture;
  }

  /** @type {(parent: number, name: number) => number} */
  child = (parent, name) => {
    const key = parent * this.capture.names.length + name;
    let frame = this.#children.get(key);
    if (!frame) {
      this.#children.set(key, (frame = this.parents.length));
      this.parents.push(parent);
      this.names.push(name);
      this.states.push(NO_STATE);
    }
    return frame;
  };

  /**
   * The frame that a line's stack stands on.
   * @param {Label} label
   */
  #base({ cgroup, comm }) {
    return comm < 0 ? 0 : this.child(cgroup < 0 ? 0 : this.child(0, cgroup), comm);
  }

  /**
   * @param {number} node
   * @param {Label} label
   */
  leaf(node, label) {
    const { capture } = this;
    const { stateFrame, causeFrame, state } = label;
    const base = this.#base(label);
    const known = this.#stacks.get(base) ?? new Int32Array(0);
    const missing = [];
    for (; node && !known[node]; node = capture.parentOf(node)) missing.push(node);
    let frame = node ? known[node] : base;
    for (const next of missing.reverse())
      known[next] = frame = this.child(frame, capture.nameOf(next));
    frame = this.child(frame, stateFrame);
    if (causeFrame >= 0) frame = this.child(frame, causeFrame);
    this.states[frame] = state;
    return frame;
  }

  /** @param {Thread} thread */
  leavesOf(thread) {
    const { times } = thread;
    const { labels, stored } = this.capture;
    let leaves = this.#leaves.get(thread);
    if (leaves) return leaves;
    leaves = new Int32Array(times.length / TIME_FIELDS);
    for (let i = 0, at = 0; i < leaves.length; i++, at += TIME_FIELDS) {
      const label = labels[times[at + 4]];
      // Only a name with many stacks repays a table of them.
      if (leaves.length > stored.nodes.length / 200 && !this.#stacks.has(this.#base(label)))
        this.#stacks.set(this.#base(label), new Int32Array(stored.nodes.length / 2 + 1));
      leaves[i] = this.leaf(times[at + 3], label);
    }
    this.#leaves.set(thread, leaves);
    return leaves;
  }
}

export class Profiler {
  #self = new Float64Array();
  #isExact = true;

  /** @param {Capture} capture */
  constructor(capture) {
    this.capture = capture;
    this.tree = new LineTree(capture);
  }

  /**
   * Whole waits count as far as they lie in the period. The rest of the thread's time in each shade
   * is shared among the summed waits, or the CPU samples, that the period touches.
   * @param {Thread} thread
   * @param {Question} question
   */
  #addThread(thread, { period, takes }) {
    const { times } = thread;
    const { labels } = this.capture;
    const [from, to] = period;
    const leaves = this.tree.leavesOf(thread);
    const { ns: left, isExact } = sumsOf(thread, period);
    const weights = new Float64Array(leaves.length);
    const totals = new Float64Array(SHADE_COUNT);
    this.#isExact &&= isExact && !thread.isPruned && thread.count === 1;
    for (let i = 0, at = 0; i < leaves.length; i++, at += TIME_FIELDS) {
      const start = times[at];
      const end = times[at + 1];
      if (start >= to || end < from) continue;
      const label = labels[times[at + 4]];
      const { shade } = label;
      const inside = Math.min(end, to) - Math.max(start, from);
      if (shade !== Shade.RUNNING && times[at + 2] === end - start) {
        if (takes(label)) this.#self[leaves[i]] += inside;
        left[shade] -= inside;
        continue;
      }
      this.#isExact &&= inside === end - start || !takes(label);
      totals[shade] += weights[i] = times[at + 2] * (end > start ? inside / (end - start) : 1);
    }
    // A sum that is cut may get a shade wrong, but not the thread's total: the main shade makes up.
    const main = totals.indexOf(Math.max(...totals));
    for (let shade = Shade.WOKEN; !isExact && totals[main] && shade < SHADE_COUNT; shade++)
      if (shade !== main && (!totals[shade] || left[shade] < 0)) left[main] += left[shade];
    for (let i = 0; i < leaves.length; i++) {
      if (!weights[i]) continue;
      const label = labels[times[i * TIME_FIELDS + 4]];
      const ns = (Math.max(left[label.shade], 0) * weights[i]) / totals[label.shade];
      if (takes(label)) this.#self[leaves[i]] += ns;
    }
    if (takes(labels[thread.runningLabel]) && !totals[Shade.RUNNING])
      this.#self[this.#unsampledLeaf(thread)] += left[Shade.RUNNING];
  }

  /** @param {Thread} thread */
  #unsampledLeaf(thread) {
    return this.tree.leaf(0, this.capture.labels[thread.runningLabel]);
  }

  /**
   * The rows of the viewer's Profile.
   * @param {Question} question
   */
  fold(question) {
    for (const thread of question.threads) {
      this.tree.leavesOf(thread);
      this.#unsampledLeaf(thread);
    }
    this.#self = new Float64Array(this.tree.parents.length);
    this.#isExact = true;
    for (const thread of question.threads) this.#addThread(thread, question);
    return { rows: this.#listRows(), isExact: this.#isExact };
  }

  /** The frames to keep, as lists of children, and the time by state that ends above them. */
  #keepHeaviest() {
    const { parents, states } = this.tree;
    const self = this.#self;
    const totals = self.slice();
    for (let frame = parents.length - 1; frame > 0; frame--)
      totals[parents[frame]] += totals[frame];
    const used = totals.filter(Boolean);
    const least = used.length > MOST_FRAMES ? used.sort()[used.length - MOST_FRAMES] : 0;
    /** @type {Map<number, {children: number[], pruned: number[]}>} */
    const kept = new Map([[0, { children: [], pruned: [] }]]);
    const keptBelow = new Int32Array(parents.length);
    for (let frame = 1; frame < parents.length; frame++) {
      if (totals[frame] > least) {
        kept.get(parents[frame])?.children.push(frame);
        kept.set((keptBelow[frame] = frame), { children: [], pruned: [] });
        continue;
      }
      keptBelow[frame] = keptBelow[parents[frame]];
      const pruned = self[frame] ? kept.get(keptBelow[frame])?.pruned : undefined;
      if (pruned) pruned[states[frame]] = (pruned[states[frame]] ?? 0) + self[frame];
    }
    return kept;
  }

  #listRows() {
    const { names, states } = this.tree;
    const { kinds, roles } = this.capture.stored;
    const kept = this.#keepHeaviest();
    /** @type {Row[]} */
    const rows = [];
    /** @type {(t: Row["type"], depth: number, name: number, trait: number, ns: number) => void} */
    const add = (type, depth, name, trait, ns) => {
      const after = ns ? BigInt(Math.round(ns * 1e6)) : 0n; // billionths of a microsecond
      const role = Number(roles[name] ?? 0);
      rows.push({ type, depth, name, trait, roles: role, ordinal: 0, before: 0n, after });
    };
    // Rows go by name, since the address names them and frames are made in any order.
    const pending = [[0, 0]];
    for (let next; (next = pending.pop());) {
      const [frame, depth] = next;
      const { children = [], pruned = [] } = kept.get(frame) ?? {};
      if (frame) add("f", depth, names[frame], Number(kinds[names[frame]]), 0);
      if (this.#self[frame]) add("s", depth + 1, -1, states[frame], this.#self[frame]);
      pruned.forEach((ns, state) => add("p", depth + 1, -1, state, ns));
      for (const child of children.sort((a, b) => names[b] - names[a]))
        pending.push([child, depth + 1]);
    }
    return rows;
  }
}
