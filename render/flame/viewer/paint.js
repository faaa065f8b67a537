// The colour of a frame. Hiding and folding change it, so it is worked out here as in paint.c.
import { colourAt, Kind, KIND_COUNT, NO_STATE } from "./profile.js";
import { inUnits } from "./tree.js";
/** @import { Frame, Tree } from "./tree.js" */
/** @import { Settings } from "./profile.js" */
/** @import { Box } from "./layout.js" */

/** @param {Frame} frame */
export function mainState({ statesAfter }) {
  let main = NO_STATE;
  statesAfter.forEach((amount, state) => {
    if (amount > (statesAfter[main] ?? 0)) main = state;
  });
  return main;
}

/** @param {Frame} frame */
function selfChange({ selfBefore, selfAfter }) {
  return inUnits(selfAfter - selfBefore);
}

/**
 * From -1 to 1, as a share of the larger weight; 0 if it is steady.
 * @param {Frame} frame
 * @param {Settings} settings
 */
export function relativeChange(frame, { steadyShare, steadyAmount }) {
  const before = inUnits(frame.before);
  if (Math.abs(frame.size - before) < Math.min(steadyShare * before, steadyAmount)) return 0;
  return (frame.size - before) / Math.max(frame.size, before);
}

export class Painter {
  /** @param {Tree} tree */
  constructor({ profile, frames }) {
    this.settings = profile.settings;
    this.largestSelfChange =
      this.settings.paint === "self-change"
        ? frames.reduce((most, frame) => Math.max(most, Math.abs(selfChange(frame))), 0)
        : 0;
  }

  /** @param {Box} box */
  fill({ frame, isGone }) {
    const { paint, shades, fills } = this.settings;
    if (paint === "name") return colourAt(fills, frame.ordinal);
    if (paint === "state" && frame.cause?.fills) return colourAt(frame.cause.fills, 0);
    if (paint === "state" || frame.kind === Kind.SEPARATOR) {
      const hue = frame.isWaker ? NO_STATE + 1 : mainState(frame);
      return colourAt(shades, hue * KIND_COUNT + frame.kind);
    }
    if (isGone) return this.#rampAt(frame.size ? 0 : -1);
    if (paint === "self-change")
      return this.#rampAt(selfChange(frame) / this.largestSelfChange || 0);
    return this.#rampAt(relativeChange(frame, this.settings));
  }

  /** @param {number} change from -1 to 1 */
  #rampAt(change) {
    const { ramp } = this.settings;
    const steps = (ramp.length / 6 - 1) / 2;
    // The ends of the ramp are kept for what is new or gone.
    const size = Math.abs(change);
    const step = size < 1 ? Math.min(Math.ceil(size * steps), steps - 1) : steps;
    return colourAt(ramp, steps + Math.sign(change) * step);
  }
}
