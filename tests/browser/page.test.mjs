import assert from "node:assert/strict";
import { test } from "node:test";
import { launch, write } from "./picture.mjs";
import { bundled, formatDuration, incident, json, Report, synthetic } from "./report.mjs";

const WINDOW = { width: 1400, height: 1200 };
const browser = await launch();
const report = new Report(await browser.newPage());
const { page } = report;
page.setDefaultTimeout(20000);

/** Opens a command's page, and fails if it complains or fetches anything while `check` runs. */
async function using(options, check, command = "trace-report") {
  await page.setViewportSize(WINDOW);
  await page.emulateMedia({ colorScheme: "light" });
  await page.mouse.move(0, 0);
  await page.goto(write(command, "html", ["-q", "--format=html", ...options]));
  await check();
  assert.deepEqual(report.complaints.splice(0), []);
}

function assertNear(actual, expected, tolerance) {
  const isNear = actual.every((value, at) => Math.abs(value - expected[at]) <= tolerance);
  assert.ok(isNear, `${actual} is not ${expected}`);
}

test("a comparison lists its changes beside their differential graph", () => {
  const options = [...bundled("before-1"), bundled("after-1").at(-1)];
  const check = async () => {
    const { verdict, changes } = json("trace-diff", ...options);
    assert.equal(await report.text("h1"), verdict);
    const [{ before_ns, after_ns }] = changes;
    assert.ok((await report.text(".topic-head")).includes(formatDuration(after_ns - before_ns)));
    await page.locator(".topic-head", { hasText: "sync_journal" }).click();
    assert.match(await page.innerText(".topic-body:visible"), /none → 80\.\d ms/);
    assert.ok((await report.frames("rebuild_index")).length);
  };
  return using(options, check, "trace-diff");
});

test("a lock opens on its worst wait, with its holder, its victims and their stacks", () =>
  using(incident("flock"), async () => {
    const { verdict, diagnoses } = json("trace-report", ...incident("flock"));
    const [{ delay_ns, worst }] = diagnoses;
    assert.equal(await report.text("h1"), verdict);
    assert.ok((await report.text(".topic-head")).includes(formatDuration(delay_ns)));
    const threads = (await report.rows()).filter((row) => row.includes(":"));
    assert.deepEqual(threads.sort(), ["backup:culprit", "updater-a:victim", "updater-b:victim"]);
    const moment = [worst.start_ns, worst.end_ns].map((ns) => (ns / 1e9).toFixed(9));
    assert.ok((await report.text(".same-view")).includes(`--time ${moment} `));
    await report.checkFlameAgainstCommand("copy_database", "update_record", "[blocked:file-lock]");
    assert.match(await report.tip(worst.comm, 0.5), /blocked \(file-lock\) for.*update_record/s);
    assert.doesNotMatch(await report.tip("backup", 0.4), /idle/);
  }));

test("the locks and the histograms have the commands' figures", () =>
  using(incident("flock"), async () => {
    await page.click("button[value=locks]");
    const [lock] = JSON.parse(await report.runCommand((line) => `${line} --format json`)).locks;
    const card = await report.text(".lock");
    assert.ok(card.includes(`${formatDuration(lock.wait_ns)} in ${lock.waits} waits`), card);
    assert.match(card, /Held by.*backup.*copy_database.*Waiters/);

    await page.click("button[value=latency]");
    await page.getByRole("button", { name: "Blocked time" }).click();
    const { groups } = JSON.parse(await report.runCommand((line) => `${line} --format json`));
    const { count, p50_ns, max_ns, worst } = groups.find(({ key }) => key === "file-lock");
    const row = page.locator(".histogram tr", { hasText: "file-lock" });
    const cells = await row.locator("td").allTextContents();
    assert.deepEqual(cells.slice(0, 2), [String(count), formatDuration(p50_ns)]);
    await row.getByRole("button", { name: formatDuration(max_ns) }).click();
    assertNear(
      await report.period("range"),
      [worst.start_ns / 1e9, (worst.start_ns + max_ns) / 1e9],
      1e-9,
    );
  }));

