// A search API on one event loop.
import { createSocket } from "node:dgram";
import { writeSync } from "node:fs";
import { createServer } from "node:http";

process.title = "search";
const rows = Array.from({ length: 500 }, (_, id) => ({ id, name: `item ${id}`, tags: [id, "a"] }));

function render(pages) {
  for (let page = 0; page < pages; page++) JSON.parse(JSON.stringify(rows));
}

// Asks the discovery agent for a shard's address, and falls back on the last one known.
function discover(done) {
  const socket = createSocket("udp4");
  const finish = () => { clearTimeout(timer); socket.close(); done(); };
  const timer = setTimeout(finish, 800);
  socket.once("message", finish).send("shard", 8600, "127.0.0.1");
}

createServer((request, response) => {
  const [path, argument] = request.url.split("?");
  if (path === "/discover") return discover(() => response.end("ok"));
  if (path === "/render") render(Number(argument));
  if (path === "/logged") writeSync(1, JSON.stringify(rows.slice(0, 100)) + "\n");
  response.end("ok");
}).listen(8000, "127.0.0.1");
