//! Takes bound secrets out of a body that comes in pieces, with the same outcome as if it had come whole.

use super::bound_secrets::{BASIC, BoundSecrets, is_base64};

/// When more than this is held back, it is searched again only once it has doubled, to keep the work linear.
const LONG_HOLD: usize = 16 << 10;

pub(super) struct Scrubber {
    secrets: BoundSecrets,
    /// What may be `Basic` credentials that have not ended.
    open_credentials: Vec<u8>,
    /// What lies before that, and may end in the start of a secret.
    open_text: Vec<u8>,
    next_search_at: usize,
}

/// How much of `bytes` lies before any `Basic` credentials that more bytes could continue.
fn before_open_credentials(bytes: &[u8]) -> usize {
    let token = bytes.iter().rposition(|byte| !is_base64(char::from(*byte))).map_or(0, |last| last + 1);
    if bytes[..token].ends_with(BASIC.as_bytes()) {
        return token - BASIC.len();
    }
    bytes.len() - (1..BASIC.len()).find(|length| bytes.ends_with(&BASIC.as_bytes()[..*length])).unwrap_or(0)
}

impl Scrubber {
    pub(super) fn new(secrets: BoundSecrets) -> Self {
        Self { secrets, open_credentials: Vec::new(), open_text: Vec::new(), next_search_at: 0 }
    }

    fn held(&self) -> usize {
        self.open_credentials.len() + self.open_text.len()
    }

    /// What may be delivered now that `piece` has come, or `None` if that would be longer than `limit`.
    pub(super) fn scrub(&mut self, mut piece: Vec<u8>, is_last: bool, limit: u64) -> Option<Vec<u8>> {
        if self.secrets.is_empty() {
            return Some(piece);
        }
        self.open_credentials.append(&mut piece);
        if !is_last && self.held() < self.next_search_at {
            return Some(Vec::new());
        }
        let bytes = &mut self.open_credentials;
        let open = bytes.split_off(if is_last { bytes.len() } else { before_open_credentials(bytes) });
        self.open_text.extend(self.secrets.remove_from_all_credentials(&std::mem::replace(bytes, open)));

        let (text, all) = (&mut self.open_text, self.secrets.all());
        let open = text.split_off(if is_last { text.len() } else { all.settled_length(text) });
        let scrubbed =
            all.replace_in_bytes(&std::mem::replace(text, open), usize::try_from(limit).unwrap_or(usize::MAX));
        self.next_search_at = if self.held() > LONG_HOLD { 2 * self.held() } else { 0 };
        scrubbed
    }
}

#[cfg(test)]
mod tests {
    use base64::Engine;
    use base64::prelude::BASE64_STANDARD;

    use super::*;
    use crate::secrets::placeholder;

    const SECRETS: [(&str, &str); 3] = [("f/a/one", "abcabcab"), ("f/a/two", "cab-é-z"), ("f/a/pem", "top\nend\nx")];

    fn scrubber() -> Scrubber {
        Scrubber::new(BoundSecrets::only_to_remove(&SECRETS))
    }

    fn scrub(scrubber: &mut Scrubber, piece: &[u8], is_last: bool) -> Vec<u8> {
        scrubber.scrub(piece.to_vec(), is_last, u64::MAX).unwrap()
    }

    #[test]
    fn where_a_body_is_split_makes_no_difference() {
        let credentials = format!("Basic {}", BASE64_STANDARD.encode("me:abcabcab"));
        let words = ["abc", "ab", "cab-é-z", "top\n", "end\n", "x", "\n", " ", "Basic ", "Basic", "B", &credentials];
        let mut random = blake3::Hasher::new().update(b"seed").finalize_xof();
        let (mut split, mut masked) = (scrubber(), 0);
        for _ in 0..2000 {
            let mut choices = [0; 64];
            random.fill(&mut choices);
            let body: String = choices[..40].iter().map(|choice| words[usize::from(*choice) % words.len()]).collect();
            let (mut rest, mut delivered) = (body.as_bytes(), Vec::new());
            for length in choices[40..].iter().cycle().take(100) {
                let (piece, later) = rest.split_at(rest.len().min(usize::from(length % 9)));
                delivered.extend(scrub(&mut split, piece, false));
                rest = later;
            }
            delivered.extend(scrub(&mut split, rest, true));
            let whole = split.secrets.remove(&body);
            masked += usize::from(whole != body);
            assert_eq!(String::from_utf8(delivered).unwrap(), whole, "{body:?}");
        }
        assert!(masked > 1000);
    }

    #[test]
    fn a_whole_line_is_not_held_back() {
        let delivered = scrub(&mut scrubber(), b"data: abcabcab\n\ndata: abc", false);
        assert_eq!(delivered, format!("data: {}\n\n", placeholder("f/a/one")).as_bytes());
    }

    #[test]
    fn how_much_is_held_back_does_not_tell_whether_a_guess_starts_a_secret() {
        let delivered = |guess: &str| scrub(&mut scrubber(), format!("{}{guess}", ".".repeat(100)).as_bytes(), false);
        assert_eq!(delivered("abca"), delivered("abcq"));
        assert!(!delivered("abca").is_empty());
    }
}
