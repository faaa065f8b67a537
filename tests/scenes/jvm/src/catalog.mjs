// A catalog service on port 8080. Its argument is the number of products that it keeps.
import fs from "node:fs";
import http from "node:http";

const products = Array.from({ length: Number(process.argv[2] ?? 1) }, (_, id) => ({
  id,
  tags: [id],
}));
// Opened anew, because Node.js makes a pipe on its own standard error non-blocking.
const log = fs.openSync("/proc/self/fd/2", "a");
const page = Buffer.alloc(4096);
const pages = 4096;

const routes = {
  product: (n) => products[n % products.length].id,
  log: (n) => fs.writeSync(log, `${"x".repeat(n)}\n`),
  search(n) {
    const index = fs.openSync(process.env.DISK);
    for (let i = 0; i < n; i++) {
      fs.readSync(index, page, 0, page.length, page.length * Math.floor(Math.random() * pages));
    }
    fs.closeSync(index);
  },
};

// With --expose-gc, a watchdog keeps the heap small by force.
if (globalThis.gc) setInterval(globalThis.gc, 2000);

http
  .createServer((request, response) => {
    const [, route, n] = request.url.split("/");
    routes[route](Number(n));
    response.end();
  })
  .listen(8080, "127.0.0.1");