test("a throttled cgroup is marked, and the thread that used its CPU is not blamed", () =>
  using(incident("throttle-bystander"), async () => {
    const rows = await report.rows();
    assert.deepEqual(rows.slice(0, 3), ["CPU 0", "CPU 1", "/api"]);
    assert.deepEqual(rows.slice(3, 5).sort(), [" api-health:victim", " api-worker:victim"]);
    assert.deepEqual(rows.slice(5, 7), ["/logs", " bystander"]);
    for (const name of ["/api", "api-worker"])
      assert.equal(await report.colour(name, 0.4), "#b5263c");
    assert.match(await report.tip("api-worker", 0.4), /throttled for.*the CPU limit of \/api/s);
    await report.checkFlameAgainstCommand("[throttled:/api]");

    await report.press("0");
    await report.row("api-worker").click();
    await page.click("button[value=off]");
    const threads = json("thread-states", "--comm=api-worker", ...incident("throttle-bystander"));
    assertNear(
      [await report.microseconds("[throttled:/api]")],
      [threads[0].throttled_ns / 1e3],
      1500,
    );
  }));

test("with room for two rows, a diagnosis shows its culprit and its worst victim", () =>
  using(incident("flock"), async () => {
    await page.setViewportSize({ width: 1400, height: 280 });
    await page.reload();
    const room = await page.locator(".names").boundingBox();
    const [{ worst }] = json("trace-report", ...incident("flock")).diagnoses;
    for (const name of ["backup", worst.comm]) {
      const { y, height } = await report.row(name).boundingBox();
      assert.ok(y >= room.y && y + height <= room.y + room.height, name);
    }
  }));

test("the thread that hangs is not called the culprit", () =>
  using(synthetic("stopped"), async () => {
    assert.ok((await report.rows()).includes("app:stuck"));
    assert.match(await report.text(".topic-body"), /Where it is stuck.*serve/);
    assert.doesNotMatch(await report.text(".topic"), /culprit/);
  }));

test("each slow request opens on the timeline, with the causes that the command gives", () => {
  const options = [
    "--requests",
    incident("tail").at(-1).replace(/data$/, "requests"),
    ...incident("tail"),
  ];
  const { requests, slow } = json("request-report", ...options);
  const check = async () => {
    assert.match(await report.text("h1"), new RegExp(`^${requests} requests`));
    assert.equal(await page.locator(".topic").count(), slow.length);
    for (const [rank, { label, start_ns, duration_ns, causes }] of [...slow.entries()].reverse()) {
      const card = page.locator(".topic").nth(rank);
      await card.locator(".topic-head").click();
      assert.equal(await card.locator(".who").textContent(), label);
      assert.deepEqual(
        await card.locator(".amount").allTextContents(),
        causes.map(({ delay_ns }) => formatDuration(delay_ns)),
      );
      const range = await report.period("range");
      assertNear(range, [start_ns / 1e9, (start_ns + duration_ns) / 1e9], 1e-9);
      await report.checkFlameAgainstCommand("http-worker");
    }
    await page.locator(".who").getByText("chatty").click();
    await page.click("button[value=slice]");
    assert.match(await report.text(".step"), /blocked \(sleep\) for.*query_each_item/);
    await page.locator(".who").getByText("lock").click();
    const threads = (await report.rows())
      .map((row) => row.trim())
      .filter((row) => row.includes(":"));
    assert.deepEqual(threads, ["http-worker:request", "compactor:culprit"]);
    await report.checkFlameAgainstCommand("compact_table");
  };
  return using(options, check, "request-report");
});

