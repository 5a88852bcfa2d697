//! A proxy that puts distance between a client and the API server.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::{Arc, LazyLock, mpsc};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use cfn_eks_contract_tests::SANDBOX;

pub const ROUND_TRIP: Duration = Duration::from_millis(20);

/// In bytes. What closes a connection is shorter, and nobody waits for it.
const SHORTEST_ANSWER: usize = 100;

static DEEPEST: AtomicU64 = AtomicU64::new(0);

pub static DISTANT_URL: LazyLock<String> = LazyLock::new(|| {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}", listener.local_addr().unwrap());
    spawn(move || {
        for client in listener.incoming().flatten() {
            spawn(move || {
                // TCP's own handshake.
                sleep(ROUND_TRIP);
                let server =
                    TcpStream::connect(SANDBOX.control_plane.url.trim_start_matches("https://")).unwrap();
                let (from, to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
                // What one side sends is as deep in the exchange as the deepest that it has received.
                let [at_client, at_server] = [(); 2].map(|()| Arc::new(AtomicU64::new(0)));
                let (sent, arrived) = (Arc::clone(&at_client), Arc::clone(&at_server));
                spawn(move || carry(from, to, |_| sent.load(SeqCst) + 1, arrived));
                carry(server, client, |length| note_depth(at_server.load(SeqCst), length), at_client);
            });
        }
    });
    url
});

/// The longest chain of questions and answers on any connection since the last call, without TLS's handshake.
pub fn take_round_trips() -> u64 {
    DEEPEST.swap(0, SeqCst).saturating_sub(1)
}

fn note_depth(depth: u64, length: usize) -> u64 {
    if length >= SHORTEST_ANSWER {
        DEEPEST.fetch_max(depth, SeqCst);
    }
    depth
}

fn carry(mut from: TcpStream, mut to: TcpStream, depth: impl Fn(usize) -> u64, arrived: Arc<AtomicU64>) {
    let (sender, in_flight) = mpsc::channel::<(Instant, u64, Vec<u8>)>();
    to.set_nodelay(true).unwrap();
    spawn(move || {
        for (due, depth, bytes) in in_flight {
            sleep(due.saturating_duration_since(Instant::now()));
            arrived.fetch_max(depth, SeqCst);
            to.write_all(&bytes).ok();
        }
        to.shutdown(Shutdown::Write).ok();
    });
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        sender.send((Instant::now() + ROUND_TRIP / 2, depth(length), buffer[..length].to_vec())).ok();
    }
}
