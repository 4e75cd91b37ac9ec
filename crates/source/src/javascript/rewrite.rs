//! Changes code so that every line keeps its number, and notes how the columns have moved.

use std::borrow::Cow;

use oxc_span::Span;

use crate::source_map::{Insertion, Position};

pub(super) struct Rewrite {
    code: Vec<u8>,
    /// Each before the byte at this offset.
    insertions: Vec<(u32, Cow<'static, str>)>,
}

impl Rewrite {
    pub(super) fn of(code: &str) -> Self {
        Self { code: code.into(), insertions: Vec::new() }
    }

    /// Texts at one offset stand in the order in which they were given. None may hold a line break.
    pub(super) fn insert(&mut self, offset: u32, text: impl Into<Cow<'static, str>>) {
        self.insertions.push((offset, text.into()));
    }

    pub(super) fn surround(&mut self, span: Span, before: &'static str, after: &'static str) {
        self.insert(span.start, before);
        self.insert(span.end, after);
    }

    /// Puts spaces in the place of `span`.
    pub(super) fn blank(&mut self, span: Span) {
        for byte in self.code[span.start as usize..span.end as usize].iter_mut().filter(|byte| **byte != b'\n') {
            *byte = b' ';
        }
    }

    pub(super) fn finish(mut self) -> (String, Vec<Insertion>) {
        self.insertions.sort_by_key(|(offset, _)| *offset);
        let (mut rewritten, mut insertions) = (Vec::with_capacity(self.code.len()), Vec::new());
        let (mut copied, mut line, mut line_start) = (0, 1, 0);
        for (offset, text) in self.insertions {
            for byte in &self.code[copied..offset as usize] {
                rewritten.push(*byte);
                if *byte == b'\n' {
                    line += 1;
                    line_start = rewritten.len();
                }
            }
            copied = offset as usize;
            let at = Position { line, column: (rewritten.len() - line_start + 1) as u32 };
            insertions.push(Insertion { at, length: text.len() as u32 });
            rewritten.extend_from_slice(text.as_bytes());
        }
        rewritten.extend_from_slice(&self.code[copied..]);
        (String::from_utf8_lossy(&rewritten).into_owned(), insertions)
    }
}
