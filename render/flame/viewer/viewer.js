// The state of one viewer, and all that can be done to it.
import { formatCount, formatShare, formatTitle, formatWeight } from "./format.js";
import { Graph } from "./graph.js";
import { figuresOf, Layout } from "./layout.js";
import { Painter } from "./paint.js";
import { Panels } from "./panels.js";
import { labelOf, rowsAlike } from "./profile.js";
import { Ranking } from "./ranking.js";
import { exactly, Search } from "./search.js";
import { Tooltip } from "./tooltip.js";
import { inUnits, isWithin, Tree } from "./tree.js";
/** @import { View } from "./address.js" */
/** @import { Box } from "./layout.js" */
/** @import { Profile } from "./profile.js" */
/** @import { Frame } from "./tree.js" */
/** @typedef {{clientX: number, clientY: number}} Pointer */

export class Viewer {
  /** @type {((view: View, gesture?: symbol) => void) | undefined} */ onChange;
  /** @type {Box | undefined} under the pointer, or reached by keyboard */ selected;
  /** @type {Pointer | undefined} set while it is the pointer that selects */ #pointer;
  /** @type {Search | undefined} */ #search;
  /** @type {Frame[]} those that n and N visit, which stay the same while they zoom */
  #matches = [];
  #matchIndex = -1;
  #arrangedSize = "";
  #isTooltipDismissed = false;
  tooltip = new Tooltip();
  ranking = new Ranking((name) => this.goTo(name));
  panels = new Panels((name) => this.goTo(name));

  /**
   * @param {Element} host
   * @param {Profile} profile
   * @param {View} view
   */
  constructor(host, profile, view) {
    const { panels } = this;
    panels.scroller.after(this.ranking.element);
    panels.element.append(this.tooltip.element);
    host.append(panels.element);
    this.profile = profile;
    this.view = view;
    this.tree = new Tree(profile, new Set(view.hidden), view.foldsKernel);
    this.painter = new Painter(this.tree);
    this.layout = new Layout(this.tree.root, 0, 0);
    this.graph = new Graph(profile.settings, panels.scroller, getComputedStyle(host).fontFamily);
    panels.describe(profile);
    this.show(view);
  }

  get base() {
    return this.tree.frameAt(this.view.zoom);
  }

  /** Shares "of all" include what is hidden. */
  get whole() {
    return this.profile.settings.total || inUnits(this.tree.root.after + this.tree.hiddenAfter);
  }

  /**
   * Replaces the data. Without a view, it keeps the zoom and what is hidden, by the frames' names.
   * @param {Profile} profile
   * @param {View} [view]
   */
  load(profile, view) {
    const alike = (/** @type {number[]} */ rows) => rowsAlike(this.profile, rows, profile);
    view ??= {
      ...this.view,
      zoom: alike([this.view.zoom])[0] ?? -1,
      hidden: alike(this.view.hidden),
    };
    this.profile = profile;
    this.selected = undefined;
    this.graph.adopt(profile.settings);
    this.panels.describe(profile);
    this.show(view);
  }

  /**
   * @param {Partial<View>} changes
   * @param {symbol} [gesture] that it is a part of; see writeFragment()
   */
  change(changes, gesture) {
    this.show({ ...this.view, ...changes });
    this.onChange?.(this.view, gesture);
  }

  /** @param {View} view */
  show(view) {
    const { profile, tree } = this;
    const hasSameFrames =
      tree.profile === profile &&
      view.foldsKernel === this.view.foldsKernel &&
      `${view.hidden}` === `${this.view.hidden}`;
    if (!hasSameFrames) {
      this.tree = new Tree(profile, new Set(view.hidden), view.foldsKernel);
      this.painter = new Painter(this.tree);
    }
    this.view = view;
    this.#search = view.search ? new Search(view.search, this.tree, this.base) : undefined;
    this.#setMatches(this.#search?.inView.frames ?? [], -1);
    this.#updatePanels();
    this.#arrange();
  }

  /**
   * @param {Frame[]} matches
   * @param {number} index
   */
  #setMatches(matches, index) {
    [this.#matches, this.#matchIndex] = [matches, index];
    this.panels.next.disabled = this.panels.previous.disabled = matches.length === 0;
  }

