//! Compiling never changes an answer, and compiled code is bound by the same limits.

mod differential;
mod limits;
mod programs;

use stepbox::{Compile, Record, RunOptions, Step};

use crate::support::EXECUTOR;

async fn run(step: &Step, args: &str, compile: Compile, options: &RunOptions) -> Record {
    let mut options = options.clone();
    (options.compile, options.seed) = (compile, Some(1));
    // Only a prepared step is compiled soon enough for these tests to enter a loop in its middle.
    EXECUTOR.prepare(step, &options).await.unwrap().run(args, &options).await
}
