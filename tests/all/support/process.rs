//! A command that runs in the background, and what it costs.

use std::collections::HashSet;
use std::fs::File;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, WaitId, WaitIdOptions, kill_process_group, waitid};

use super::Output;

/// Bounds a hang, and measures nothing.
const HANG: Duration = Duration::from_secs(300);
const POLL: Duration = Duration::from_millis(2);
/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);

#[derive(Clone, Copy, Debug)]
pub(crate) struct Cost {
    /// With that of the processes that it waited for.
    pub(crate) cpu: Duration,
    /// Its peak resident memory.
    pub(crate) peak_bytes: u64,
}

/// Leads a process group of its own, which is killed if the test fails first.
pub(crate) struct Process {
    child: Child,
    stdout: File,
    stderr: File,
}

/// Runs `command` to its end.
pub(crate) fn measure(command: &mut Command) -> (Output, Cost) {
    Process::start(command).finish()
}

impl Process {
    pub(crate) fn start(command: &mut Command) -> Self {
        let stdout = tempfile::tempfile().unwrap();
        let stderr = tempfile::tempfile().unwrap();
        command.stdin(Stdio::null()).stdout(stdout.try_clone().unwrap()).stderr(stderr.try_clone().unwrap());
        Self { child: command.process_group(0).spawn().unwrap(), stdout, stderr }
    }

    /// Sends `signal` to the process and its helpers.
    pub(crate) fn signal(&self, signal: Signal) {
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Stops the process and its helpers for a while, as a busy machine might.
    pub(crate) fn stall(&self, time: Duration) {
        self.signal(Signal::STOP);
        std::thread::sleep(time);
        self.signal(Signal::CONT);
    }

    #[track_caller]
    pub(crate) fn wait_until(&self, condition: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !condition(self) {
            assert!(!self.has_ended(), "the process ended too soon: {}", read(&self.stderr));
            assert!(started.elapsed() < HANG, "the process hangs");
            std::thread::sleep(POLL);
        }
    }

    /// Stalls once for each of its first `count` helpers, when that is well into its work.
    #[track_caller]
    pub(crate) fn stall_helpers(&self, count: usize, time: Duration) {
        let started = Instant::now();
        let mut stalled = HashSet::new();
        while stalled.len() < count && !self.has_ended() {
            assert!(started.elapsed() < HANG, "the process hangs");
            let is_new = self.busy_helper().is_some_and(|helper| stalled.insert(helper));
            if is_new { self.stall(time) } else { std::thread::sleep(POLL) }
        }
        assert!(!stalled.is_empty(), "the process started no helper: {}", read(&self.stderr));
    }

    fn busy_helper(&self) -> Option<String> {
        let threads = std::fs::read_dir(format!("/proc/{}/task", self.child.id())).ok()?;
        let lists = threads.flatten().flat_map(|thread| std::fs::read_to_string(thread.path().join("children")));
        let helpers: String = lists.collect();
        helpers.split_whitespace().find(|helper| cpu_of(helper) >= Some(5 * TICK)).map(str::to_owned)
    }

    pub(crate) fn cpu(&self) -> Duration {
        cpu_of(&self.child.id().to_string()).unwrap()
    }

    /// The peak is polled, because the one that `wait4` gives starts from the test process's own.
    pub(crate) fn finish(mut self) -> (Output, Cost) {
        let started = Instant::now();
        let mut peak_bytes = 0;
        while !self.has_ended() {
            assert!(started.elapsed() < HANG, "the process hangs");
            peak_bytes = self.peak_bytes().unwrap_or(peak_bytes);
            std::thread::sleep(POLL);
        }
        let cost = Cost { cpu: self.cpu(), peak_bytes };
        let code = self.child.wait().unwrap().code().unwrap_or(-1);
        (Output { code, stdout: read(&self.stdout), stderr: read(&self.stderr) }, cost)
    }

    fn peak_bytes(&self) -> Option<u64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:"))?.split_whitespace().next()?;
        Some(kibibytes.parse::<u64>().ok()? << 10)
    }

    /// Does not reap the process, so its times can still be read.
    fn has_ended(&self) -> bool {
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
        waitid(WaitId::Pid(Pid::from_child(&self.child)), options).unwrap().is_some()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            self.signal(Signal::KILL);
            let _ = self.child.wait();
        }
    }
}

fn cpu_of(process: &str) -> Option<Duration> {
    let stat = std::fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let (_, fields) = stat.rsplit_once(')')?;
    Some(TICK * fields.split_whitespace().skip(11).take(4).map(|ticks| ticks.parse::<u32>().unwrap()).sum())
}

fn read(mut file: &File) -> String {
    let mut text = String::new();
    file.rewind().unwrap();
    file.read_to_string(&mut text).unwrap();
    text
}
