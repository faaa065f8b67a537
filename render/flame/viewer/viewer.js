// The state of the view, and all that can be done to it.
import { saveInAddress, viewFromAddress } from "./address.js";
import { formatAmount, formatCount, formatShare, formatTitle, formatWeight } from "./format.js";
import { Graph } from "./graph.js";
import { Layout } from "./layout.js";
import { Painter } from "./paint.js";
import { Panels } from "./panels.js";
import { isKernelFrame } from "./profile.js";
import { findMatches, matchNames } from "./search.js";
import { Tooltip } from "./tooltip.js";
import { inUnits, isWithin, Tree } from "./tree.js";
/** @import { View } from "./address.js" */
/** @import { Box } from "./layout.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Frame } from "./tree.js" */

export class Viewer {
  /** @type {Frame | undefined} under the pointer, or reached by keyboard */ selected;
  /** @type {boolean[] | null} */ #matchedNames = null;
  /** @type {Frame[]} */ #matches = [];
  #matchIndex = -1;

  /**
   * @param {Profile} profile
   * @param {Element} host
   */
  constructor(profile, host) {
    const { settings } = profile;
    this.profile = profile;
    this.view = viewFromAddress();
    this.tree = new Tree(profile, new Set(this.view.hidden), this.view.foldsKernel);
    this.painter = new Painter(this.tree);
    this.layout = new Layout(this.tree.root, 0, 0);
    this.panels = new Panels(settings, (search) => this.change({ search }));
    this.tooltip = new Tooltip(settings);
    this.panels.element.append(this.tooltip.element);
    this.panels.fold.hidden = !profile.rows.some(isKernelFrame);
    host.append(this.panels.element);
    this.graph = new Graph(settings, this.panels.scroller, getComputedStyle(host).fontFamily);
    this.show(this.view);
  }

  get base() {
    return this.tree.frameAt(this.view.zoom);
  }

  /** Shares "of all" include what is hidden. */
  get whole() {
    return this.profile.settings.total || inUnits(this.tree.root.after + this.tree.hiddenAfter);
  }

  /** @param {Partial<View>} changes */
  change(changes) {
    this.show({ ...this.view, ...changes });
    saveInAddress(this.view, Object.keys(changes).join() !== "search");
  }

  /** @param {View} view */
  show(view) {
    if (view.foldsKernel !== this.view.foldsKernel || `${view.hidden}` !== `${this.view.hidden}`) {
      this.tree = new Tree(this.profile, new Set(view.hidden), view.foldsKernel);
      this.painter = new Painter(this.tree);
    }
    this.view = view;
    this.#search();
    this.#updatePanels();
    this.arrange();
  }

  arrange() {
    const { base, panels, profile, tree } = this;
    const size = base.parent ? base.size : Math.max(base.size, profile.settings.total);
    // Twice, if the first height brings or removes a scroll bar.
    for (let pass = 0, width = -1; pass < 2 && width !== panels.scroller.clientWidth; pass++) {
      width = panels.scroller.clientWidth;
      this.layout = new Layout(base, size, width);
      this.graph.resize(this.layout);
    }
    const { cutShort } = this.layout;
    panels.pruned.textContent =
      cutShort > 0
        ? `${formatShare(cutShort, base.size)} ends in frames too narrow to draw` +
          (tree.root.pruned ? " (pruned)" : "")
        : "";
    this.draw();
    this.showRowsOutOfSight();
    this.select(undefined);
  }

  showRowsOutOfSight() {
    const count = this.layout.depth - this.graph.visibleDepths[1];
    const arrow = this.profile.settings.isInverted ? "\u2193" : "\u2191";
    this.panels.more.hidden = count <= 0;
    this.panels.more.textContent = `${arrow} ${formatCount(count, "more row")}`;
  }