test("each graph, of any range and threads, is the one that its command gives", () =>
  using(incident("neighbours"), async () => {
    await report.press("0");
    for (const graph of ["off", "on", "wall"]) {
      await page.click(`button[value=${graph}]`);
      await report.checkFlameAgainstCommand("gzip");
    }
    await page.getByLabel("Idle waits").check();
    await report.checkFlameAgainstCommand("web-worker");
    await report.drag(null, 0.3, 0.45);
    await page.getByRole("checkbox", { name: "/batch" }).click();
    await report.checkFlameAgainstCommand("ffmpeg", "[running]");
    assert.equal(await report.frame("web-worker"), undefined);
    await report.runCommand();
  }));

test("a wait names its length, stack and waker, and choosing it follows the wakers", () =>
  using(synthetic("chain"), async () => {
    await report.press("0");
    const tip = await report.tip("app", 0.3);
    assert.match(tip, /^app \(tid 101\)\nblocked \(pipe.*\) for 49.0 ms\nwoken by db \(tid 102\)/);
    assert.match(tip, /100.001000 to 100.050000\n.*\nask\nmain$/);
    await page.mouse.click(...(await report.place("app", 0.3)));
    const titles = await page.locator(".step b").allTextContents();
    assert.deepEqual(titles, ["app (tid 101)", "db (tid 102)"]);
    assert.doesNotMatch(await report.text(".chain"), /culprit/); // nothing shows who is the client
    assert.match(await report.text(".panel"), /Where db woke itreplymain/);
    await page.mouse.dblclick(...(await report.place("app", 0.3)));
    assert.match(await report.text(".panel .step"), /db \(tid 102\)blocked.* for 38.0 ms/);
    assert.equal(await page.locator(".step b").last().textContent(), "disk (tid 103)");
  }));

test("lost records are marked", () =>
  using(synthetic("chain"), async () => {
    await report.press("0");
    assert.match(await report.text(".legend"), /lost records/);
    assert.match(await report.tip("CPU 1", 0.65), /Records were lost/);
    assert.doesNotMatch(await report.tip("CPU 1", 0.55), /lost/);
  }));

test("the wheel zooms around the pointer, a drag pans, and one on the axis chooses", () =>
  using(synthetic("chain"), async () => {
    await report.press("0");
    await page.mouse.move(...(await report.place("app", 0.2)));
    await report.settled(() => page.mouse.wheel(0, -300));
    assertNear(await report.period("time"), [100.01, 100.06], 0.0002);
    await report.settled(() => report.drag("app", 0.6, 0.4));
    assertNear(await report.period("time"), [100.02, 100.07], 0.0002);
    await report.settled(() => report.drag(null, 0.2, 0.4));
    assertNear(await report.period("range"), [100.03, 100.04], 0.0002);
    assert.equal(await report.field("slice"), null);
  }));

test("the keyboard alone zooms, pans, walks the slices and chooses threads", () =>
  using(synthetic("chain"), async () => {
    await report.press("0");
    await report.settled(() => report.press("w"));
    await report.settled(() => report.press("a"));
    assertNear(await report.period("time"), [100.0125, 100.0625], 1e-9);
    await page.getByRole("button", { name: "All", exact: true }).focus();
    await report.press("Tab");
    const rows = await report.rows();
    await report.press(...rows.map(() => "ArrowUp"));
    await report.press(...Array(rows.indexOf("app")).fill("ArrowDown"), "ArrowRight");
    assert.match(await report.text(".step"), /app .*blocked.* for 49.0 ms/);
    await report.press("ArrowRight");
    assert.match(await report.text(".step"), /runnable: woken for 100 µs/);
    await report.press("ArrowLeft", "Enter", " ", "r");
    assert.equal(await report.text(".viewer .heading"), "Wall-clock timedb, over 38.0 ms");
    await report.press("Escape", "Escape", "Escape", "?");
    assert.equal(await page.locator(".chip").count(), 0);
    assert.ok(await page.locator("dialog").isVisible());
  }));

