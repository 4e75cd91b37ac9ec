//! The body of a response. It is counted as it arrives, after decompression, whatever length was announced.

use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use stepbox_policy::Limit;

use super::compression::Pieces;
use super::scrubber::Scrubber;
use super::transfer::Transfer;
use crate::host::StepHost;
use crate::{ErrorKind, StepError};

/// Once this much has come, a step that reads a body as it arrives is given it.
const GATHERED_BYTES: usize = 1 << 20;

pub(super) struct Body {
    transfer: Transfer,
    pieces: Pieces,
    scrubber: Scrubber,
    is_success: bool,
    /// What has come since the step was last given any.
    gathered: Vec<u8>,
    /// How it ended, once it has.
    end: Option<Result<(), StepError>>,
    received: u64,
    delivered: u64,
    /// The greater of those two.
    charged: u64,
}

impl Body {
    pub(super) fn new(transfer: Transfer, pieces: Pieces, scrubber: Scrubber, is_success: bool) -> Self {
        let gathered = Vec::new();
        Self { transfer, pieces, scrubber, is_success, gathered, end: None, received: 0, delivered: 0, charged: 0 }
    }

    /// Whether all of it has come.
    pub(super) fn is_complete(&self) -> bool {
        matches!(self.end, Some(Ok(())))
    }

    /// Whether the step has been given all of it, at the length that it came with.
    pub(super) fn has_kept_its_length(&self) -> bool {
        self.is_complete() && self.delivered == self.received
    }

    /// Waits for all of it.
    pub(super) async fn whole(&mut self, host: &StepHost) -> Result<Bytes, StepError> {
        self.gather(host, usize::MAX).await;
        self.check_end()?;
        self.take(host)
    }

    /// Waits for no longer than `moment`. A passed limit fails the request, and other failures are left for a read.
    pub(super) async fn wait_briefly(&mut self, host: &StepHost, moment: Duration) -> Result<(), StepError> {
        let _ = tokio::time::timeout(moment, self.gather(host, GATHERED_BYTES)).await;
        match self.check_end() {
            Err(error) if error.kind != ErrorKind::Exception => Err(error),
            _ => Ok(()),
        }
    }

    /// Waits for more of it, and is empty only at the end. What came before a failure is given first.
    pub(super) async fn next_piece(&mut self, host: &StepHost) -> Result<Bytes, StepError> {
        loop {
            self.check_end()?;
            self.gather(host, 1).await;
            self.gather(host, GATHERED_BYTES).now_or_never();
            let piece = self.take(host)?;
            if !piece.is_empty() || self.is_complete() {
                return Ok(piece);
            }
        }
    }

    /// What has come and may be given to the step.
    pub(super) fn take(&mut self, host: &StepHost) -> Result<Bytes, StepError> {
        let (gathered, is_last) = (std::mem::take(&mut self.gathered), self.is_complete());
        let piece = self.scrubber.scrub(gathered, is_last, host.job.limits.max_body.saturating_sub(self.delivered));
        let piece = piece.ok_or_else(|| host.job.limits.exceeded(Limit::Body))?;
        self.delivered += piece.len() as u64;
        self.charge_up_to(host, self.delivered)?;
        Ok(piece.into())
    }

    fn check_end(&self) -> Result<(), StepError> {
        self.end.clone().unwrap_or(Ok(()))
    }

    /// Nothing is lost if the future is dropped.
    async fn gather(&mut self, host: &StepHost, enough: usize) {
        while self.end.is_none() && self.gathered.len() < enough {
            self.end = match self.transfer.next_piece(&mut self.pieces).await {
                Ok(Some(piece)) => self.add(host, &piece).err().map(Err),
                Ok(None) => Some(Ok(())),
                Err(error) => Some(Err(error)),
            };
        }
    }

    fn add(&mut self, host: &StepHost, piece: &[u8]) -> Result<(), StepError> {
        self.received += piece.len() as u64;
        if self.received > host.job.limits.max_body {
            return Err(host.job.limits.exceeded(Limit::Body));
        }
        self.charge_up_to(host, self.received)?;
        if let Some(listener) = host.listener.as_ref().filter(|_| self.is_success) {
            listener(piece);
        }
        self.gathered.extend_from_slice(piece);
        Ok(())
    }

    fn charge_up_to(&mut self, host: &StepHost, total: u64) -> Result<(), StepError> {
        if total <= self.charged {
            return Ok(());
        }
        let growth = total - std::mem::replace(&mut self.charged, total);
        host.charge(growth as usize)
    }
}
