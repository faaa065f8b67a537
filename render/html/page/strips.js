// Paints tracks pixel by pixel. Each column is a stack of the shades that its time was spent in, so
// the cost of drawing does not depend on how many slices share a pixel.
import { Shade, SHADE_COUNT, spanIndexAt } from "./capture.js";
/** @import { Period, Track } from "./capture.js" */

/** From the bottom up. */
export const STACKING = [
  Shade.RUNNING,
  Shade.THROTTLED,
  Shade.PREEMPTED,
  Shade.WOKEN,
  Shade.UNCERTAIN,
  Shade.UNSPLIT,
  Shade.BLOCKED,
  Shade.IDLE,
];

/**
 * @param {Float32Array} cover
 * @param {number} left
 * @param {number} right
 * @param {number} shade
 * @param {number} share
 */
function addCover(cover, left, right, shade, share) {
  for (let x = left | 0; x < right; x++)
    cover[x * SHADE_COUNT + shade] += share * (Math.min(right, x + 1) - Math.max(left, x));
}

/**
 * For each column and then each shade, the share of the column's time, summed over the tracks.
 * @param {Track[]} tracks
 * @param {Period} period
 * @param {number} width
 */
export function coverColumns(tracks, [from, to], width) {
  const cover = new Float32Array(width * SHADE_COUNT);
  const scale = width / (to - from);
  for (const track of tracks) {
    const { spans } = track;
    for (let i = spanIndexAt(track, from); i < spans.length && spans[i].start < to; i++) {
      const { start, end, shade, fields } = spans[i];
      const left = Math.max((start - from) * scale, 0);
      const right = Math.min((end - from) * scale, width);
      if (shade >= 0) addCover(cover, left, right, shade, 1);
      for (let at = 2; shade < 0 && at < fields.length; at++)
        if (fields[at]) addCover(cover, left, right, at - 2, fields[at] / (end - start));
    }
  }
  return cover;
}

/**
 * @param {Float32Array} cover
 * @param {number} shade
 */
function hasShade(cover, shade) {
  for (let at = shade; at < cover.length; at += SHADE_COUNT) if (cover[at] > 0) return true;
  return false;
}

export class Strips {
  /**
   * @param {number} width
   * @param {number} height
   * @param {string[]} colours by shade, as #rrggbb
   */
  constructor(width, height, colours) {
    this.image = new ImageData(width, height);
    this.pixels = new Uint32Array(this.image.data.buffer);
    const bytes = colours.flatMap((colour) => [
      ...[1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16)),
      255,
    ]);
    this.colours = new Uint32Array(Uint8Array.from(bytes).buffer);
  }

  /**
   * Each shade that occurred gets a pixel, so that a brief run in a long sleep still shows.
   * @param {Float32Array} cover
   * @param {{top: number, height: number}} place within the image
   * @param {number[]} shades from the bottom up
   * @param {number} full the cover that fills a column; by default, each column's own
   */
  paint(cover, { top, height }, shades = STACKING, full = 0) {
    const { pixels, colours } = this;
    const { width } = this.image;
    const present = shades.filter((shade) => hasShade(cover, shade));
    for (let x = 0, at = 0; x < width; x++, at += SHADE_COUNT) {
      let total = 0;
      let left = 0;
      for (let i = 0; i < present.length; i++) {
        total += cover[at + present[i]];
        if (cover[at + present[i]] > 0) left++;
      }
      const scale = height / Math.max(total, full);
      let pixel = (top + height - 1) * width + x;
      for (let i = 0, below = 0, edge = 0; left; i++) {
        if (!(cover[at + present[i]] > 0)) continue;
        below += cover[at + present[i]];
        const next = Math.min(Math.max(Math.round(below * scale), edge + 1), height - --left);
        const colour = colours[present[i]];
        for (; edge < next; edge++, pixel -= width) pixels[pixel] = colour;
      }
    }
  }
}
