// node tests/bench/page.mjs REPORT.html: how long the page takes to open and to answer.
import { statSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const ROUNDS = 5;
const [path] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM });
const page = await browser.newPage({ viewport: { width: 1400, height: 840 } });

/** Milliseconds from a key or a click to the next frame, or to the first with a new address. */
function timeInPage([action, waitsForAddress]) {
  const [start, address] = [performance.now(), location.href];
  if (action.length === 1) dispatchEvent(new KeyboardEvent("keydown", { key: action }));
  else document.querySelector(action).click();
  return new Promise((done) => {
    const check = () => {
      if (waitsForAddress && location.href === address) requestAnimationFrame(check);
      else setTimeout(() => done(performance.now() - start));
    };
    requestAnimationFrame(check);
  });
}

const times = {};
const note = (name, ms) => (times[name] ??= []).push(ms);
for (let round = 0; round < ROUNDS; round++) {
  await page.goto("about:blank");
  await page.goto(pathToFileURL(path).href);
  await page.evaluate(timeInPage, ["body", false]);
  note("open", await page.evaluate(() => performance.now()));
  note("show everything", await page.evaluate(timeInPage, ["0", false]));
  note("zoom, with the flame graph", await page.evaluate(timeInPage, ["w", true]));
  note("zoom", await page.evaluate(timeInPage, ["w", false]));
  await page.waitForTimeout(500);
  note("choose a thread", await page.evaluate(timeInPage, [".row.thread", false]));
}
await browser.close();

console.log(`| The page, of ${(statSync(path).size / 1e6).toFixed(1)} MB | Median |\n|---|--:|`);
for (const [name, list] of Object.entries(times))
  console.log(`| ${name} | ${Math.round(list.sort((a, b) => a - b)[ROUNDS >> 1])} ms |`);
