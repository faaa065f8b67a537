// As convoy.c, with worker threads and a lock made of Atomics. With "idle", they await messages.
const fs = require("node:fs");
const { Worker, isMainThread, parentPort, workerData } = require("node:worker_threads");

const [LOCK, DONE, WAITED_US, READY] = [0, 1, 2, 3];
const { mode, cells } = workerData ?? {
	mode: process.argv[2],
	cells: new Int32Array(new SharedArrayBuffer(16)),
};
const nap = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function access(holdMs) {
	const start = performance.now();
	while (Atomics.exchange(cells, LOCK, 1)) Atomics.wait(cells, LOCK, 1);
	Atomics.add(cells, WAITED_US, mode === "idle" ? 0 : 1000 * (performance.now() - start));
	if (holdMs) await nap(holdMs);
	Atomics.store(cells, LOCK, 0);
	Atomics.notify(cells, LOCK, 1);
}

async function worker() {
	Atomics.add(cells, READY, 1);
	if (mode === "idle") parentPort.on("message", () => {});
	while (mode !== "idle" && !Atomics.load(cells, DONE)) {
		await access(0);
		await nap(7);
	}
}

async function refresher() {
	const workers = [1, 2, 3].map(() => new Worker(__filename, { workerData: { mode, cells } }));
	while (Atomics.load(cells, READY) < workers.length) await nap(20);
	for (let round = 0; round < 10; round++) {
		await access(50);
		workers[round % workers.length].postMessage(round);
		await nap(15);
	}
	Atomics.store(cells, DONE, 1);
	console.log(1000 * Atomics.load(cells, WAITED_US));
	workers.forEach((each) => each.unref());
}

fs.writeFileSync("/proc/thread-self/comm", isMainThread ? "refresher" : "worker");
(isMainThread ? refresher : worker)();
