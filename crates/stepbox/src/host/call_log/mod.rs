//! Writes down the calls of one sandbox, or answers them from what was written.

mod recorded_call;
mod streamed;

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};
use stepbox_policy::json::fields;
use stepbox_sandbox::{ChangeLog, ClockLog, MountAction, MountChange, Timeline};

use self::recorded_call::Body;
pub(crate) use self::recorded_call::RecordedCall;
use self::streamed::{join_pieces, split_into_pieces, streamed_responses, without_stream_flag};
use super::Response;
use crate::json::{Json, same};
use crate::secrets::{Mask, Secrets};
use crate::tasks::locked;
use crate::{ErrorKind, Files, StepError};

/// How much of one step's calls is kept.
const MAX_RECORDED_BYTES: usize = 16 << 20;

/// Everything that came into one sandbox, other than its arguments, seed and mounted files.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Recording {
    time: Timeline,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) calls: Vec<RecordedCall>,
    /// Those that the caller handed in.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<(String, Body)>,
    /// What it did to its mounts, which a replay must not find done.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) mount_changes: Vec<MountChange>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    overflowed: bool,
}

impl Mask for Recording {
    fn mask(&mut self, secrets: &Secrets) {
        for (path, content) in &mut self.files {
            path.mask(secrets);
            content.mask(secrets);
        }
        for change in &mut self.mount_changes {
            change.path.mask(secrets);
            if let MountAction::MovedFrom(path) = &mut change.action {
                path.mask(secrets);
            }
        }
        for call in &mut self.calls {
            call.request.mask(secrets);
            call.body.mask(secrets);
            match &mut call.reply {
                Some(Ok((value, body))) => {
                    value.mask(secrets);
                    body.mask(secrets);
                }
                Some(Err(error)) => error.mask(secrets),
                None => {}
            }
        }
    }
}

impl Recording {
    pub(crate) fn is_whole(&self) -> bool {
        !self.overflowed && !self.time.overflowed
    }

    /// The files that the run started with.
    pub(crate) fn files(&self) -> Files {
        let mut files = Files::default();
        for (path, content) in &self.files {
            // Masking may have made two names clash.
            let _ = files.add(path, content.bytes());
        }
        files
    }

    /// The paths of the resources that were read.
    pub(crate) fn resources_read(&self) -> impl Iterator<Item = String> {
        let is_read = |call: &&RecordedCall| matches!(call.reply, Some(Ok(_))) && call.field("kind") == "get_resource";
        self.calls.iter().filter(is_read).map(|call| call.field("path"))
    }

    pub(crate) fn denials(&self) -> usize {
        self.calls
            .iter()
            .filter(|call| matches!(&call.reply, Some(Err(error)) if error.kind == ErrorKind::Denied))
            .count()
    }

    pub(crate) fn has_connections(&self) -> bool {
        self.calls.iter().any(|call| matches!(call.reply, Some(Ok(_))) && call.field("kind") == "tcp_connect")
    }

    /// The calls as if no response had been read in pieces: a request has the failure of any of its reads.
    pub(crate) fn into_whole_calls(self) -> Vec<RecordedCall> {
        let mut calls = self.calls;
        for positions in streamed_responses(&calls) {
            let failure = match positions.last().and_then(|last| calls[*last].reply.as_ref()) {
                Some(Err(error)) => Some(error.clone()),
                Some(Ok((value, _))) if fields(value.get()).any(|(key, value)| key == "done" && value == "true") => {
                    None
                }
                _ => self.overflowed.then(not_recorded),
            };
            if let Some(failure) = failure {
                calls[positions[0]].reply = Some(Err(failure));
            }
        }
        calls
    }

    pub(crate) fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    /// About the memory that it takes.
    pub(crate) fn size(&self) -> usize {
        let of_call = |call: &RecordedCall| {
            let reply = match &call.reply {
                Some(Ok((value, body))) => value.get().len() + body.size(),
                Some(Err(error)) => error.message.len() + error.stack.as_ref().map_or(0, |stack| stack.len()),
                None => 0,
            };
            size_of::<RecordedCall>() + call.request.get().len() + call.body.size() + reply
        };
        let of_changes: usize = self.mount_changes.iter().map(MountChange::size).sum();
        self.time.size() + of_changes + self.calls.iter().map(of_call).sum::<usize>()
    }
}

