import com.sun.net.httpserver.HttpServer;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;

/** A pricing API. usage: Pricing THREADS CACHED_ENTRIES REFRESH_MS */
public class Pricing {
    static final Object RATES = new Object();
    static long[][] cache;
    static volatile byte[] scratch;

    static byte[] fetch(String ms) throws Exception {
        try (var socket = new Socket("127.0.0.1", 9000)) {
            socket.getOutputStream().write(("GET /" + ms + " HTTP/1.0\r\n\r\n").getBytes());
            return socket.getInputStream().readAllBytes();
        }
    }

    static void route(HttpServer server, String path, Callable<Object> handler) {
        server.createContext(path, exchange -> {
            try (exchange) {
                handler.call();
                exchange.sendResponseHeaders(200, -1);
            } catch (Exception error) {
                error.printStackTrace();
            }
        });
    }

    public static void main(String[] args) throws Exception {
        cache = new long[Integer.parseInt(args[1])][2];
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 8000), 128);
        server.setExecutor(Executors.newFixedThreadPool(
            Integer.parseInt(args[0]), task -> new Thread(task, "pricing-http")));
        route(server, "/quote", () -> fetch("200"));
        route(server, "/basket", () -> scratch = new byte[1 << 20]);
        route(server, "/rate", () -> {
            synchronized (RATES) {
                return scratch;
            }
        });
        server.start();
        new Thread(() -> {
            try {
                while (true) {
                    Thread.sleep(700);
                    synchronized (RATES) {
                        scratch = fetch(args[2]);
                    }
                }
            } catch (Exception error) {
                error.printStackTrace();
            }
        }, "rate-refresh").start();
    }
}
