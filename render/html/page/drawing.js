// Draws the timeline's canvas: the whole capture in small, the axis, and the rows in sight.
import { formatDuration } from "../../flame/viewer/format.js";
import { Shade, SHADE_COUNT, spansIn } from "./capture.js";
import { occupantOf, Slice } from "./slice.js";
import { coverColumns, STACKING, Strips } from "./strips.js";
/** @import { Capture, Period, Span, Thread } from "./capture.js" */
/** @import { TimelineRow } from "./rows.js" */

/** In pixels, as in style.css. */
export const OVERVIEW_HEIGHT = 30;
export const ROWS_TOP = 54;
export const ROW_PITCH = 22;
const STRIP_INSET = 2;
const STRIP_SIZE = ROW_PITCH - 2 * STRIP_INSET;
const NARROWEST_CAPTION = 44;
const NARROWEST_MARKED = 4;
const WANTING_CPU = STACKING.slice(0, 4);

/**
 * @typedef {object} TimelineScene
 * @property {TimelineRow[]} rows
 * @property {number} scrollTop
 * @property {Period} visible
 * @property {Period | null} range
 * @property {Set<Thread>} chosen
 * @property {Slice[]} chain the chosen slice first
 */

/**
 * The smallest of 1, 2, 5, 10, ... that is no less.
 * @param {number} least
 */
function roundStep(least) {
  const decade = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return decade * ([1, 2, 5].find((digit) => digit * decade >= least) ?? 10);
}

export class Drawing {
  canvas = document.createElement("canvas");
  #pen = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
  /** @type {{key: string, strips: Strips} | undefined} */ #overview;
  /** @type {Record<string, string>} */ #colours = {};
  width = 1;
  height = 1;

  /**
   * @param {Capture} capture
   * @param {TimelineScene} scene
   */
  constructor(capture, scene) {
    this.capture = capture;
    this.scene = scene;
  }

  /** @param {number} time */
  xOf(time) {
    const [from, to] = this.scene.visible;
    const x = ((time - from) / (to - from)) * this.width;
    return Math.min(Math.max(x, -10), this.width + 10); // a canvas loses far coordinates
  }

  /** @param {number} x */
  timeAt(x) {
    const [from, to] = this.scene.visible;
    return from + (x / this.width) * (to - from);
  }

  /** @param {number} index of a row */
  topOf(index) {
    return ROWS_TOP + index * ROW_PITCH - Math.round(this.scene.scrollTop);
  }

  /** @param {number} y */
  indexAt(y) {
    return Math.floor((y - this.topOf(0)) / ROW_PITCH);
  }

  /** The first row in sight, and the one after the last. */
  get indexesInSight() {
    return [
      this.indexAt(ROWS_TOP),
      Math.min(this.indexAt(this.height) + 1, this.scene.rows.length),
    ];
  }

  /**
   * @param {TimelineScene} scene
   * @param {number} width
   * @param {number} height
   */
  draw(scene, width, height) {
    const { canvas } = this;
    const style = getComputedStyle(canvas);
    for (const name of ["background", "text", "faint", "rule", "label", "accent", "alarm"])
      this.#colours[name] = style.getPropertyValue(`--${name}`).trim();
    const shades = Array.from({ length: SHADE_COUNT }, (_, shade) =>
      style.getPropertyValue(`--shade-${shade}`).trim(),
    );
    Object.assign(this, { scene, width, height });
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.height = `${height}px`;
    this.#pen.scale(canvas.width / width, canvas.height / height);
    this.#pen.font = `11px ${style.fontFamily}`;
    this.#pen.textBaseline = "middle";

    const ticks = this.#ticks();
    for (const { x } of ticks) this.#fill("rule", x, ROWS_TOP, 1, height, 0.6);
    this.#drawRows(shades);
    this.#drawRange();
    this.#drawChain();
    this.#fill("background", 0, 0, width, ROWS_TOP);
    this.#drawOverview(shades);
    this.#drawAxis(ticks);
  }

  /** @type {(colour: string, x: number, y: number, w: number, h: number, a?: number) => void} */
  #fill = (colour, x, y, width, height, alpha = 1) => {
    Object.assign(this.#pen, { fillStyle: this.#colours[colour], globalAlpha: alpha });
    this.#pen.fillRect(x, y, width, height);
    this.#pen.globalAlpha = 1;
  };

