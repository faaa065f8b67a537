// Whose self time a stack is, as fold-top has it. Every wait ends in the scheduler, so a wait goes
// to the last frame of the program's own, or else to the thread.
import { Kind, KIND_COUNT, NO_STATE } from "./profile.js";
/** @import { Profile, Row } from "./profile.js" */

const Role = { MAY_WAIT: 1, BEGINS_KERNEL: 2, SWITCHES: 4 };
const RUNNING_STATE = 0;

/**
 * @param {Profile} profile
 * @param {number[]} stack the rows of its frames, the thread's first
 * @param {Row} weight
 * @returns {number | undefined} none if the frame was pruned
 */
function ownerOf({ rows, names }, stack, weight) {
  let waiter = stack[0];
  let isInKernel = false;
  let isWait = weight.trait !== NO_STATE && weight.trait !== RUNNING_STATE;
  for (const index of stack.slice(1)) {
    const { name, roles } = rows[index];
    if (names[name] === "--") break;
    isInKernel ||= Boolean(roles & Role.BEGINS_KERNEL);
    if (names[name] === "[waiting for]") isInKernel = false;
    isWait ||= weight.trait === NO_STATE && Boolean(roles & Role.SWITCHES);
    if (!isInKernel && roles & Role.MAY_WAIT) waiter = index;
  }
  if (weight.type === "p") return isWait && isInKernel ? waiter : undefined;
  if (isWait) return waiter;
  return stack.filter((index) => rows[index].trait % KIND_COUNT !== Kind.STATE).at(-1);
}

/**
 * For each row that is a weight, the row of the frame whose self time it is.
 * @param {Profile} profile
 */
export function findOwners(profile) {
  const { isReversed } = profile.settings;
  /** @type {number[]} */
  const open = [];
  return profile.rows.map((row, index) => {
    open.length = row.depth - 1;
    if (row.type === "f") return void open.push(index);
    if (!isReversed) return ownerOf(profile, open, row);
    return row.type === "s" ? ownerOf(profile, [...open].reverse(), row) : undefined;
  });
}
