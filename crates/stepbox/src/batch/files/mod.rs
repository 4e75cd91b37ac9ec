//! A batch from one file to another.

mod early_stop;
mod journal;
mod line;
mod options;
mod origin;
mod output;
mod places;
mod run;
mod summary;
mod table;
mod threads;

pub use self::options::BatchFiles;
pub use self::run::{Ending, FileBatch};
pub use self::summary::{BatchSummary, Progress};
