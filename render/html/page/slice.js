// What a span says: its state, reason and stack, and what the wait graph made of it.
import { formatCount, formatDuration } from "../../flame/viewer/format.js";
import { labelOf } from "../../flame/viewer/profile.js";
import { overlap, Shade, spansIn, TIME_FIELDS, Waker } from "./capture.js";
/** @import { Capture, Period, Span, Thread } from "./capture.js" */

export const SHADE_WORDS = [
  "running",
  "runnable: woken",
  "runnable: preempted",
  "blocked",
  "unsplit",
  "uncertain",
  "throttled",
  "idle",
];
const WAKER_WORDS = {
  [Waker.LOOPBACK]: ", over loopback",
  [Waker.EXIT]: ", by its exit",
  [Waker.DEDUCED]: " (deduced)",
};

/** @param {Thread} thread */
export function threadTitle({ name, tid }) {
  return tid ? `${name} (tid ${tid})` : name;
}

/**
 * Who has a CPU in a span of its track.
 * @param {Capture} capture
 * @param {Span} span
 */
export function occupantOf(capture, { fields, shade }) {
  return shade >= 0 && fields[2] ? capture.threadById.get(fields[2] - 1) : undefined;
}

export class Slice {
  /** @type {number | undefined} */ #ownStack;

  /**
   * @param {Capture} capture
   * @param {Thread} thread
   * @param {Span} span
   */
  constructor(capture, thread, span) {
    const [, label = 0, , stack = 0, cpu = 0, flags = 0, wakerStack = 0] = span.fields;
    this.capture = capture;
    this.thread = thread;
    this.span = span;
    this.isSum = span.shade < 0;
    this.label = capture.labels[label];
    /** Its waker, or the thread that had the CPU for most of it. */
    this.other = occupantOf(capture, span);
    this.cpu = this.isSum ? -1 : cpu - 1;
    this.isCut = !this.isSum && Boolean(flags & 1);
    this.wakerKind = this.isSum ? Waker.UNKNOWN : flags >> 1;
    this.wakerStack = this.isSum ? 0 : wakerStack;
    const verdict = this.isSum ? [] : span.fields.slice(7);
    const [rule = 0, kind = 0, culprit = 0, rest = 0, on = 0] = verdict;
    this.rule = rule ? capture.stored.rules[rule] : "";
    /** Of its largest cause, or "". */
    this.kind = capture.stored.causes[kind - 1] ?? "";
    this.percent = 100 - rest;
    this.culprit = culprit ? capture.threadById.get(culprit - 1) : undefined;
    /** The thread that it waited on. */
    this.on = on ? capture.threadById.get(on - 1) : this.other;
    this.#ownStack = this.isSum || span.shade === Shade.RUNNING ? undefined : stack;
  }

  get stack() {
    return (this.#ownStack ??= this.#heaviestStack());
  }

  /** @returns {Period} */
  get period() {
    return [this.span.start, this.span.end];
  }

  get isRunnable() {
    return this.label?.state === Shade.WOKEN || this.label?.state === Shade.PREEMPTED;
  }

  /** Of its CPU samples, or of the waits in a sum, where the page kept them apart. */
  #heaviestStack() {
    const { times } = this.thread;
    /** @type {Map<number, number>} */
    const amounts = new Map([[0, 0]]);
    for (let at = 0; at < times.length; at += TIME_FIELDS) {
      if (times[at] < this.span.start || times[at + 1] > this.span.end) continue;
      if (this.isSum || this.capture.labels[times[at + 4]].shade === Shade.RUNNING)
        amounts.set(times[at + 3], (amounts.get(times[at + 3]) ?? 0) + times[at + 2]);
    }
    return [...amounts].reduce((most, next) => (next[1] > most[1] ? next : most))[0];
  }

  get site() {
    return labelOf(this.capture.siteOf(this.stack));
  }

  /** "futex" of [blocked:futex], or "". */
  get reason() {
    if (this.isSum || this.isRunnable) return "";
    return /:(.*)\]/.exec(this.capture.names[this.label.stateFrame])?.[1] ?? "";
  }

  /** "blocked (futex) for 12.0 ms" */
  get headline() {
    const { start, end, fields, shade } = this.span;
    const length = formatDuration(end - start);
    if (this.isSum) return `${formatCount(~fields[1], "short slice")} in ${length}, summed`;
    const state = SHADE_WORDS[shade === Shade.IDLE ? this.label.state : shade];
    const words = new Set([this.reason, shade === Shade.IDLE && !this.isRunnable ? "idle" : ""]);
    const notes = [...words].filter(Boolean).join(", ");
    const bound = this.label.state === Shade.UNCERTAIN ? "up to " : this.isCut ? "at least " : "";
    return `${state}${notes && ` (${notes})`} for ${bound}${length}`;
  }

  /** What ended the wait, or what kept the thread from a CPU; or "". */
  get cause() {
    const { cpu, other, span, thread } = this;
    const place = cpu < 0 ? "" : ` on CPU ${cpu}`;
    if (this.isSum) return "";
    if (span.shade === Shade.RUNNING) return place.trim();
    if (span.shade === Shade.THROTTLED)
      return `held back by the CPU limit of ${this.#limitedGroup ?? thread.process}`;
    if (this.isRunnable) return other ? `behind ${threadTitle(other)}${place}` : `queued${place}`;
    if (other) return `woken by ${threadTitle(other)}${WAKER_WORDS[this.wakerKind] ?? ""}`;
    if (this.wakerKind === Waker.INTERRUPT) return "woken by an interrupt";
    return this.wakerKind ? "woken by a thread that is not in this page" : "no wakeup was seen";
  }

  get #limitedGroup() {
    return /:(.*)\]/.exec(this.capture.names[this.label.causeFrame] ?? "")?.[1];
  }

  /** "cause: lock (75% of it); main culprit: backup (tid 338)", or "". */
  get verdict() {
    const { kind, culprit, percent } = this;
    const rule = this.rule === kind ? "" : this.rule.replaceAll("-", " ");
    const share = percent < 100 ? ` (${percent}% of it)` : "";
    const parts = [
      rule && `wait: ${rule}`,
      kind && kind !== "other" && `cause: ${kind}${share}`,
      culprit && culprit !== this.thread && `main culprit: ${threadTitle(culprit)}`,
    ];
    return parts.filter(Boolean).join("; ");
  }

  /** The few words that are written on the timeline. */
  get caption() {
    const { shade } = this.span;
    if (shade === Shade.THROTTLED) return "throttled";
    if (this.isRunnable) return this.other ? `behind ${this.other.name}` : "runnable";
    const loss = shade === Shade.RUNNING && this.kind && `${this.percent}% ${this.kind}`;
    return [loss || this.reason, this.site].filter(Boolean).join(" · ");
  }

  /**
   * Itself, and what the thread that it waited on and its culprit mostly did meanwhile.
   * @returns {Slice[]}
   */
  get chain() {
    const { capture, period } = this;
    const others = [...new Set([this.on, this.culprit])].flatMap((thread) => {
      const spans = thread && thread !== this.thread ? spansIn(thread, period) : [];
      const [longest] = spans
        .filter(({ shade }) => !this.isRunnable || shade <= Shade.RUNNING)
        .sort((a, b) => overlap(b, period) - overlap(a, period));
      return thread && longest ? new Slice(capture, thread, longest) : [];
    });
    return [this, ...others];
  }
}
