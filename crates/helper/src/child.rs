//! The helper's side.

use std::io::{self, Write};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, setrlimit};

use crate::protocol::{DONE, JOB_VARIABLE, Job, OUT_OF_TIME, READY, STACK_BYTES, read_bytes, read_number, write_bytes};

/// Serves `job` and ends the process, if it was started for that. Otherwise does nothing.
pub fn serve_if_asked(job: &'static Job) {
    if std::env::var_os(JOB_VARIABLE).is_none_or(|name| name != job.name) {
        return;
    }
    let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| serve(job));
    let succeeded = worker.is_ok_and(|worker| matches!(worker.join(), Ok(Ok(()))));
    exit(i32::from(!succeeded));
}

fn serve(job: &Job) -> io::Result<()> {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    output.write_all(READY).and_then(|()| output.flush())?;
    let cpu_time = Duration::from_micros(read_number(&mut input)?);
    let memory = read_number(&mut input)?;
    let request = read_bytes(&mut input)?;

    // A limit that is lower already stays.
    let address_space = mapped_bytes().map(|mapped| mapped + memory);
    let _ = setrlimit(Resource::As, Rlimit { current: address_space, maximum: address_space });
    let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) });
    set_cpu_timer(cpu_time)?;
    let answer = (job.work)(&request);
    set_cpu_timer(Duration::ZERO)?;
    output.write_all(&[DONE])?;
    write_bytes(&mut output, &answer)
}

fn mapped_bytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmSize:"))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

/// Ends the process once it has computed for `time`. Zero stops the timer.
#[expect(unsafe_code, reason = "signal handlers and interval timers have no safe form")]
fn set_cpu_timer(time: Duration) -> io::Result<()> {
    extern "C" fn on_expiry(_signal: libc::c_int) {
        // SAFETY: `write` may be called from a signal handler, and the byte outlives the call.
        unsafe { libc::write(libc::STDOUT_FILENO, [OUT_OF_TIME].as_ptr().cast(), 1) };
        exit(1);
    }
    let timer = libc::itimerval {
        it_interval: libc::timeval { tv_sec: 0, tv_usec: 0 },
        it_value: libc::timeval { tv_sec: time.as_secs() as _, tv_usec: time.subsec_micros() as _ },
    };
    // SAFETY: the handler only writes and exits, and every pointer is to a value that lives through its call.
    let failed = unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigemptyset(&raw mut signals);
        // The host's thread may have had the signal blocked.
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const signals, std::ptr::null_mut());
        libc::signal(libc::SIGPROF, on_expiry as *const () as libc::sighandler_t);
        libc::setitimer(libc::ITIMER_PROF, &raw const timer, std::ptr::null_mut()) != 0
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

#[expect(unsafe_code, reason = "the program's own exit handlers must not run")]
fn exit(code: i32) -> ! {
    // SAFETY: `_exit` has no preconditions.
    unsafe { libc::_exit(code) }
}
