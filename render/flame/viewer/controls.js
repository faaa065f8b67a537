// Mounts a viewer on an element, and connects the mouse and the keyboard to it.
import { WHOLE_VIEW } from "./address.js";
import { svg } from "./dom.js";
import { Viewer } from "./viewer.js";
/** @import { View } from "./address.js" */
/** @import { Profile } from "./profile.js" */

/** @param {Viewer} viewer */
function connectPointer(viewer) {
  const { graph, panels } = viewer;
  // An empty title on the element under the pointer keeps the browser's own tooltip away.
  const noTitle = svg("title");
  graph.element.addEventListener("mousemove", (event) => {
    const target = /** @type {Element} */ (event.target);
    if (target.matches("g > *") && noTitle.parentNode !== target) target.append(noTitle);
    viewer.point(event);
  });
  graph.element.addEventListener("mouseleave", () => viewer.point(undefined));
  graph.element.addEventListener("click", (event) => {
    const target = /** @type {Element} */ (event.target);
    const frame = graph.frameOf(target) ?? viewer.boxUnder(event)?.frame;
    if (event.shiftKey) {
      event.preventDefault(); // a frame's link would open in a new window
      viewer.hide(frame);
    } else if (!target.closest("a")) {
      viewer.zoomTo(frame);
    }
  });
  panels.scroller.addEventListener("scroll", () => viewer.followScroll());
}

/** @param {Viewer} viewer */
function commandsOf(viewer) {
  const { panels } = viewer;
  const isInverted = () => viewer.profile.settings.isInverted;
  /** @type {Record<string, () => void>} by key */
  const commands = {
    ArrowUp: () => viewer.move(isInverted() ? "parent" : "child"),
    ArrowDown: () => viewer.move(isInverted() ? "child" : "parent"),
    ArrowLeft: () => viewer.move("left"),
    ArrowRight: () => viewer.move("right"),
    Enter: () => viewer.zoomAndSelect(viewer.selected?.frame),
    z: () => viewer.zoomToMatch(),
    Backspace: () => viewer.zoomAndSelect(viewer.base.parent),
    "/": () => {
      panels.search.focus();
      panels.search.select();
    },
    n: () => viewer.stepThroughMatches(1),
    N: () => viewer.stepThroughMatches(-1),
    h: () => viewer.hide(viewer.selected?.frame),
    u: () => viewer.change({ hidden: [] }),
    k: () => viewer.change({ foldsKernel: !viewer.view.foldsKernel }),
    t: () => viewer.change({ showsRanking: !viewer.view.showsRanking }),
    0: () => viewer.change({ ...WHOLE_VIEW, showsRanking: viewer.view.showsRanking }),
    "?": () => void panels.help.toggleAttribute("hidden"),
    Escape: () => {
      if (document.activeElement === panels.search) panels.element.focus();
      const hadTooltip = viewer.dismissTooltip();
      if (!panels.help.hidden) panels.help.hidden = true;
      else if (!viewer.view.search) viewer.change({ zoom: -1 });
      else if (!hadTooltip) viewer.change({ search: "" });
    },
  };
  return commands;
}

/**
 * The key of the command that a key press asks for; "" if the press is the browser's or the focused
 * control's.
 * @param {KeyboardEvent} event
 */
function commandKey({ key, target, ctrlKey, metaKey, altKey, shiftKey }) {
  if (key === "F3" || ((ctrlKey || metaKey) && key === "f")) return "/";
  if ((ctrlKey || metaKey) && key === "Enter") return "z";
  if (ctrlKey || metaKey || altKey) return "";
  if (target instanceof HTMLInputElement && key === "Enter") return shiftKey ? "N" : "n";
  if (target instanceof HTMLInputElement && key !== "Escape") return "";
  return target instanceof HTMLButtonElement && key === "Enter" ? "" : key;
}

/**
 * @param {Viewer} viewer
 * @param {GlobalEventHandlers} keySource
 */
function connectControls(viewer, keySource) {
  const { panels } = viewer;
  const commands = commandsOf(viewer);
  let typing = Symbol();
  keySource.addEventListener("keydown", (event) => {
    const command = commands[commandKey(event)];
    if (!command) return;
    event.preventDefault();
    event.stopPropagation();
    typing = Symbol();
    // A button that kept the focus would take the Enter that is meant for the selected frame.
    if (event.target instanceof HTMLButtonElement) panels.element.focus({ preventScroll: true });
    command();
  });
  /** @type {[HTMLElement, () => void][]} */
  const buttons = [
    [panels.next, commands.n],
    [panels.previous, commands.N],
    [panels.fold, commands.k],
    [panels.rank, commands.t],
    [panels.unhide, commands.u],
    [panels.helpButton, commands["?"]],
    [panels.more, () => viewer.graph.scrollTo(viewer.layout)],
    [panels.reset, () => viewer.zoomTo(viewer.tree.root)],
  ];
  for (const [element, command] of buttons) element.addEventListener("click", command);
  // A click gives no button the focus, so that Enter still zooms.
  panels.element.addEventListener("mousedown", (event) => {
    if (!(/** @type {Element} */ (event.target).closest("button"))) return;
    event.preventDefault();
    if (!panels.element.contains(document.activeElement)) panels.element.focus();
  });
  const { search } = panels;
  search.addEventListener("blur", () => (typing = Symbol()));
  search.addEventListener("input", () => viewer.change({ search: search.value }, typing));
}

/**
 * The viewer fills `host`, and touches nothing outside it. Its `load` replaces the profile.
 * @param {Element} host
 * @param {Profile} profile
 * @param {object} options
 * @param {View} [options.view]
 * @param {Viewer["onChange"]} [options.onChange] hears of each change that the reader makes
 * @param {GlobalEventHandlers} [options.keySource] whose key presses it takes; by default, its own
 */
export function mountViewer(host, profile, { view = WHOLE_VIEW, onChange, keySource } = {}) {
  const viewer = new Viewer(host, profile, view);
  viewer.onChange = onChange;
  connectPointer(viewer);
  connectControls(viewer, keySource ?? viewer.panels.element);
  new ResizeObserver(() => viewer.followSize()).observe(viewer.panels.scroller, {
    box: "border-box",
  });
  return viewer;
}
