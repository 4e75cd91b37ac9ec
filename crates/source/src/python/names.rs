//! Which modules come with the interpreter, and under which names the others are installed.

use stepbox_guests::{PYTHON, Pack};

/// Standard modules that are not source files of the library.
const BUILT_IN: &str = "_abc _ast _asyncio _bisect _blake2 _codecs _collections _contextvars _csv _datetime _decimal \
    _elementtree _functools _heapq _imp _io _json _locale _md5 _operator _pickle _queue _random _sha1 _sha2 _sha3 \
    _signal _socket _sqlite3 _sre _stat _string _struct _thread _warnings _weakref _zoneinfo __main__ array atexit \
    binascii builtins cmath errno faulthandler gc itertools marshal math posix pyexpat select sys time unicodedata zlib";

/// Standard modules that cannot be imported in a sandbox.
const UNAVAILABLE: &str = "bz2 ctypes curses ensurepip fcntl grp idlelib lzma mmap msvcrt nt pty pwd readline \
    resource syslog termios tkinter tty turtle venv winreg winsound";

/// Where a module's name differs from the name to install.
const DISTRIBUTIONS: &[(&str, &str)] = &[
    ("Crypto", "pycryptodome"),
    ("Cryptodome", "pycryptodomex"),
    ("MySQLdb", "mysqlclient"),
    ("OpenSSL", "pyOpenSSL"),
    ("PIL", "Pillow"),
    ("attr", "attrs"),
    ("barcode", "python-barcode"),
    ("bs4", "beautifulsoup4"),
    ("bson", "pymongo"),
    ("cgi", "legacy-cgi"),
    ("cv2", "opencv-python-headless"),
    ("dateutil", "python-dateutil"),
    ("decouple", "python-decouple"),
    ("discord", "discord.py"),
    ("distutils", "setuptools"),
    ("dns", "dnspython"),
    ("docx", "python-docx"),
    ("dotenv", "python-dotenv"),
    ("fitz", "PyMuPDF"),
    ("fpdf", "fpdf2"),
    ("frontmatter", "python-frontmatter"),
    ("git", "GitPython"),
    ("github", "PyGithub"),
    ("gitlab", "python-gitlab"),
    ("google.api_core", "google-api-core"),
    ("google.auth", "google-auth"),
    ("google.genai", "google-genai"),
    ("google.generativeai", "google-generativeai"),
    ("google.oauth2", "google-auth"),
    ("google.protobuf", "protobuf"),
    ("googleapiclient", "google-api-python-client"),
    ("grpc", "grpcio"),
    ("imghdr", "standard-imghdr"),
    ("jose", "python-jose"),
    ("jwt", "PyJWT"),
    ("kafka", "kafka-python"),
    ("magic", "python-magic"),
    ("markdown_it", "markdown-it-py"),
    ("mpl_toolkits", "matplotlib"),
    ("multipart", "python-multipart"),
    ("mysql", "mysql-connector-python"),
    ("nacl", "PyNaCl"),
    ("odf", "odfpy"),
    ("pdfminer", "pdfminer.six"),
    ("pptx", "python-pptx"),
    ("psycopg2", "psycopg2-binary"),
    ("ruamel", "ruamel.yaml"),
    ("serial", "pyserial"),
    ("skimage", "scikit-image"),
    ("sklearn", "scikit-learn"),
    ("slugify", "python-slugify"),
    ("socks", "PySocks"),
    ("telegram", "python-telegram-bot"),
    ("telnetlib", "standard-telnetlib"),
    ("websocket", "websocket-client"),
    ("whois", "python-whois"),
    ("yaml", "PyYAML"),
];

/// Folders that many distributions share. One of those is named for the folder and what lies right in it.
const NAMESPACES: [&str; 6] = ["azure", "azure.ai", "azure.keyvault", "azure.storage", "google", "google.cloud"];

/// A package, something of it that a step may name, and the module that the package then imports by itself.
pub(super) const IMPLIED: &[(&str, &str, &str)] = &[
    ("pandas", "ExcelFile", "openpyxl"),
    ("pandas", "ExcelWriter", "openpyxl"),
    ("pandas", "read_excel", "openpyxl"),
    ("pandas", "to_excel", "openpyxl"),
    ("pandas", "to_latex", "jinja2"),
    ("pandas", "to_markdown", "tabulate"),
    ("pydantic", "EmailStr", "email_validator"),
];

pub(super) fn top_level(module: &str) -> &str {
    module.split('.').next().unwrap_or(module)
}

pub(super) fn is_unavailable(name: &str) -> bool {
    UNAVAILABLE.split_whitespace().any(|known| known == name)
}

/// Whether the top-level module `name` belongs to the standard library or to our runtime.
pub(super) fn is_provided(name: &str) -> bool {
    let files = [format!("{name}.py"), format!("{name}/__init__.py")];
    let (library, runtime) = (Pack::new(PYTHON.library), Pack::new(PYTHON.runtime));
    files.iter().any(|file| library.get(file).or_else(|| runtime.get(&format!("modules/{file}"))).is_some())
        || BUILT_IN.split_whitespace().any(|known| known == name)
        || is_unavailable(name)
}

/// The part of `module` that one distribution provides, and that distribution's likely name.
pub(super) fn distribution_for(module: &str) -> Option<(&str, String)> {
    let mut prefixes = module.match_indices('.').map(|(at, _)| &module[..at]).chain([module]);
    let provided = prefixes.find(|prefix| !NAMESPACES.contains(prefix))?;
    let known = DISTRIBUTIONS.iter().find(|(name, _)| *name == provided);
    Some((provided, known.map_or_else(|| provided.replace('.', "-"), |(_, name)| (*name).to_owned())))
}

/// The name at the start of a requirement, in the form that folders of metadata have it.
pub(super) fn normalized(requirement: &str) -> String {
    let is_part = |character: char| character.is_alphanumeric() || "-_.".contains(character);
    let name = requirement.trim_start().split(|character| !is_part(character)).next().unwrap_or_default();
    name.to_lowercase().replace(['-', '.'], "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn modules_lead_to_the_names_that_are_installed() {
        for (module, expected) in [
            ("PIL.Image", Some(("PIL", "Pillow"))),
            ("sklearn", Some(("sklearn", "scikit-learn"))),
            ("distutils.util", Some(("distutils", "setuptools"))),
            ("requests.auth", Some(("requests", "requests"))),
            ("google.cloud.storage.Client", Some(("google.cloud.storage", "google-cloud-storage"))),
            ("google.oauth2.service_account", Some(("google.oauth2", "google-auth"))),
            ("google.cloud", None),
        ] {
            assert_eq!(distribution_for(module), expected.map(|(provided, name)| (provided, name.to_owned())));
        }
    }
}
