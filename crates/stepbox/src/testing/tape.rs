//! Writes down the calls of one sandbox, or answers them from what was written.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use stepbox_sandbox::{Timeline, Track};

use crate::door::Reply;
use crate::json::Json;
use crate::{ErrorKind, StepError, locked};

/// How much of one step's calls is kept.
const MAX_RECORDED_BYTES: usize = 16 << 20;

/// Everything that came into one sandbox, other than its arguments, seed and files.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Recording {
    time: Timeline,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) calls: Vec<RecordedCall>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    overflowed: bool,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RecordedCall {
    pub(crate) request: Value,
    body: Body,
    /// `None` if the step did not wait for it.
    pub(crate) reply: Option<Result<(Json, Body), StepError>>,
}

/// Bytes as a string, in which secrets can be found.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Body {
    Text(String),
    Binary { latin1: String },
}

impl Body {
    fn of(bytes: &[u8]) -> Self {
        let binary = |_| Self::Binary { latin1: bytes.iter().copied().map(char::from).collect() };
        str::from_utf8(bytes).map_or_else(binary, |text| Self::Text(text.to_owned()))
    }

    pub(crate) fn bytes(&self) -> Bytes {
        match self {
            Self::Text(text) => text.clone().into(),
            Self::Binary { latin1 } => latin1.chars().map(|character| character as u8).collect(),
        }
    }
}

impl Recording {
    pub(crate) fn is_whole(&self) -> bool {
        !self.overflowed && !self.time.overflowed
    }
}

impl RecordedCall {
    /// The request with its body, for a person to compare.
    fn shown(&self) -> Value {
        let mut shown = self.request.clone();
        if let (Some(fields), Body::Text(text) | Body::Binary { latin1: text }) = (shown.as_object_mut(), &self.body) {
            fields.retain(|_, value| !value.is_null());
            fields.extend((!text.is_empty()).then(|| ("body".to_owned(), text.as_str().into())));
        }
        shown
    }

    /// Whether the two go to the same place, whatever they send.
    fn resembles(&self, other: &Self) -> bool {
        ["kind", "method", "url", "name", "path"].iter().all(|key| self.request[key] == other.request[key])
    }
}

pub(crate) struct Tape {
    pub(crate) track: Arc<Track>,
    is_playing: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// In playing, a call is taken out when it has been made.
    calls: Vec<Option<RecordedCall>>,
    bytes: usize,
    made: usize,
    divergence: Option<Divergence>,
}

/// The first call that is not the recorded one.
pub(crate) struct Divergence {
    /// From 1.
    pub(crate) number: usize,
    pub(crate) recorded: Value,
    pub(crate) replayed: Value,
}

/// What a tape has to do with one call.
pub(crate) enum Taped {
    No,
    /// Its reply is to be written at this position.
    At(usize),
    Answered(Result<Reply, StepError>),
    /// In the recording it got no reply.
    Unanswered,
}

impl Tape {
    /// Plays `recording`, or without one writes a new one.
    pub(crate) fn new(recording: Option<Recording>) -> Arc<Self> {
        let (time, calls) = recording.map(|recording| (recording.time, recording.calls)).unzip();
        let state = State { calls: calls.into_iter().flatten().map(Some).collect(), ..State::default() };
        Arc::new(Self { is_playing: time.is_some(), track: Arc::new(Track::new(time)), state: state.into() })
    }

    pub(crate) fn begin(&self, request: &[u8], body: &Bytes) -> Taped {
        let mut state = locked(&self.state);
        state.bytes += request.len() + body.len();
        if !self.is_playing && state.bytes > MAX_RECORDED_BYTES {
            return Taped::No;
        }
        let call = RecordedCall {
            request: serde_json::from_slice(request).unwrap_or_default(),
            body: Body::of(body),
            reply: None,
        };
        if self.is_playing {
            return state.play(&call);
        }
        state.calls.push(Some(call));
        Taped::At(state.calls.len() - 1)
    }

    pub(crate) fn end(&self, position: usize, reply: &Result<Reply, StepError>) {
        let mut state = locked(&self.state);
        state.bytes += reply.as_ref().map_or(0, |(value, body)| value.get().len() + body.len());
        let kept = match reply {
            _ if state.bytes > MAX_RECORDED_BYTES => Err(not_recorded()),
            Ok((value, body)) => Ok((value.clone(), Body::of(body))),
            Err(error) => Err(error.clone()),
        };
        if let Some(Some(call)) = state.calls.get_mut(position) {
            call.reply = Some(kept);
        }
    }

    pub(crate) fn recording(&self) -> Recording {
        let State { calls, bytes, .. } = std::mem::take(&mut *locked(&self.state));
        let calls = calls.into_iter().flatten().collect();
        Recording { time: self.track.take(), calls, overflowed: bytes > MAX_RECORDED_BYTES }
    }

    /// After playing: the first call that differed, or that was not made.
    pub(crate) fn divergence(&self) -> Option<Divergence> {
        let State { calls, divergence, .. } = std::mem::take(&mut *locked(&self.state));
        let unmade = |(position, call): (usize, Option<RecordedCall>)| {
            Some(Divergence { number: position + 1, recorded: call?.shown(), replayed: Value::Null })
        };
        divergence.or_else(|| calls.into_iter().enumerate().find_map(unmade))
    }
}

fn not_recorded() -> StepError {
    StepError::new(ErrorKind::Denied, "this call is not in the recording, and a replay reaches nothing outside")
        .named("NotRecorded")
}

impl State {
    /// A call that differs gets the reply of one like it, so that the replay shows what follows.
    fn play(&mut self, call: &RecordedCall) -> Taped {
        let is_same = |recorded: &RecordedCall| recorded.request == call.request && recorded.body == call.body;
        let (turn, expected) = (self.made, self.calls.get(self.made).and_then(Option::as_ref));
        self.made += 1;
        let position = if expected.is_some_and(is_same) {
            Some(turn)
        } else {
            let recorded = expected.map(RecordedCall::shown).unwrap_or_default();
            self.divergence.get_or_insert_with(|| Divergence { number: turn + 1, recorded, replayed: call.shown() });
            let find = |fits: &dyn Fn(&RecordedCall) -> bool| {
                self.calls.iter().position(|other| other.as_ref().is_some_and(fits))
            };
            find(&is_same).or_else(|| find(&|recorded| recorded.resembles(call)))
        };
        match position.and_then(|position| self.calls[position].take()).map(|recorded| recorded.reply) {
            Some(Some(reply)) => Taped::Answered(reply.map(|(value, body)| (value, body.bytes()))),
            Some(None) => Taped::Unanswered,
            None => Taped::Answered(Err(not_recorded())),
        }
    }
}