pub(crate) struct CallLog {
    pub(crate) clock_log: Arc<ClockLog>,
    /// Only for a stored run. A session records its mounts in full.
    pub(crate) change_log: Option<Arc<ChangeLog>>,
    purpose: Purpose,
    most_bytes: usize,
    /// In playing, the functions of the Windmill client that the host was asked about.
    client_calls: BTreeSet<String>,
    state: Mutex<LogState>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Writing,
    Playing,
    /// For code that is trusted less than the recorded code.
    PlayingToStranger,
}

#[derive(Default)]
struct LogState {
    /// In playing, a call is taken out when it has been made.
    calls: Vec<Option<RecordedCall>>,
    /// In playing, it is made when a call first differs.
    index: Option<CallIndex>,
    files: Vec<(String, Body)>,
    bytes: usize,
    made: usize,
    divergence: Option<Divergence>,
}

/// The first call that is not the recorded one.
pub(crate) struct Divergence {
    /// From 1.
    pub(crate) number: usize,
    pub(crate) recorded: Json,
    pub(crate) replayed: Json,
}

/// What a call log has to do with one call.
pub(super) enum Logged {
    No,
    /// Its response is to be written at this position.
    At(usize),
    Answered(Result<Response, StepError>),
    /// In the recording it got no response.
    Unanswered,
}

impl CallLog {
    pub(crate) fn writing() -> Arc<Self> {
        Self::for_writing(MAX_RECORDED_BYTES, Some(Arc::default()))
    }

    pub(crate) fn writing_up_to(most_bytes: usize) -> Arc<Self> {
        Self::for_writing(most_bytes, None)
    }

    fn for_writing(most_bytes: usize, change_log: Option<Arc<ChangeLog>>) -> Arc<Self> {
        let clock_log = Arc::new(ClockLog::new(None));
        let client_calls = BTreeSet::new();
        Arc::new(Self {
            clock_log,
            change_log,
            purpose: Purpose::Writing,
            most_bytes,
            client_calls,
            state: Mutex::default(),
        })
    }

    pub(crate) fn note_files(&self, files: &Files) {
        let mut state = locked(&self.state);
        for (path, content) in files.iter() {
            state.bytes += path.len() + Body::cost(content);
            if state.bytes <= self.most_bytes {
                state.files.push((path.to_owned(), Body::of(content)));
            }
        }
    }

    pub(crate) fn playing(Recording { time, mut calls, .. }: Recording, to_stranger: bool) -> Arc<Self> {
        split_into_pieces(&mut calls);
        let of_client = calls.iter().filter(|call| call.field("kind") == "client");
        let client_calls = of_client.map(|call| call.field("name")).collect();
        let state = LogState { calls: calls.into_iter().map(Some).collect(), ..LogState::default() };
        let purpose = if to_stranger { Purpose::PlayingToStranger } else { Purpose::Playing };
        Arc::new(Self {
            clock_log: Arc::new(ClockLog::new(Some(time))),
            change_log: None,
            purpose,
            most_bytes: usize::MAX,
            client_calls,
            state: state.into(),
        })
    }

    pub(crate) fn is_playing(&self) -> bool {
        self.purpose != Purpose::Writing
    }

    pub(super) fn client_calls(&self) -> &BTreeSet<String> {
        &self.client_calls
    }

    pub(super) fn is_strangers(&self) -> bool {
        self.purpose == Purpose::PlayingToStranger
    }

    /// `request` is JSON.
    pub(super) fn begin(&self, request: &[u8], body: &[u8]) -> Logged {
        let mut state = locked(&self.state);
        state.bytes += request.len() + Body::cost(body);
        if state.bytes > self.most_bytes {
            return Logged::No;
        }
        let call = RecordedCall {
            request: without_stream_flag(serde_json::from_slice(request).unwrap_or_default()),
            body: Body::of(body),
            reply: None,
            piece_bytes: None,
        };
        if self.is_playing() {
            return state.play(&call);
        }
        state.calls.push(Some(call));
        Logged::At(state.calls.len() - 1)
    }

