//! The side that starts a helper and waits for it.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use crate::protocol::{
    Bounds, DONE, JOB_VARIABLE, Job, OUT_OF_TIME, READY, Stopped, read_bytes, write_bytes, write_number,
};

/// Names a `stepbox` command to use as the helper, for hosts whose own program cannot be executed again.
const PROGRAM_VARIABLE: &str = "STEPBOX_HELPER";

/// Blocks until a helper has done `job` on `input`, or has met a bound.
pub fn run(job: &'static Job, bounds: Bounds, input: &[u8]) -> Result<Vec<u8>, Stopped> {
    std::hint::black_box(job.constructor);
    // Writing to a socket, unlike a pipe, cannot end the host with SIGPIPE.
    let (mut socket, other_end) = UnixStream::pair().map_err(Stopped::Failed)?;
    let mut helper = command(job, other_end).and_then(|mut command| command.spawn()).map_err(not_started)?;
    let mut greeting = [0; READY.len()];
    if socket.read_exact(&mut greeting).is_err() || greeting != READY {
        let _ = helper.kill().and_then(|()| helper.wait());
        return Err(not_started(io::Error::other("this program cannot be executed again as one")));
    }
    let answer = exchange(&mut socket, bounds, input);
    drop(socket);
    // A host that ignores SIGCHLD leaves no status to collect.
    let signal = helper.wait().ok().and_then(|status| status.signal());
    match (answer, signal) {
        (Ok(Some(output)), _) => Ok(output),
        (Ok(None), _) => Err(Stopped::OutOfTime),
        (Err(_), Some(libc::SIGSEGV | libc::SIGBUS)) => Err(Stopped::OutOfStack),
        (Err(_), Some(libc::SIGABRT) | None) => Err(Stopped::OutOfMemory),
        (Err(_), Some(signal)) => Err(Stopped::Failed(io::Error::other(format!("its process got signal {signal}")))),
    }
}

/// `None` if the helper ran out of time.
fn exchange(socket: &mut UnixStream, bounds: Bounds, input: &[u8]) -> io::Result<Option<Vec<u8>>> {
    write_number(socket, bounds.cpu_time.as_micros() as u64)?;
    write_number(socket, bounds.memory)?;
    write_bytes(socket, input).and_then(|()| socket.flush())?;
    let mut tag = [0];
    socket.read_exact(&mut tag)?;
    match tag {
        [DONE] => read_bytes(socket).map(Some),
        [OUT_OF_TIME] => Ok(None),
        _ => Err(io::ErrorKind::InvalidData.into()),
    }
}

fn not_started(cause: io::Error) -> Stopped {
    let advice = format!("set {PROGRAM_VARIABLE} to the path of a stepbox command of this version");
    Stopped::Failed(io::Error::other(format!("cannot start a helper process: {cause}; {advice}")))
}

fn command(job: &Job, socket: UnixStream) -> io::Result<Command> {
    let named = std::env::var_os(PROGRAM_VARIABLE).filter(|program| !program.is_empty());
    let library = LIBRARY.as_ref().filter(|_| named.is_none());
    let mut command = Command::new(named.map_or_else(own_program, |program| Ok(program.into()))?);
    // The host's environment may hold secrets. Should no job take over, the argument makes the program stop.
    command.env_clear().env(JOB_VARIABLE, job.name).arg("--stepbox-helper");
    command.envs(std::env::var_os("LD_LIBRARY_PATH").map(|folders| ("LD_LIBRARY_PATH", folders)));
    command.stdin(OwnedFd::from(socket.try_clone()?)).stdout(OwnedFd::from(socket)).stderr(Stdio::null());
    if let Some((path, file)) = library {
        if cfg!(target_os = "linux") {
            // By its descriptor, since LD_PRELOAD cannot hold a path with a space, and the file may be replaced.
            command.stderr(file.try_clone()?).env("LD_PRELOAD", "/proc/self/fd/2");
        } else {
            command.env("DYLD_INSERT_LIBRARIES", path);
        }
    }
    Ok(command)
}

/// On Linux this is still the running program after an upgrade has replaced its file.
fn own_program() -> io::Result<PathBuf> {
    if cfg!(target_os = "linux") { Ok("/proc/self/exe".into()) } else { std::env::current_exe() }
}

/// The shared library that this code is in, unless it is in the program itself.
static LIBRARY: LazyLock<Option<(PathBuf, File)>> = LazyLock::new(|| {
    let path = object_of(run as *const ())?;
    let is_program = program_object().is_some_and(|program| program == path);
    if is_program { None } else { File::open(&path).ok().map(|file| (path, file)) }
});

/// The program, named as [`object_of`] names it.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "the auxiliary vector has no safe form")]
fn program_object() -> Option<PathBuf> {
    // SAFETY: `getauxval` has no preconditions.
    object_of(unsafe { libc::getauxval(libc::AT_PHDR) } as *const ())
}

#[cfg(not(target_os = "linux"))]
fn program_object() -> Option<PathBuf> {
    std::env::current_exe().ok()
}

/// The file that is mapped at `address`.
#[expect(unsafe_code, reason = "dladdr has no safe form")]
fn object_of(address: *const ()) -> Option<PathBuf> {
    // SAFETY: all zeroes is a valid `Dl_info`, and `dladdr` does not read from `address`. The name that it gives
    // lives as long as the object is loaded, which this code's own and the program are.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        let is_known = libc::dladdr(address.cast(), &raw mut info) != 0 && !info.dli_fname.is_null();
        is_known.then(|| OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes()).into())
    }
}

#[cfg(test)]
mod tests {
    use std::hint::black_box;
    use std::time::Duration;

    use super::*;

    fn recurse(depth: u64) -> u64 {
        if black_box(depth) == u64::MAX { 0 } else { black_box(recurse(depth + 1)) + 1 }
    }

    fn work(input: &[u8]) -> Vec<u8> {
        match input {
            b"loop" => while black_box(true) {},
            b"recurse" => drop(black_box(recurse(0))),
            b"allocate" => drop(black_box(vec![1_u8; 1 << 30])),
            b"sleep" => std::thread::sleep(Duration::from_secs(1)),
            _ => {}
        }
        input.iter().rev().copied().collect()
    }

    crate::job!(WORK, work);

    fn outcome(input: &str, cpu_time: Duration) -> Result<Vec<u8>, Stopped> {
        run(&WORK, Bounds { cpu_time, memory: 64 << 20 }, input.as_bytes())
    }

    #[test]
    fn each_bound_is_named() {
        let (short, long) = (Duration::from_millis(50), Duration::from_secs(600));
        assert!(matches!(outcome("loop", short), Err(Stopped::OutOfTime)));
        assert!(matches!(outcome("recurse", long), Err(Stopped::OutOfStack)));
        assert!(matches!(outcome("allocate", long), Err(Stopped::OutOfMemory)));
    }

    #[test]
    fn time_without_a_processor_does_not_count() {
        assert_eq!(outcome("sleep", Duration::from_millis(500)).unwrap(), b"peels");
    }
}
