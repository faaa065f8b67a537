// A batch job with a thread for each partition. Its arguments are the partitions' sizes.
using System;
using System.Diagnostics;
using System.Threading;

static class Billing {
    static void Main(string[] sizes) {
        var clock = Stopwatch.StartNew();
        var done = new long[sizes.Length];
        var totals = new double[sizes.Length];
        var stage = new Barrier(sizes.Length, _ => {
            Console.WriteLine($"partitions done at {string.Join(" ", done)} ms");
            clock.Restart();
        });
        for (int i = 0; i < sizes.Length; i++) {
            int partition = i, rows = int.Parse(sizes[i]);
            new Thread(() => {
                while (true) {
                    for (int row = 0; row < rows; row++) totals[partition] += Math.Sqrt(row);
                    done[partition] = clock.ElapsedMilliseconds;
                    stage.SignalAndWait();
                }
            }) { Name = $"partition-{i}" }.Start();
        }
    }
}
