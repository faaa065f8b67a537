// Finding frames by name, and how much of the profile passes through them.
import { walk } from "./tree.js";
/** @import { Frame } from "./tree.js" */

/**
 * Text that some name contains is taken as it is, since names are full of brackets. Anything else
 * is a regular expression. Case matters only if the query has capitals.
 * @param {string} query
 * @param {string[]} names
 * @returns {boolean[]} by name
 */
export function matchNames(query, names) {
  const ignoresCase = query === query.toLowerCase();
  const literal = names.map((name) => (ignoresCase ? name.toLowerCase() : name).includes(query));
  if (literal.includes(true)) return literal;
  try {
    const pattern = new RegExp(query, ignoresCase ? "i" : "");
    return names.map((name) => pattern.test(name) || pattern.test(name.replace(/_\[.\]$/, "")));
  } catch {
    return literal; // an expression that is still being typed
  }
}

/**
 * A query that matches one name alone.
 * @param {string} name
 */
export function exactly(name) {
  return `^${name.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")}$`;
}

/**
 * @typedef {object} Matches
 * @property {Frame[]} frames from left to right
 * @property {number} size of the stacks that hold a match, each counted once
 * @property {number} goneSize
 */

/**
 * @param {Frame} base
 * @param {boolean[]} matchedNames
 * @returns {Matches}
 */
export function findMatches(base, matchedNames) {
  /** @type {Matches} */
  const matches = { frames: [], size: 0, goneSize: 0 };
  let countedDepth = Infinity;
  walk(base, (frame) => {
    if (frame.depth <= countedDepth) countedDepth = Infinity;
    if (!matchedNames[frame.nameId]) return;
    matches.frames.push(frame);
    if (countedDepth < Infinity) return;
    countedDepth = frame.depth;
    matches.size += frame.size;
    matches.goneSize += frame.goneSize;
  });
  return matches;
}
