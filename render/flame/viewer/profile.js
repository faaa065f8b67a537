// What a viewer shows: a profile and the settings to draw it with, as an SVG stores them.

/**
 * @typedef {string} Colours six hexadecimal digits for each
 *
 * @typedef {object} KeyEntry
 * @property {string} label
 * @property {Colours} fills
 * @property {string} style the class that frames of this sort have
 * @property {string | null} frame the name that a change is of, or how those of a cause begin
 *
 * @typedef {object} FrameStyle a line of --nameattr
 * @property {string} name
 * @property {string | null} title
 * @property {string | null} href
 * @property {Record<string, string>} group
 * @property {Record<string, string>} link
 *
 * @typedef {object} Settings
 * @property {string} title
 * @property {string} subtitle
 * @property {string} guide
 * @property {string} notes
 * @property {string} nameType
 * @property {string} unit
 * @property {number} unitNs 0 unless the unit is one of time
 * @property {number} total that of --total, or 0
 * @property {number} width 0 to fill the window
 * @property {number} rowHeight
 * @property {number} fontSize
 * @property {boolean} isInverted
 * @property {boolean} isReversed
 * @property {boolean} isDifferential
 * @property {"name" | "weight" | "input"} order
 * @property {"state" | "name" | "change" | "self-change"} paint
 * @property {string} traits a hexadecimal digit for each row
 * @property {string} roles a digit for each row
 * @property {KeyEntry[]} stateKey by state
 * @property {KeyEntry[]} causeKey why a thread was runnable
 * @property {KeyEntry[]} key
 * @property {KeyEntry[]} changes
 * @property {Colours} shades by state, then by kind; the wakers' come last
 * @property {Colours} ramp from the most shrunk to the most grown
 * @property {number} steadyShare a change below this share of a frame has no colour,
 * @property {number} steadyAmount if it is also below this amount
 * @property {Colours} fills by frame, the root first, when painting by name
 * @property {FrameStyle[]} styles
 *
 * @typedef {object} Row a frame, or a weight that ends in the frame below it
 * @property {"f" | "s" | "p"} type frame, self or pruned
 * @property {number} depth
 * @property {number} name
 * @property {number} trait a weight's state, or a frame's kind, plus KIND_COUNT if it is a waker's
 * @property {number} roles a frame's; see credit.js
 * @property {number} ordinal a frame's place among the frames
 * @property {bigint} before in billionths
 * @property {bigint} after
 *
 * @typedef {object} Profile
 * @property {Settings} settings
 * @property {string[]} names
 * @property {Map<string, FrameStyle>} styles by name
 * @property {Row[]} rows each frame precedes what lies above it
 */

export const Kind = { USER: 0, KERNEL: 1, INLINED: 2, JIT: 3, STATE: 4, SEPARATOR: 5 };
export const KIND_COUNT = 6;
export const NO_STATE = 6;
export const DECIMALS = 9;

/** @param {string} text */
function parseWeight(text) {
  const [whole, fraction = ""] = text.split(".");
  return BigInt(whole + fraction.padEnd(DECIMALS, "0"));
}

/**
 * @param {string[]} lines
 * @param {Settings} settings
 * @returns {Row[]}
 */
function parseRows(lines, { traits, roles }) {
  let ordinal = 0;
  return lines.map((line, index) => {
    const fields = line.split(" ");
    const isFrame = fields[0] === "f";
    return {
      type: /** @type {Row["type"]} */ (fields[0]),
      depth: Number(fields[1]),
      name: isFrame ? Number(fields[2]) : -1,
      trait: parseInt(traits[index], 16),
      roles: Number(roles[index]),
      ordinal: isFrame ? ++ordinal : -1,
      before: isFrame ? 0n : parseWeight(fields[2]),
      after: isFrame ? 0n : parseWeight(fields[3]),
    };
  });
}

/**
 * @param {Colours} colours
 * @param {number} index
 */
export function colourAt(colours, index) {
  const colour = parseInt(colours.slice(6 * index, 6 * index + 6), 16);
  return `rgb(${colour >> 16},${(colour >> 8) & 255},${colour & 255})`;
}

/**
 * A name as it is shown, without a suffix such as _[k].
 * @param {string} name
 */
export function labelOf(name) {
  return name.replace(/(?<=.)_\[[kijw]\]$/, "");
}

/**
 * The rows of `other` whose frames have the same names, from the root up, as some of `profile`.
 * @param {Profile} profile
 * @param {number[]} wanted
 * @param {Profile} other
 */
export function rowsAlike(profile, wanted, other) {
  return wanted.flatMap((last) => {
    if (profile.rows[last]?.type !== "f") return [];
    /** @type {string[]} by depth */
    const path = [];
    for (const { type, depth, name } of profile.rows.slice(0, last + 1))
      if (type === "f") path[depth] = profile.names[name];
    let shared = 0;
    const found = other.rows.findIndex(({ type, depth, name }) => {
      if (type === "f" && depth <= shared + 1)
        shared = other.names[name] === path[depth] ? depth : depth - 1;
      return shared === profile.rows[last].depth;
    });
    return found < 0 ? [] : [found];
  });
}

/** @param {Row} row */
export function isKernelFrame({ type, trait }) {
  return type === "f" && trait % KIND_COUNT === Kind.KERNEL;
}

/**
 * @param {Element} picture
 * @returns {Profile}
 */
export function readProfile(picture) {
  const text = (/** @type {string} */ tag) => picture.querySelector(tag)?.textContent ?? "";
  const lines = (/** @type {string} */ tag) => text(tag).split("\n").slice(0, -1);
  /** @type {Settings} */
  const settings = JSON.parse(text("settings"));
  return {
    settings,
    names: lines("names").map((name) => name.replaceAll("\\x5c", "\\")),
    styles: new Map(settings.styles.map((style) => [style.name, style])),
    rows: parseRows(lines("rows"), settings),
  };
}
