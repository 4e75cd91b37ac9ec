//! HTTP as libraries get it natively: what is sent, how often, and how a body and a timeout are read.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flate2::Compression;
use flate2::read::{DeflateEncoder, GzEncoder, ZlibEncoder};
use serde_json::json;
use stepbox::{ErrorKind, Language, Record, RunOptions, Workspace};

use crate::support::{EXECUTOR, failure, js, python, result, source};

struct OddServer {
    base: String,
    options: RunOptions,
    targets: Arc<Mutex<Vec<String>>>,
}

fn all_of(mut reader: impl Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}

fn answer(mut stream: TcpStream, targets: &Mutex<Vec<String>>) -> std::io::Result<()> {
    let head: Vec<_> = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
    let target = head[0].split(' ').nth(1).unwrap();
    targets.lock().unwrap().push(target.to_owned());
    let (level, text) = (Compression::fast(), &b"one two"[..]);
    let gzip = |bytes: &[u8]| all_of(GzEncoder::new(bytes, level));
    let (encoding, body) = match target {
        "/close" => return Ok(()),
        "/members" => ("gzip", [gzip(b"one "), gzip(b"two")].concat()),
        "/padded" => ("gzip", [gzip(text), vec![0; 4]].concat()),
        "/zlib" => ("deflate", all_of(ZlibEncoder::new(text, level))),
        "/raw" => ("deflate", all_of(DeflateEncoder::new(text, level))),
        "/cut-gzip" => ("gzip", gzip(text)[..14].to_vec()),
        "/cut-raw" => ("deflate", all_of(DeflateEncoder::new(text, level))[..4].to_vec()),
        "/steady" | "/stalls" => {
            stream.write_all(b"HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: 30\r\n\r\n")?;
            for _ in 0..if target == "/steady" { 30 } else { 1 } {
                std::thread::sleep(Duration::from_millis(100));
                stream.write_all(b"x")?;
            }
            return stream.read(&mut [0]).map(drop);
        }
        _ => match target.strip_prefix("/hops/").map(|left| left.parse::<u32>().unwrap()) {
            Some(left @ 1..) => {
                return write!(
                    stream,
                    "HTTP/1.1 302 Found\r\nconnection: close\r\nlocation: /hops/{}\r\n\r\n",
                    left - 1
                );
            }
            _ => ("identity", text.to_vec()),
        },
    };
    write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-encoding: {encoding}\r\n\r\n")?;
    stream.write_all(&body)
}

impl OddServer {
    fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (authority, targets) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<Vec<_>>>::default());
        let mut options = RunOptions::default();
        options.grants.network.allow_private(&authority).unwrap();
        let server = Self { base: format!("http://{authority}"), options, targets: targets.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let targets = targets.clone();
                std::thread::spawn(move || answer(stream, &targets));
            }
        });
        server
    }

    async fn fetch(&self, path: &str) -> Record {
        js(&format!("return (await fetch('{}{path}')).text()", self.base), &self.options).await
    }

    /// In `body`, `base` is the server's URL.
    async fn with_packages(&self, body: &str) -> Record {
        let packages = std::env::var("STEPBOX_TEST_PACKAGES").unwrap() + "/python";
        let code = source(Language::Python, &format!("base = {:?}\n{body}", self.base));
        let step = Workspace::empty().with_packages([packages.into()]).outside_step(Language::Python, "a.py", code);
        EXECUTOR.run(&step.unwrap(), "{}", &self.options).await
    }
}

#[tokio::test]
async fn a_compressed_body_arrives_whole_or_fails() {
    let server = OddServer::start();
    for path in ["/members", "/padded", "/zlib", "/raw"] {
        assert_eq!(result(&server.fetch(path).await), "one two", "{path}");
    }
    for path in ["/cut-gzip", "/cut-raw"] {
        failure(&server.fetch(path).await, ErrorKind::Exception, "cannot be decompressed");
    }
}

#[tokio::test]
async fn fetch_follows_twenty_redirects() {
    let server = OddServer::start();
    assert_eq!(result(&server.fetch("/hops/20").await), "one two");
    failure(&server.fetch("/hops/21").await, ErrorKind::Exception, "20 redirects");
}

#[tokio::test]
async fn a_target_is_sent_as_its_library_wrote_it() {
    let (server, target) = (OddServer::start(), "/a/%2e%2e/b/../c?q='x'");
    let code = format!("import urllib.request\nurllib.request.urlopen(\"{}{target}#part\")", server.base);
    result(&python(&code, &server.options).await);
    result(&server.fetch(&target.replace('\'', "\\'")).await);
    assert_eq!(*server.targets.lock().unwrap(), [target, "/c?q=%27x%27"]);
}

#[tokio::test]
async fn a_timeout_is_for_each_read() {
    let server = OddServer::start();
    let get = |path| {
        format!("import urllib.request\nreturn len(urllib.request.urlopen('{}{path}', timeout=2).read())", server.base)
    };
    assert_eq!(result(&python(&get("/steady"), &server.options).await), 30);
    failure(&python(&get("/stalls"), &server.options).await, ErrorKind::Exception, "did not answer within 2s");
}

#[tokio::test]
#[ignore = "needs requests and httpx"]
async fn a_post_that_the_server_may_have_read_is_not_sent_again() {
    let server = OddServer::start();
    let code = "import httpx, requests, urllib3
session = requests.Session()
session.mount('http://', requests.adapters.HTTPAdapter(max_retries=urllib3.Retry(total=3)))
client = httpx.Client(transport=httpx.HTTPTransport(retries=3))
names = []
for send in (session.post, client.post, session.get):
    try:
        send(base + '/close')
    except Exception as error:
        names.append(type(error).__name__)
return names";
    assert_eq!(
        result(&server.with_packages(code).await),
        json!(["ConnectionError", "RemoteProtocolError", "ConnectionError"])
    );
    assert_eq!(server.targets.lock().unwrap().len(), 1 + 1 + 4);
}

#[tokio::test]
async fn a_step_has_a_path_unless_it_is_given_another() {
    let mut given = RunOptions::default();
    given.grants.env.insert("PATH".to_owned(), "/data".to_owned());
    for (options, path) in [(RunOptions::default(), "/usr/local/bin:/usr/bin:/bin"), (given, "/data")] {
        assert_eq!(result(&python("import os\nreturn os.environ['PATH']", &options).await), path);
        assert_eq!(result(&js("return process.env.PATH", &options).await), path);
    }
}
