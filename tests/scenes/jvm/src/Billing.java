import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.LongStream;

/** A batch job with a thread for each partition. Its arguments are the partitions' sizes. */
public class Billing {
    public static void main(String[] sizes) throws Exception {
        List<ExecutorService> partitions = new ArrayList<>();
        for (int i = 0; i < sizes.length; i++) {
            String name = "partition-" + i;
            partitions.add(Executors.newSingleThreadExecutor(task -> new Thread(task, name)));
        }
        while (true) {
            long start = System.currentTimeMillis();
            List<Future<Long>> stage = new ArrayList<>();
            for (int i = 0; i < sizes.length; i++) {
                long rows = Long.parseLong(sizes[i]);
                Callable<Long> bill = () -> {
                    LongStream.range(0, rows).mapToDouble(Math::sqrt).sum();
                    return System.currentTimeMillis() - start;
                };
                stage.add(partitions.get(i).submit(bill));
            }
            List<Long> millis = new ArrayList<>();
            for (Future<Long> partition : stage) millis.add(partition.get());
            System.out.println("partitions done at " + millis + " ms");
        }
    }
}
