//! What the user hears of while a batch or a worker goes on.

/// Something that the user should hear of.
pub enum Notice<'a> {
    /// No worker has taken rows for a while.
    NoWorker,
    /// Something is wrong, but does not stop the work yet.
    Warning(&'a str),
}
