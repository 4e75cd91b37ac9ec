//! A workspace and a folder of wheels.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use stepbox_install::{Failure, Options, install_python};
use tempfile::TempDir;
use zip::ZipWriter;
use zip::write::SimpleFileOptions;

pub(crate) const PURE: &str = "py3-none-any";
pub(crate) const WASM: &str = "cp314-cp314-pyemscripten_2026_0_wasm32";
pub(crate) const LINUX: &str = "cp314-cp314-manylinux_2_28_x86_64";
pub(crate) const OLD_LINUX: &str = "cp311-cp311-manylinux_2_28_x86_64";

const ROOT_VARIABLE: &str = "STEPBOX_INSTALL_TEST_ROOT";

pub(crate) struct Fixture {
    pub root: PathBuf,
    pub options: Options,
}

pub(crate) struct Outcome {
    pub failures: Vec<Failure>,
    pub notes: String,
}

/// Runs `test` where pip sees no index but the fixture's `index` folder.
pub(crate) fn offline(test: impl FnOnce(Fixture)) {
    with_variables(&[("PIP_NO_INDEX", "1")], test);
}

/// The package managers are set through the environment, which threads share. So the test starts itself again.
pub(crate) fn with_variables(variables: &[(&str, &str)], test: impl FnOnce(Fixture)) {
    if let Some(root) = std::env::var_os(ROOT_VARIABLE).map(PathBuf::from) {
        return test(Fixture { options: Options { cache_dir: Some(root.join("cache")), ..Options::default() }, root });
    }
    let root = TempDir::new().unwrap();
    fs::create_dir(root.path().join("index")).unwrap();
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([std::thread::current().name().unwrap(), "--exact", "--include-ignored"]);
    command.env(ROOT_VARIABLE, root.path()).env("PIP_FIND_LINKS", root.path().join("index"));
    command.env("PIP_CONFIG_FILE", "/dev/null").env_remove("PIP_EXTRA_INDEX_URL").env("no_proxy", "127.0.0.1");
    let output =
        command.env("npm_config_cache", root.path().join("npm")).envs(variables.iter().copied()).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && report.contains("1 passed"), "{report}");
}

impl Fixture {
    pub(crate) fn folder(&self) -> PathBuf {
        self.root.join(".stepbox/packages/python")
    }

    /// Writes `FOLDER/NAME-VERSION-TAGS.whl`, given `FOLDER/NAME-VERSION`. Each of its `files` holds the tags.
    pub(crate) fn wheel(&self, stem: &str, tags: &str, needs: &[&str], files: &[&str]) {
        let (folder, release) = stem.rsplit_once('/').unwrap();
        let (name, version) = release.split_once('-').unwrap();
        let needs: String = needs.iter().map(|it| format!("Requires-Dist: {it}\n")).collect();
        let info = [
            ("METADATA", format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")),
            ("WHEEL", format!("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tags}\n")),
            ("RECORD", String::new()),
        ];
        let info = info.map(|(file, text)| (format!("{release}.dist-info/{file}"), text));
        fs::create_dir_all(self.root.join(folder)).unwrap();
        let mut writer = ZipWriter::new(File::create(self.root.join(format!("{stem}-{tags}.whl"))).unwrap());
        for (path, text) in files.iter().map(|it| (it.to_string(), tags.to_owned())).chain(info) {
            writer.start_file(path, SimpleFileOptions::default()).unwrap();
            writer.write_all(text.as_bytes()).unwrap();
        }
        writer.finish().unwrap();
    }

    pub(crate) fn install(&self, requirements: &[&str]) -> Outcome {
        let requirements: Vec<_> = requirements.iter().map(ToString::to_string).collect();
        let notes = RefCell::new(Vec::new());
        let notify = |note: &str| notes.borrow_mut().push(note.to_owned());
        let failures = install_python(&self.folder(), &requirements, &self.options, &notify).unwrap();
        Outcome { failures, notes: notes.take().join("\n") }
    }

    /// Such as `a-1 b-2`.
    pub(crate) fn installed(&self) -> String {
        let names = fs::read_dir(self.folder()).unwrap().map(|it| it.unwrap().file_name().into_string().unwrap());
        let mut releases: Vec<_> = names.filter_map(|it| Some(it.strip_suffix(".dist-info")?.to_owned())).collect();
        releases.sort();
        releases.join(" ")
    }

    pub(crate) fn read(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.folder().join(path)).ok()
    }
}

impl Outcome {
    pub(crate) fn cause(&self, requirement: &str) -> &str {
        let failure = self.failures.iter().find(|it| it.requirement == requirement);
        &failure.unwrap_or_else(|| panic!("{requirement} is not among {:?}", self.failures)).message
    }
}

/// The URL of a loopback server that gives every request the status and body that `answer` has for its path.
pub(crate) fn serve(answer: impl Fn(&str) -> (u16, Vec<u8>) + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let (status, body) = answer(head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or("/"));
            let headers = format!("Content-Type: text/html\r\nContent-Length: {}\r\nConnection: close", body.len());
            let _ = stream.write_all(&[format!("HTTP/1.1 {status} -\r\n{headers}\r\n\r\n").as_bytes(), &body].concat());
        }
    });
    url
}
