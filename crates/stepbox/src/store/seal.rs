//! Keeps secrets out of the database file, by encrypting each row in which one occurs.
//!
//! A sealed row is `⟦sealed:PATH:PATH⟧` and then, in base64, a nonce and the ChaCha20-Poly1305 ciphertext of the
//! row's JSON and of the secrets in it. JSON never starts that way, so no step can write one. The paths only tell
//! a person who looks into the database why the row is sealed.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};

use crate::json::to_json;
use crate::secrets::{Secret, Secrets};

const KEY_FILE: &str = "runs.key";
const OPENING: &str = "⟦sealed";
const CLOSING: char = '⟧';

/// The content of one JSON column.
pub(crate) struct Row {
    /// Exactly as it was written.
    pub(crate) json: String,
    /// The known secrets that occur in it, as they were then.
    pub(crate) secrets: Vec<Secret>,
    /// How its references start, if it has format 1.
    pub(super) marker: String,
}

impl Row {
    pub(crate) fn new(json: String, secrets: Vec<Secret>) -> Self {
        Self { json, secrets, marker: String::new() }
    }
}

pub(super) struct Sealer {
    folder: PathBuf,
    key: OnceLock<LessSafeKey>,
}

impl Sealer {
    pub(super) fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), key: OnceLock::new() }
    }

    fn key(&self) -> io::Result<&LessSafeKey> {
        if let Some(key) = self.key.get() {
            return Ok(key);
        }
        let bytes = std::fs::read(self.folder.join(KEY_FILE))?;
        let key = UnboundKey::new(&CHACHA20_POLY1305, &bytes)
            .map_err(|_| io::Error::other(format!("{KEY_FILE} is damaged")))?;
        Ok(self.key.get_or_init(|| LessSafeKey::new(key)))
    }

    /// The key is on the disk, whole, before any row depends on it. Of two processes that make one, the first wins.
    fn make_key(&self) -> io::Result<()> {
        let (mut bytes, mut file) = ([0; 32], tempfile::NamedTempFile::new_in(&self.folder)?);
        getrandom::fill(&mut bytes).map_err(io::Error::other)?;
        file.write_all(&bytes).and_then(|()| file.as_file().sync_all())?;
        match file.persist_noclobber(self.folder.join(KEY_FILE)) {
            Err(failure) if failure.error.kind() != io::ErrorKind::AlreadyExists => Err(failure.error),
            _ => std::fs::File::open(&self.folder)?.sync_all(),
        }
    }

    pub(super) fn seal(&self, Row { json, secrets, .. }: Row) -> io::Result<String> {
        let key = match self.key() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => self.make_key().and_then(|()| self.key()),
            found => found,
        }?;
        // A line break cannot occur in the second part, which is compact JSON.
        let mut bytes = json.into_bytes();
        bytes.push(b'\n');
        bytes.extend(to_json(&secrets).get().as_bytes());
        let mut nonce = [0; NONCE_LEN];
        getrandom::fill(&mut nonce).map_err(io::Error::other)?;
        key.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut bytes)
            .map_err(|_| io::Error::other("a row is too large to be sealed"))?;

        let paths: String = secrets.iter().flat_map(|secret| [":", &secret.path]).collect();
        let paths = Secrets::from_iter(secrets).mask(paths.replace(CLOSING, ""));
        let mut text = format!("{OPENING}{paths}{CLOSING}{}", BASE64_STANDARD.encode(nonce));
        BASE64_STANDARD.encode_string(bytes, &mut text);
        Ok(text)
    }

    /// Text that is not sealed is its own row.
    pub(super) fn open(&self, text: String) -> io::Result<Row> {
        let Some((_, encoded)) = text.strip_prefix(OPENING).and_then(|rest| rest.split_once(CLOSING)) else {
            return Ok(Row::new(text, Vec::new()));
        };
        let unreadable = |cause: &dyn std::fmt::Display| {
            io::Error::other(format!(
                "a row holds a secret, and opens only with the {KEY_FILE} that sealed it: {cause}"
            ))
        };
        let key = self.key().map_err(|cause| unreadable(&cause))?;
        let open = || {
            let mut bytes = BASE64_STANDARD.decode(encoded).ok()?;
            let nonce = Nonce::assume_unique_for_key(*bytes.first_chunk()?);
            let length = key.open_within(nonce, Aad::empty(), &mut bytes, NONCE_LEN..).ok()?.len();
            let end = bytes[..length].iter().rposition(|byte| *byte == b'\n')?;
            let secrets = serde_json::from_slice(&bytes[end..length]).ok()?;
            bytes.truncate(end);
            Some(Row::new(String::from_utf8(bytes).ok()?, secrets))
        };
        open().ok_or_else(|| unreadable(&"this is another key, or the row is damaged"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_opens_whole_with_its_own_key_and_with_no_other() {
        let (own, other) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let row = || Row::new("[\n\"a hunter2\"]".to_owned(), vec![Secret::undisclosed("f/hunter2", "hunter2")]);
        let sealed = Sealer::new(own.path()).seal(row()).unwrap();
        assert!(sealed.starts_with("⟦sealed:f/***⟧"), "{sealed}");
        let opened = Sealer::new(own.path()).open(sealed.clone()).unwrap();
        assert_eq!((opened.json, &*opened.secrets[0].value), (row().json, "hunter2"));

        let stranger = Sealer::new(other.path());
        assert!(stranger.open(sealed.clone()).is_err_and(|error| error.to_string().contains("runs.key")));
        stranger.seal(row()).unwrap();
        assert!(stranger.open(sealed).is_err_and(|error| error.to_string().contains("another key")));
    }
}
