// A picture from flamesvg in headless Chromium. support/browser.py sets the environment.
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium } from "playwright-core";

const { BIN, CHROMIUM, PICTURES } = process.env;
let pictureCount = 0;

export function launch(...flags) {
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", ...flags] });
}

/** Runs a command, and returns the address of its output. */
export function write(command, extension, options, input = "") {
  const path = join(PICTURES, `${++pictureCount}.${extension}`);
  execFileSync(join(BIN, command), [...options, "-o", path], { input });
  return pathToFileURL(path).href;
}

export function draw(folded, ...options) {
  return write("flamesvg", "svg", options, folded);
}

export class Picture {
  /** Errors, console messages, dialogs and requests for anything but local files. */
  complaints = [];

  constructor(page) {
    this.page = page;
    page.on("pageerror", (error) => this.complaints.push(error.stack));
    page.on("console", (message) => this.complaints.push(message.text()));
    page.on("dialog", (dialog) => this.complaints.push(dialog.message()));
    page.on("request", (request) => {
      if (!request.url().startsWith("file:")) this.complaints.push(request.url());
    });
  }

  /** What is drawn, in the window's pixels: all frames, or those of one name. */
  frames(wanted) {
    return this.page.evaluate((name) => {
      const titleOf = (group) => group.querySelector("title").textContent;
      const nameOf = (group) => titleOf(group).replace(/ \([^(]*$/, "");
      const groups = [...document.querySelectorAll(".frames g")];
      return groups.filter((group) => !name || nameOf(group) === name).map((group) => {
        const rect = group.querySelector("rect");
        const scale = rect.getScreenCTM().a;
        const { x, y, width, height } = rect.getBoundingClientRect();
        const label = group.querySelector("text");
        return {
          name: nameOf(group),
          title: titleOf(group),
          x,
          y: y + height / 2,
          width: Math.round(width),
          fill: rect.getAttribute("fill"),
          isMatch: group.classList.contains("match"),
          overflows: label !== null && label.getComputedTextLength() * scale > width,
        };
      });
    }, wanted);
  }

  async names() {
    return (await this.frames()).map(({ name }) => name).sort();
  }

  async frame(wanted) {
    return (await this.frames(wanted))[0];
  }

  async hover(name) {
    const { x, y, width } = await this.frame(name);
    await this.page.mouse.move(x + width / 2, y);
  }

  async click(name) {
    const { x, y, width } = await this.frame(name);
    await this.page.mouse.click(x + width / 2, y);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  async search(query) {
    await this.press("/");
    await this.page.keyboard.type(query);
  }

  text(selector) {
    return this.page.evaluate((query) => document.querySelector(query).textContent, selector);
  }

  tooltip() {
    return this.page.evaluate(() =>
      [...document.querySelectorAll(".tooltip tr")].map((row) =>
        [...row.cells].map((cell) => cell.textContent).join("|"),
      ),
    );
  }

  until(condition) {
    return this.page.waitForFunction(condition);
  }
}
