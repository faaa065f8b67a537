import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { draw, launch, output, Picture, write } from "./picture.mjs";

const HITS = "a;hit 10\na;miss 30\nb;hit 60\n";
const STATES = `app;lookup;sys_futex_[k];schedule_[k];[blocked:futex] 150000
app;lookup;other_[k];[blocked:futex] 30000
app;lookup;sys_futex_[k];schedule_[k];[runnable:woken] 20000
app;spin;[runnable:preempted] 50000
pool;idle;[blocked:poll] 750000
`;
const CHANGES = `p;x;[blocked] 10000 30000
p;x;[runnable:woken] 10000 5000
p;old;[blocked] 30000 0
q;[blocked] 20000 20100
`;
const WINDOW = { viewport: { width: 1020, height: 500 } };

const browser = await launch("--allow-file-access-from-files");
// A new page costs more than most tests, so they share these two.
const live = new Picture(await browser.newPage(WINDOW));
const still = new Picture(await browser.newPage({ ...WINDOW, javaScriptEnabled: false }));

/** Opens a picture, and fails if the page complains while `check` runs. */
async function using(address, check, picture = live) {
  const { page } = picture;
  await page.setViewportSize(WINDOW.viewport);
  await page.emulateMedia({ colorScheme: "light" });
  await page.mouse.move(0, 0);
  await page.goto(address);
  await check(picture, page);
  assert.deepEqual(picture.complaints.splice(0), []);
}

test("a click zooms, and the button resets", () =>
  using(draw(HITS), async (picture, page) => {
    assert.equal((await picture.frame("miss")).width, 300);
    await picture.click("a");
    assert.deepEqual(await picture.names(), ["a", "all", "hit", "miss"]);
    assert.equal((await picture.frame("miss")).width, 750);
    await page.click("#reset");
    assert.equal((await picture.frame("miss")).width, 300);
  }));

test("zooming shows frames that were too narrow, at their exact widths", () =>
  using(draw("big 9007199254740993\nsmall;one 1\nsmall;three 3\n"), async (picture) => {
    assert.match((await picture.frame("all")).title, /9,007,199,254,740,997 samples/);
    assert.match(await picture.text("#pruned"), /<0.1%/);
    await picture.search("small");
    await picture.press("Enter");
    assert.equal((await picture.frame("one")).width, 250);
  }));

test("search gives shares of the whole and of the view", () =>
  using(draw(HITS), async (picture) => {
    await picture.search("hit");
    assert.equal(await picture.text("#matched"), "Matched: 70.0% of all, 2 frames");
    const matches = (await picture.frames()).filter((frame) => frame.isMatch);
    assert.deepEqual(matches.map((frame) => frame.width).sort(), [100, 600]);
    await picture.click("a");
    assert.match(await picture.text("#matched"), /25.0% of view, 70.0% of all/);
  }));

test("search takes text or an expression, and counts recursion once", () =>
  using(draw("f;f;f 1\ng[0] 1\nG 2\n"), async (picture, page) => {
    const cases = { "^f$": "25.0%", "g[0": "25.0%", g: "75.0%", G: "50.0%", "(": "No match" };
    for (const [query, expected] of Object.entries(cases)) {
      await page.fill("#search", query);
      assert.ok((await picture.text("#matched")).includes(expected), query);
    }
  }));

