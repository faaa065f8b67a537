// Puts the viewer in the still picture's place, and connects the mouse and the keyboard to it.
import { viewFromAddress } from "./address.js";
import { svg } from "./dom.js";
import { readProfile } from "./profile.js";
import { Viewer } from "./viewer.js";

/** @param {Viewer} viewer */
function connectPointer(viewer) {
  const { graph, panels } = viewer;
  const boxAt = (/** @type {MouseEvent} */ { clientX, clientY }) => {
    const { left, top } = graph.element.getBoundingClientRect();
    return viewer.layout.boxAt(clientX - left, graph.depthAt(clientY - top));
  };
  // An empty title on the element under the pointer keeps the browser's own tooltip away.
  const noTitle = svg("title");
  graph.element.addEventListener("mousemove", (event) => {
    const target = /** @type {Element} */ (event.target);
    if (target.matches("g > *") && noTitle.parentNode !== target) target.append(noTitle);
    viewer.select(boxAt(event), event);
  });
  graph.element.addEventListener("mouseleave", () => viewer.select(undefined));
  graph.element.addEventListener("click", (event) => {
    const target = /** @type {Element} */ (event.target);
    const frame = graph.frameOf(target) ?? boxAt(event)?.frame;
    if (event.shiftKey) viewer.hide(frame);
    else if (!target.closest("a")) viewer.zoomTo(frame);
  });
  panels.scroller.addEventListener("scroll", () => {
    if (graph.isScrolledPastDrawing) viewer.draw();
    viewer.showRowsOutOfSight();
  });
}

/** @param {Viewer} viewer */
function commandsOf(viewer) {
  const { panels } = viewer;
  const { isInverted } = viewer.profile.settings;
  const zoomAndSelect = (/** @type {Viewer["selected"] | null} */ frame) => {
    viewer.zoomTo(frame);
    viewer.reveal(frame);
  };
  /** @type {Record<string, () => void>} by key */
  const commands = {
    ArrowUp: () => viewer.move(isInverted ? "parent" : "child"),
    ArrowDown: () => viewer.move(isInverted ? "child" : "parent"),
    ArrowLeft: () => viewer.move("left"),
    ArrowRight: () => viewer.move("right"),
    Enter: () => zoomAndSelect(viewer.selected),
    Backspace: () => zoomAndSelect(viewer.base.parent),
    "/": () => {
      panels.search.focus();
      panels.search.select();
    },
    n: () => viewer.stepThroughMatches(1),
    N: () => viewer.stepThroughMatches(-1),
    h: () => viewer.hide(viewer.selected),
    u: () => viewer.change({ hidden: [] }),
    k: () => viewer.change({ foldsKernel: !viewer.view.foldsKernel }),
    0: () => viewer.change(viewFromAddress("")),
    "?": () => void panels.help.toggleAttribute("hidden"),
    Escape: () => {
      panels.search.blur();
      if (!panels.help.hidden) panels.help.hidden = true;
      else viewer.change(viewer.view.search ? { search: "" } : { zoom: -1 });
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
  if (ctrlKey || metaKey || altKey) return "";
  if (target instanceof HTMLInputElement && key === "Enter") return shiftKey ? "N" : "n";
  if (target instanceof HTMLInputElement && key !== "Escape") return "";
  return target instanceof HTMLButtonElement && key === "Enter" ? "" : key;
}

/** @param {Viewer} viewer */
function connectControls(viewer) {
  const { panels } = viewer;
  const commands = commandsOf(viewer);
  addEventListener("keydown", (event) => {
    const command = commands[commandKey(event)];
    if (!command) return;
    event.preventDefault();
    command();
  });
  /** @type {[HTMLElement, () => void][]} */
  const buttons = [
    [panels.next, commands.n],
    [panels.previous, commands.N],
    [panels.fold, commands.k],
    [panels.unhide, commands.u],
    [panels.helpButton, commands["?"]],
    [panels.more, () => viewer.graph.scrollTo(viewer.layout)],
    [panels.reset, () => viewer.zoomTo(viewer.tree.root)],
  ];
  for (const [element, command] of buttons) {
    element.addEventListener("click", command);
    // A click leaves the focus alone, so that Enter still zooms.
    element.addEventListener("mousedown", (event) => event.preventDefault());
  }
  panels.search.addEventListener("input", () => viewer.change({ search: panels.search.value }));
}

function start() {
  const picture = /** @type {SVGSVGElement} */ (document.currentScript?.closest("svg"));
  const profile = readProfile(picture);
  const host = svg("foreignObject", { width: "100%", height: "100%" });
  picture.querySelector(".still")?.replaceWith(host);
  picture.removeAttribute("viewBox");
  picture.classList.add("live");
  picture.style.width = profile.settings.width ? `${profile.settings.width}px` : "100%";

  const viewer = new Viewer(profile, host);
  connectPointer(viewer);
  connectControls(viewer);
  addEventListener("hashchange", () => viewer.show(viewFromAddress()));
  addEventListener("resize", () => viewer.arrange());
}

start();