  get #size() {
    return `${this.panels.scroller.offsetWidth} ${this.panels.scroller.offsetHeight}`;
  }

  followSize() {
    if (this.#size !== this.#arrangedSize) this.#arrange();
  }

  #arrange() {
    const { base, panels, profile, tree } = this;
    const size = base.parent ? base.size : Math.max(base.size, profile.settings.total);
    const hasNewBase = base.row !== this.layout.base.row || !this.layout.boxes.length;
    // Twice, if the first height brings or removes a scroll bar.
    for (let pass = 0, width = -1; pass < 2 && width !== panels.scroller.clientWidth; pass++) {
      width = panels.scroller.clientWidth;
      this.layout = new Layout(base, size, width);
      this.graph.resize(this.layout);
    }
    this.#arrangedSize = this.#size;
    if (hasNewBase) this.graph.scrollToBase(base);
    const { cutShort } = this.layout;
    panels.pruned.textContent =
      cutShort > 0
        ? `${formatShare(cutShort, base.size)} ends in frames too narrow to draw` +
          (tree.root.pruned ? " (pruned)" : "")
        : "";
    panels.matched.textContent = this.#search?.describe(this.layout, this.whole) ?? "";
    this.#draw();
    this.#showRowsOutOfSight();
    this.#selectAgain();
  }

  followScroll() {
    this.graph.noteScroll();
    if (this.graph.isScrolledPastDrawing) this.#draw();
    this.#showRowsOutOfSight();
    this.#select(this.#pointer ? this.boxUnder(this.#pointer) : this.selected);
  }

  #showRowsOutOfSight() {
    const count = this.layout.depth - this.graph.visibleDepths[1];
    const arrow = this.profile.settings.isInverted ? "\u2193" : "\u2191";
    this.panels.more.hidden = count <= 0;
    this.panels.more.textContent = `${arrow} ${formatCount(count, "more row")}`;
  }

  #draw() {
    const { layout, painter, whole } = this;
    this.graph.draw({ layout, painter, whole, matchedRows: this.#search?.matchedRows ?? null });
  }

  #updatePanels() {
    const { base, panels, ranking, tree, view, whole } = this;
    const { settings } = this.profile;
    if (panels.search.value !== view.search) panels.search.value = view.search;
    panels.showTotals(base, whole, settings);
    panels.reset.hidden = !base.parent;
    panels.fold.setAttribute("aria-pressed", String(view.foldsKernel));
    panels.rank.setAttribute("aria-pressed", String(view.showsRanking));
    ranking.element.hidden = !view.showsRanking;
    if (view.showsRanking) ranking.show(tree, base, this.#search?.matchedRows);
    panels.unhide.hidden = tree.hiddenAfter + tree.hiddenBefore === 0n;
    const sides = [...(settings.isDifferential ? [tree.hiddenBefore] : []), tree.hiddenAfter];
    const hidden = sides.map((weight) => formatWeight(weight, settings)).join(" \u2192 ");
    const share = formatShare(inUnits(tree.hiddenAfter), whole);
    panels.unhide.textContent = panels.unhide.hidden ? "" : `${hidden} hidden (${share}) \u00d7`;
  }

  /** @param {Pointer} pointer */
  boxUnder({ clientX, clientY }) {
    const { left, top } = this.graph.element.getBoundingClientRect();
    return this.layout.boxAt(clientX - left, this.graph.depthAt(clientY - top));
  }

  /** @param {Pointer | undefined} pointer */
  point(pointer) {
    if (!pointer && !this.#pointer) return;
    this.#pointer = pointer;
    this.#isTooltipDismissed = false;
    this.#select(pointer && this.boxUnder(pointer));
  }

  /** After the frames have moved: the one now under the pointer, or the keyboard's, or its heir. */
  #selectAgain() {
    const row = this.selected?.frame.row;
    this.selected = undefined;
    if (this.#pointer) this.#select(this.boxUnder(this.#pointer));
    else this.#select(row === undefined ? undefined : this.layout.boxOf(this.tree.frameAt(row)));
  }

  /** @param {Box | undefined} box */
  #select(box) {
    const { base, graph, panels, tooltip, whole } = this;
    const { settings } = this.profile;
    const isNew = this.selected?.frame !== box?.frame || this.selected?.isGone !== box?.isGone;
    this.selected = box;
    graph.outline(box);
    if (!box) {
      panels.details.textContent = "";
      tooltip.hide();
      return;
    }
    if (isNew) {
      const figures = figuresOf(box);
      const isMatch = !this.#pointer && box.frame === this.#matches[this.#matchIndex];
      const place = isMatch ? `${this.#matchIndex + 1} of ${this.#matches.length}. ` : "";
      const title = formatTitle(figures, whole, settings);
      panels.details.textContent = `${place}${settings.nameType} ${title}`;
      const isPartial = base.parent || this.tree.hiddenAfter > 0n;
      tooltip.describe(figures, isPartial ? base.size : 0, whole, settings);
    }
    if (this.#isTooltipDismissed || !graph.isInSight(box.frame)) return tooltip.hide();
    const { left, top, width } = panels.element.getBoundingClientRect();
    const height = panels.footer.getBoundingClientRect().top - top;
    const { clientX, clientY } = this.#pointer ?? graph.outlineCentre;
    tooltip.showAt(clientX - left, clientY - top, { width, height });
  }

  /** Hides it until another frame is selected. True if the keyboard had brought it up. */
  dismissTooltip() {
    const wasShown = !this.tooltip.element.hidden;
    this.#isTooltipDismissed = true;
    this.tooltip.hide();
    return wasShown && !this.#pointer;
  }

  /**
   * Zooms, without losing the place among the matches.
   * @param {Frame} frame
   */
  #zoomAmongMatches(frame) {
    const [matches, index] = [this.#matches, this.#matchIndex];
    this.zoomTo(frame);
    if (index >= 0) this.#setMatches(matches, index);
  }

  /**
   * Selects a frame, first zooming as little as it takes to see it.
   * @param {Frame | undefined | null} frame
   */
  #reveal(frame) {
    if (!frame) return;
    this.#pointer = undefined;
    this.#isTooltipDismissed = false;
    if (!this.layout.boxOf(frame)) {
      let base = frame;
      const sizeOf = (/** @type {Frame} */ { size, goneSize }) => size + goneSize;
      while (base.parent && sizeOf(base.parent) < 50 * sizeOf(frame)) base = base.parent;
      this.#zoomAmongMatches(base);
    }
    this.graph.scrollTo(frame);
    this.selected = undefined;
    this.#select(this.layout.boxOf(frame));
  }

  /** @param {1 | -1} direction */
  stepThroughMatches(direction) {
    const count = this.#matches.length;
    if (!count) return;
    const from = direction < 0 ? Math.max(this.#matchIndex, 0) : this.#matchIndex;
    this.#matchIndex = (from + direction + count) % count;
    this.#reveal(this.#matches[this.#matchIndex]);
  }

  zoomToMatch() {
    if (this.#matchIndex < 0) this.stepThroughMatches(1);
    this.zoomAndSelect(this.#matches[this.#matchIndex] ?? this.selected?.frame);
  }

  /**
   * Searches for a name, undoes whatever keeps it from view, and selects its weightiest frame.
   * @param {string} name
   */
  goTo(name) {
    const search = exactly(labelOf(name));
    const { inView, inTree, stored } = new Search(search, this.tree, this.base);
    /** @type {Partial<View>} */
    const changes = { search };
    if (!inView.frames.length) changes.zoom = -1;
    if (!inTree.frames.length && stored.areHidden) changes.hidden = [];
    if (!inTree.frames.length && (stored.areHidden || stored.areFolded))
      changes.foldsKernel = false;
    this.change(changes);
    const change = (/** @type {Frame} */ { size, before }) => Math.abs(size - inUnits(before));
    this.#matches.forEach((frame, index) => {
      const best = this.#matches[this.#matchIndex];
      if (!best || change(frame) > change(best)) this.#matchIndex = index;
    });
    this.#reveal(this.#matches[this.#matchIndex]);
  }

  /** @param {"parent" | "child" | "left" | "right"} toward */
  move(toward) {
    const from = this.selected && this.layout.boxOf(this.selected.frame);
    if (!from) return this.#reveal(this.base);
    if (toward === "parent") return this.#reveal(from.frame.parent);
    const { boxes } = this.layout;
    if (toward === "child") {
      const children = boxes.filter((box) => box.frame.parent === from.frame);
      return this.#reveal(children.sort((a, b) => b.width - a.width)[0]?.frame);
    }
    const sign = toward === "right" ? 1 : -1;
    const beside = boxes.filter(
      (box) =>
        box.frame.depth === from.frame.depth &&
        sign * (box.x - from.x) > 0 &&
        !(box.isGone && box.frame.size),
    );
    this.#reveal(beside.sort((a, b) => sign * (a.x - b.x))[0]?.frame);
  }

  /** @param {Frame | undefined | null} frame */
  zoomTo(frame) {
    if (frame) this.change({ zoom: frame.row });
  }

  /** @param {Frame | undefined | null} frame */
  zoomAndSelect(frame) {
    if (!frame) return;
    this.#zoomAmongMatches(frame);
    this.#reveal(frame);
  }

  /** @param {Frame | undefined} frame */
  hide(frame) {
    if (!frame?.parent) return;
    const zoom = isWithin(this.base, frame) ? frame.parent.row : this.view.zoom;
    // The keyboard's selection falls to the caller, since a hidden row has no frame.
    this.selected &&= { ...this.selected, frame: frame.parent };
    this.change({ zoom, hidden: [...this.view.hidden, ...this.tree.rowsOf(frame)] });
  }
}
