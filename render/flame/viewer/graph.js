// Draws the frames. However large the profile, the document holds only a few thousand elements.
import { svg, withAttributes } from "./dom.js";
import { formatGrowth, formatTitle } from "./format.js";
import { figuresOf } from "./layout.js";
import { mainState, relativeChange } from "./paint.js";
import { colourAt, Kind } from "./profile.js";
import { inUnits } from "./tree.js";
/** @import { Box, Layout } from "./layout.js" */
/** @import { Painter } from "./paint.js" */
/** @import { Settings } from "./profile.js" */
/** @import { Frame } from "./tree.js" */

const MAX_ELEMENTS = 2500;
const ELEMENTS_PER_ROW = 80; // of those in sight
const CALLERS_IN_SIGHT = 2;
const EDGE = 6;
const TEXT_INSET = 4;
const OUTLINED_WIDTH = 4;
const STRIP_HEIGHT = 3;
const KIND_STYLES = ["", "kernel", "inlined", "jit", "state", "separator"];

/**
 * @typedef {object} Scene
 * @property {Layout} layout
 * @property {Painter} painter
 * @property {number} whole
 * @property {boolean[] | null} matchedRows
 */

/** @type {(x: number, y: number, width: number, height: number) => string} */
const bar = (x, y, width, height) =>
  `M${x.toFixed(2)} ${y}h${width.toFixed(2)}v${height}h${(-width).toFixed(2)}z`;

export class Graph {
  #frames = svg("g", { class: "frames" });
  // In two colours, since frames are pale in both themes.
  #halo = svg("rect", { class: "halo", rx: 2 });
  #outline = svg("rect", { class: "outline", rx: 2 });
  element = svg("svg", { class: "graph" }, this.#frames, this.#halo, this.#outline);
  /** @type {WeakMap<Frame, SVGGElement>[]} a frame keeps its element, on each side */
  #groups = [new WeakMap(), new WeakMap()];
  /** @type {WeakMap<Element, Frame>} */ #frameOfGroup = new WeakMap();
  /** @type {Map<string, number>} */ #characterWidths = new Map();
  #ruler = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(1, 1).getContext("2d")
  );
  #height = 0;
  #heightInSight = 0;
  #fromRoot = 0;
  #drawnFrom = 0;
  #drawnTo = 0;

  /**
   * @param {Settings} settings
   * @param {HTMLElement} scroller
   * @param {string} fontFamily
   */
  constructor(settings, scroller, fontFamily) {
    this.settings = settings;
    this.scroller = scroller;
    this.fontFamily = fontFamily;
    this.adopt(settings);
    scroller.append(this.element);
  }

  /** @param {Settings} settings */
  adopt(settings) {
    if (settings.fontSize !== this.settings.fontSize) this.#characterWidths.clear();
    this.settings = settings;
    this.#ruler.font = `${settings.fontSize}px ${this.fontFamily}`;
    withAttributes(this.element, { "font-size": settings.fontSize });
  }