test("the address keeps the whole view, and Back undoes a step", () =>
  using(incident("flock"), async () => {
    const view = async () =>
      JSON.stringify([await report.rows(), await report.frames(), await page.innerText(".lower")]);
    const opening = await view();
    await page.click("button[value=off]");
    await page.locator(".row.folded").first().click();
    await report.click("update_record");
    await page.mouse.move(0, 0);
    const chosen = await view();
    assert.notDeepEqual(chosen, opening);
    await page.reload();
    assert.deepEqual(await view(), chosen);
    for (let step = 0; step < 3; step++) await page.goBack();
    await report.until(() => document.querySelector("[value=wall]").ariaPressed === "true");
    assert.deepEqual(await view(), opening);
  }));

test("an address that makes no sense shows everything", () =>
  using(synthetic("chain"), async () => {
    const fields =
      "time=9,x&range=101,100&threads=99,-5&slice=0,7&tab=constructor&graph=z&zoom=1e9";
    await page.goto(`${page.url()}#topic=d9&toggled=q&${fields}`);
    await page.reload();
    assert.equal(
      await report.text(".viewer .heading"),
      "Wall-clock timeall 4 threads, over 100 ms",
    );
  }));

test("idle threads start folded away, and are found by name", () =>
  using(incident("flock"), async () => {
    assert.ok(!(await report.rows()).join().includes("rcu_preempt"));
    await page.getByText(/^\d+ idle threads$/).click();
    assert.ok((await report.rows()).includes(" rcu_preempt"));
    await report.press("0");
    const apology = page.getByText("No thread matches");
    await report.settled(() => page.getByPlaceholder("Find threads").fill("no such thread"));
    assert.ok(await apology.isVisible());
    await report.settled(() => page.getByPlaceholder("Find threads").fill("RCU_pre"));
    assert.equal(await apology.count(), 0);
    assert.deepEqual(await report.rows(), ["CPU 0", "CPU 1", "rcu_preempt"]);
  }));

test("a small page has exact totals, and says where it is approximate", () =>
  using(["--html-size=0.5", ...synthetic("dense")], async () => {
    await report.press("0");
    await page.getByLabel("Idle waits").check();
    await report.checkFlameAgainstCommand("long_wait", "inner3", "[running]");
    assert.doesNotMatch(await report.text(".viewer .heading"), /approximate/);
    assert.match(await report.text(".notice"), /^Approximate/);
    await report.drag(null, 0.1, 0.3);
    assert.match(await report.text(".viewer .heading"), /approximate/);
    await report.checkFlameAgainstCommand();
    await report.row("quiet").click();
    assert.doesNotMatch(await report.text(".viewer .heading"), /approximate/);
  }));

test("markup in names stays text, and the policy refuses foreign scripts", () =>
  using(synthetic("hostile"), async () => {
    await page.getByLabel("Idle waits").check();
    assert.deepEqual((await report.rows()).slice(1), ["/<i>", " </script><b>"]);
    assert.match(
      await report.tip("</script><b>", 0.5),
      /<img\+src=x\+onerror=alert\(1\)><\/script>/,
    );
    for (const tab of await page.locator(".tabs button").all()) await tab.click();
    assert.equal(await page.locator("img").count(), 0);
    await page.evaluate(() => {
      document.body.append(Object.assign(document.createElement("script"), { text: "ran = 1" }));
    });
    assert.equal(await page.evaluate(() => window.ran), undefined);
    assert.match(report.complaints.pop(), /Content Security Policy/);
  }));

