// Requests that arrive on schedule, however the server fares. Prints each one's latency.
// usage: node arrivals.js BURST PERIOD_MS PATH
import net from "node:net";

const [burst, period, path] = process.argv.slice(2);
process.title = "arrivals";

function visit() {
  const start = Date.now();
  let reply = "";
  const server = net.connect(8080, "127.0.0.1");
  server.write(`GET ${path} HTTP/1.0\r\nHost: localhost\r\n\r\n`);
  server.on("data", (data) => { reply += data; });
  server.on("end", () => {
    console.log(`${start / 1000} ${Date.now() - start} ms ${reply.slice(9, 12)} ${path}`);
  });
}

setInterval(() => {
  for (let i = 0; i < burst; i++) visit();
}, period);
