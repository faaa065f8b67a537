//! A thread-pool HTTP server on port 8080.
//!
//! usage: ledger WORKERS [reload | ship]
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::net::UnixStream;
use std::sync::mpsc::{channel, sync_channel, SyncSender};
use std::sync::{Arc, Mutex, RwLock};
use std::{env, fs::File, thread, time::Duration};

struct Ledger {
    rates: RwLock<usize>,
    events: SyncSender<Vec<u8>>,
}

fn spawn(name: &str, body: impl FnOnce() -> io::Result<()> + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(|| body().unwrap()).unwrap();
}

fn pay(millis: usize) -> io::Result<usize> {
    let mut backend = TcpStream::connect("127.0.0.1:9000")?;
    backend.write_all(format!("GET /wait/{millis} HTTP/1.0\r\n\r\n").as_bytes())?;
    backend.read_to_end(&mut Vec::new())
}

fn append(journal: &str, size: usize) -> io::Result<()> {
    let mut file = File::options().create(true).append(true).open(journal)?;
    file.write_all(&vec![b'x'; size])?;
    file.sync_all()
}

fn serve(mut client: &TcpStream, ledger: &Ledger) -> io::Result<()> {
    let lines = BufReader::new(client).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let request = head.first().ok_or(io::ErrorKind::UnexpectedEof)?;
    let words: Vec<_> = request.split([' ', '/']).collect();
    let n = words[3].parse().unwrap();
    let mut answer = n;
    match words[2] {
        "pay" => answer = pay(n)?,
        "convert" => answer *= *ledger.rates.read().unwrap(),
        "event" => ledger.events.send(vec![b'x'; n]).unwrap(),
        "commit" => append("/slow/ledger.journal", n)?,
        other => panic!("no route {other}"),
    }
    client.write_all(format!("HTTP/1.0 200 OK\r\n\r\n{answer}\n").as_bytes())
}

fn main() -> io::Result<()> {
    let args: Vec<_> = env::args().collect();
    let (events, outbox) = sync_channel(8);
    let ledger = Arc::new(Ledger { rates: RwLock::new(1), events });
    let (accepted, backlog) = channel();
    let backlog = Arc::new(Mutex::new(backlog));
    for i in 0..args[1].parse().unwrap() {
        let (ledger, backlog) = (ledger.clone(), backlog.clone());
        spawn(&format!("ledger-work-{i}"), move || loop {
            let client = backlog.lock().unwrap().recv().unwrap();
            serve(&client, &ledger).unwrap_or_else(|error| eprintln!("{error}"));
        });
    }
    match args.get(2).map(String::as_str) {
        Some("reload") => spawn("rates-reload", move || loop {
            thread::sleep(Duration::from_millis(700));
            let mut rates = ledger.rates.write().unwrap();
            *rates = pay(900)?;
        }),
        Some("ship") => spawn("event-writer", move || {
            let mut sink = UnixStream::connect("/run/sink")?;
            outbox.iter().try_for_each(|event| sink.write_all(&event))
        }),
        _ => {}
    }
    for client in TcpListener::bind("127.0.0.1:8080")?.incoming() {
        accepted.send(client?).unwrap();
    }
    Ok(())
}
