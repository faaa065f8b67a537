// An HttpListener service on port 8080, which answers GET /ROUTE/NUMBER.
//
// usage: Orders.exe WORKERS [CATALOG_SIZE [REFRESH_MILLISECONDS]]
using System;
using System.Collections.Concurrent;
using System.Collections.Generic;
using System.IO;
using System.Net;
using System.Net.Sockets;
using System.Text;
using System.Threading;

static class Orders {
    static readonly object Prices = new object(), Accounts = new object(), Stock = new object();
    static readonly Dictionary<int, string[]> Catalog = new Dictionary<int, string[]>();
    static readonly byte[][] Uploads = new byte[16][];
    static int uploaded;

    static void Call(int port, int millis) {
        using (var backend = new TcpClient()) {
            backend.Connect(IPAddress.Loopback, port);
            backend.Client.Send(Encoding.ASCII.GetBytes($"GET /wait/{millis} HTTP/1.0\r\n\r\n"));
            new StreamReader(backend.GetStream()).ReadToEnd();
        }
    }

    static void CallWithRetries(int port, int backoffMillis) {
        for (int attempt = 0; attempt < 3; attempt++) {
            try {
                Call(port, 2);
                return;
            } catch (SocketException) {
                Thread.Sleep(backoffMillis << attempt);
            }
        }
        Call(9000, 2);
    }

    static void Book(object first, object second, int millis) {
        lock (first) {
            Call(9000, millis);
            lock (second) Call(9000, 1);
        }
    }

    static void Handle(string route, int n) {
        switch (route) {
            case "pay": Call(9000, n); break;
            case "recommend": CallWithRetries(9001, n); break;
            case "price": lock (Prices) Catalog.ContainsKey(n); break;
            case "log": Console.Error.WriteLine(new string('x', n)); break;
            case "upload": Uploads[Interlocked.Increment(ref uploaded) % Uploads.Length] = new byte[n << 10]; break;
            case "trim": GC.Collect(n); break;
            case "buy": Book(Accounts, Stock, n); break;
            case "refund": Book(Stock, Accounts, n); break;
            default: throw new ArgumentException(route);
        }
    }

    static void Repeat(string name, Action body) {
        new Thread(() => { while (true) body(); }) { Name = name }.Start();
    }

    static void Main(string[] args) {
        int[] numbers = Array.ConvertAll(args, int.Parse);
        if (numbers.Length > 1) {
            var tags = new[] { "new", "sale" };
            for (int i = 0; i < numbers[1]; i++) Catalog[i] = new[] { tags[i % 2], new string('x', 4) };
        }
        if (numbers.Length > 2) {
            Repeat("price-refresh", () => {
                Thread.Sleep(800);
                lock (Prices) Call(9000, numbers[2]);
            });
        }
        var backlog = new BlockingCollection<HttpListenerContext>();
        for (int i = 0; i < numbers[0]; i++) {
            Repeat($"orders-{i}", () => {
                var context = backlog.Take();
                string[] words = context.Request.RawUrl.Split('/');
                Handle(words[1], int.Parse(words[2]));
                context.Response.ContentLength64 = 0;
                context.Response.Close();
            });
        }
        var listener = new HttpListener { Prefixes = { "http://127.0.0.1:8080/" } };
        listener.Start();
        while (true) backlog.Add(listener.GetContext());
    }
}
