// The view as the fragment of the URL, so that it can be reloaded, shared and gone back to.

/**
 * @typedef {object} View
 * @property {number} zoom a row, or -1
 * @property {string} search
 * @property {number[]} hidden rows
 * @property {boolean} foldsKernel
 */

/** @returns {View} */
export function viewFromAddress(fragment = location.hash) {
  const fields = new URLSearchParams(fragment.slice(1));
  return {
    zoom: Number(fields.get("zoom") ?? -1),
    search: fields.get("search") ?? "",
    hidden: fields.get("hide")?.split(".").map(Number) ?? [],
    foldsKernel: fields.get("kernel") === "folded",
  };
}

/**
 * @param {View} view
 * @param {boolean} isStep whether the browser's Back button should undo it
 */
export function saveInAddress({ zoom, search, hidden, foldsKernel }, isStep) {
  const fields = new URLSearchParams();
  if (zoom >= 0) fields.set("zoom", String(zoom));
  if (search) fields.set("search", search);
  if (hidden.length) fields.set("hide", hidden.join("."));
  if (foldsKernel) fields.set("kernel", "folded");
  const address = new URL(location.href);
  address.hash = String(fields);
  if (address.href === location.href) return;
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", address);
  } catch {
    // A sandboxed frame has no history; the view works without it.
  }
}
