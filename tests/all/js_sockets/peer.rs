//! A loopback server whose client says in a first line what it is to do.
//!
//! | Line | The server |
//! |---|---|
//! | `echo` | Sends back what it reads |
//! | `greet` | Sends a greeting, ends its half, and reads on |
//! | `count` | Reads to the end, and sends how many bytes that were |
//! | `keep` | Reads to the end, and keeps that for the test |
//! | `flood N` | Sends N bytes |
//! | `reset` | Closes with bytes unread |
//! | `stall` | Reads nothing more |
//! | `starttls` | Sends `go`, starts TLS, and takes another line |
//!
//! A client may also begin with TLS.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rcgen::{CertificateParams, DnType, KeyPair, date_time_ymd};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use stepbox::RunOptions;

const TLS_HANDSHAKE: u8 = 0x16;

pub(super) struct Peer {
    pub(super) port: u16,
    pub(super) certificate: String,
    /// While it is open, its port is ours and nothing listens there.
    own_client: TcpStream,
    kept: Receiver<Vec<u8>>,
}

struct Shared {
    tls: Arc<ServerConfig>,
    keep: Sender<Vec<u8>>,
    stalled: Mutex<Vec<TcpStream>>,
}

fn identity() -> (ServerConfig, String) {
    let key = KeyPair::generate().unwrap();
    let mut params = CertificateParams::new(["127.0.0.1", "*.peer.test", "::1"].map(String::from)).unwrap();
    params.distinguished_name.push(DnType::CommonName, "peer");
    params.distinguished_name.push(DnType::OrganizationName, "Tests");
    params.serial_number = Some(0x00c0_ffee_u64.into());
    params.not_before = date_time_ymd(2020, 3, 4);
    params.not_after = date_time_ymd(2120, 11, 30);
    let certificate = params.self_signed(&key).unwrap();
    #[expect(deprecated, reason = "the provider that the product uses")]
    let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let key = PrivatePkcs8KeyDer::from(key.serialize_der());
    let mut config = builder.with_single_cert(vec![certificate.der().clone()], key.into()).unwrap();
    config.alpn_protocols = vec![b"echo".to_vec()];
    (config, certificate.pem())
}

impl Peer {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let (tls, certificate) = identity();
        let (keep, kept) = mpsc::channel();
        let shared = Arc::new(Shared { tls: Arc::new(tls), keep, stalled: Mutex::default() });
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let shared = shared.clone();
                std::thread::spawn(move || shared.accept(&stream));
            }
        });
        Self { port: address.port(), certificate, own_client: TcpStream::connect(address).unwrap(), kept }
    }

    pub(super) fn closed_port(&self) -> u16 {
        self.own_client.local_addr().unwrap().port()
    }

    pub(super) fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        for port in [self.port, self.closed_port()] {
            options.grants.network.allow_tcp(&format!("127.0.0.1:{port}")).unwrap();
            options.grants.network.allow_private(&format!("127.0.0.1:{port}")).unwrap();
        }
        options.extra_certificates = Some(self.certificate.as_str().into());
        options
    }

    /// What the next client to say `keep` has sent, once it has closed.
    pub(super) fn kept(&self) -> String {
        String::from_utf8(self.kept.recv_timeout(Duration::from_secs(60)).unwrap()).unwrap()
    }
}

impl Shared {
    fn accept(&self, socket: &TcpStream) -> io::Result<()> {
        let mut first = [0];
        socket.peek(&mut first)?;
        if first == [TLS_HANDSHAKE] { self.serve_tls(socket) } else { self.serve(&mut { socket }, socket) }
    }

    fn serve_tls(&self, socket: &TcpStream) -> io::Result<()> {
        let mut stream = StreamOwned::new(ServerConnection::new(self.tls.clone()).unwrap(), socket);
        self.serve(&mut stream, socket)?;
        stream.conn.send_close_notify();
        stream.flush()
    }

    fn serve(&self, stream: &mut (impl Read + Write), socket: &TcpStream) -> io::Result<()> {
        // Byte by byte, so that nothing after the line is read.
        let (mut line, mut byte) = (String::new(), [0]);
        while stream.read(&mut byte)? == 1 && byte != *b"\n" {
            line.push(byte[0].into());
        }
        let mut rest = Vec::new();
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("echo", _) => loop {
                let mut chunk = [0; 16384];
                let length = stream.read(&mut chunk)?;
                if length == 0 {
                    break;
                }
                stream.write_all(&chunk[..length])?;
            },
            ("greet", _) => {
                stream.write_all(b"hello")?;
                socket.shutdown(Shutdown::Write)?;
                stream.read_to_end(&mut rest)?;
            }
            ("count", _) => {
                let count = stream.read_to_end(&mut rest)?;
                write!(stream, "{count}")?;
            }
            ("keep", _) => {
                // The end of a run need not be the end of TLS.
                drop(stream.read_to_end(&mut rest));
                drop(self.keep.send(rest));
            }
            ("flood", count) => stream.write_all(&vec![b'x'; count.parse().unwrap()])?,
            ("reset", _) => drop(socket.peek(&mut byte)),
            ("stall", _) => self.stalled.lock().unwrap().push(socket.try_clone()?),
            ("starttls", _) => stream.write_all(b"go").and_then(|()| self.serve_tls(socket))?,
            _ => {}
        }
        Ok(())
    }
}
