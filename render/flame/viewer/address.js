// A view as fields of the URL's fragment, so that it can be reloaded, shared and gone back to.

/**
 * @typedef {object} View
 * @property {number} zoom a row, or -1
 * @property {string} search
 * @property {number[]} hidden rows
 * @property {boolean} foldsKernel
 * @property {boolean} showsRanking
 */

/** @type {Readonly<View>} */
export const WHOLE_VIEW = {
  zoom: -1,
  search: "",
  hidden: [],
  foldsKernel: false,
  showsRanking: false,
};

export function readFragment() {
  return new URLSearchParams(location.hash.slice(1));
}

/** @type {{gesture?: symbol, href?: string}} */
let lastWritten = {};

/**
 * Makes a step for the browser's Back button.
 * @param {URLSearchParams} fields
 * @param {symbol} [gesture] changes in a row with the same one, as in typing, are one step
 */
export function writeFragment(fields, gesture) {
  const address = new URL(location.href);
  address.hash = String(fields).replaceAll("%2C", ",");
  if (address.href === location.href) return;
  const goesOn = gesture && gesture === lastWritten.gesture && location.href === lastWritten.href;
  lastWritten = { gesture, href: address.href };
  try {
    history[goesOn ? "replaceState" : "pushState"](null, "", address);
  } catch {
    // A sandboxed frame has no history; the view works without it.
  }
}

/**
 * @param {URLSearchParams} fields
 * @param {View} usual what an absent field means
 * @returns {View}
 */
export function viewFromFields(fields, usual = WHOLE_VIEW) {
  return {
    zoom: Number(fields.get("zoom") ?? -1),
    search: fields.get("search") ?? "",
    hidden: fields.get("hide")?.split(".").map(Number) ?? [],
    foldsKernel: fields.has("kernel") ? fields.get("kernel") === "folded" : usual.foldsKernel,
    showsRanking: fields.has("table") ? fields.get("table") === "open" : usual.showsRanking,
  };
}

/**
 * @param {View} view
 * @param {View} usual
 */
export function fieldsOfView(view, usual = WHOLE_VIEW) {
  const { zoom, search, hidden, foldsKernel, showsRanking } = view;
  const fields = new URLSearchParams();
  if (zoom >= 0) fields.set("zoom", String(zoom));
  if (search) fields.set("search", search);
  if (hidden.length) fields.set("hide", hidden.join("."));
  if (foldsKernel !== usual.foldsKernel) fields.set("kernel", foldsKernel ? "folded" : "shown");
  if (showsRanking !== usual.showsRanking) fields.set("table", showsRanking ? "open" : "closed");
  return fields;
}
