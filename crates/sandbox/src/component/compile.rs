//! Compiles a user's component in a child process.
//!
//! Cranelift has no limits of its own and cannot be cancelled, so it runs where it can be killed.
//! A library has no executable of its own to start, so the child is a fork that never executes one.

use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions, kill_process, setrlimit, waitpid};
use stepbox_policy::{ErrorKind, StepError, format_size};
use wasmtime::Engine;

use crate::artifacts::host_fault;
use crate::engine::{Layout, compiler_config};
use crate::text::cut;

/// The text format's parser recurses as deeply as its input nests.
const STACK_BYTES: usize = 64 << 20;

/// The first byte of the child's output.
const COMPILED: u8 = 0;
const INVALID: u8 = 1;
const CORE_MODULE: u8 = 2;

/// What one compilation may use.
#[derive(Clone, Copy)]
pub(super) struct Bounds {
    pub(super) time: Duration,
    pub(super) memory: u64,
}

/// Blocks until `source`, in the binary or text format, is compiled or has met a bound.
pub(super) fn in_child_process(source: &[u8], layout: Layout, bounds: Bounds) -> Result<Vec<u8>, StepError> {
    // Worker threads do not survive a fork.
    let engine = Engine::new(compiler_config(layout).parallel_compilation(false)).map_err(host_fault)?;
    let (reader, writer) = io::pipe().map_err(host_fault)?;
    let child = std::thread::scope(|scope| {
        let forker = std::thread::Builder::new().stack_size(STACK_BYTES);
        forker
            .spawn_scoped(scope, || fork_compiler(&engine, source, bounds, writer))?
            .join()
            .unwrap_or(Err(io::ErrorKind::Other.into()))
    });
    let child = child.map_err(|error| host_fault(format!("cannot start the compiler: {error}")))?;

    let (output, timed_out) = collect(reader, child, bounds.time);
    match output.as_deref().and_then(<[u8]>::split_first) {
        Some((&COMPILED, code)) => Ok(code.to_vec()),
        Some((&CORE_MODULE, _)) => Err(StepError::new(
            ErrorKind::Unsupported,
            "this is a core Wasm module, not a component; build for wasm32-wasip2, or wrap it with `wasm-tools component new`",
        )),
        Some((_, why)) => Err(StepError::new(
            ErrorKind::Syntax,
            cut(format!("this is not a valid component: {}", String::from_utf8_lossy(why))),
        )),
        None if timed_out => {
            let message =
                format!("compiling the component took more than {:?}; make it smaller or simpler", bounds.time);
            Err(StepError::new(ErrorKind::Timeout, message))
        }
        None => {
            let limit = format_size(bounds.memory);
            Err(StepError::new(
                ErrorKind::Memory,
                format!("compiling the component needs more than {limit}; make it smaller or simpler"),
            ))
        }
    }
}

/// The child's whole message, if it sent one in time, and whether the time ran out.
fn collect(mut reader: PipeReader, child: Pid, time: Duration) -> (Option<Vec<u8>>, bool) {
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
    let timed_out = received.is_err();
    (received.ok().flatten(), timed_out)
}

#[expect(unsafe_code, reason = "fork has no safe form")]
fn fork_compiler(engine: &Engine, source: &[u8], bounds: Bounds, mut output: PipeWriter) -> io::Result<Pid> {
    let address_space = mapped_bytes().map(|mapped| mapped + bounds.memory);
    // SAFETY: the child only allocates, which the C library keeps working across a fork, computes,
    // and writes to its pipe. It never returns. A lock held by another thread can at worst make it
    // wait until it is killed.
    match unsafe { libc::fork() } {
        0 => {}
        child => return Pid::from_raw(child.max(0)).ok_or_else(io::Error::last_os_error),
    }
    let open_files = rustix::process::getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX).min(1 << 16) as i32;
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
    let (tag, message) = catch_unwind(AssertUnwindSafe(|| compile(engine, source)))
        .unwrap_or_else(|_| (INVALID, b"the compiler cannot handle it".to_vec()));
    let parts: [&[u8]; 3] = [&(message.len() as u64 + 1).to_le_bytes(), &[tag], &message];
    let failed = parts.into_iter().try_for_each(|part| output.write_all(part)).is_err();
    // SAFETY: ends the child without running the parent's exit handlers.
    unsafe { libc::_exit(failed.into()) }
}

fn compile(engine: &Engine, source: &[u8]) -> (u8, Vec<u8>) {
    match wat::parse_bytes(source) {
        Ok(binary) if wasmparser::Parser::is_core_wasm(&binary) => (CORE_MODULE, Vec::new()),
        Ok(binary) => match engine.precompile_component(&binary) {
            Ok(code) => (COMPILED, code),
            Err(error) => (INVALID, format!("{error:#}").into_bytes()),
        },
        Err(error) => (INVALID, error.to_string().into_bytes()),
    }
}

/// The pool has reserved terabytes, so the child's limit must start from what is mapped now.
fn mapped_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmSize:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compile_large(time: Duration, memory: u64) -> ErrorKind {
        let function =
            format!("(func (param i32) {})", "(if (local.get 0) (then (call 0 (local.get 0))))".repeat(50_000));
        let source = format!("(component (core module {}))", function.repeat(8));
        in_child_process(source.as_bytes(), Layout::Roomy, Bounds { time, memory }).unwrap_err().kind
    }

    #[test]
    fn a_compilation_is_killed_at_its_time_bound() {
        assert_eq!(compile_large(Duration::from_millis(20), 4 << 30), ErrorKind::Timeout);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_compilation_ends_at_its_memory_bound() {
        assert_eq!(compile_large(Duration::from_secs(600), 1 << 20), ErrorKind::Memory);
    }
}
