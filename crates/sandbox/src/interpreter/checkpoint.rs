//! A sandbox's memory, as the pages in which it differs from its image.

use std::os::unix::fs::FileExt;
use std::sync::{Arc, OnceLock};

use rustix::mm::{Advice, madvise};
use stepbox_guests::STACK_BYTES;

pub(super) const PAGE: usize = 4096;
/// The stack lies below, and is empty between turns.
const FIRST_PAGE: usize = STACK_BYTES as usize / PAGE;

pub(super) type Page = Arc<[u8; PAGE]>;

/// The memory of an image.
pub(super) struct Pristine {
    bytes: Vec<u8>,
    hash: OnceLock<blake3::Hash>,
}

impl Pristine {
    pub(super) fn of(memory: &[u8]) -> Self {
        Self { bytes: memory.to_vec(), hash: OnceLock::new() }
    }

    pub(super) fn size(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub(super) fn hash(&self) -> blake3::Hash {
        *self.hash.get_or_init(|| blake3::hash(&self.bytes))
    }

    fn page(&self, number: usize) -> &[u8; PAGE] {
        self.bytes.as_chunks().0.get(number).unwrap_or(&[0; PAGE])
    }
}

#[derive(Clone, Default)]
pub(super) struct Checkpoint {
    pub(super) memory_size: u64,
    /// By number, in order. Checkpoints share the pages that have not changed.
    pub(super) pages: Vec<(u32, Page)>,
}

impl Checkpoint {
    /// `memory` has come from `self`, and that from `pristine`.
    pub(super) fn next(&self, memory: &[u8], pristine: &Pristine) -> Self {
        let mut earlier = self.pages.iter().peekable();
        let mut pages = Vec::with_capacity(self.pages.len());
        for (number, page) in written_pages(memory).filter(|(number, _)| *number as usize >= FIRST_PAGE) {
            while earlier.next_if(|(other, _)| *other < number).is_some() {}
            match earlier.next_if(|(other, _)| *other == number) {
                Some((_, same)) if **same == *page => pages.push((number, same.clone())),
                _ if page == pristine.page(number as usize) => {}
                _ => pages.push((number, Arc::new(*page))),
            }
        }
        Self { memory_size: memory.len() as u64, pages }
    }

    /// Of a guest that was stopped in the middle, so with its stack. `None` if that takes more than `limit` bytes.
    pub(super) fn of_stopped(memory: &[u8], limit: usize) -> Option<Self> {
        let written: Vec<_> = written_pages(memory).collect();
        let copy = || written.iter().map(|(number, page)| (*number, Arc::new(**page))).collect();
        (written.len() * PAGE <= limit).then(|| Self { memory_size: memory.len() as u64, pages: copy() })
    }

    pub(super) fn size(&self) -> u64 {
        (self.pages.len() * PAGE) as u64
    }

    /// `memory` is that of the image, grown to `memory_size`.
    pub(super) fn write_to(&self, memory: &mut [u8]) {
        let (targets, _) = memory.as_chunks_mut::<PAGE>();
        for run in self.pages.chunk_by(|(one, _), (next, _)| one.checked_add(1) == Some(*next)) {
            let Some(targets) = targets.get_mut(run[0].0 as usize..).and_then(|rest| rest.get_mut(..run.len())) else {
                return;
            };
            populate(targets);
            targets.iter_mut().zip(run).for_each(|(target, (_, page))| *target = **page);
        }
    }
}

/// One call in place of a fault for each page. A kernel that refuses it takes the faults.
#[expect(unsafe_code, reason = "madvise")]
fn populate(pages: &mut [[u8; PAGE]]) {
    // SAFETY: the memory is borrowed for writing, and this advice leaves its content as it is.
    let _ = unsafe { madvise(pages.as_mut_ptr().cast(), size_of_val(pages), Advice::LinuxPopulateWrite) };
}

/// The pages that may have been written to: all, unless the kernel says which are still those of the image.
fn written_pages(memory: &[u8]) -> impl Iterator<Item = (u32, &[u8; PAGE])> {
    let host_page = rustix::param::page_size();
    let private = private_host_pages(memory, host_page);
    let is_private = move |number: u32| private.as_ref().is_none_or(|all| all[number as usize * PAGE / host_page]);
    (0..).zip(memory.as_chunks().0).filter(move |(number, _)| is_private(*number))
}

/// See `proc_pid_pagemap(5)`.
fn private_host_pages(memory: &[u8], host_page: usize) -> Option<Vec<bool>> {
    const PRESENT_OR_SWAPPED: u64 = 0b11 << 62;
    const OF_A_FILE: u64 = 1 << 61;
    let mut entries = vec![0; memory.len().div_ceil(host_page) * 8];
    let offset = memory.as_ptr().addr() / host_page * 8;
    std::fs::File::open("/proc/self/pagemap").ok()?.read_exact_at(&mut entries, offset as u64).ok()?;
    let entries = entries.as_chunks().0.iter().map(|entry| u64::from_ne_bytes(*entry));
    let private: Vec<_> = entries.map(|entry| entry & PRESENT_OR_SWAPPED != 0 && entry & OF_A_FILE == 0).collect();
    // The sandbox has written to the first page, so an emulator that only has the file shows here.
    (private.first() == Some(&true)).then_some(private)
}
