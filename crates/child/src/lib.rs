//! Runs work that has no limits of its own, and cannot be cancelled, where it can be killed.
//!
//! A library has no executable of its own to start, so the child is a fork that never executes one.
//! This crate is internal to stepbox and makes no promise of stability.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions, kill_process, setrlimit, waitpid};

/// The child's stack.
pub const STACK_BYTES: usize = 64 << 20;

/// What a child may use.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// Wall-clock time.
    pub time: Duration,
    /// Bytes beyond those that the parent has mapped.
    pub memory: u64,
}

/// Why a child gave no answer.
#[derive(Debug)]
pub enum Stopped {
    /// It was killed at its time bound.
    OutOfTime,
    /// It ran out of memory or stack, or panicked.
    Died,
    /// It could not be started.
    NotStarted(io::Error),
}

/// Blocks until `work` has given its bytes in a child, or has met a bound. `work` must only compute.
/// It is not called in this process.
pub fn run(bounds: Bounds, work: impl FnOnce() -> Vec<u8> + Send) -> Result<Vec<u8>, Stopped> {
    let (reader, writer) = io::pipe().map_err(Stopped::NotStarted)?;
    let child = std::thread::scope(|scope| {
        let forker = std::thread::Builder::new().stack_size(STACK_BYTES);
        forker.spawn_scoped(scope, || fork(work, bounds, writer))?.join().unwrap_or(Err(io::ErrorKind::Other.into()))
    });
    collect(reader, child.map_err(Stopped::NotStarted)?, bounds.time)
}

/// The child's whole message, if it sends one in time.
fn collect(mut reader: PipeReader, child: Pid, time: Duration) -> Result<Vec<u8>, Stopped> {
    let (sender, receiver) = mpsc::channel();
    // The length comes first, because another fork may hold the pipe open for a moment.
    std::thread::spawn(move || {
        let mut read = || {
            let (mut length, mut message) = ([0; 8], Vec::new());
            reader.read_exact(&mut length).ok()?;
            let length = u64::from_le_bytes(length);
            ((&mut reader).take(length).read_to_end(&mut message).ok()? as u64 == length).then_some(message)
        };
        sender.send(read())
    });
    let received = receiver.recv_timeout(time);
    // Neither can fail in a way that matters: the child is ours, and is gone afterwards.
    let _ = kill_process(child, Signal::KILL);
    let _ = waitpid(Some(child), WaitOptions::empty());
    received.map_err(|_| Stopped::OutOfTime)?.ok_or(Stopped::Died)
}

#[expect(unsafe_code, reason = "fork has no safe form")]
fn fork(work: impl FnOnce() -> Vec<u8>, bounds: Bounds, mut output: PipeWriter) -> io::Result<Pid> {
    let address_space = mapped_bytes().map(|mapped| mapped + bounds.memory);
    // SAFETY: the child only allocates, which the C library keeps working across a fork, computes,
    // and writes to its pipe. It never returns. A lock held by another thread can at worst make it
    // wait until it is killed.
    match unsafe { libc::fork() } {
        0 => {}
        child => return Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error),
    }
    let open_files = rustix::process::getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 12) as i32;
    for file in (0..open_files).filter(|file| *file != output.as_raw_fd()) {
        // SAFETY: nothing in the child uses the parent's files, and its sockets must not stay open.
        unsafe { libc::close(file) };
    }
    // The CPU limit ends a child whose parent has died. A limit that is already lower stays.
    for (resource, limit) in
        [(Resource::As, address_space), (Resource::Cpu, Some(bounds.time.as_secs() + 5)), (Resource::Core, Some(0))]
    {
        let _ = setrlimit(resource, Rlimit { current: limit, maximum: limit });
    }
    let send = |message: Vec<u8>| {
        output.write_all(&(message.len() as u64).to_le_bytes()).and_then(|()| output.write_all(&message)).ok()
    };
    let failed = catch_unwind(AssertUnwindSafe(work)).ok().and_then(send).is_none();
    // SAFETY: ends the child without running the parent's exit handlers.
    unsafe { libc::_exit(failed.into()) }
}

/// The pool has reserved terabytes, so the child's limit must start from what is mapped now.
fn mapped_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmSize:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}