  /** @param {Strips} strips */
  #copy({ image }) {
    const layer = new OffscreenCanvas(image.width, image.height);
    layer.getContext("2d")?.putImageData(image, 0, 0);
    this.#pen.imageSmoothingEnabled = false;
    this.#pen.drawImage(layer, 0, 0);
  }

  /** @param {string[]} shades */
  #drawRows(shades) {
    const { rows, visible, chosen, chain } = this.scene;
    const stressed = new Set([...chosen, ...chain.map(({ thread }) => thread)]);
    const [first, end] = this.indexesInSight;
    const strips = new Strips(this.width, this.height + ROW_PITCH, shades);
    for (let index = first; index < end; index++) {
      const { kind, tracks, isOpen, children } = rows[index];
      const top = this.topOf(index) + STRIP_INSET;
      const cover = () => coverColumns(tracks, visible, this.width);
      if (!isOpen || !children.length) strips.paint(cover(), { top, height: STRIP_SIZE });
      else if (kind === "cgroup")
        strips.paint(cover(), { top: top + STRIP_SIZE - 5, height: 5 }, [Shade.THROTTLED]);
    }
    this.#copy(strips);
    for (let index = first; index < end; index++) {
      const row = rows[index];
      const top = this.topOf(index);
      if (row.kind === "thread" || row.kind === "cpu") this.#markSpans(row, top + STRIP_INSET);
      if (chosen.size && row.threads.length && !row.threads.some((one) => stressed.has(one)))
        this.#fill("background", 0, top, this.width, ROW_PITCH, 0.3);
      for (const { start, end: until, cpu } of this.capture.stored.losses)
        if (row.kind === "cpus" || (row.kind === "cpu" && (cpu ?? row.cpu) === row.cpu))
          this.#drawLoss(this.xOf(start), this.xOf(until), top + STRIP_INSET, STRIP_SIZE);
    }
  }

  /** @type {(left: number, right: number, top: number, height: number) => void} */
  #drawLoss = (left, right, top, height) => {
    this.#fill("alarm", left, top, Math.max(right - left, 2), height, 0.25);
    this.#hatch("alarm", left, Math.max(right, left + 2), top, height, 1);
  };

  /** @type {(colour: string, x: number, to: number, y: number, h: number, a: number) => void} */
  #hatch = (colour, left, right, top, height, alpha) => {
    const pen = this.#pen;
    pen.save();
    pen.beginPath();
    pen.rect(left, top, right - left, height);
    pen.clip();
    pen.beginPath();
    for (let x = 6 * Math.floor((left - height) / 6); x < right; x += 6) {
      pen.moveTo(x, top + height);
      pen.lineTo(x + height, top);
    }
    Object.assign(pen, { strokeStyle: this.#colours[colour], globalAlpha: alpha, lineWidth: 1 });
    pen.stroke();
    pen.restore();
  };

  /**
   * Writes on the spans that have room, reddens the share of a run that was lost, and hatches sums,
   * whose inner order is not known.
   * @param {TimelineRow} row
   * @param {number} top
   */
  #markSpans({ threads: [thread], tracks: [track] }, top) {
    /** @type {number[][]} */
    const sums = [];
    for (const span of spansIn(track, this.scene.visible)) {
      const [left, right] = [Math.max(this.xOf(span.start), 0), this.xOf(span.end)];
      if (right - left < NARROWEST_MARKED) continue;
      if (span.shade < 0) {
        const last = sums.at(-1);
        if (last && left - last[1] < NARROWEST_MARKED) last[1] = right;
        else sums.push([left, right]);
        continue;
      }
      if (!thread && left) this.#fill("background", Math.round(left), top, 1, STRIP_SIZE, 0.7);
      if (thread && span.shade === Shade.RUNNING) {
        const { kind, percent } = new Slice(this.capture, thread, span);
        if (kind) this.#fill("alarm", left, top, right - left, (STRIP_SIZE * percent) / 100, 0.55);
      }
      if (right - left >= NARROWEST_CAPTION)
        this.#write(this.#captionOf(thread, span), left + 5, right - 3, top, span.shade);
    }
    for (const [left, right] of sums) this.#hatch("background", left, right, top, STRIP_SIZE, 0.5);
  }

  /**
   * @param {Thread | undefined} thread none on a CPU's row
   * @param {Span} span
   */
  #captionOf(thread, span) {
    if (thread) return new Slice(this.capture, thread, span).caption;
    return span.shade === Shade.RUNNING ? (occupantOf(this.capture, span)?.name ?? "") : "";
  }

  /** @type {(text: string, left: number, right: number, top: number, shade: number) => void} */
  #write = (text, left, right, top, shade) => {
    const pen = this.#pen;
    const fitting = Math.floor((text.length * (right - left)) / pen.measureText(text).width);
    const colour = this.#colours[shade === Shade.IDLE ? "faint" : "label"];
    pen.fillStyle = shade === Shade.THROTTLED ? "white" : colour;
    const shown = fitting < text.length ? `${text.slice(0, Math.max(fitting - 2, 0))}…` : text;
    pen.fillText(shown, left, top + STRIP_SIZE / 2 + 0.5, right - left);
  };

  #drawRange() {
    if (!this.scene.range) return;
    const [left, right] = this.scene.range.map((time) => Math.round(this.xOf(time)));
    this.#fill("background", -10, ROWS_TOP, left + 10, this.height, 0.25);
    this.#fill("background", right, ROWS_TOP, this.width + 10, this.height, 0.25);
    for (const x of [left - 1, right]) this.#fill("accent", x, ROWS_TOP, 1, this.height);
  }

  /** Outlines the chosen slice and those that it waited for, with an arrow for each wakeup. */
  #drawChain() {
    const pen = this.#pen;
    const { rows, chain } = this.scene;
    const middleOf = (/** @type {Thread | undefined} */ thread) => {
      const index = rows.findIndex((row) => row.kind === "thread" && row.threads[0] === thread);
      return index < 0 ? NaN : this.topOf(index) + ROW_PITCH / 2;
    };
    pen.strokeStyle = pen.fillStyle = this.#colours.text;
    chain.forEach(({ span, thread, other, isRunnable }, step) => {
      const [left, right, y] = [this.xOf(span.start), this.xOf(span.end), middleOf(thread)];
      pen.lineWidth = step ? 1 : 2;
      pen.strokeRect(left, y - STRIP_SIZE / 2, Math.max(right - left, 1), STRIP_SIZE);
      if (isRunnable || !other) return;
      const back = Math.sign(middleOf(other) - y);
      const tip = y + (back * STRIP_SIZE) / 2;
      pen.lineWidth = 1.5;
      pen.stroke(new Path2D(`M${right} ${middleOf(other)}V${tip}`));
      pen.fill(new Path2D(`M${right} ${tip}l-4.5 ${7 * back}h9z`));
      pen.fill(new Path2D(`M${right - 3} ${middleOf(other)}a3 3 0 1 0 6 0a3 3 0 1 0 -6 0`));
    });
  }

  /**
   * How many threads wanted a CPU, over the whole capture.
   * @param {string[]} shades
   */
  #paintOverview(shades) {
    const { capture, width } = this;
    const cover = coverColumns(capture.threads, capture.whole, width);
    const loads = Float32Array.from({ length: width }, (_, x) =>
      WANTING_CPU.reduce((sum, shade) => sum + cover[x * SHADE_COUNT + shade], 0),
    );
    // A lone burst should not flatten all the rest.
    const full = Math.max(loads.sort()[Math.floor(0.98 * width)], 1);
    const strips = new Strips(width, OVERVIEW_HEIGHT, shades);
    strips.paint(cover, { top: 3, height: OVERVIEW_HEIGHT - 3 }, WANTING_CPU, full);
    return strips;
  }

  /** @param {string[]} shades */
  #drawOverview(shades) {
    const { capture, width } = this;
    const key = `${width} ${shades}`;
    if (this.#overview?.key !== key) this.#overview = { key, strips: this.#paintOverview(shades) };
    this.#copy(this.#overview.strips);

    const xOf = (/** @type {number} */ time) => (width * time) / capture.whole[1];
    for (const { start, end } of capture.stored.losses)
      this.#drawLoss(xOf(start), xOf(end), 0, OVERVIEW_HEIGHT);
    const [left, right] = this.scene.visible.map(xOf);
    this.#fill("background", 0, 0, left, OVERVIEW_HEIGHT, 0.55);
    this.#fill("background", right, 0, width, OVERVIEW_HEIGHT, 0.55);
    Object.assign(this.#pen, { strokeStyle: this.#colours.accent, lineWidth: 1.5 });
    if (right - left < width)
      this.#pen.strokeRect(left, 1, Math.max(right - left, 1), OVERVIEW_HEIGHT - 1);
  }

  /** At round times of the capture's own clock. */
  #ticks() {
    const { capture } = this;
    const [from, to] = this.scene.visible;
    const room = this.#pen.measureText(capture.seconds(to, 6)).width + 30;
    const step = roundStep(((to - from) * room) / this.width);
    const decimals = Math.max(9 - Math.floor(Math.log10(step)), 0);
    const ticks = [];
    const first = from - Number((capture.origin + BigInt(from)) % BigInt(step));
    for (let time = first + step; time < to; time += step)
      ticks.push({ x: Math.round(this.xOf(time)), text: capture.seconds(time, decimals) });
    return ticks;
  }

  /** @param {{x: number, text: string}[]} ticks */
  #drawAxis(ticks) {
    const pen = this.#pen;
    const [top, height] = [OVERVIEW_HEIGHT + 1, ROWS_TOP - OVERVIEW_HEIGHT - 2];
    this.#fill("rule", 0, top, this.width, height, 0.3);
    const { range } = this.scene;
    const [left, right] = (range ?? [0, 0]).map((time) => this.xOf(time));
    const length =
      range && right > 0 && left < this.width ? formatDuration(range[1] - range[0]) : "";
    const half = length ? pen.measureText(length).width / 2 + 6 : 0;
    const middle = Math.min(Math.max((left + right) / 2, half), this.width - half);
    if (length) this.#fill("accent", left, top, right - left, height, 0.18);
    for (const { x } of ticks) this.#fill("faint", x, top + height - 7, 1, 7);
    const labels = ticks
      .map(({ x, text }) => ({ x, text, end: x + 4 + pen.measureText(text).width }))
      .filter(({ end }) => end < this.width);
    const beside = labels.filter(({ x, end }) => end < middle - half || x > middle + half);
    // The toolbar has the range's length too, so it gives way to the last label.
    const showsLength = length && beside.length;
    for (const { x, text } of showsLength ? beside : labels)
      pen.fillText(text, x + 4, top + height / 2);
    if (!showsLength) return;
    this.#fill("accent", middle - half, top + 2, 2 * half, height - 4);
    pen.fillStyle = this.#colours.background;
    pen.fillText(length, middle - half + 6, top + height / 2 + 0.5);
  }
}
