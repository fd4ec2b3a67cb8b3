//! A stand-in for the network between two workers, which can record, stall, alter and cut.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::Duration;

pub struct Relay {
    pub address: SocketAddr,
    pub wire: Arc<Wire>,
}

#[derive(Default)]
pub struct Wire {
    /// Every byte from the caller.
    pub recording: Mutex<Vec<u8>>,
    /// Passes nothing and closes nothing, as when a process is stopped.
    pub is_frozen: AtomicBool,
    pub is_slow: AtomicBool,
    pub alters: AtomicBool,
    /// Closes at the next bytes, as when a process is killed.
    pub is_cut: AtomicBool,
}

impl Relay {
    /// Passes one connection on to `callee`.
    pub fn to(callee: SocketAddr) -> Relay {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let relay = Relay { address: listener.local_addr().unwrap(), wire: Arc::default() };
        let wire = relay.wire.clone();
        spawn(move || {
            let (caller, callee) = (listener.accept().unwrap().0, TcpStream::connect(callee).unwrap());
            std::thread::scope(|scope| {
                scope.spawn(|| wire.pass(&caller, &callee, true));
                wire.pass(&callee, &caller, false);
            });
        });
        relay
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.wire.is_frozen.store(false, SeqCst);
    }
}

impl Wire {
    fn pass(&self, mut from: &TcpStream, mut to: &TcpStream, records: bool) {
        let mut buffer = vec![0; 1 << 16];
        loop {
            let count = from.read(&mut buffer).unwrap_or(0);
            while self.is_frozen.load(SeqCst) {
                sleep(Duration::from_millis(10));
            }
            if count == 0 || self.is_cut.load(SeqCst) {
                break;
            }
            if self.is_slow.load(SeqCst) {
                sleep(Duration::from_millis(10));
            }
            if records {
                self.recording.lock().unwrap().extend(&buffer[..count]);
            }
            buffer[count - 1] ^= u8::from(self.alters.load(SeqCst));
            if to.write_all(&buffer[..count]).is_err() {
                return;
            }
        }
        drop(to.shutdown(Shutdown::Write));
    }
}