    pub(super) fn end(&self, position: usize, response: &Result<Response, StepError>) {
        let mut state = locked(&self.state);
        state.bytes += match response {
            Ok(Response { value, body }) => value.get().len() + Body::cost(body),
            Err(error) => error.message.len() + error.stack.as_ref().map_or(0, |stack| stack.len()),
        };
        let kept = match response {
            _ if state.bytes > self.most_bytes => Err(not_recorded()),
            Ok(Response { value, body }) => Ok((value.clone(), Body::of(body))),
            Err(error) => Err(error.clone()),
        };
        if let Some(Some(call)) = state.calls.get_mut(position) {
            call.reply = Some(kept);
        }
    }

    pub(crate) fn recording(&self) -> Recording {
        let LogState { calls, files, bytes, .. } = std::mem::take(&mut *locked(&self.state));
        let mut calls: Vec<_> = calls.into_iter().flatten().collect();
        join_pieces(&mut calls);
        let mount_changes = self.change_log.as_ref().map(|log| log.take()).unwrap_or_default();
        Recording { time: self.clock_log.take(), calls, files, mount_changes, overflowed: bytes > self.most_bytes }
    }

    /// After playing: the first call that differed, or that was not made.
    pub(crate) fn divergence(&self) -> Option<Divergence> {
        let LogState { calls, divergence, .. } = std::mem::take(&mut *locked(&self.state));
        let unmade = |(position, call): (usize, Option<RecordedCall>)| {
            Some(Divergence { number: position + 1, recorded: call?.shown(), replayed: Json::default() })
        };
        divergence.or_else(|| calls.into_iter().enumerate().find_map(unmade))
    }
}

fn not_recorded() -> StepError {
    StepError::new(ErrorKind::Denied, "this call is not in the recording, and a replay reaches nothing outside")
        .named("NotRecorded")
}

impl LogState {
    fn play(&mut self, call: &RecordedCall) -> Logged {
        let is_same =
            |recorded: &RecordedCall| recorded.body == call.body && same(recorded.request.get(), call.request.get());
        let (turn, expected) = (self.made, self.calls.get(self.made).and_then(Option::as_ref));
        self.made += 1;
        // After a difference the turn means nothing: all receives of a socket look the same, and must keep their order.
        let position = if self.divergence.is_none() && expected.is_some_and(is_same) {
            Some(turn)
        } else {
            self.divergence.get_or_insert_with(|| Divergence {
                number: turn + 1,
                recorded: expected.map(RecordedCall::shown).unwrap_or_default(),
                replayed: call.shown(),
            });
            self.index.get_or_insert_with(|| CallIndex::of(&self.calls)).find_alike(call, &self.calls)
        };
        match position.and_then(|position| self.calls[position].take()).map(|recorded| recorded.reply) {
            Some(Some(reply)) => Logged::Answered(reply.map(|(value, body)| Response { value, body: body.bytes() })),
            Some(None) => Logged::Unanswered,
            None => Logged::Answered(Err(not_recorded())),
        }
    }
}

/// The positions of recorded calls, earliest first. A socket's operations are too many to search through.
#[derive(Default)]
struct CallIndex {
    by_digest: HashMap<blake3::Hash, VecDeque<usize>>,
    by_destination: HashMap<String, VecDeque<usize>>,
}

impl CallIndex {
    fn of(calls: &[Option<RecordedCall>]) -> Self {
        let mut index = Self::default();
        for (position, call) in calls.iter().enumerate() {
            let Some(call) = call else { continue };
            index.by_digest.entry(call.digest()).or_default().push_back(position);
            index.by_destination.entry(call.destination()).or_default().push_back(position);
        }
        index
    }

    /// A call that differs gets the response of one like it, so that the replay shows what follows.
    fn find_alike(&mut self, call: &RecordedCall, calls: &[Option<RecordedCall>]) -> Option<usize> {
        let first_unmade = |positions: &mut VecDeque<usize>| {
            std::iter::from_fn(|| positions.pop_front()).find(|position| calls[*position].is_some())
        };
        let exact = self.by_digest.get_mut(&call.digest()).and_then(first_unmade);
        exact.or_else(|| self.by_destination.get_mut(&call.destination()).and_then(first_unmade))
    }
}
