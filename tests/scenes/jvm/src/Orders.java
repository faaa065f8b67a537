import com.sun.management.HotSpotDiagnosticMXBean;
import com.sun.net.httpserver.HttpServer;
import com.zaxxer.hikari.HikariDataSource;
import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServlet;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.lang.management.ManagementFactory;
import java.net.ConnectException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.URL;
import java.security.MessageDigest;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.logging.Logger;
import org.apache.catalina.startup.Tomcat;

/** An order service on port 8080, set up by the properties that main reads. */
public class Orders {
    static final Logger LOG = Logger.getLogger("orders");
    static final Object PRICES = new Object(), ACCOUNTS = new Object(), STOCK = new Object();
    static final Map<Integer, String> CATALOG = new HashMap<>();
    static final byte[][] UPLOADS = new byte[16][];
    static final AtomicInteger UPLOADED = new AtomicInteger();
    static final Semaphore BULKHEAD = new Semaphore(3, true);
    static final BlockingQueue<Integer> EVENTS = new ArrayBlockingQueue<>(8);
    static final ReentrantReadWriteLock RULES = new ReentrantReadWriteLock();
    static HikariDataSource database;

    static void call(int port, int millis) throws IOException {
        try (var body = new URL("http://127.0.0.1:" + port + "/wait/" + millis).openStream()) {
            body.readAllBytes();
        }
    }

    static void callWithRetries(int port, int backoffMillis) throws Exception {
        for (int attempt = 0; attempt < 3; attempt++) {
            try {
                call(port, 2);
                return;
            } catch (ConnectException refused) {
                Thread.sleep(backoffMillis << attempt);
            }
        }
        call(9000, 2);
    }

    static void callInBulkhead(int millis) throws Exception {
        BULKHEAD.acquire();
        try {
            call(9000, millis);
        } finally {
            BULKHEAD.release();
        }
    }

    static void resolve(int timeoutMillis) throws IOException {
        try (var socket = new DatagramSocket()) {
            socket.connect(new InetSocketAddress("127.0.0.1", 8600));
            socket.setSoTimeout(timeoutMillis);
            var packet = new DatagramPacket(new byte[32], 32);
            while (true) {
                socket.send(packet);
                try {
                    socket.receive(packet);
                    return;
                } catch (SocketTimeoutException lost) {
                    continue;
                }
            }
        }
    }

    static void readBasket(int id) throws IOException {
        try (var redis = new Socket("127.0.0.1", 6379)) {
            redis.getOutputStream().write(("GET key:" + id + "\r\n").getBytes());
            redis.getInputStream().read(new byte[256]);
        }
    }

    static void commit(int bytes) throws IOException {
        try (var journal = new RandomAccessFile("/slow/" + Thread.currentThread().getName(), "rw")) {
            journal.seek(journal.length());
            journal.write(new byte[bytes]);
            journal.getFD().sync();
        }
    }

    static void sign(int kilobytes) throws Exception {
        var digest = MessageDigest.getInstance("SHA-256");
        var block = new byte[1024];
        for (int i = 0; i < kilobytes; i++) digest.update(block);
    }

