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
 * For each column and then each shade, the share of the column's time, summed over the tracks.
 * @param {Track[]} tracks
 * @param {Period} period
 * @param {number} width
 */
export function coverColumns(tracks, [from, to], width) {
  const cover = new Float32Array(width * SHADE_COUNT);
  const scale = width / (to - from);
  /** @type {(left: number, right: number, shade: number, share: number) => void} */
  const add = (left, right, shade, share) => {
    for (let x = Math.floor(left); x < right; x++)
      cover[x * SHADE_COUNT + shade] += share * (Math.min(right, x + 1) - Math.max(left, x));
  };
  for (const track of tracks) {
    for (let i = spanIndexAt(track, from); track.spans[i]?.start < to; i++) {
      const { start, end, shade, fields } = track.spans[i];
      const left = Math.max((start - from) * scale, 0);
      const right = Math.min((end - from) * scale, width);
      if (shade >= 0) add(left, right, shade, 1);
      else
        for (let at = 2; at < fields.length; at++)
          if (fields[at]) add(left, right, at - 2, fields[at] / (end - start));
    }
  }
  return cover;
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
   * @param {{top: number, height: number}} place
   * @param {number[]} shades from the bottom up
   * @param {number} full the cover that fills a column; by default, each column's own
   */
  paint(cover, { top, height }, shades = STACKING, full = 0) {
    const { pixels, colours, image } = this;
    for (let x = 0, at = 0; x < image.width; x++, at += SHADE_COUNT) {
      let total = 0;
      let left = 0;
      for (const shade of shades) {
        total += cover[at + shade];
        if (cover[at + shade] > 0) left++;
      }
      let below = 0;
      let edge = 0;
      for (const shade of shades) {
        if (!(cover[at + shade] > 0)) continue;
        below += cover[at + shade];
        const due = Math.round((height * below) / Math.max(total, full));
        const next = Math.min(Math.max(due, edge + 1), height - --left);
        // A row that is partly scrolled away writes outside the array, which ignores that.
        for (; edge < next; edge++)
          pixels[(top + height - 1 - edge) * image.width + x] = colours[shade];
      }
    }
  }
}