test("the page follows the window's width and the dark theme", () =>
  using(incident("flock"), async () => {
    assert.equal(await report.colour("updater-b", 0.5), "#5fa5ec");
    await page.emulateMedia({ colorScheme: "dark" });
    await page.setViewportSize({ width: 380, height: 1500 });
    await report.until(() => document.querySelector("canvas").width < 300);
    assert.equal(await report.colour("updater-b", 0.5), "#5797d7");
    for (const tab of await page.locator(".tabs button").all()) {
      await tab.click();
      const overflowing = await page.$$eval("html, .explorer", (parts) =>
        parts.filter((part) => part.scrollWidth > part.clientWidth),
      );
      assert.equal(overflowing.length, 0);
    }
  }));

test("at any width, names and histograms are in sight whole", () =>
  using(incident("flock"), async () => {
    await page.click("button[value=latency]");
    for (const width of [380, 620, 760, 920, 1100, 1300]) {
      await page.setViewportSize({ width, height: 900 });
      const cut = await page.$$eval(".panel, .row.thread .row-name", (parts) =>
        parts.filter((part) => part.scrollWidth > part.clientWidth).map((part) => part.className),
      );
      assert.deepEqual(cut, [], `${cut} at ${width} px`);
    }
  }));

test("a narrow axis tells the time, even where the range's length would cover it", () =>
  using(synthetic("chain"), async () => {
    await page.setViewportSize({ width: 380, height: 900 });
    await page.goto(`${page.url()}#time=100.002,100.098&range=100.03,100.08`);
    await report.until(() => document.querySelector("canvas").width < 300);
    const written = await page.evaluate(() => {
      const texts = [];
      document.querySelector("canvas").getContext("2d").fillText = (text) => texts.push(text);
      document.querySelector(".tracks").dispatchEvent(new Event("scroll"));
      return texts;
    });
    assert.ok(written.includes("100.05"), written.join());
  }));

test("a graph that is taller than its panel keeps its place", () =>
  using(synthetic("crowd"), async () => {
    await page.setViewportSize({ width: 1280, height: 800 });
    await report.press("0");
    await page.getByLabel("Idle waits").evaluate((box) => box.checked || box.click());
    const base = page.locator(".frames g", { hasText: /^all / }).locator("rect");
    const steps = [
      async () => {
        await page.click("button[value=latency]");
        await report.painted();
        await page.click("button[value=flame]");
      },
      () => report.settled(() => page.getByPlaceholder("Find threads").fill("t33")),
      () => report.settled(() => page.getByPlaceholder("Find threads").fill("")),
      () => page.setViewportSize({ width: 1280, height: 1100 }),
    ];
    for (const [at, step] of steps.entries()) {
      await step();
      await report.painted();
      assert.match(await report.text("[data-part=more]"), /\d+ more rows/);
      assert.ok((await base.count()) && (await report.isInSight(base)), `step ${at}`);
    }
  }));

test("threads that were ticked are in sight after a reload", () =>
  using(synthetic("crowd"), async () => {
    await report.press("0");
    await page.$eval(".tracks", (tracks) => (tracks.scrollTop = 500));
    await report.painted();
    const names = (await report.rows()).slice(5, 7).map((row) => row.trim().split(":")[0]);
    for (const name of names) await page.getByRole("checkbox", { name, exact: true }).click();
    await page.reload();
    assert.equal(await page.locator(".row input:checked").count(), 2);
    for (const name of names) assert.ok(await report.isInSight(report.row(name)), name);
  }));

test("in a small window every figure is within reach, and the graph has room", () =>
  using(incident("flock"), async () => {
    for (const width of [920, 880, 600, 380]) {
      await page.setViewportSize({ width, height: 700 });
      await page.click("button[value=flame]");
      assert.ok((await page.locator(".viewer main").boundingBox()).height > 10 * 16, `${width}`);
      await page.click("button[value=latency]");
      for (const text of ["p90", "p99.9", "338"])
        assert.ok(await page.getByText(text, { exact: true }).isVisible(), `${text} at ${width}`);
      await page.mouse.move(0, 0);
      await page.locator(".same-view").scrollIntoViewIfNeeded();
      assert.deepEqual(await report.unreadable(".same-view code span"), [], `${width}`);
      await page.click(".masthead .link");
      assert.ok(await report.isInSight(page.locator(".finding p").first()), `${width}`);
    }
  }));

