//! A register of laptops, with a thread for each connection.
//!
//! usage: assets PORT refresh|audit|reconcile

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::mpsc::{sync_channel, SyncSender};
use std::sync::{Mutex, RwLock};
use std::{env, path::Path, thread, time::Duration};

static ASSETS: RwLock<u64> = RwLock::new(0);
static OWNERS: Mutex<u64> = Mutex::new(0);

fn spawn(name: &str, work: impl FnOnce() + Send + 'static) {
    thread::Builder::new().name(name.into()).spawn(work).unwrap();
}

fn call_upstream(ms: u32) {
    let mut stream = TcpStream::connect("127.0.0.1:9000").unwrap();
    stream.write_all(format!("GET /{ms} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
    stream.read_to_end(&mut Vec::new()).unwrap();
}

fn serve(mut stream: &TcpStream, audit: Option<SyncSender<u64>>) {
    for _ in BufReader::new(stream).lines().map_while(Result::ok).filter(String::is_empty) {
        let record = {
            let owners = OWNERS.lock().unwrap();
            *owners + *ASSETS.read().unwrap()
        };
        if let Some(audit) = &audit {
            audit.send(record).unwrap();
        }
        let _ = stream.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nok\n");
    }
}

fn refresh() {
    loop {
        thread::sleep(Duration::from_millis(500));
        let mut assets = ASSETS.write().unwrap();
        call_upstream(1100);
        *assets += 1;
    }
}

/// Takes the locks in the opposite order to `serve`.
fn reconcile() {
    while !Path::new("/tmp/scene/reconcile").exists() {
        thread::sleep(Duration::from_millis(200));
    }
    let mut assets = ASSETS.write().unwrap();
    call_upstream(400);
    *assets += *OWNERS.lock().unwrap();
}

fn main() {
    let args: Vec<String> = env::args().collect();
    let mut audit = None;
    match args[2].as_str() {
        "refresh" => spawn("cmdb-refresh", refresh),
        "reconcile" => spawn("reconciler", reconcile),
        _ => {
            let (sender, records) = sync_channel(16);
            spawn("audit-writer", move || records.iter().for_each(|_| call_upstream(80)));
            audit = Some(sender);
        }
    }
    for stream in TcpListener::bind(format!("127.0.0.1:{}", args[1])).unwrap().incoming() {
        let audit = audit.clone();
        spawn("assets-conn", move || serve(&stream.unwrap(), audit));
    }
}
