//! As convoy.c. With "rwlock" one worker writes too; with "idle" they park or read a channel.
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::SeqCst};
use std::sync::{mpsc, Mutex, RwLock};
use std::thread;
use std::time::{Duration, Instant};

static CACHE_MUTEX: Mutex<()> = Mutex::new(());
static CACHE_RWLOCK: RwLock<()> = RwLock::new(());
static WAITED_NS: AtomicU64 = AtomicU64::new(0);
static IS_DONE: AtomicBool = AtomicBool::new(false);

fn nap(ms: u64) {
    thread::sleep(Duration::from_millis(ms));
}

#[inline(never)]
fn access(mode: &str, writes: bool, hold_ms: u64) {
    let start = Instant::now();
    let _guards = (
        (mode == "mutex").then(|| CACHE_MUTEX.lock()),
        (mode == "rwlock" && writes).then(|| CACHE_RWLOCK.write()),
        (mode == "rwlock" && !writes).then(|| CACHE_RWLOCK.read()),
    );
    if mode != "idle" {
        WAITED_NS.fetch_add(start.elapsed().as_nanos() as u64, SeqCst);
    }
    nap(hold_ms);
}

fn main() {
    let mode = &std::env::args().nth(1).unwrap();
    let named = |name: &str| thread::Builder::new().name(name.into());
    let (jobs, queue) = mpsc::channel();
    thread::scope(|scope| {
        for worker in 0..if mode == "idle" { 0 } else { 3 } {
            named("worker").spawn_scoped(scope, move || while !IS_DONE.load(SeqCst) {
                access(mode, worker == 0, 0);
                nap(7);
            }).unwrap();
        }
        named("receiver").spawn(move || for () in queue {}).unwrap();
        let parker = named("parker").spawn(|| loop { thread::park() }).unwrap();
        named("refresher").spawn_scoped(scope, move || {
            for _ in 0..10 {
                access(mode, true, 50);
                jobs.send(()).unwrap();
                parker.thread().unpark();
                nap(15);
            }
            IS_DONE.store(true, SeqCst);
        }).unwrap();
    });
    println!("{}", WAITED_NS.load(SeqCst));
}
