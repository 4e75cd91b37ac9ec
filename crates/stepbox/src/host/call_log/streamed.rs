//! How a recording holds a response that was read in pieces.
//!
//! The request's entry has the whole body, and each read has only the length of its piece. So a secret that was split
//! between pieces is still found and masked, and a stub can be made from that one entry.

use std::collections::HashMap;

use super::recorded_call::{Body, RecordedCall};
use crate::host::open_response;
use crate::json::{Json, from_text};

/// `request` as it was before responses could be streamed, so that the recordings of that time match it.
pub(super) fn without_stream_flag(request: Json) -> Json {
    let endings = [r#","stream":true}"#, r#", "stream": true}"#];
    let start = endings.iter().find_map(|ending| request.get().strip_suffix(ending));
    start.map(|start| from_text(format!("{start}}}"))).unwrap_or(request)
}

/// For each streamed response, the positions of its request and then of its reads.
pub(super) fn streamed_responses(calls: &[RecordedCall]) -> impl Iterator<Item = Vec<usize>> + use<> {
    let mut responses: HashMap<u64, Vec<usize>> = HashMap::new();
    for (position, call) in calls.iter().enumerate() {
        match (call.field("kind").as_str(), &call.reply) {
            ("http", Some(Ok((head, _)))) => {
                responses.extend(open_response(head).map(|number| (number, vec![position])))
            }
            ("http_read", _) => {
                if let Some(positions) = call.number("response").and_then(|number| responses.get_mut(&number)) {
                    positions.push(position);
                }
            }
            _ => {}
        }
    }
    responses.into_values()
}

pub(super) fn join_pieces(calls: &mut [RecordedCall]) {
    for positions in streamed_responses(calls) {
        let mut whole = Vec::new();
        for position in &positions {
            let call = &mut calls[*position];
            if let Some(Ok((_, body))) = &mut call.reply {
                let piece = std::mem::replace(body, Body::of(&[])).bytes();
                call.piece_bytes = Some(piece.len());
                whole.extend_from_slice(&piece);
            }
        }
        if let Some(Ok((_, body))) = &mut calls[positions[0]].reply {
            *body = Body::of(&whole);
        }
    }
}

/// Masking may have changed the body's length, so the last piece has whatever is left.
pub(super) fn split_into_pieces(calls: &mut [RecordedCall]) {
    for mut positions in streamed_responses(calls) {
        let Some(Ok((_, whole))) = &calls[positions[0]].reply else { continue };
        let mut rest = whole.bytes();
        positions.retain(|position| calls[*position].piece_bytes.is_some());
        for (index, position) in positions.iter().enumerate() {
            let call = &mut calls[*position];
            let length = call.piece_bytes.filter(|_| index + 1 < positions.len()).unwrap_or(usize::MAX);
            if let Some(Ok((_, body))) = &mut call.reply {
                *body = Body::of(&rest.split_to(length.min(rest.len())));
            }
        }
    }
}
