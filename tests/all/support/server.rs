//! A loopback HTTP server, with or without TLS.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flate2::write::GzEncoder;
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::{Value, json};
use stepbox::RunOptions;

pub(crate) struct Server {
    pub(crate) authority: String,
    pub(crate) base: String,
    /// The PEM certificate of a TLS server.
    pub(crate) certificate: String,
    seen: Arc<Seen>,
}

#[derive(Default)]
struct Seen {
    opened: AtomicUsize,
    closed: AtomicUsize,
    requests: Mutex<Vec<Value>>,
    remembered: Mutex<String>,
}

impl Server {
    pub(crate) fn start() -> Self {
        Self::listen(None, String::new())
    }

    pub(crate) fn start_tls() -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        #[expect(deprecated, reason = "the provider that the product uses")]
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        Self::listen(
            Some(Arc::new(builder.with_single_cert(vec![identity.cert.der().clone()], key.into()).unwrap())),
            identity.cert.pem(),
        )
    }

    fn listen(tls: Option<Arc<ServerConfig>>, certificate: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (authority, seen) = (listener.local_addr().unwrap().to_string(), Arc::<Seen>::default());
        let base = format!("{}://{authority}", if tls.is_some() { "https" } else { "http" });
        let server = Self { authority, base, certificate, seen: seen.clone() };
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (seen, tls) = (seen.clone(), tls.clone());
                seen.opened.fetch_add(1, Ordering::SeqCst);
                std::thread::spawn(move || {
                    let _ = match tls {
                        Some(tls) => serve(StreamOwned::new(ServerConnection::new(tls).unwrap(), stream), &seen),
                        None => serve(stream, &seen),
                    };
                    seen.closed.fetch_add(1, Ordering::SeqCst);
                });
            }
        });
        server
    }

    pub(crate) fn allowed(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.grants.network.allow_private(&self.authority).unwrap();
        options
    }

    /// Sets the body that `/remembered` answers with.
    pub(crate) fn remember(&self, text: &str) {
        text.clone_into(&mut self.seen.remembered.lock().unwrap());
    }

    pub(crate) fn connections(&self) -> usize {
        self.seen.opened.load(Ordering::SeqCst)
    }

    pub(crate) fn requests(&self) -> Vec<Value> {
        self.seen.requests.lock().unwrap().clone()
    }

    pub(crate) async fn all_closed(&self) {
        while self.seen.closed.load(Ordering::SeqCst) < self.connections() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }
}

fn serve(stream: impl Read + Write, seen: &Seen) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = (&mut reader).split(b'\n').map_while(Result::ok).take_while(|line| line.len() > 1).collect();
    let head: Vec<String> = head.into_iter().map(|line| line.into_iter().map(char::from).collect()).collect();
    let [method, path, ..] = head.first().ok_or(io::ErrorKind::UnexpectedEof)?.split(' ').collect::<Vec<_>>()[..]
    else {
        return Ok(());
    };
    let headers: BTreeMap<_, _> = head[1..]
        .iter()
        .filter_map(|line| line.split_once(':'))
        .map(|(name, value)| (name.to_lowercase(), value.trim()))
        .collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let request = json!({ "method": method, "path": path, "headers": headers, "body": String::from_utf8_lossy(&body) });
    seen.requests.lock().unwrap().push(request.clone());

    let (route, query) = path.split_once('?').unwrap_or((path, ""));
    let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    let number = route.rsplit('/').next().and_then(|last| last.parse::<usize>().ok());
    let gzip = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).and_then(|()| encoder.finish()).unwrap()
    };
    let stream = reader.get_mut();
    let (status, extra, body) = match route.split('/').nth(1).unwrap_or_default() {
        "status" => (number.unwrap(), String::new(), Vec::new()),
        "redirect" => (
            parameter("status").map_or(302, |status| status.parse().unwrap()),
            format!("location: {}\r\n", parameter("to").unwrap_or(path)),
            Vec::new(),
        ),
        "gzip" => (
            200,
            "content-encoding: gzip\r\n".to_owned(),
            gzip(&number.map_or(b"squeezed".to_vec(), |length| vec![b'x'; length])),
        ),
        "bytes" => (200, String::new(), vec![b'x'; number.unwrap()]),
        "remembered" => (200, String::new(), seen.remembered.lock().unwrap().clone().into_bytes()),
        "cookies" => (200, "set-cookie: a=1\r\nset-cookie: b=2\r\n".to_owned(), Vec::new()),
        "slow" => {
            stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 1000000\r\n\r\n")?;
            loop {
                stream.write_all(b"x").and_then(|()| stream.flush())?;
                std::thread::sleep(Duration::from_secs(1));
            }
        }
        _ => (200, "content-type: application/json\r\n".to_owned(), request.to_string().into_bytes()),
    };
    let reason = if status == 200 {
        "OK"
    } else if status == 404 {
        "Not Found"
    } else {
        "Other"
    };
    write!(stream, "HTTP/1.1 {status} {reason}\r\nconnection: close\r\ncontent-length: {}\r\n{extra}\r\n", body.len())?;
    stream.write_all(if method == "HEAD" { &[] } else { &body }).and_then(|()| stream.flush())
}
