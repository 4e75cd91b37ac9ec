//! Reading and writing block, so each has a thread of its own.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use futures::{Stream, StreamExt, stream};
use stepbox_rows::InputRow;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc, oneshot};

use super::line::Finished;
use super::output::Output;

const ROWS_AHEAD: usize = 1024;
/// For the arguments of rows that have not started, and for the cells of rows that are not written.
const ARGS_BYTES: usize = 16 << 20;
const CELLS_BYTES: usize = 64 << 20;
/// Smaller texts need no counting, since the number of rows is bounded too.
const COUNTED_BYTES: usize = 4 << 10;

/// A row that holds its share of the room for cells until it is dropped.
pub(super) struct ReadRow {
    pub(super) index: u64,
    pub(super) row: InputRow,
    _share: Option<OwnedSemaphorePermit>,
}

/// Reads `rows` a little ahead of whoever takes them. `None` is their end, which a reader that has failed never gives.
pub(super) fn read_ahead(
    rows: impl Iterator<Item = (u64, InputRow)> + Send + 'static,
) -> impl Stream<Item = Option<ReadRow>> + Send {
    let (sender, receiver) = mpsc::channel(ROWS_AHEAD);
    let runtime = tokio::runtime::Handle::current();
    std::thread::spawn(move || {
        let [for_args, for_cells] = [ARGS_BYTES, CELLS_BYTES].map(|bytes| Arc::new(Semaphore::new(bytes)));
        let take = |room: &Arc<Semaphore>, bytes: usize| {
            let share =
                (bytes > COUNTED_BYTES).then(|| room.clone().acquire_many_owned(bytes.min(ARGS_BYTES) as u32))?;
            runtime.block_on(share).ok()
        };
        for (index, row) in rows {
            let copied = row.kept.iter().chain(&row.cells).map(String::len).sum();
            let (args_share, _share) =
                (take(&for_args, row.args.as_ref().map_or(0, String::len)), take(&for_cells, copied));
            if sender.blocking_send((Some(ReadRow { index, row, _share }), args_share)).is_err() {
                return;
            }
        }
        let _ = sender.blocking_send((None, None));
    });
    // Taking many at once wakes the reader once, not once for each row.
    let batches = stream::unfold(receiver, |mut receiver| async move {
        let mut rows = Vec::new();
        (receiver.recv_many(&mut rows, ROWS_AHEAD).await > 0).then(|| (stream::iter(rows), receiver))
    });
    batches.flatten().map(|(row, _share)| row)
}

/// Dropping it leaves the output as a resume needs it.
pub(super) struct Writer {
    /// `None` asks for the end.
    sender: mpsc::Sender<Option<Vec<Finished>>>,
    ended: oneshot::Receiver<Result<()>>,
}

fn write_all(mut output: Output, receiver: &mut mpsc::Receiver<Option<Vec<Finished>>>) -> Result<()> {
    while let Some(rows) = receiver.blocking_recv() {
        let Some(rows) = rows else { return output.finish() };
        rows.into_iter().try_for_each(|row| output.write(row))?;
        output.flush()?;
    }
    Ok(())
}

impl Writer {
    pub(super) fn start(output: Output) -> Self {
        let ((sender, mut receiver), (end, ended)) = (mpsc::channel(2), oneshot::channel());
        std::thread::spawn(move || end.send(write_all(output, &mut receiver)).is_ok());
        Self { sender, ended }
    }

    pub(super) async fn write(&self, rows: Vec<Finished>) {
        let _ = self.sender.send(Some(rows)).await;
    }

    /// Returns when writing has failed. [`Self::finish`] then says why.
    pub(super) async fn has_failed(&self) {
        self.sender.closed().await;
    }

    pub(super) async fn finish(self) -> Result<()> {
        let _ = self.sender.send(None).await;
        self.ended.await.unwrap_or_else(|_| Err(anyhow!("the writer has failed; the disk may be full")))
    }
}
