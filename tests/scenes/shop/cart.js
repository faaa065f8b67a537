// The cart service. CARTS is how many it holds; COLLECT_MS forces collections, with --expose-gc.
import http from "node:http";

process.title = "cart";
const carts = Array.from({ length: Number(process.env.CARTS ?? 100) }, (_, id) => ({
  id,
  items: [{ sku: `sku-${id}`, units: 1 }],
}));
if (process.env.COLLECT_MS) setInterval(globalThis.gc, Number(process.env.COLLECT_MS));

http.createServer((request, response) => {
  if (request.url === "/export") response.end(String(JSON.stringify(carts).length));
  else response.end(JSON.stringify(carts[Math.floor(Math.random() * carts.length)]));
}).listen(8003, "127.0.0.1");
