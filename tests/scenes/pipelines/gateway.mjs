// usage: gateway.mjs serve ROWS | gateway.mjs load | gateway.mjs publish
import net from "node:net";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

// Answers events on port 7000, and imports a batch of ROWS on the same loop every so often.
async function serve(rows) {
  const text = "2024-05-01,meter-17,north,42.5,kWh";
  net.createServer((peer) => peer.on("data", () => peer.write("ok\n"))).listen(7000, "127.0.0.1");
  for (;;) {
    await sleep(500);
    const start = Date.now();
    let valid = 0;
    for (let row = 0; row < rows; row++) valid += /^[\d-]+(,[\w.-]+){4}$/.test(text);
    console.log(`import of ${valid} rows took ${Date.now() - start} ms`);
  }
}

async function connect(port) {
  const peer = net.connect(port, "127.0.0.1");
  await once(peer, "connect");
  return peer;
}

// Sends a burst over eight connections, four times a second.
async function load() {
  const peers = await Promise.all(Array.from({ length: 8 }, () => connect(7000)));
  for (;;) {
    const start = Date.now();
    await Promise.all(peers.map((peer) => peer.write("event\n") && once(peer, "data")));
    console.log(`8 calls, max ${Date.now() - start} ms`);
    await sleep(250);
  }
}

// Hands an event to beanstalkd, and backs off for as long as it cannot connect.
async function publish() {
  for (let delay = 100; ; delay = Math.min(2 * delay, 800)) {
    try {
      return (await connect(11300)).end("put 0 0 60 5\r\nevent\r\n");
    } catch (error) {
      console.log(`${error.code}, retry in ${delay} ms`);
      await sleep(delay);
    }
  }
}

({ serve, load, publish })[process.argv[2]](Number(process.argv[3]));
