//! Watches the quotes of CSV on its way to the parser, which takes a stray one without a word.

use std::collections::VecDeque;
use std::io::{self, Read};

/// Where the next byte lies.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    LineStart,
    AfterDelimiter,
    Plain,
    Quoted,
    /// After a quote that ends a cell, unless another follows.
    AfterQuote,
    /// After that, and some spaces.
    Closed,
}

/// Makes every line end in `\n`, notes stray quotes, and ends a record that has grown too large.
pub(super) struct Watched {
    text: Box<dyn Read + Send>,
    delimiter: u8,
    /// The header has a space after each delimiter, so such a space is no part of a cell.
    is_padded: bool,
    place: Place,
    after_return: bool,
    position: u64,
    /// Where text follows the quote that ends a cell.
    strays: VecDeque<u64>,
    since_record: u64,
    max_record: u64,
    pub(super) has_ended: bool,
}

impl Watched {
    pub(super) fn new(text: Box<dyn Read + Send>, delimiter: u8, is_padded: bool, max_record: u64) -> Self {
        Self {
            text,
            delimiter,
            is_padded,
            place: Place::LineStart,
            after_return: false,
            position: 0,
            strays: VecDeque::new(),
            since_record: 0,
            max_record,
            has_ended: false,
        }
    }

    pub(super) fn begin_record(&mut self) {
        self.since_record = 0;
    }

    /// Whether the record that ends at `end` has a stray quote. Ask for each record in turn.
    pub(super) fn has_stray_before(&mut self, end: u64) -> bool {
        let count = self.strays.partition_point(|position| *position < end);
        self.strays.drain(..count).len() > 0
    }

    pub(super) fn ends_inside_quotes(&self) -> bool {
        self.has_ended && self.place == Place::Quoted
    }

    /// What the parser gets for `byte`.
    fn pass(&mut self, byte: u8) -> Option<u8> {
        let ends_return = std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n';
        if ends_return || (self.is_padded && (self.place, byte) == (Place::AfterDelimiter, b' ')) {
            return None;
        }
        let byte = if byte == b'\r' { b'\n' } else { byte };
        self.place = match (self.place, byte) {
            (Place::Quoted, b'"') => Place::AfterQuote,
            (Place::Quoted, _) | (Place::LineStart | Place::AfterDelimiter | Place::AfterQuote, b'"') => Place::Quoted,
            (_, b'\n') => Place::LineStart,
            _ if byte == self.delimiter => Place::AfterDelimiter,
            (Place::AfterQuote | Place::Closed, b' ') => Place::Closed,
            (Place::AfterQuote | Place::Closed, _) => {
                self.strays.push_back(self.position);
                Place::Plain
            }
            _ => Place::Plain,
        };
        self.position += 1;
        Some(byte)
    }
}

impl Read for Watched {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.since_record > self.max_record.saturating_add(buffer.len() as u64) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let mut length = 0;
        while length == 0 {
            let read = self.text.read(buffer)?;
            if read == 0 {
                break;
            }
            for at in 0..read {
                if let Some(byte) = self.pass(buffer[at]) {
                    buffer[length] = byte;
                    length += 1;
                }
            }
        }
        self.since_record += length as u64;
        self.has_ended = length == 0;
        Ok(length)
    }
}
