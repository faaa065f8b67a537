import java.util.concurrent.*;
import java.util.concurrent.atomic.*;
import java.util.concurrent.locks.*;

/** As convoy.c, but a pool's threads wait for tasks and for the lock in turn. */
public class Convoy {
    static final Object monitor = new Object();
    static final ReentrantLock mutex = new ReentrantLock();
    static final ReentrantReadWriteLock rwlock = new ReentrantReadWriteLock();
    static final AtomicLong waited = new AtomicLong();
    static String mode;

    static void nap(int ms) {
        try {
            Thread.sleep(ms);
        } catch (InterruptedException e) {
            throw new IllegalStateException(e);
        }
    }

    static void access(boolean writes) {
        long start = System.nanoTime();
        Runnable work = () -> {
            waited.addAndGet(mode.equals("idle") ? 0 : System.nanoTime() - start);
            if (writes)
                nap(50);
        };
        if (mode.equals("idle")) {
            work.run();
        } else if (mode.equals("monitor") || mode.equals("pair")) {
            synchronized (monitor) {
                work.run();
            }
        } else {
            Lock lock = !mode.equals("rwlock") ? mutex
                      : writes ? rwlock.writeLock() : rwlock.readLock();
            lock.lock();
            work.run();
            lock.unlock();
        }
    }

    /** No lock: an idle pool gets several jobs at once, and its threads wake one another. */
    static void bursts(ExecutorService pool) {
        for (int round = 0; round < 20; round++) {
            for (int job = 0; job < 8; job++)
                pool.submit(() -> nap(1 + ThreadLocalRandom.current().nextInt(4)));
            nap(40);
        }
        pool.shutdown();
    }

    /** Two threads, each of which holds the monitor while the other waits. */
    static void pair() throws InterruptedException {
        Runnable rounds = () -> {
            for (int round = 0; round < 8; round++) {
                access(true);
                nap(3);
            }
        };
        Thread first = new Thread(rounds, "refresher"), second = new Thread(rounds, "refresher");
        first.start();
        second.start();
        first.join();
        second.join();
    }

    public static void main(String[] arguments) throws Exception {
        mode = arguments[0];
        if (mode.equals("pair"))
            pair();
        else if (mode.equals("burst"))
            bursts(Executors.newFixedThreadPool(3));
        else if (mode.equals("forkjoin"))
            bursts(new ForkJoinPool(3));
        else
            convoy();
        System.out.println(waited.get());
    }

    static void convoy() throws Exception {
        ExecutorService pool = mode.equals("virtual")
            ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
            : Executors.newFixedThreadPool(3);
        pool.submit(() -> access(false)).get();
        waited.set(0);
        Thread refresher = new Thread(() -> {
            for (int round = 0; round < 12; round++) {
                access(true);
                nap(30);
            }
        }, "refresher");
        refresher.start();
        while (refresher.isAlive()) {
            pool.submit(() -> access(false));
            nap(6);
        }
        pool.shutdown();
        pool.awaitTermination(1, TimeUnit.MINUTES);
    }
}
