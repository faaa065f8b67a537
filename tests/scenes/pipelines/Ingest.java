import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** An ingest service on port 7000, with a thread for each client. usage: Ingest MODE SIZE */
public class Ingest {
    interface Step {
        void run() throws Exception;
    }

    record Link(Socket socket, BufferedReader lines) {
        Link(Socket socket) throws IOException {
            this(socket, new BufferedReader(new InputStreamReader(socket.getInputStream())));
        }

        void send() throws IOException {
            socket.getOutputStream().write("ok\n".getBytes());
        }

        void call() throws IOException {
            send();
            lines.readLine();
        }
    }

    static Link backend() throws IOException {
        return new Link(new Socket("127.0.0.1", 7100));
    }

    static void spawn(String name, Step step) {
        new Thread(() -> {
            try {
                step.run();
            } catch (Exception error) {
                error.printStackTrace();
            }
        }, name).start();
    }

    /** Each event borrows one of a few connections to the backend. */
    static Step pooled(int size) throws IOException {
        var pool = new ArrayBlockingQueue<Link>(size, true);
        while (pool.size() < size) pool.add(backend());
        return () -> {
            var link = pool.take();
            link.call();
            pool.add(link);
        };
    }

    /** Events go into a bounded buffer, which one thread sends on. */
    static Step buffered(int size) throws IOException {
        var buffer = new ArrayBlockingQueue<String>(size, true);
        var link = backend();
        spawn("bulk-indexer", () -> {
            while (true) {
                buffer.take();
                link.call();
            }
        });
        return () -> buffer.put("event");
    }

    /** Each batch of events replaces the oldest in a window that is kept on the heap. */
    static Step windowed(int size) {
        var window = new byte[size][240];
        var next = new AtomicInteger();
        return () -> {
            for (int i = 0; i < 1000; i++) window[next.getAndIncrement() % size] = new byte[240];
        };
    }

    public static void main(String[] args) throws IOException {
        int size = Integer.parseInt(args[1]);
        Step handle = switch (args[0]) {
            case "pooled" -> pooled(size);
            case "buffered" -> buffered(size);
            default -> windowed(size);
        };
        var listener = new ServerSocket(7000, 50, InetAddress.getLoopbackAddress());
        while (true) {
            var client = new Link(listener.accept());
            spawn("handler", () -> {
                while (client.lines().readLine() != null) {
                    handle.run();
                    client.send();
                }
            });
        }
    }
}