test("a turn of the wheel, or a typed word, is one step for Back", () =>
  using(synthetic("chain"), async () => {
    await report.press("0");
    const addresses = [await report.address()];
    await page.mouse.move(...(await report.place("app", 0.2)));
    for (let notch = 0; notch < 3; notch++) await report.settled(() => page.mouse.wheel(0, -100));
    addresses.push(await report.address());
    await page.getByPlaceholder("Find threads").focus();
    for (const letter of "dis") await report.settled(() => report.press(letter));
    addresses.push(await report.address());
    await page.getByLabel("Search").pressSequentially("main");
    for (const address of addresses.reverse()) {
      await page.goBack();
      assert.equal(await report.address(), address);
    }
  }));

test("a click on the open diagnosis goes back to its worst moment", () =>
  using(incident("flock"), async () => {
    const opening = await report.text(".same-view");
    for (const key of ["Shift", "r"]) {
      await report.press("Escape", "s", key);
      await page.click(".topic-head");
      assert.equal(await report.text(".same-view"), opening);
      assert.ok(await page.isVisible(".topic-body"));
    }
  }));

test("a thread is found in a closed group", () =>
  using(incident("throttle-bystander"), async () => {
    await report.press("0");
    await report.row("/api").click();
    assert.ok(!(await report.rows()).includes(" api-health"));
    await report.settled(() => page.getByPlaceholder("Find threads").fill("api-"));
    assert.deepEqual((await report.rows()).slice(2), ["/api", " api-worker", " api-health"]);
  }));

test("a click on a wait moves no row, though the filter hid its waker", () =>
  using(synthetic("chain"), async () => {
    await report.press("0");
    await report.settled(() => page.getByPlaceholder("Find threads").fill("app"));
    const [rows, place] = [await report.rows(), await report.place("app", 0.3)];
    await page.mouse.click(...place);
    assert.deepEqual(await report.rows(), [...rows, "db"]);
    assert.deepEqual(await report.place("app", 0.3), place);
  }));

test("on a laptop, a waker's stack is in sight beside the chain", () =>
  using(incident("flock"), async () => {
    await page.setViewportSize({ width: 1280, height: 800 });
    await page.click("button[value=slice]");
    assert.ok((await page.locator(".step").count()) > 1);
    const column = page.locator(".columns > div", { hasText: "woke it" });
    assert.ok(await report.isInSight(column.locator(".stack > li").nth(3)));
  }));

test("the graph begins with the frames that --root asks for, as its command does", async () => {
  const firstFrames = { tid: /^api-worker-\d+\/\d+$/, cgroup: /^\/api$/, none: /^play$/ };
  for (const [root, first] of Object.entries(firstFrames)) {
    await using(["--root", root, ...incident("throttle")], async () => {
      const names = await report.names();
      await report.checkFlameAgainstCommand(names.find((name) => first.test(name)));
      assert.equal(names.includes("api-worker"), root === "cgroup");
    });
  }
});

test("no suffix of a frame shows through, and no word is said twice", async () => {
  await using(incident("mmap-lock"), async () => {
    await page.click("button[value=locks]");
    assert.match(await report.text(".lock"), /vm_m/);
    assert.doesNotMatch(await report.text("body"), /_\[k\]/);
  });
  await using(incident("flock"), async () => {
    await report.press("0");
    await report.settled(() => page.getByPlaceholder("Find threads").fill("rcu_preempt"));
    assert.match(await report.tip("rcu_preempt", 0.5), /blocked \(idle\) for/);
  });
});

/** The words of each step in the panel of the chosen wait. */
async function chainSteps() {
  await page.click("button[value=slice]");
  return page.locator(".step").allInnerTexts();
}

