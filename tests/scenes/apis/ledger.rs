//! A ledger API with a thread for each connection.
use std::fs::File;
use std::io::{BufRead, BufReader, Result, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{sync_channel, SyncSender};
use std::sync::Mutex;
use std::thread::{sleep, Builder};
use std::time::Duration;

static ACCOUNTS: [Mutex<i64>; 2] = [Mutex::new(0), Mutex::new(0)];

fn transfer(from: usize, to: usize) {
    let mut source = ACCOUNTS[from].lock().unwrap();
    sleep(Duration::from_millis(20)); // The fraud check.
    *ACCOUNTS[to].lock().unwrap() += 1;
    *source -= 1;
}

fn serve(mut stream: &TcpStream, audit: SyncSender<u64>) -> Result<()> {
    let (mut path, mut keep_alive) = (String::new(), false);
    for line in BufReader::new(stream).lines() {
        let line = line?;
        if let Some(rest) = line.strip_prefix("GET /") {
            path = rest.split(' ').next().unwrap().into();
            keep_alive = rest.ends_with("HTTP/1.1");
        }
        if !line.is_empty() {
            continue;
        }
        match path.split_once('?').unwrap_or((&path, "")) {
            ("pay", _) => transfer(0, 1),
            ("refund", _) => transfer(1, 0),
            ("audit", ms) => audit.send(ms.parse().unwrap()).unwrap(),
            _ => {
                let mut receipt = File::create(format!("/slow/{}", stream.peer_addr()?.port()))?;
                receipt.write_all(&[b'r'; 2048])?;
                receipt.sync_all()?;
            }
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")?;
        if !keep_alive {
            break;
        }
    }
    Ok(())
}

fn main() -> Result<()> {
    let (audit, events) = sync_channel(8);
    Builder::new().name("audit-sink".into()).spawn(move || {
        for ms in events {
            sleep(Duration::from_millis(ms));
        }
    })?;
    for stream in TcpListener::bind("127.0.0.1:8000")?.incoming() {
        let (stream, audit) = (stream?, audit.clone());
        Builder::new().name("ledger-conn".into()).spawn(move || serve(&stream, audit))?;
    }
    Ok(())
}
