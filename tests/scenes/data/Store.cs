// An in-memory store with a thread for each connection.
//
// usage: store ENTRIES GARBAGE_KB_PER_REQUEST [MILLISECONDS_BETWEEN_FORCED_COLLECTIONS]
using System;
using System.Net;
using System.Net.Sockets;
using System.Threading;

class Store {
    class Entry { public Entry Next; public int[] Value = new int[2]; }

    static readonly Entry[] buckets = new Entry[4096];

    static void Converse(Socket peer, int garbage) {
        var request = new byte[100];
        while (peer.Receive(request) > 0) {
            var page = new byte[garbage << 10];
            page[0] = (byte)'\n';
            peer.Send(page, 1, SocketFlags.None);
        }
    }

    static void Collect(int interval) {
        while (true) {
            Thread.Sleep(interval);
            GC.Collect();
        }
    }

    static void Main(string[] args) {
        for (int i = int.Parse(args[0]); i > 0; i--)
            buckets[i % buckets.Length] = new Entry { Next = buckets[i % buckets.Length] };
        if (args.Length > 2)
            new Thread(() => Collect(int.Parse(args[2]))) { Name = "store-cleaner" }.Start();
        var listener = new TcpListener(IPAddress.Loopback, 7000);
        listener.Start();
        while (true) {
            Socket peer = listener.AcceptSocket();
            new Thread(() => Converse(peer, int.Parse(args[1]))) { Name = "store-conn" }.Start();
        }
    }
}
