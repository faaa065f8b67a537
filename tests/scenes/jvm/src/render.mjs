// Renders batches with a worker thread for each shard. Its arguments are the shards' sizes.
import { once } from "node:events";
import fs from "node:fs";
import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";

if (isMainThread) {
  const workers = process.argv
    .slice(2)
    .map((size, shard) => new Worker(process.argv[1], { workerData: { size, shard } }));
  for (;;) {
    const start = Date.now();
    const millis = workers.map(async (worker) => {
      worker.postMessage("render");
      await once(worker, "message");
      return Date.now() - start;
    });
    console.log(`shards done at ${await Promise.all(millis)} ms`);
  }
} else {
  fs.writeFileSync("/proc/thread-self/comm", `shard-${workerData.shard}`);
  const size = Number(workerData.size);
  parentPort.on("message", () => {
    let sum = 0;
    for (let i = 0; i < size; i++) sum += Math.sqrt(i);
    parentPort.postMessage(sum);
  });
}