  draw() {
    const { layout, painter, whole } = this;
    this.graph.draw({ layout, painter, whole, matchedNames: this.#matchedNames });
  }

  #updatePanels() {
    const { base, panels, tree, view, whole } = this;
    const { settings } = this.profile;
    if (panels.search.value !== view.search) panels.search.value = view.search;
    panels.showTotals(base, whole);
    panels.reset.hidden = !base.parent;
    panels.fold.ariaPressed = String(view.foldsKernel);
    panels.next.disabled = panels.previous.disabled = this.#matches.length === 0;
    panels.unhide.hidden = tree.hiddenAfter + tree.hiddenBefore === 0n;
    const sides = [...(settings.isDifferential ? [tree.hiddenBefore] : []), tree.hiddenAfter];
    const hidden = sides.map((weight) => formatWeight(weight, settings)).join(" \u2192 ");
    const share = formatShare(inUnits(tree.hiddenAfter), whole);
    panels.unhide.textContent = panels.unhide.hidden ? "" : `${hidden} hidden (${share}) \u00d7`;
  }

  #search() {
    const { base, profile, tree, view } = this;
    this.#matchedNames = view.search ? matchNames(view.search, profile.names) : null;
    this.#matches = [];
    this.#matchIndex = -1;
    this.panels.matched.textContent = "";
    if (!this.#matchedNames) return;

    const inView = findMatches(base, this.#matchedNames);
    const inAll = base.parent ? findMatches(tree.root, this.#matchedNames) : inView;
    const isPartial = base.parent || tree.hiddenAfter > 0n;
    const parts = [
      isPartial && `${formatShare(inView.size, base.size)} of view`,
      `${formatShare(inAll.size, this.whole)} of all`,
      inView.goneSize && `${formatAmount(inView.goneSize, profile.settings)} gone`,
      formatCount(inView.frames.length, "frame"),
    ];
    this.#matches = inView.frames;
    this.panels.matched.textContent = inAll.frames.length
      ? `Matched: ${tree.root.pruned ? "at least " : ""}${parts.filter(Boolean).join(", ")}`
      : "No match";
  }

  /**
   * @param {Box | undefined} box
   * @param {{clientX: number, clientY: number}} [pointer]
   */
  select(box, pointer) {
    const { base, graph, panels, tooltip, whole } = this;
    const { settings } = this.profile;
    const isNew = this.selected !== box?.frame;
    this.selected = box?.frame;
    graph.outline(box);
    if (!box) {
      panels.details.textContent = "";
      tooltip.hide();
      return;
    }
    if (isNew) {
      const title = formatTitle(box.frame, whole, settings);
      panels.details.textContent = `${settings.nameType} ${title}`;
      const isPartial = base.parent || this.tree.hiddenAfter > 0n;
      tooltip.describe(box.frame, isPartial ? base.size : 0, whole);
    }
    const bounds = panels.element.getBoundingClientRect();
    const { clientX, clientY } = pointer ?? graph.outlineCentre;
    tooltip.showAt(clientX - bounds.left, clientY - bounds.top, bounds);
  }

  /**
   * Selects a frame, first zooming as little as it takes to see it.
   * @param {Frame | undefined | null} frame
   */
  reveal(frame) {
    if (!frame) return;
    if (!this.layout.boxOf(frame)) {
      let base = frame;
      const sizeOf = (/** @type {Frame} */ { size, goneSize }) => size + goneSize;
      while (base.parent && sizeOf(base.parent) < 50 * sizeOf(frame)) base = base.parent;
      const [matches, index] = [this.#matches, this.#matchIndex];
      this.change({ zoom: base.row });
      [this.#matches, this.#matchIndex] = [matches, index];
      this.panels.next.disabled = this.panels.previous.disabled = matches.length === 0;
    }
    this.graph.scrollTo(frame);
    this.select(this.layout.boxOf(frame));
  }

  /** @param {1 | -1} direction */
  stepThroughMatches(direction) {
    const count = this.#matches.length;
    if (!count) return;
    const from = direction < 0 ? Math.max(this.#matchIndex, 0) : this.#matchIndex;
    this.#matchIndex = (from + direction + count) % count;
    this.reveal(this.#matches[this.#matchIndex]);
    this.panels.details.prepend(`${this.#matchIndex + 1} of ${count}. `);
  }

  /** @param {"parent" | "child" | "left" | "right"} toward */
  move(toward) {
    const from = this.selected && this.layout.boxOf(this.selected);
    if (!from) return this.reveal(this.base);
    if (toward === "parent") return this.reveal(from.frame.parent);
    const { boxes } = this.layout;
    if (toward === "child") {
      const children = boxes.filter((box) => box.frame.parent === from.frame);
      return this.reveal(children.sort((a, b) => b.width - a.width)[0]?.frame);
    }
    const sign = toward === "right" ? 1 : -1;
    const beside = boxes.filter(
      (box) =>
        box.frame.depth === from.frame.depth &&
        sign * (box.x - from.x) > 0 &&
        !(box.isGone && box.frame.size),
    );
    this.reveal(beside.sort((a, b) => sign * (a.x - b.x))[0]?.frame);
  }

  /** @param {Frame | undefined | null} frame */
  zoomTo(frame) {
    if (frame) this.change({ zoom: frame.row });
  }

  /** @param {Frame | undefined} frame */
  hide(frame) {
    if (!frame?.parent) return;
    const zoom = isWithin(this.base, frame) ? frame.parent.row : this.view.zoom;
    this.change({ zoom, hidden: [...this.view.hidden, ...this.tree.rowsOf(frame)] });
  }
}
