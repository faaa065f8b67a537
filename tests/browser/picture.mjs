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

export function output(command, options, input = "") {
  return String(execFileSync(join(BIN, command), options, { input }));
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

  /** page.url() learns of a change only some time after the action that made it. */
  address() {
    return this.page.evaluate(() => location.href);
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

  /** The lines of the table of functions, each as its name, self and total. */
  ranking() {
    return this.page.$$eval(".ranking tbody tr", (rows) =>
      rows.map((row) => [...row.cells].map((cell) => cell.firstChild.textContent).join("|")),
    );
  }

  /** The pieces of text within some elements that touch the next, are cut off, or are covered. */
  unreadable(selector) {
    return this.page.$$eval(selector, (elements) => {
      const pieces = elements.flatMap((element) => {
        const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
        const found = [];
        for (const range = new Range(); walker.nextNode(); ) {
          range.selectNode(walker.currentNode);
          for (const box of range.getClientRects()) found.push({ node: walker.currentNode, box });
        }
        return found;
      });
      const isOnTop = (node, x, y) => node.parentElement.contains(document.elementFromPoint(x, y));
      const touch = (a, b) => Math.abs(a.top - b.top) < 4 && b.left < a.right + 2;
      return pieces
        .filter(({ node, box }, at) => {
          const y = box.top + box.height / 2;
          const isWhole = isOnTop(node, box.left + 2, y) && isOnTop(node, box.right - 2, y);
          return !isWhole || (pieces[at + 1] && touch(box, pieces[at + 1].box));
        })
        .map(({ node }) => node.data);
    });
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