test("next and previous step through the matches", () =>
  using(draw(HITS, "--nametype", "Call:"), async (picture, page) => {
    await picture.search("hit");
    await picture.press("Enter", "Enter");
    assert.equal(await picture.text("#details"), "2 of 2. Call: hit (60 samples, 60.00%)");
    await page.click("#previous");
    assert.match(await picture.text("#details"), /^1 of 2. Call: hit \(10 samples/);
  }));

test("the tooltip has total, self and states", () =>
  using(draw(STATES), async (picture) => {
    await picture.click("app");
    await picture.hover("lookup");
    assert.deepEqual(await picture.tooltip(), [
      "||of view|of all",
      "Total|200 ms|80.0%|20.0%",
      "Self|0|0%|0%",
      "runnable: woken|20.0 ms|8.0%|2.0%",
      "blocked|180 ms|72.0%|18.0%",
    ]);
    await picture.hover("spin");
    assert.equal((await picture.tooltip())[2], "Self|50.0 ms|20.0%|5.0%");
  }));

test("a differential's tooltip has before, after and change by state", () =>
  using(draw(CHANGES), async (picture) => {
    await picture.hover("x");
    assert.deepEqual(await picture.tooltip(), [
      "|before|after|change|",
      "Total|20.0 ms|35.0 ms|+15.0 ms|+75.0%",
      "Self|20.0 ms|35.0 ms|+15.0 ms|+75.0%",
      "runnable: woken|10.0 ms|5.00 ms|-5.00 ms|-50.0%",
      "blocked|10.0 ms|30.0 ms|+20.0 ms|+200.0%",
    ]);
    await picture.click("old");
    assert.equal((await picture.frame("old")).width, 1000);
  }));

test("one of the largest changes is found by a click on it", () =>
  using(draw(CHANGES + "older;[blocked] 100 100\n"), async (picture, page) => {
    await page.click("header button.plain");
    const matches = (await picture.frames()).filter((frame) => frame.isMatch);
    assert.deepEqual(matches.map((frame) => frame.name), ["old"]);
  }));

test("folding kernel frames merges what lay above them", () =>
  using(draw(STATES), async (picture) => {
    await picture.press("k");
    assert.equal(await picture.frame("schedule"), undefined);
    assert.equal((await picture.frame("[blocked:futex]")).width, 180);
    await picture.press("k");
    assert.equal((await picture.frame("schedule")).width, 170);
  }));

test("hiding a subtree says how much is hidden", () =>
  using(draw(STATES), async (picture, page) => {
    await picture.hover("pool");
    await picture.press("h");
    assert.equal((await picture.frame("app")).width, 1000);
    assert.match(await picture.text("#unhide"), /^750 ms hidden \(75.0%\)/);
    await page.click("#unhide");
    assert.equal((await picture.frame("app")).width, 250);
  }));

test("the keyboard moves, zooms, resets and opens the help", () =>
  using(draw(HITS, "--notes", "x--y"), async (picture, page) => {
    await picture.press("ArrowUp", "ArrowUp", "ArrowLeft", "Enter");
    assert.equal((await picture.frame("a")).width, 1000);
    await picture.press("Escape");
    assert.equal((await picture.frame("a")).width, 400);
    await picture.press("?");
    assert.ok(await page.isVisible(".help"));
    assert.match(await picture.text(".help"), /x--y/);
    await picture.press("Escape");
    assert.ok(await page.isHidden(".help"));
  }));

test("the address keeps the view, and Back undoes a step", () =>
  using(draw(STATES), async (picture, page) => {
    await picture.press("k");
    await picture.click("app");
    await picture.search("spin");
    const view = await picture.frames();
    await page.reload();
    assert.deepEqual(await picture.frames(), view);
    await page.goBack();
    await picture.until(() => document.getElementById("search").value === "");
    assert.equal((await picture.frame("app")).width, 1000);
    await page.goBack();
    await picture.until(() => document.getElementById("reset").hidden);
    assert.equal((await picture.frame("app")).width, 250);
  }));

test("an address that makes no sense shows the whole picture", () =>
  using(`${draw(HITS)}#zoom=1e9&hide=x.-4.999.2&search=%`, async (picture) => {
    assert.equal((await picture.frame("all")).width, 1000);
    assert.match((await picture.frame("all")).title, /100 samples/);
  }));

test("the picture follows the window, unless it has a width", async () => {
  const check = async (picture, page) => {
    await page.setViewportSize({ width: 420, height: 400 });
    await picture.until(() => document.querySelector(".frames rect").width.baseVal.value === 400);
    assert.equal((await picture.frame("b")).width, 240);
  };
  await using(draw(HITS), check);
  await using(draw(HITS, "--width", "620"), async (picture) => {
    assert.equal((await picture.frame("all")).width, 600);
  });
});

test("the viewer draws what the still picture has", async () => {
  const looks = (frames) =>
    frames.map(({ title, x, width, fill }) => `${title} ${Math.round(x)} ${width} ${fill}`).sort();
  const cases = [
    [STATES],
    [STATES, "--reverse", "--inverted", "--sort=weight", "--total=2e6"],
    [STATES + "app;spin;-;k;--;w;-;u 90000\n", "--flamechart", "--colors=chain"],
    [CHANGES],
    [CHANGES, "--delta=self", "--negate"],
  ];
  for (const [folded, ...options] of cases) {
    const address = draw(folded, "--width=1020", ...options);
    await still.page.goto(address);
    await using(address, async (picture) => {
      assert.deepEqual(looks(await picture.frames()), looks(await still.frames()), `${options}`);
    });
  }
});

test("without scripts the picture fills the window, and labels fit", () => {
  const names = ["WWWWMMMM", "illicit_filter", "\u65e5\u672c\u8a9e", "Q<T>::pop", "0123456789"];
  const folded = names.map((name) => `${name.repeat(9)} 1\n`).join("");
  const check = async (picture, page) => {
    await page.setViewportSize({ width: 600, height: 50 });
    assert.equal((await picture.frame("all")).width, 590);
    assert.deepEqual((await picture.frames()).filter((frame) => frame.overflows), []);
  };
  return using(draw(folded), check, still);
});

test("the theme follows the reader, unless one is chosen", () => {
  const background = (page) => page.$eval("svg", (svg) => getComputedStyle(svg).backgroundColor);
  const check = async (picture, page) => {
    await page.emulateMedia({ colorScheme: "dark" });
    assert.equal(await background(page), "rgb(20, 24, 30)");
    await page.goto(draw(HITS, "--theme=light"));
    assert.equal(await background(page), "rgb(255, 255, 255)");
  };
  return using(draw(HITS), check);
});

test("markup in names and options stays text", () => {
  const name = "</title><script>alert(1)</script><img src=x onerror=alert(1)>]]>\\x41";
  const options = ["--title", "--subtitle", "--notes", "--countname", "--fonttype"];
  const address = draw(`${name} 1\n`, ...options.flatMap((option) => [option, name]));
  return using(address, async (picture, page) => {
    await page.mouse.move(500, (await picture.frames())[1].y);
    assert.equal(await picture.text(".tooltip .name"), name);
    assert.equal(await picture.text("h1"), name);
  });
});

test("a frame with a link leads to it", () => {
  const attributes = join(process.env.PICTURES, "attributes");
  const target = draw("elsewhere 1\n");
  writeFileSync(attributes, `miss\thref=${target}\n`);
  return using(draw(HITS, "--nameattr", attributes), async (picture, page) => {
    await picture.click("miss");
    await page.waitForURL(target);
    assert.deepEqual(await picture.names(), ["all", "elsewhere"]);
  });
});

test("with 50,000 frames the document stays small, and all can be reached", () => {
  const lines = Array.from({ length: 10000 }, (_, i) => `t${i % 50};a${i};b;c;d;leaf${i} 1\n`);
  return using(draw(lines.join(""), "--minwidth=0"), async (picture, page) => {
    assert.ok((await page.evaluate(() => document.querySelectorAll("*").length)) < 12000);
    await picture.search("leaf");
    assert.equal(await picture.text("#matched"), "Matched: 100% of all, 10,000 frames");
    await picture.click("t7");
    assert.equal((await picture.frame("leaf9957")).width, 5);
  });
});

test("a deep stack is drawn as it scrolls into view", () => {
  const names = Array.from({ length: 20000 }, (_, i) => `f${i}`);
  return using(draw(`${names.join(";")} 1\n`), async (picture, page) => {
    assert.ok((await picture.frame("all")).y < WINDOW.viewport.height);
    await page.click("#more");
    await picture.until(() => document.querySelector(".frames").textContent.includes("f19999"));
  });
});

test("a search for a caller of the zoomed frame matches the whole view", () =>
  using(draw("main;a;x 10\nmain;a;y 30\nother 60\n"), async (picture) => {
    await picture.click("x");
    await picture.search("main");
    assert.equal(await picture.text("#matched"), "Matched: 100% of view, 40.0% of all, 1 frame");
  }));

test("a search sees a suffix only if it spells one out", () =>
  using(draw("lock;a_[k] 10\nb;c_[k] 30\nmy_d 60\n"), async (picture, page) => {
    const shares = { k: "10.0%", _: "60.0%", "\\]$": "No match", "_[k]": "40.0%", "^c$": "30.0%" };
    for (const [query, expected] of Object.entries(shares)) {
      await page.fill("#search", query);
      assert.ok((await picture.text("#matched")).includes(expected), query);
    }
  }));

test("a search that shows nothing says why", async () => {
  const explains = async (picture, query, reason) => {
    await picture.page.fill("#search", query);
    assert.match(await picture.text("#matched"), reason);
  };
  await using(draw(`${STATES}tiny 1\n`), async (picture) => {
    await picture.hover("pool");
    await picture.press("h", "k");
    await explains(picture, "idle", /only hidden frames/);
    await explains(picture, "schedule", /only folded kernel frames/);
    await explains(picture, "tiny", /too narrow to draw/);
    await explains(picture, "lookup(", /not a valid regular expression/);
    await explains(picture, "absent", /^No match$/);
  });
  await using(draw(`${STATES}tiny 1\n`, "--minwidth=1"), (picture) =>
    explains(picture, "tiny", /too narrow to draw were pruned/),
  );
});

test("a key zooms to the match, and the next match is still the next", () =>
  using(draw(HITS), async (picture) => {
    await picture.search("hit");
    await picture.press("Enter", "Control+Enter");
    assert.deepEqual(await picture.names(), ["a", "all", "hit"]);
    await picture.press("Enter");
    assert.match(await picture.text("#details"), /^2 of 2. Function: hit \(60 samples/);
    await picture.press("Tab", "z");
    assert.deepEqual(await picture.names(), ["all", "b", "hit"]);
  }));

test("shares of all count what is hidden, and say so", () =>
  using(draw(HITS), async (picture, page) => {
    await picture.hover("b");
    await picture.press("h");
    await picture.hover("miss");
    await picture.press("h");
    await picture.hover("a");
    assert.ok((await picture.tooltip()).includes("Total with hidden|40 samples||40.0%"));
    await page.fill("#search", "hit");
    assert.match(await picture.text("#matched"), /100% of view, 70.0% of all \(60.0% hidden\)/);
  }));

test("Shift+click hides a frame, and does not pan the document", () =>
  using(draw(HITS), async (picture, page) => {
    await picture.hover("miss");
    const { x, y } = await picture.frame("miss");
    await page.keyboard.down("Shift");
    await page.mouse.down();
    await page.mouse.move(x + 20, y + 2);
    await page.mouse.up();
    await page.keyboard.up("Shift");
    await page.mouse.move(700, 200);
    assert.equal(await picture.frame("miss"), undefined);
    assert.equal((await picture.frame("all")).x, 10);
  }));

const TOWER = `${Array.from({ length: 200 }, (_, i) => `f${i}`).join(";")} 1\nf0;side 1\n`;

test("a deep zoom is in sight after a reload", async () => {
  for (const options of [[], ["--inverted"]]) {
    await using(draw(TOWER, ...options), async (picture, page) => {
      await picture.search("f150");
      await picture.press("Control+Enter");
      await page.reload();
      for (const name of ["f150", "f160"]) {
        const { y } = await picture.frame(name);
        assert.ok(y > 60 && y < WINDOW.viewport.height - 24, `${options} ${name} ${y}`);
      }
    });
  }
});

test("the selection follows a scroll", () =>
  using(draw(TOWER), async (picture, page) => {
    const scroll = (pixels) => page.$eval("main", (main, by) => (main.scrollTop -= by), pixels);
    await picture.hover("f5");
    await scroll(10 * 18);
    await picture.until(() => document.getElementById("details").textContent.includes("f15 "));
    await picture.press("ArrowUp");
    await scroll(100 * 18);
    await picture.until(() => document.querySelector(".tooltip").hidden);
    assert.match(await picture.text("#details"), /f16 /);
  }));

test("the selection outlasts hiding and folding", () =>
  using(draw(STATES), async (picture) => {
    await picture.search("lookup");
    await picture.press("Enter", "Escape", "Escape", "k");
    assert.match(await picture.text("#details"), /lookup \(200,000 us/);
    await picture.press("h");
    assert.match(await picture.text("#details"), /app \(50,000 us/);
    await picture.hover("app");
    await picture.press("h");
    assert.match(await picture.text("#details"), /pool \(750,000 us/);
  }));

test("the help leaves the controls in reach in a narrow window", () =>
  using(draw(STATES), async (picture, page) => {
    await page.setViewportSize({ width: 400, height: 500 });
    await picture.press("?");
    const help = await page.locator(".help").boundingBox();
    const controls = await page.locator(".controls").boundingBox();
    assert.ok(help.y >= controls.y + controls.height);
  }));

test("in the dark theme the outline has a dark edge against the pale frames", () =>
  using(draw(STATES), async (picture, page) => {
    await page.emulateMedia({ colorScheme: "dark" });
    await picture.hover("lookup");
    const strokes = await page.$$eval(".halo, .outline", (rects) =>
      rects.map((rect) => `${getComputedStyle(rect).stroke} ${rect.getBBox().width}`),
    );
    assert.deepEqual(strokes, ["rgb(20, 24, 30) 200", "rgb(228, 232, 237) 200"]);
  }));

test("functions are ranked by self time, or by total with recursion counted once", () =>
  using(draw("m;f;f;leaf 30\nm;g;leaf 25\nm;g 40\nm;f 5\n"), async (picture, page) => {
    await picture.press("t");
    assert.deepEqual(await picture.ranking(), [
      "leaf|55 samples|55 samples",
      "g|40 samples|65 samples",
      "f|5 samples|35 samples",
      "m|0 samples|100 samples",
    ]);
    await page.click(".ranking th:last-child button");
    const names = (await picture.ranking()).map((row) => row.split("|")[0]);
    assert.deepEqual(names, ["m", "g", "leaf", "f"]);
    await page.click(".ranking tbody tr:nth-child(3) button");
    assert.match(await picture.text("#details"), /^1 of 2. Function: leaf \(30 samples/);
  }));

test("a change that is large for the whole is named, and a click goes to it", async () => {
  await using(draw("main;big;x 10000 10900\nsmall;y 100 200\n"), async (picture, page) => {
    await picture.click("small");
    assert.match(await picture.text("header button.plain"), /^x \+900 samples/);
    await page.click("header button.plain");
    assert.match(await picture.text("#details"), /x \(10,900 samples/);
  });
  await using(draw("a;sys_[k] 100 900\nb 100 100\n"), async (picture, page) => {
    await picture.hover("a");
    await picture.press("h", "k");
    await page.click("header button.plain");
    assert.match(await picture.text("#details"), /sys \(900 samples/);
  });
});

test("a frame that grew manyfold is told from a new one, also without scripts", async () => {
  const address = draw("six 10 61\nhundred 1 100\nnew 0 50\n");
  for (const reader of [live, still]) {
    const check = async (picture) => {
      const { fill } = await picture.frame("new");
      assert.notEqual((await picture.frame("six")).fill, fill);
      assert.notEqual((await picture.frame("hundred")).fill, fill);
    };
    await using(address, check, reader);
  }
});

test("among the stacks that are gone, a frame that remains is not called gone", async () => {
  const address = draw(CHANGES);
  const gone = "stacks gone from p (0 us, 0.00%; before 30,000, after 0, change -30,000, gone)";
  const checkFrames = async (picture) => {
    const titles = (await picture.frames("p")).map(({ title }) => title.split("; ")[1]);
    assert.deepEqual(titles, ["before 50,000, after 35,000, change -15,000, -30.0%)"]);
    assert.equal((await picture.frame("stacks gone from p")).title, gone);
    const labels = await picture.page.locator(".remains text").allTextContents();
    assert.deepEqual(labels.sort(), ["from p", "gone"]);
  };
  await using(address, checkFrames, still);
  await using(address, async (picture) => {
    await checkFrames(picture);
    await picture.hover("p");
    await picture.hover("stacks gone from p");
    assert.match(await picture.text(".tooltip"), /the frame itself remains/);
    assert.equal(await picture.text("#details"), `Function: ${gone}`);
    assert.deepEqual((await picture.tooltip()).slice(1), [
      "Total|30.0 ms|0|-30.0 ms|gone",
      "Self|0|0|0|",
      "blocked|30.0 ms|0|-30.0 ms|gone",
    ]);
  });
});

test("causes are in the legend, and their time is their function's own", () => {
  const causes = `a;f;[runnable:preempted];[throttled:/api] 60000
a;f;[runnable:preempted];[behind:gzip] 20000\nb;[runnable:woken];[behind:gzip] 20000\n`;
  return using(draw(causes), async (picture) => {
    await picture.click("a");
    assert.equal(
      await picture.text(".causes"),
      "Why runnablethrottled by a CPU limit 60.0 ms (75.0%)behind another thread 20.0 ms (25.0%)",
    );
    await picture.hover("f");
    assert.ok((await picture.tooltip()).includes("Self|80.0 ms|100%|80.0%"));
    const { fill } = await picture.frame("[throttled:/api]");
    assert.notEqual(fill, (await picture.frame("[behind:gzip]")).fill);
  });
});

test("an off-wake graph keeps the line on how to read it", () =>
  using(draw("app;read;[blocked];--;write;db 30\n"), async (picture) => {
    assert.match(await picture.text("header"), /the stack that woke it/);
    assert.doesNotMatch(await picture.page.innerText("header"), /Largest changes|Why runnable/);
  }));

test("timelines and histograms have the window's width", async () => {
  const capture = join(process.env.TESTDATA, "captures/waits.data");
  for (const command of ["thread-states", "wait-hist"]) {
    await using(write(command, "svg", ["-q", "--format=svg", capture]), async (picture, page) => {
      assert.equal(Math.round((await page.locator(".page").boundingBox()).width), 1020);
    });
  }
});

test("the table's figures stand apart at any width", async () => {
  for (const folded of ["main;parse 3000\nmain;draw 7000\n", "main;a 99960000000\nb 40000000\n"]) {
    await using(draw(folded), async (picture, page) => {
      await picture.press("t");
      for (const width of [1600, 1020, 780, 600, 400]) {
        await page.setViewportSize({ width, height: 700 });
        assert.deepEqual(await picture.unreadable(".ranking tbody"), [], `${width} px`);
      }
    });
  }
});

test("a search by keyboard in a narrow window shows its share and its place", () => {
  const lines = Array.from({ length: 60 }, (_, i) => `t${i};a_rather_long_name_to_match 1000\n`);
  return using(draw(`${lines.join("")}tiny 1\n`), async (picture, page) => {
    for (const width of [600, 360]) {
      await page.setViewportSize({ width, height: 500 });
      await picture.search("match");
      await picture.press("Enter", "Enter");
      assert.deepEqual(await picture.unreadable("#matched"), []);
      const boxOf = (selector) => page.locator(selector).boundingBox();
      const [tip, footer] = [await boxOf(".tooltip"), await boxOf("footer")];
      assert.ok(tip.y + tip.height <= footer.y && (await boxOf("#details")).width > 300);
      await picture.press("Escape");
      assert.ok(await page.isHidden(".tooltip"));
      assert.match(await picture.text("footer"), /^2 of 60\. .*Matched: 100.0% of all, 60 frames/);
      await picture.press("Escape");
      assert.equal(await picture.text("#matched"), "");
    }
  });
});

test("after a button, the arrows select a frame and Enter zooms to it", () =>
  using(draw(HITS), async (picture, page) => {
    await page.focus("#rank");
    await picture.press("Enter", "ArrowUp", "ArrowUp", "Enter");
    assert.deepEqual(await picture.names(), ["all", "b", "hit"]);
    assert.ok(await page.isVisible(".ranking"));
  }));

test("a wait is the self time of the code that waited, as in fold-top", async () => {
  const folded = `app;main;lookup;pthread_mutex_lock;sys_futex_[k];__schedule_[k];[blocked] 50000
app;main;ask;[libc.so.6];-;read;__schedule;[blocked];--;try_to_wake_up;-;reply;db 40000
app;main;save;fsync_[k];__schedule_[k] 30000
app;main;parse;page_fault_[k];[running] 20000
kworker;kthread_[k];__schedule_[k];[blocked] 10000
`;
  const owners = ["lookup", "ask", "save", "page_fault", "kworker"];
  const printed = output("fold-top", ["-n5"], folded).split("\n");
  assert.ok(owners.every((name, at) => printed[at + 1].includes(name)), printed.join("\n"));
  const expected = owners.map((name, at) => `${name}|${5 - at}0.0 ms|${5 - at}0.0 ms`);
  for (const options of [["--reverse"], []]) {
    await using(draw(folded, ...options), async (picture) => {
      await picture.press("t");
      assert.deepEqual((await picture.ranking()).slice(0, 5), expected);
    });
  }
  await live.click("pthread_mutex_lock");
  await live.press("k");
  assert.equal((await live.ranking())[0], expected[0]);
});

test("each search is one step for Back, however many letters it has", () =>
  using(draw(HITS), async (picture, page) => {
    await picture.search("hit");
    await picture.press("Enter", "Control+a");
    await page.keyboard.type("miss");
    await page.goBack();
    await picture.until(() => document.getElementById("search").value === "hit");
    await page.goBack();
    await picture.until(() => document.getElementById("search").value === "");
    assert.equal(await picture.text("#matched"), "");
  }));

test("a search for the legend's words finds what they stand for", async () => {
  const finds = (shares) => async (picture, page) => {
    for (const [words, share] of Object.entries(shares)) {
      assert.ok((await page.innerText("header")).includes(words), words);
      await page.fill("#search", words);
      assert.ok((await picture.text("#matched")).startsWith(`Matched: ${share}`), words);
    }
  };
  const causes = `a;f;s_[k];[runnable:preempted];[throttled:/api] 60000
a;f;[runnable:preempted];[behind:gzip] 10000\nb;[runnable:woken];[behind:gzip] 30000\n`;
  const words = {
    "runnable: woken": "30.0%",
    "runnable: preempted": "70.0%",
    "throttled by a CPU limit": "60.0%",
    "behind another thread": "40.0%",
    kernel: "60.0%",
  };
  await using(draw(causes), finds(words));
  const changes = { grew: "50.0%", shrank: "20.0%", new: "30.0%", gone: "0% of all, 40 samples" };
  await using(draw("a 10 50\nb 50 20\nc 0 30\nd 40 0\n"), finds(changes));
});

/** What a chart has written on it. */
const wordsOf = (page) => page.locator("text").allTextContents();

test("a histogram of several groups begins with the percentiles of them all", () => {
  const options = ["-q", "--by=comm", join(process.env.TESTDATA, "captures/waits.data")];
  const [count, ...figures] = /^all +(.*)/m.exec(output("wait-hist", options))[1].split(/  +/);
  return using(write("wait-hist", "svg", ["--format=svg", ...options]), async (picture, page) => {
    const [p50, p90, p99] = figures;
    const panel = `${count}|p50|${p50}|p90|${p90}|p99|${p99}|`;
    assert.ok((await wordsOf(page)).join("|").split("|count|")[1].startsWith(panel));
  });
});

test("a timeline's legend counts throttled time once", () => {
  const options = ["-q", "--comm=api-", join(process.env.TESTDATA, "incidents/throttle.data")];
  const threads = JSON.parse(output("thread-states", ["--format=json", ...options]));
  const runnable = threads.reduce((sum, one) => sum + one.woken_ns + one.preempted_ns, 0);
  const address = write("thread-states", "svg", ["--format=svg", ...options]);
  return using(address, async (picture, page) => {
    const entry = /^(?:woken|preempted|runnable but throttled) ([\d.]+) (ms|s)$/;
    const entries = (await wordsOf(page)).map((words) => entry.exec(words)).filter(Boolean);
    const sum = entries.reduce((ns, [, n, unit]) => ns + n * (unit === "s" ? 1e9 : 1e6), 0);
    assert.ok(entries.length === 3 && Math.abs(sum - runnable) < runnable / 100, `${entries}`);
  });
});

test("text is readable in a narrow window and on a phone", async () => {
  const options = ["-q", "--format=svg", join(process.env.TESTDATA, "captures/waits.data")];
  const charts = ["thread-states", "wait-hist"].map((command) => write(command, "svg", options));
  const phone = await browser.newPage({ isMobile: true });
  for (const page of [live.page, phone]) {
    await page.setViewportSize({ width: 400, height: 700 });
    for (const address of [draw(HITS), ...charts]) {
      await page.goto(address);
      const height = await page.$eval(
        ".frames text, text.faint",
        (text) => text.getBoundingClientRect().height * visualViewport.scale,
      );
      assert.ok(height >= 11, `${address}: ${height} px`);
    }
  }
  await phone.close();
  // A browser that zooms has fewer pixels across, so a chart that filled them would not grow.
  await live.page.setViewportSize({ width: 1900, height: 700 });
  assert.equal((await live.page.locator(".page").boundingBox()).width, 1200);
});

test("a page holds two viewers, and one keeps its zoom when its data is replaced", () => {
  const folder = new URL("../../render/flame/viewer/", import.meta.url);
  const path = join(process.env.PICTURES, "two.html");
  const host = '<div style="height: 200px"></div>';
  writeFileSync(path, `<!doctype html><link rel=stylesheet href=${folder}style.css>${host}${host}`);
  const pictures = [draw(HITS), draw(STATES), draw("A 5\na;hit 1\na;new 3\n")];
  return using(pathToFileURL(path).href, async (picture, page) => {
    await page.evaluate(
      async ([modules, addresses]) => {
        const { mountViewer } = await import(`${modules}controls.js`);
        const { readProfile } = await import(`${modules}profile.js`);
        const profiles = addresses.map((address) => {
          const request = new XMLHttpRequest();
          request.open("GET", address, false);
          request.send();
          return readProfile(request.responseXML.documentElement);
        });
        const hosts = [...document.querySelectorAll("div")];
        const viewers = hosts.map((element, i) => mountViewer(element, profiles[i]));
        window.replaceData = () => viewers[0].load(profiles[2]);
      },
      [folder.href, pictures],
    );
    await picture.click("a");
    await picture.press("k");
    assert.equal(await picture.frame("b"), undefined);
    assert.ok(await picture.frame("schedule"));
    await page.evaluate(() => window.replaceData());
    assert.equal(await picture.frame("A"), undefined);
    assert.equal((await picture.frame("new")).width, 3 * (await picture.frame("hit")).width);
    assert.equal(new URL(await picture.address()).hash, "");
  });
});

// Node 18 has no hook for the end of a file's tests.
test("the browser closes", async () => {
  await browser.close();
  assert.ok(!browser.isConnected());
});
