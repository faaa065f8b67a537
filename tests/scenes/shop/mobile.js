// usage: mobile.js USERS THINK_MS URL. Users on one event loop; prints path, status, milliseconds.
import http from "node:http";

process.title = "mobile";
const [users, think, url] = process.argv.slice(2);

function visit() {
  const start = Date.now();
  http.get(url, (response) => response.resume().on("end", () => {
    console.log(`${new URL(url).pathname} ${response.statusCode} ${Date.now() - start}`);
    setTimeout(visit, think * (0.5 + Math.random()));
  }));
}

for (let user = 0; user < users; user++) setTimeout(visit, think * Math.random());
