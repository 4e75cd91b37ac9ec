//! A server that sends each piece of a response only when the step has asked for it, so that no test needs a clock.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use stepbox::{Language, Record, RunOptions};

use crate::support::{EXECUTOR, step};

pub(super) const CHUNKED: &str = "transfer-encoding: chunked\r\n";
const POLL: Duration = Duration::from_millis(5);

/// | Path | Answer |
/// |---|---|
/// | `/body` | The first piece, and another for each later request for `/next` |
/// | `/left` | Comes once a client has left a body before its end |
/// | `/flood` | Has no end |
pub(super) struct PieceServer {
    pub(super) authority: String,
    script: Arc<Script>,
}

#[derive(Default)]
struct Script {
    headers: String,
    pieces: Vec<Vec<u8>>,
    bodies: AtomicUsize,
    nexts: AtomicUsize,
    left: AtomicUsize,
}

pub(super) fn chunk(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [format!("{:x}\r\n", bytes.as_ref().len()).as_bytes(), bytes.as_ref(), b"\r\n"].concat()
}

pub(super) fn last_chunk(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [chunk(bytes), chunk("")].concat()
}

impl Script {
    fn send_body(&self, stream: &mut TcpStream) -> io::Result<()> {
        self.bodies.fetch_add(1, SeqCst);
        let earlier = self.nexts.load(SeqCst);
        write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n{}\r\n", self.headers)?;
        stream.set_read_timeout(Some(POLL))?;
        for (index, piece) in self.pieces.iter().enumerate() {
            while self.nexts.load(SeqCst) < earlier + index {
                if !stream.read(&mut [0]).is_err_and(|error| error.kind() != io::ErrorKind::ConnectionReset) {
                    self.left.fetch_add(1, SeqCst);
                    return Ok(());
                }
            }
            stream.write_all(piece)?;
        }
        Ok(())
    }

    fn answer(&self, mut stream: TcpStream) -> io::Result<()> {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        match head.first().and_then(|line| line.split(' ').nth(1)) {
            Some("/body") => return self.send_body(&mut stream),
            Some("/flood") => {
                stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                loop {
                    stream.write_all(&[b'x'; 65536])?;
                }
            }
            Some("/next") => drop(self.nexts.fetch_add(1, SeqCst)),
            Some("/left") => {
                while self.left.load(SeqCst) == 0 {
                    std::thread::sleep(POLL);
                }
            }
            _ => {}
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 2\r\n\r\nok")
    }
}

impl PieceServer {
    /// The pieces are sent as they are, so they must have the framing that `headers` announce.
    pub(super) fn start(headers: &str, pieces: impl Into<Vec<Vec<u8>>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let script = Arc::new(Script { headers: headers.to_owned(), pieces: pieces.into(), ..Script::default() });
        let server = Self { authority: listener.local_addr().unwrap().to_string(), script: script.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let script = script.clone();
                std::thread::spawn(move || script.answer(stream));
            }
        });
        server
    }

    pub(super) fn two_lines() -> Self {
        Self::start(CHUNKED, [chunk("one\n"), last_chunk("two\n")])
    }

    pub(super) fn allowed(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.grants.network.allow_private(&self.authority).unwrap();
        options
    }

    /// How often `/body` was asked for.
    pub(super) fn bodies(&self) -> usize {
        self.script.bodies.load(SeqCst)
    }

    /// `code` with the server's URL in the place of `BASE`.
    pub(super) fn aim(&self, code: &str) -> String {
        code.replace("BASE", &format!("http://{}", self.authority))
    }

    pub(super) async fn run(&self, language: Language, body: &str, options: &RunOptions) -> Record {
        EXECUTOR.run(&step(language, &self.aim(body)), "{}", options).await
    }
}
