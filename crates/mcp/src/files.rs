//! The files that code has written, as content of a reply and as resources. They are kept for a while.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rmcp::model::{ContentBlock, Resource, ResourceContents};
use stepbox::OutputFile;
use url::Url;

/// Of one reply. The record lists them all.
const MOST_FILES: usize = 50;
/// As base64, this is the most that models' providers take.
const MAX_IMAGE_BYTES: u64 = 3_750_000;
/// A client may put text into its model's context.
const MAX_EMBEDDED_TEXT_BYTES: u64 = 64 << 10;
const MAX_EMBEDDED_BYTES: u64 = 1 << 20;
const MAX_REPLY_BYTES: u64 = 8 << 20;
const KEPT_BYTES: u64 = 256 << 20;
const KEPT_FILES: usize = 1000;

/// What the images that models can read begin with.
const SIGNATURES: [(&str, &[u8]); 4] =
    [("image/png", b"\x89PNG"), ("image/jpeg", b"\xff\xd8\xff"), ("image/gif", b"GIF8"), ("image/webp", b"RIFF")];

#[derive(Default)]
pub(crate) struct KeptFiles(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// With their URIs, the oldest first.
    files: VecDeque<(String, OutputFile)>,
    replies: u64,
    bytes: u64,
}

fn uri_of(reply: u64, path: &str) -> Option<String> {
    let mut uri = Url::parse(&format!("stepbox://files/{reply}")).ok()?;
    uri.path_segments_mut().ok()?.extend(path.split('/'));
    Some(uri.into())
}

/// One that is not what its name says would make a provider refuse the whole conversation.
fn is_image(file: &OutputFile) -> bool {
    SIGNATURES.iter().any(|(media_type, start)| file.media_type == *media_type && file.content().starts_with(start))
}

fn text_of(file: &OutputFile) -> Option<&str> {
    str::from_utf8(file.content()).ok().filter(|text| !text.contains('\0'))
}

fn contents(uri: &str, file: &OutputFile) -> ResourceContents {
    let contents = match text_of(file) {
        Some(text) => ResourceContents::text(text, uri),
        None => ResourceContents::blob(BASE64_STANDARD.encode(file.content()), uri),
    };
    contents.with_mime_type(&file.media_type)
}

fn link(uri: &str, file: &OutputFile) -> Resource {
    Resource::new(uri, &file.path).with_mime_type(&file.media_type).with_size(file.size)
}

impl KeptFiles {
    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Keeps the first of `files`, and gives each as an image, as a resource or, if it is large, as a link to one.
    pub(crate) fn blocks(&self, files: &[OutputFile]) -> Vec<ContentBlock> {
        let mut room = MAX_REPLY_BYTES;
        let mut block = |(uri, file): (String, &OutputFile)| {
            let most = match is_image(file) {
                true => MAX_IMAGE_BYTES,
                false if text_of(file).is_some() => MAX_EMBEDDED_TEXT_BYTES,
                false => MAX_EMBEDDED_BYTES,
            };
            if file.size > most.min(room) {
                return ContentBlock::resource_link(link(&uri, file));
            }
            room -= file.size;
            match is_image(file) {
                true => ContentBlock::image(BASE64_STANDARD.encode(file.content()), &file.media_type),
                false => ContentBlock::resource(contents(&uri, file)),
            }
        };
        self.keep(&files[..files.len().min(MOST_FILES)]).into_iter().map(&mut block).collect()
    }

    fn keep<'a>(&self, files: &'a [OutputFile]) -> Vec<(String, &'a OutputFile)> {
        let kept = &mut *self.kept();
        kept.replies += u64::from(!files.is_empty());
        kept.bytes += files.iter().map(|file| file.size).sum::<u64>();
        while (kept.bytes > KEPT_BYTES || kept.files.len() + files.len() > KEPT_FILES)
            && let Some((_, old)) = kept.files.pop_front()
        {
            kept.bytes -= old.size;
        }
        let named: Vec<_> = files.iter().filter_map(|file| Some((uri_of(kept.replies, &file.path)?, file))).collect();
        kept.files.extend(named.iter().map(|(uri, file)| (uri.clone(), (*file).clone())));
        named
    }

    pub(crate) fn list(&self) -> Vec<Resource> {
        self.kept().files.iter().rev().map(|(uri, file)| link(uri, file)).collect()
    }

    pub(crate) fn read(&self, uri: &str) -> Option<ResourceContents> {
        let file = self.kept().files.iter().find(|(own, _)| own == uri)?.1.clone();
        Some(contents(uri, &file))
    }
}
