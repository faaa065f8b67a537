// An HTML report in headless Chromium, and the commands whose figures it must repeat.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Picture } from "./picture.mjs";

const { BIN, PICTURES, TESTDATA } = process.env;

export function incident(name) {
  return bundled(name, "incidents");
}

export function bundled(name, folder = "captures") {
  const path = (file) => join(TESTDATA, folder, file);
  return ["--kallsyms", path("kallsyms"), "--symfs", path("symfs"), path(`${name}.data`)];
}

/** One that test_page.py wrote. */
export function synthetic(name) {
  return readFileSync(join(PICTURES, name), "utf8").split("\n");
}

export function json(command, ...options) {
  return JSON.parse(execFileSync(join(BIN, command), ["-q", "--format=json", ...options]));
}

/** To three digits, as the commands print it. */
export function formatDuration(ns) {
  const power = Math.min(Math.floor(Math.log10(ns) / 3), 3);
  return `${(ns / 1000 ** power).toPrecision(3)} ${["ns", "µs", "ms", "s"][power]}`;
}

export class Report extends Picture {
  async field(key) {
    return new URLSearchParams(new URL(await this.address()).hash.slice(1)).get(key);
  }

  /** In seconds. */
  async period(key) {
    return (await this.field(key)).split(",").map(Number);
  }

  /** Does something, and waits until it has become the address. */
  async settled(action) {
    const before = await this.address();
    await action();
    await this.page.waitForFunction((old) => location.href !== old, before);
  }

  /** Each as its indent, name and role. */
  rows() {
    return this.page.$$eval(".row", (rows) =>
      rows.map((row) => {
        const words = [...row.querySelectorAll(".row-name, .role")].map((one) => one.textContent);
        return " ".repeat(row.ariaLevel - 1) + words.join(":");
      }),
    );
  }

  row(name) {
    return this.page.locator(".row-name").getByText(name, { exact: true }).last();
  }

  /** Whether all of an element is in the window, and in every box that scrolls it. */
  isInSight(locator) {
    return locator.evaluate(
      (element) =>
        new Promise((resolve) => {
          const tell = ([{ intersectionRatio }]) => resolve(intersectionRatio > 0.9);
          new IntersectionObserver(tell).observe(element);
        }),
    );
  }

  /** Waits until the page has followed a change of size. */
  painted() {
    return this.page.evaluate(async () => {
      for (let count = 0; count < 3; count++) await new Promise(requestAnimationFrame);
    });
  }

  /** On a row's track or else on the axis, at a share of the width. */
  async place(name, across) {
    const canvas = await this.page.locator("canvas").boundingBox();
    const row = name ? await this.row(name).boundingBox() : { y: canvas.y + 42, height: 0 };
    return [canvas.x + across * canvas.width, row.y + row.height / 2];
  }

  async tip(name, across) {
    await this.page.mouse.move(...(await this.place(name, across)));
    return this.page.innerText(".tip");
  }

  async drag(name, from, to) {
    await this.page.mouse.move(...(await this.place(name, from)));
    await this.page.mouse.down();
    await this.page.mouse.move(...(await this.place(name, to)), { steps: 3 });
    await this.page.mouse.up();
  }

  /** Near the bottom of the track, below any writing. */
  async colour(name, across) {
    return this.page.$eval(
      "canvas",
      (canvas, [x, y]) => {
        const { left, top } = canvas.getBoundingClientRect();
        const copy = new OffscreenCanvas(1, 1).getContext("2d");
        copy.drawImage(canvas, -Math.floor(x - left), -Math.floor(y - top + 6));
        const { data } = copy.getImageData(0, 0, 1, 1);
        return `#${[...data.slice(0, 3)].map((byte) => byte.toString(16)).join("")}`;
      },
      await this.place(name, across),
    );
  }

  /** The microseconds in the flame graph's frames of a name. */
  async microseconds(name) {
    const titles = (await this.frames(name)).map(({ title }) => /\(([\d,.]+) us/.exec(title)[1]);
    return titles.reduce((sum, figure) => sum + Number(figure.replaceAll(",", "")), 0);
  }

  /** Runs the command that the page shows, as pasted into a shell. */
  async runCommand(edit = (line) => line) {
    const line = edit(await this.text(".same-view code"));
    const env = { ...process.env, PATH: `${BIN}:${process.env.PATH}` };
    return String(execFileSync("sh", ["-ec", line], { env, cwd: PICTURES, stdio: "pipe" }));
  }

  /** The whole graph, and the frames of some names, must have the weights that it prints. */
  async checkFlameAgainstCommand(...names) {
    const folded = await this.runCommand((line) => line.replace(/ \| flamesvg .*/, " --precise"));
    const lines = folded.trim().split("\n");
    for (const name of ["all", ...names]) {
      const weights = lines
        .filter(
          (line) =>
            name === "all" ||
            line
              .replace(/ [^ ]*$/, "")
              .split(";")
              .includes(name),
        )
        .map((line) => Number(line.split(" ").at(-1)));
      const [expected, shown] = [weights.reduce((a, b) => a + b), await this.microseconds(name)];
      assert.ok(Math.abs(shown - expected) < 0.01, `${name}: ${shown} us, not ${expected}`);
    }
  }
}
