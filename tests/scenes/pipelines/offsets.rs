//! A store of consumers' offsets, on port 7000. Its checkpoint uploads with the table locked.
use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Mutex;
use std::thread::{self, Builder};
use std::time::Duration;

fn checkpoint(table: &Mutex<HashMap<String, u64>>) {
    let mut store = BufReader::new(TcpStream::connect("127.0.0.1:7100").unwrap());
    loop {
        thread::sleep(Duration::from_millis(400));
        let offsets = table.lock().unwrap();
        let snapshot = format!("{offsets:?}\n");
        store.get_mut().write_all(snapshot.as_bytes()).unwrap();
        store.read_line(&mut String::new()).unwrap();
    }
}

fn commit(table: &Mutex<HashMap<String, u64>>, mut peer: &TcpStream) {
    for topic in BufReader::new(peer).lines().map_while(Result::ok) {
        *table.lock().unwrap().entry(topic).or_default() += 1;
        peer.write_all(b"ok\n").unwrap();
    }
}

fn main() {
    let table = &*Box::leak(Box::default());
    let named = |name: &str| Builder::new().name(name.into());
    named("checkpoint").spawn(move || checkpoint(table)).unwrap();
    for peer in TcpListener::bind("127.0.0.1:7000").unwrap().incoming().flatten() {
        named("commit").spawn(move || commit(table, &peer)).unwrap();
    }
}
