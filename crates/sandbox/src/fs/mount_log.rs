//! What a turn learnt from its mounts, so that it can be replayed without them and changes nothing again.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::{Content, Errno, File, Kind, Metadata, OpenOptions, Result, Volume};

/// As base64, so 16 MiB of files. Later answers of a turn are not kept, and a replay reads the folder as it is then.
const MAX_RECORDED_BYTES: usize = 22 << 20;
const OVERHEAD_BYTES: usize = 64;

/// The answers that the mounts of one turn gave.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct MountRecording {
    roots: BTreeSet<String>,
    /// By question, in the order in which it was asked.
    answers: BTreeMap<String, VecDeque<Box<RawValue>>>,
}

impl MountRecording {
    /// Whether the turn did not look at any file while it had mounts.
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// About the memory that it takes.
    pub fn size(&self) -> usize {
        let of_answers = |(question, answers): (&String, &VecDeque<Box<RawValue>>)| {
            question.len() + answers.iter().map(|answer| answer.get().len() + OVERHEAD_BYTES).sum::<usize>()
        };
        self.roots.iter().map(|root| root.len() + OVERHEAD_BYTES).chain(self.answers.iter().map(of_answers)).sum()
    }
}

/// A recording that is being written or played.
#[derive(Default)]
pub struct MountLog {
    playing: bool,
    recording: Mutex<MountRecording>,
    bytes: AtomicUsize,
    has_lacked_an_answer: AtomicBool,
}

impl MountLog {
    /// Plays `recorded`, or without one writes a new recording.
    pub fn new(recorded: Option<MountRecording>) -> Self {
        Self { playing: recorded.is_some(), recording: recorded.unwrap_or_default().into(), ..Self::default() }
    }

    /// Whether it answers from a recording.
    pub fn is_playing(&self) -> bool {
        self.playing
    }

    /// Whether playing has had to look at a real folder.
    pub fn has_lacked_an_answer(&self) -> bool {
        self.has_lacked_an_answer.load(Relaxed)
    }

    /// What has been written.
    pub fn take(&self) -> MountRecording {
        std::mem::take(&mut self.recording())
    }

    fn recording(&self) -> MutexGuard<'_, MountRecording> {
        self.recording.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The volumes to use in the place of `mounted`. In playing, also those that only the recording has.
    pub(super) fn around(self: &Arc<Self>, mounted: Vec<(String, Box<dyn Volume>)>) -> Vec<(String, Box<dyn Volume>)> {
        let mut mounted: BTreeMap<_, _> = mounted.into_iter().collect();
        let mut recording = self.recording();
        if !self.playing {
            recording.roots.extend(mounted.keys().cloned());
        }
        let logged = |root: &String| {
            let volume = LoggedVolume { log: self.clone(), root: root.clone(), real: mounted.remove(root) };
            (root.clone(), Box::new(volume) as _)
        };
        recording.roots.iter().map(logged).collect()
    }

    /// The answer to a question that changes nothing.
    fn read<T: Serialize + DeserializeOwned>(&self, question: String, ask: impl FnOnce() -> Result<T>) -> Result<T> {
        if self.playing {
            let recorded = self.recording().answers.get_mut(&question).and_then(VecDeque::pop_front);
            return recorded.and_then(|answer| serde_json::from_str(answer.get()).ok()).unwrap_or_else(|| {
                self.has_lacked_an_answer.store(true, Relaxed);
                ask()
            });
        }
        let answer = ask();
        if self.bytes.load(Relaxed) < MAX_RECORDED_BYTES
            && let Ok(json) = to_raw_value(&answer)
        {
            self.bytes.fetch_add(question.len() + json.get().len() + OVERHEAD_BYTES, Relaxed);
            self.recording().answers.entry(question).or_default().push_back(json);
        }
        answer
    }

    /// In playing, nothing is changed.
    fn change(&self, question: String, perform: impl FnOnce() -> Result<()>) -> Result<()> {
        self.read(question, || if self.playing { Ok(()) } else { perform() })
    }
}

struct LoggedVolume {
    log: Arc<MountLog>,
    root: String,
    real: Option<Box<dyn Volume>>,
}

impl LoggedVolume {
    fn real(&self) -> Result<&dyn Volume> {
        self.real.as_deref().ok_or(Errno::NOENT)
    }

    fn question(&self, verb: &str, path: &str) -> String {
        format!("{verb} {}/{path}", self.root)
    }
}

impl Volume for LoggedVolume {
    fn metadata(&self, path: &str, follow_links: bool) -> Result<Metadata> {
        let question = self.question(if follow_links { "stat" } else { "lstat" }, path);
        self.log.read(question, || self.real()?.metadata(path, follow_links))
    }

    fn open(&self, path: &str, options: OpenOptions) -> Result<Arc<dyn File>> {
        let harmless = if self.log.playing { OpenOptions::default() } else { options };
        let real = self.real().and_then(|real| real.open(path, harmless));
        self.log.read(self.question("open", path), || real.as_ref().map(drop).map_err(|error| *error))?;
        Ok(Arc::new(LoggedFile { log: self.log.clone(), path: format!("{}/{path}", self.root), real }))
    }

    fn list(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        self.log.read(self.question("list", path), || self.real()?.list(path))
    }

    fn read_link(&self, path: &str) -> Result<String> {
        self.log.read(self.question("link", path), || self.real()?.read_link(path))
    }

    fn make_directory(&self, path: &str) -> Result<()> {
        self.log.change(self.question("mkdir", path), || self.real()?.make_directory(path))
    }

    fn remove(&self, path: &str, directory: bool) -> Result<()> {
        self.log.change(self.question("remove", path), || self.real()?.remove(path, directory))
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.log.change(self.question("rename", from), || self.real()?.rename(from, to))
    }
}

struct LoggedFile {
    log: Arc<MountLog>,
    path: String,
    real: Result<Arc<dyn File>>,
}

impl LoggedFile {
    fn write(&self, perform: impl FnOnce(&dyn File) -> Result<()>) -> Result<()> {
        self.log.change(format!("write {}", self.path), || perform(&*self.real.clone()?))
    }
}

impl File for LoggedFile {
    fn metadata(&self) -> Result<Metadata> {
        self.log.read(format!("fstat {}", self.path), || self.real.clone()?.metadata())
    }

    fn read_at(&self, offset: u64, length: usize) -> Result<Bytes> {
        let read = || Ok(Content(Arc::new(self.real.clone()?.read_at(offset, length)?.into())));
        let mut bytes = Arc::unwrap_or_clone(self.log.read(format!("read {offset} {}", self.path), read)?.0);
        bytes.truncate(length);
        Ok(bytes.into())
    }

    fn write_at(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.write(|file| file.write_at(offset, data))
    }

    fn append(&self, data: &[u8]) -> Result<()> {
        self.write(|file| file.append(data))
    }

    fn set_length(&self, length: u64) -> Result<()> {
        self.write(|file| file.set_length(length))
    }
}
