//! What the two processes say to each other.
//!
//! The helper writes [`READY`]. Only then is it sent its bounds and its input, so that a program in which no
//! job took over never reads a step's source. It answers with [`DONE`] and its output, or with [`OUT_OF_TIME`].

use std::io::{self, Read, Write};
use std::time::Duration;

/// Names the job that a process is to serve.
pub(crate) const JOB_VARIABLE: &str = "STEPBOX_HELPER_JOB";

pub(crate) const READY: &[u8] = b"stepbox helper 1\n";
pub(crate) const DONE: u8 = b'D';
pub(crate) const OUT_OF_TIME: u8 = b'T';

/// The stack that a job runs on.
pub const STACK_BYTES: usize = 64 << 20;

/// Work that a helper can do. [`job!`](crate::job) defines one.
pub struct Job {
    /// Unique in the program, and different in each release.
    pub name: &'static str,
    /// It must only compute.
    pub work: fn(&[u8]) -> Vec<u8>,
    /// Referred to from here so that the linker keeps it.
    pub constructor: &'static extern "C" fn(),
}

/// What a helper may use.
#[derive(Clone, Copy)]
pub struct Bounds {
    /// Processor time, so that a busy machine refuses nothing that an idle one accepts.
    pub cpu_time: Duration,
    /// Bytes beyond those that it has mapped when the work begins.
    pub memory: u64,
}

/// Why a helper gave no answer.
#[derive(Debug)]
pub enum Stopped {
    /// It used up its processor time.
    OutOfTime,
    /// It overflowed its stack.
    OutOfStack,
    /// It ran out of memory, or failed in a way that cannot be told from that.
    OutOfMemory,
    /// It could not be started, or something else ended it.
    Failed(io::Error),
}

pub(crate) fn write_number(output: &mut impl Write, number: u64) -> io::Result<()> {
    output.write_all(&number.to_le_bytes())
}

pub(crate) fn read_number(input: &mut impl Read) -> io::Result<u64> {
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes).map(|()| u64::from_le_bytes(bytes))
}

/// The length comes first, because a fork in the host may hold the pipe open.
pub(crate) fn write_bytes(output: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    write_number(output, bytes.len() as u64)?;
    output.write_all(bytes).and_then(|()| output.flush())
}

pub(crate) fn read_bytes(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let (length, mut bytes) = (read_number(input)?, Vec::new());
    if input.take(length).read_to_end(&mut bytes)? as u64 == length {
        Ok(bytes)
    } else {
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}
