//! Pure questions that the runtimes leave to the host's libraries.

mod brotli;

use std::sync::Arc;

use encoding_rs::Encoding;
use serde::Deserialize;
use serde_json::json;
use stepbox_source::SourceMaps;
use url::{Url, quirks};

use super::StepHost;
use crate::Tool;

/// A query cannot be interrupted, so these bound how late it can make a timeout.
const MAX_QUERY_BYTES: usize = 1 << 20;
const MAX_ATTACHMENT_BYTES: usize = 32 << 20;
const MAX_STACK_BYTES: usize = 256 << 10;
const MAX_SEARCH_BYTES: usize = 1024;
/// What every query pays. Those that do more than pass over their input add to it.
const FUEL_PER_QUERY: u64 = 500;
const FUEL_PER_QUERY_BYTE: u64 = 8;
const FUEL_PER_ATTACHED_BYTE: u64 = 1;

#[derive(Deserialize)]
#[serde(tag = "query", rename_all = "snake_case")]
enum Query {
    Crypto(stepbox_crypto::Query),
    #[cfg(feature = "javascript")]
    Intl(Box<stepbox_intl::Query>),
    BrotliCompress {
        quality: u8,
    },
    BrotliDecompress,
    Url {
        input: String,
        base: Option<String>,
    },
    UrlSet {
        href: String,
        field: String,
        value: String,
    },
    Echo,
    Decode {
        label: String,
        #[serde(default)]
        fatal: bool,
        #[serde(default)]
        ignore_bom: bool,
    },
    Encoding {
        label: String,
    },
    Zone {
        name: String,
        at_ms: f64,
    },
    Stack,
    Callee,
    ClientStubs,
    Tools,
    ToolParameters {
        name: String,
    },
    FindTools {
        words: String,
    },
}

pub(super) fn answer(
    query: &[u8],
    attachment: &[u8],
    fuel: &mut u64,
    source_maps: Option<&SourceMaps>,
    host: Option<&StepHost>,
) -> Result<Vec<u8>, String> {
    if query.len() > MAX_QUERY_BYTES || attachment.len() > MAX_ATTACHMENT_BYTES {
        return Err("the input is too large: a URL or a key may have 1MiB, and other data 32MiB".to_owned());
    }
    *fuel +=
        FUEL_PER_QUERY + FUEL_PER_QUERY_BYTE * query.len() as u64 + FUEL_PER_ATTACHED_BYTE * attachment.len() as u64;
    let encoding = |label: &str| {
        Encoding::for_label_no_replacement(label.as_bytes()).ok_or_else(|| format!("there is no encoding `{label}`"))
    };
    let stack = || String::from_utf8_lossy(&attachment[..attachment.len().min(MAX_STACK_BYTES)]);
    let host = host.ok_or("tools and stubs are not known while a step is prepared");
    let tools = host.map(|host| &host.context.options.tools);
    let text = match serde_json::from_slice(query).map_err(|error| error.to_string())? {
        Query::Crypto(query) => return query.answer(attachment, fuel),
        #[cfg(feature = "javascript")]
        Query::Intl(query) => return query.answer(attachment, fuel),
        Query::BrotliCompress { quality } => return brotli::compress(attachment, quality, fuel),
        Query::BrotliDecompress => return brotli::decompress(attachment, fuel),
        Query::Url { input, base } => {
            let base = base.map(|base| Url::parse(&base)).transpose();
            describe(
                &base
                    .and_then(|base| Url::options().base_url(base.as_ref()).parse(&input))
                    .map_err(|_| "Invalid URL")?,
            )
        }
        Query::UrlSet { href, field, value } => {
            describe(&with_field(Url::parse(&href).map_err(|_| "Invalid URL")?, &field, &value)?)
        }
        Query::Echo => return Ok(attachment.to_vec()),
        Query::Decode { label, fatal, ignore_bom } => {
            let encoding = encoding(&label)?;
            let (text, malformed) = if ignore_bom {
                encoding.decode_without_bom_handling(attachment)
            } else {
                encoding.decode_with_bom_removal(attachment)
            };
            if fatal && malformed {
                return Err(format!("the data is not valid {}", encoding.name()));
            }
            text.into_owned()
        }
        Query::Encoding { label } => encoding(&label)?.name().to_lowercase(),
        Query::Zone { name, at_ms } => zone(&name, at_ms)?,
        Query::Stack => source_maps.map_or_else(|| stack().into_owned(), |maps| maps.restore(&stack())),
        Query::Callee => source_maps.and_then(|maps| maps.callee(&stack())).unwrap_or_default(),
        Query::ClientStubs => json!(host?.client_stubs()).to_string(),
        Query::Tools => json!(tools?.names()).to_string(),
        Query::ToolParameters { name } => {
            json!(tools?.find(&name).map(Tool::parameter_names).unwrap_or_default()).to_string()
        }
        Query::FindTools { words } => tools?.search(&words[..words.floor_char_boundary(MAX_SEARCH_BYTES)]),
    };
    Ok(text.into_bytes())
}

fn describe(url: &Url) -> String {
    json!({
        "href": quirks::href(url), "origin": quirks::origin(url), "protocol": quirks::protocol(url),
        "username": quirks::username(url), "password": quirks::password(url), "host": quirks::host(url),
        "hostname": quirks::hostname(url), "port": quirks::port(url), "pathname": quirks::pathname(url),
        "search": quirks::search(url), "hash": quirks::hash(url),
    })
    .to_string()
}

fn with_field(mut url: Url, field: &str, value: &str) -> Result<Url, String> {
    // By the URL standard, a value that does not fit leaves the URL as it was.
    let ignore = |_: Result<(), ()>| ();
    match field {
        "href" => quirks::set_href(&mut url, value).map_err(|_| "Invalid URL")?,
        "protocol" => ignore(quirks::set_protocol(&mut url, value)),
        "username" => ignore(quirks::set_username(&mut url, value)),
        "password" => ignore(quirks::set_password(&mut url, value)),
        "host" => ignore(quirks::set_host(&mut url, value)),
        "hostname" => ignore(quirks::set_hostname(&mut url, value)),
        "port" => ignore(quirks::set_port(&mut url, value)),
        "pathname" => quirks::set_pathname(&mut url, value),
        "search" => quirks::set_search(&mut url, value),
        "hash" => quirks::set_hash(&mut url, value),
        _ => return Err(format!("a URL has no field `{field}`")),
    }
    Ok(url)
}

/// From the bundled database, so that the answer does not depend on the host.
fn zone(name: &str, at_ms: f64) -> Result<String, String> {
    let zone =
        jiff::tz::TimeZoneDatabase::bundled().get(name).map_err(|_| format!("Invalid time zone specified: {name}"))?;
    let seconds =
        ((at_ms / 1000.0).floor() as i64).clamp(jiff::Timestamp::MIN.as_second() + 1, jiff::Timestamp::MAX.as_second());
    let info = zone.to_offset_info(jiff::Timestamp::from_second(seconds).map_err(|error| error.to_string())?);
    let facts = json!({
        "name": zone.iana_name(), "offset_seconds": info.offset().seconds(), "abbreviation": info.abbreviation(), "dst": info.dst().is_dst(),
    });
    Ok(facts.to_string())
}

/// The host of a step that is being prepared.
pub(crate) struct Queries(pub(crate) Arc<SourceMaps>);

impl stepbox_sandbox::PureHost for Queries {
    fn query(&self, query: &[u8], attachment: &[u8], fuel: &mut u64) -> Result<Vec<u8>, String> {
        answer(query, attachment, fuel, Some(&self.0), None)
    }
}