    static void query(String sql) throws Exception {
        try (var connection = database.getConnection(); var statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    static void book(Object first, Object second, int millis) throws IOException {
        synchronized (first) {
            call(9000, millis);
            synchronized (second) {
                CATALOG.put(0, "booked");
            }
        }
    }

    static void handle(String path) throws Exception {
        String[] words = path.split("/");
        int n = Integer.parseInt(words[2]);
        switch (words[1]) {
            case "pay" -> call(9000, n);
            case "ship" -> callInBulkhead(n);
            case "resolve" -> resolve(n);
            case "basket" -> readBasket(n);
            case "commit" -> commit(n);
            case "sign" -> sign(n);
            case "event" -> EVENTS.put(n);
            case "reserve" -> query("update orders set total = total + 1 where id = " + n);
            case "recommend" -> callWithRetries(9001, n);
            case "order" -> query("select * from orders where id = " + n);
            case "report" -> query("select pg_sleep(" + n / 1000.0 + ")");
            case "log" -> LOG.info("x".repeat(n));
            case "upload" -> UPLOADS[UPLOADED.getAndIncrement() % UPLOADS.length] = new byte[n << 10];
            case "buy" -> book(ACCOUNTS, STOCK, n);
            case "refund" -> book(STOCK, ACCOUNTS, n);
            case "dump" -> ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
                    .dumpHeap("/tmp/orders-" + n + ".hprof", true);
            case "price" -> {
                synchronized (PRICES) {
                    CATALOG.get(n);
                }
            }
            case "discount" -> {
                RULES.readLock().lock();
                CATALOG.get(n);
                RULES.readLock().unlock();
            }
            default -> throw new IllegalArgumentException(path);
        }
    }

    static void refreshPrices(int millis) throws IOException {
        synchronized (PRICES) {
            call(9000, millis);
        }
    }

    static void reloadRules(int kilobytes) throws Exception {
        RULES.writeLock().lock();
        try {
            sign(kilobytes);
        } finally {
            RULES.writeLock().unlock();
        }
    }

    interface Job {
        void run(int setting) throws Exception;
    }

    /** If the property of that name is set, repeats the job with its value in a thread of that name. */
    static void repeat(String name, int pauseMillis, Job job) {
        Integer setting = Integer.getInteger(name);
        if (setting == null) return;
        Callable<Void> loop = () -> {
            while (true) {
                job.run(setting);
                if (pauseMillis > 0) Thread.sleep(pauseMillis);
            }
        };
        Executors.newSingleThreadExecutor(task -> new Thread(task, name)).submit(loop);
    }

    static void serveWithJdk(int threads) throws IOException {
        var server = HttpServer.create(new InetSocketAddress("127.0.0.1", 8080), 128);
        if (threads > 0) server.setExecutor(Executors.newFixedThreadPool(threads));
        server.createContext("/", exchange -> {
            try (exchange) {
                handle(exchange.getRequestURI().getPath());
                exchange.sendResponseHeaders(200, -1);
            } catch (Exception error) {
                LOG.warning(error.toString());
            }
        });
        server.start();
    }

    static class Servlet extends HttpServlet {
        @Override
        protected void doGet(HttpServletRequest request, HttpServletResponse response)
                throws ServletException {
            try {
                handle(request.getRequestURI());
            } catch (Exception error) {
                throw new ServletException(error);
            }
        }

        static void serve(int threads) throws Exception {
            var tomcat = new Tomcat();
            tomcat.setBaseDir("/tmp/tomcat");
            tomcat.setPort(8080);
            tomcat.getConnector().setProperty("maxThreads", Integer.toString(threads));
            Tomcat.addServlet(tomcat.addContext("", null), "orders", new Servlet()).addMapping("/*");
            tomcat.start();
            tomcat.getServer().await();
        }
    }

    public static void main(String[] args) throws Exception {
        int threads = Integer.getInteger("threads", 16), catalog = Integer.getInteger("catalog", 0);
        Integer connections = Integer.getInteger("connections");
        for (int i = 0; i < catalog; i++) CATALOG.put(i, Integer.toString(i));
        if (connections != null) {
            database = new HikariDataSource();
            database.setJdbcUrl("jdbc:postgresql://127.0.0.1/postgres?user=postgres&sslmode=disable");
            database.setMaximumPoolSize(connections);
            query("select 1");
        }
        repeat("price-refresh", 900, Orders::refreshPrices);
        repeat("rules-reload", 900, Orders::reloadRules);
        repeat("event-sender", 0, millis -> {
            EVENTS.take();
            call(9000, millis);
        });
        if (Boolean.getBoolean("tomcat")) Servlet.serve(threads);
        else serveWithJdk(threads);
    }
}