  /** @param {number} depth */
  #top(depth) {
    const { isInverted, rowHeight } = this.settings;
    return isInverted ? EDGE + depth * rowHeight : this.#height - EDGE - (depth + 1) * rowHeight;
  }

  /** @param {number} y */
  depthAt(y) {
    const { isInverted, rowHeight } = this.settings;
    return Math.floor(((isInverted ? y : this.#height - y) - EDGE) / rowHeight);
  }

  /** A browser also scrolls when the room changes or is hidden, which is not the reader's wish. */
  noteScroll() {
    const { scrollTop, clientHeight } = this.scroller;
    if (!clientHeight || clientHeight !== this.#heightInSight) return;
    const fromBottom = Math.max(this.#height - scrollTop - clientHeight, 0);
    this.#fromRoot = this.settings.isInverted ? scrollTop : fromBottom;
  }

  /**
   * Makes room for a layout, keeping the root where it is.
   * @param {Layout} layout
   */
  resize({ depth }) {
    const { scroller, settings } = this;
    this.noteScroll();
    this.#heightInSight = scroller.clientHeight;
    this.#height = Math.max((depth + 1) * settings.rowHeight + 2 * EDGE, scroller.clientHeight);
    withAttributes(this.element, { height: this.#height });
    const fromTop = this.#height - this.#fromRoot - this.#heightInSight;
    scroller.scrollTop = settings.isInverted ? this.#fromRoot : fromTop;
  }

  /** @param {{depth: number}} place */
  scrollTo({ depth }) {
    const { scroller, settings } = this;
    const lowest = this.#top(depth) + settings.rowHeight + EDGE - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), this.#top(depth) - EDGE);
    this.noteScroll();
  }

  /**
   * Brings a frame that is out of sight to the root's edge, so that its callees have the room.
   * @param {Frame} base
   */
  scrollToBase(base) {
    if (this.isInSight(base)) return;
    this.scroller.scrollTop = this.settings.isInverted ? this.#height : 0;
    this.scrollTo({ depth: Math.max(base.depth - CALLERS_IN_SIGHT, 0) });
    this.scrollTo(base);
  }

  /** @param {Frame} frame */
  isInSight({ depth }) {
    const [from, to] = this.visibleDepths;
    return depth >= from && depth <= to;
  }

  get visibleDepths() {
    const { scrollTop, clientHeight } = this.scroller;
    return [this.depthAt(scrollTop), this.depthAt(scrollTop + clientHeight)].sort((a, b) => a - b);
  }

  get isScrolledPastDrawing() {
    const [from, to] = this.visibleDepths;
    return from < this.#drawnFrom || to > this.#drawnTo;
  }

  /** @param {Scene} scene */
  draw(scene) {
    const [from, to] = this.visibleDepths;
    // As many rows again on each side, so that scrolling seldom redraws.
    this.#drawnFrom = from - (to - from);
    this.#drawnTo = to + (to - from);
    const isNear = (/** @type {{depth: number}} */ { depth }) =>
      depth >= this.#drawnFrom && depth <= this.#drawnTo;
    const boxes = scene.layout.boxes.filter((box) => isNear(box.frame));
    const widths = Float64Array.from(boxes, (box) => box.width).sort();
    const excess = widths.length - Math.min(ELEMENTS_PER_ROW * (to - from + 1), MAX_ELEMENTS);
    const tooNarrow = excess > 0 ? Math.max(widths[excess - 1], 1) : 0;

    const drawing = document.createDocumentFragment();
    drawing.append(...this.#slivers(boxes.filter((box) => box.width <= tooNarrow), scene));
    for (const box of boxes) if (box.width > tooNarrow) drawing.append(this.#group(box, scene));
    const stubs = scene.layout.stubs.filter(isNear).map(({ x, depth, width }) => {
      const height = this.settings.rowHeight / 3;
      const inset = this.settings.isInverted ? 0 : 2 * height - 1;
      return bar(x, this.#top(depth) + inset, width, height);
    });
    drawing.append(svg("path", { class: "stubs", d: stubs.join("") }));
    this.#frames.classList.toggle("searching", scene.matchedRows !== null);
    this.#frames.replaceChildren(drawing);
  }

  /**
   * The narrowest frames share a path for each colour, and neighbours within a pixel one outline.
   * @param {Box[]} boxes from right to left in each row
   * @param {Scene} scene
   */
  #slivers(boxes, { painter, matchedRows }) {
    /** @type {{x: number, width: number, fill: string}[][]} by depth; a match has no fill */
    const rows = [];
    for (const box of boxes) {
      const { frame, x, width } = box;
      const row = (rows[frame.depth] ??= []);
      const last = row.at(-1);
      const isMatch = Boolean(matchedRows?.[frame.row]);
      const adjoins = last && Math.abs(x + width - last.x) < 0.01 && isMatch === !last.fill;
      if (adjoins && last.width + width <= 1) Object.assign(last, { x, width: last.width + width });
      else row.push({ x, width, fill: isMatch ? "" : painter.fill(box) });
    }

    /** @type {Map<string, string>} */
    const outlines = new Map();
    rows.forEach((row, depth) => {
      for (const { x, width, fill } of row) {
        const outline = bar(x, this.#top(depth), width, this.settings.rowHeight - 1);
        outlines.set(fill, (outlines.get(fill) ?? "") + outline);
      }
    });
    return [...outlines].map(([fill, d]) =>
      svg("path", fill ? { fill, d } : { class: "match", d }),
    );
  }

  /**
   * @param {Box} box
   * @param {Scene} scene
   */
  #group(box, scene) {
    const { frame, x, width, isGone } = box;
    const custom = frame.style;
    const groups = this.#groups[Number(isGone)];
    const group = groups.get(frame) ?? svg("g", custom?.group, svg("title"), svg("rect"));
    groups.set(frame, group);
    this.#frameOfGroup.set(group, frame);

    const [title, rect, ...stale] = group.children;
    const y = this.#top(frame.depth);
    const height = this.settings.rowHeight - 1;
    title.textContent = custom?.title ?? formatTitle(figuresOf(box), scene.whole, this.settings);
    const rx = width >= OUTLINED_WIDTH ? 2 : 0;
    withAttributes(rect, { x, y, width, height, rx, fill: scene.painter.fill(box) });
    for (const element of stale) element.remove();
    if (width >= OUTLINED_WIDTH) group.append(...this.#labels(box, y), ...this.#strip(box, y));

    const styles = [
      custom?.group.class,
      KIND_STYLES[frame.kind],
      width >= OUTLINED_WIDTH && "wide",
      isGone && (frame.size ? "remains" : "gone"),
      this.settings.paint === "change" && !frame.before && "new",
      frame.depth < scene.layout.base.depth && "below",
      scene.matchedRows?.[frame.row] && "match",
    ];
    group.setAttribute("class", styles.filter(Boolean).join(" "));
    if (!custom?.href) return group;
    return svg("a", { target: "_top", ...custom.link, href: custom.href }, group);
  }

  /**
   * The name, and in a differential the change, if there is room.
   * @param {Box} box
   * @param {number} top
   */
  #labels({ frame, x, width, isGone }, top) {
    const { rowHeight, fontSize, isDifferential } = this.settings;
    const y = top + (rowHeight - 1) / 2 + 0.35 * fontSize;
    const room = (width - 2 * TEXT_INSET) / (frame.kind === Kind.STATE ? 1.15 : 1);
    let name = isGone && frame.size ? `from ${frame.label}` : frame.label;
    if (isGone && !frame.parent) name = "gone";
    // "futex" for [blocked:futex], since the colour tells the rest. A doubt is always spelt out.
    if (frame.kind === Kind.STATE && name === frame.label && this.#shortened(name, room) !== name)
      name = name.slice(1, -1).replace(/^(blocked|runnable):(?=.)|:.*/, "");
    const labels = [svg("text", { x: x + TEXT_INSET, y }, this.#shortened(name, room))];

    if (isDifferential && relativeChange(frame, this.settings) && !(isGone && frame.size)) {
      const growth = formatGrowth(inUnits(frame.before), frame.size);
      const both = `${name}  ${growth}`;
      if (this.#shortened(both, room) === both)
        labels.push(svg("text", { class: "growth", x: x + width - TEXT_INSET, y }, growth));
    }
    return labels;
  }

  /**
   * A frame has the colour of its main state; the others line its edge, each at its true width.
   * @param {Box} box
   * @param {number} top
   */
  #strip({ frame, x, width }, top) {
    const { paint, stateKey } = this.settings;
    if (paint !== "state" || frame.isWaker) return [];
    const main = mainState(frame);
    let end = x + width;
    return frame.statesAfter.flatMap((amount, state) => {
      const length = (width * amount) / frame.size;
      if (state === main || length < 1) return [];
      end -= length;
      const d = bar(end, top, length, STRIP_HEIGHT);
      return [svg("path", { d, fill: colourAt(stateKey[state].fills, 0) })];
    });
  }

  /**
   * @param {string} text
   * @param {number} room
   */
  #shortened(text, room) {
    const roomBeforeDots = room - this.#characterWidth("\u2026");
    let width = 0;
    let start = "";
    for (const character of text) {
      width += this.#characterWidth(character);
      if (width > room) return start.length > 1 ? `${start}\u2026` : "";
      if (width <= roomBeforeDots) start += character;
    }
    return text;
  }

  /** @param {string} character */
  #characterWidth(character) {
    const width = this.#characterWidths.get(character) ?? this.#ruler.measureText(character).width;
    this.#characterWidths.set(character, width);
    return width;
  }

  /** @param {Element} element */
  frameOf(element) {
    return this.#frameOfGroup.get(element.closest("g") ?? element);
  }

  get outlineCentre() {
    const { x, y, width, height } = this.#outline.getBoundingClientRect();
    return { clientX: x + width / 2, clientY: y + height / 2 };
  }

  /** @param {Box | undefined} box */
  outline(box) {
    for (const rect of [this.#halo, this.#outline]) {
      rect.style.display = box ? "" : "none";
      if (!box) continue;
      const y = this.#top(box.frame.depth);
      const width = Math.max(box.width, 1);
      withAttributes(rect, { x: box.x, y, width, height: this.settings.rowHeight - 1 });
    }
  }
}
