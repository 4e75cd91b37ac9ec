//! Lists a server's tools, page by page and within limits.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;
use stepbox_policy::format_size;

use super::connection::Connection;
use super::failure;

const MAX_TOOLS: usize = 1000;
const MAX_PAGES: usize = 1000;
const MAX_TOTAL_BYTES: u64 = 8 << 20;
const MAX_NAME_BYTES: usize = 256;

#[derive(Default)]
pub(super) struct Listing {
    pub(super) tools: Vec<ListedTool>,
    /// Each continues a sentence whose subject is the server.
    pub(super) warnings: Vec<String>,
}

pub(super) struct ListedTool {
    pub(super) name: String,
    pub(super) description: String,
    /// `null` if there is none, here and below.
    pub(super) input_schema: Value,
    pub(super) output_schema: Value,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page {
    tools: Vec<Value>,
    next_cursor: Option<String>,
}

pub(super) async fn list_tools(connection: &Connection) -> Result<Listing, String> {
    let mut listing = Listing::default();
    let mut names = HashSet::new();
    let mut cursors = HashSet::new();
    let mut cursor = None;
    let mut count = 0;
    let mut bytes = 0;
    for _ in 0..MAX_PAGES {
        let page = page(connection, cursor).await.map_err(|why| format!("cannot list its tools: {why}"))?;
        for tool in page.tools {
            count += 1;
            bytes += tool.to_string().len() as u64;
            if count > MAX_TOOLS {
                return Ok(listing.cut_at(&format!("{MAX_TOOLS} tools")));
            }
            if bytes > MAX_TOTAL_BYTES {
                return Ok(listing.cut_at(&format!("{} of tools", format_size(MAX_TOTAL_BYTES))));
            }
            match ListedTool::from_json(tool) {
                Some(tool) if names.insert(tool.name.clone()) => listing.tools.push(tool),
                Some(tool) => listing.warnings.push(format!("lists `{}` twice; the first is used", tool.name)),
                None => listing.warnings.push(format!(
                    "lists a tool, number {count}, that is left out: \
                     a name must have 1 to {MAX_NAME_BYTES} bytes and no control character"
                )),
            }
        }
        cursor = page.next_cursor.filter(|cursor| !cursor.is_empty());
        let Some(next) = &cursor else { return Ok(listing) };
        if !cursors.insert(blake3::hash(next.as_bytes())) {
            listing.warnings.push("repeats a page of its tools, so some may be missing".to_owned());
            return Ok(listing);
        }
    }
    Ok(listing.cut_at(&format!("{MAX_PAGES} pages of tools")))
}

async fn page(connection: &Connection, cursor: Option<String>) -> Result<Page, String> {
    let page = connection.tools_page(cursor).await.map_err(|error| failure::of_request(&error))?;
    serde_json::to_value(page).and_then(serde_json::from_value).map_err(|_| "its answer is no list of tools".to_owned())
}

impl Listing {
    fn cut_at(mut self, limit: &str) -> Self {
        self.warnings.push(format!("lists more than {limit}; the rest are left out"));
        self
    }
}

impl ListedTool {
    fn from_json(mut tool: Value) -> Option<Self> {
        let name = tool["name"].as_str()?.to_owned();
        if name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains(char::is_control) {
            return None;
        }
        Some(Self {
            name,
            description: tool["description"].as_str().or(tool["title"].as_str()).unwrap_or_default().to_owned(),
            input_schema: tool["inputSchema"].take(),
            output_schema: tool["outputSchema"].take(),
        })
    }
}
