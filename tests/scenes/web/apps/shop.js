// Serves /ROUTE/NUMBER. usage: node shop.js PORT [CACHED_SESSIONS]
import http from "node:http";
import net from "node:net";

const [port, cached = 0] = process.argv.slice(2).map(Number);
process.title = "shop-node";

const session = (id) => ({ id, cart: [{ id }, { id }] });
const sessions = Array.from({ length: cached }, (_, id) => session(id));

const routes = {
  query(ms, done) {
    net.connect(9000, "127.0.0.1").on("end", done).resume().write(`GET /${ms} HTTP/1.0\r\n\r\n`);
  },
  render(ms, done) {
    const rows = Array.from({ length: 200 }, (_, id) => session(id));
    for (const end = Date.now() + ms; Date.now() < end;) JSON.stringify(rows);
    done();
  },
};

// What a memory watchdog does when it finds the heap above its mark.
if (globalThis.gc) setInterval(() => sessions.length && globalThis.gc(), 2000);

http.createServer((request, response) => {
  const [, route, number] = request.url.split("/");
  routes[route](Number(number), () => response.end("ok\n"));
}).listen(port, "127.0.0.1");