test("a wait has the cause and the culprit that the commands give it", async () => {
  for (const name of ["flock", "inode-lock", "chain-tcp", "inversion"]) {
    await using(incident(name), async () => {
      await page.locator(".topic-head").first().click();
      const [{ kind, culprit }] = json("trace-report", ...incident(name)).diagnoses;
      const chain = await chainSteps();
      const title = `${culprit.comm} (tid ${culprit.tid})`;
      assert.match(chain[0], new RegExp(`cause: ${kind}\\b`), name);
      assert.ok(chain[0].includes(`main culprit: ${title}`), chain[0]);
      assert.ok(chain.at(-1).startsWith(title), chain.at(-1));
      if (kind === "priority-inversion") return; // a path ends at the holder
      const { causes } = JSON.parse(await report.runCommand((line) => `${line} --format json`));
      assert.equal(causes[0].tid, culprit.tid, name);
    });
  }
});

test("a diagnosis of a crowded CPU opens on a wait behind its culprit", () =>
  using(incident("neighbours"), async () => {
    const [{ culprit }] = json("trace-report", ...incident("neighbours")).diagnoses;
    assert.equal(culprit.cgroup, "/batch");
    assert.match((await chainSteps())[0], /^web-.*runnable.*behind (ffmpeg|gzip|indexer) /s);
  }));

test("a diagnosis of interrupts opens on a run, with the share that they took", () =>
  using(incident("softirq"), async () => {
    const [{ worst }] = json("trace-report", ...incident("softirq")).diagnoses;
    const percent = Math.round((100 * worst.delay_ns) / (worst.end_ns - worst.start_ns));
    const step = await page.innerText(".step");
    assert.match(step, new RegExp(`^cruncher.*running.*cause: interrupts \\(${percent}% of`, "s"));
  }));

test("both threads of a deadlock are stuck, and the headline names its locks", () =>
  using(bundled("deadlock"), async () => {
    const roles = (await report.rows()).filter((row) => row.includes(":")).map((row) => row.trim());
    assert.deepEqual(roles.sort(), ["credit:stuck", "debit:stuck"]);
    for (const lock of ["frame_mutex", "cache_mutex"])
      assert.ok((await report.text("h1")).includes(lock), lock);
  }));

test("a queue shows the threads that it passed through, and whom its server worked for", () =>
  using(synthetic("queue"), async () => {
    const [{ kind, via, origin }] = json("trace-report", ...synthetic("queue")).diagnoses;
    assert.deepEqual([kind, via[0].comm, origin.comm], ["queue", "proxy", "batch"]);
    assert.equal(await report.text(".topic .kind"), "queue");
    assert.match(await report.text(".topic-body"), /Through.*proxy \(tid.*On behalf ofbatch/);
    const roles = (await report.rows()).filter((row) => row.includes(":"));
    assert.deepEqual(roles.sort(), ["app:victim", "batch:origin", "db:culprit", "proxy:via"]);
    assert.match((await chainSteps())[0], /cause: queue.*main culprit: db/);
  }));

test("a thread whose waits timed out is not called the culprit", () =>
  using(synthetic("timeouts"), async () => {
    assert.equal(await report.text(".topic .kind"), "timeout");
    assert.ok((await report.rows()).includes("app:victim"));
    assert.match(await report.text(".topic-body"), /Where it waited.*getaddrinfo/);
  }));

test("a diagnosis says what removing it would gain", () =>
  using(synthetic("queue"), async () => {
    // Of 1.99 s, app queues for 20 times 81 ms, which leaves 370 ms.
    const words = /Gain.*?1\.99 s.*?about (\d+) ms/.exec(await report.text(".topic-body"));
    assertNear([Number(words?.[1])], [370], 30);
  }));

// Node 18 has no hook for the end of a file's tests.
test("the browser closes", async () => {
  await browser.close();
  assert.ok(!browser.isConnected());
});
