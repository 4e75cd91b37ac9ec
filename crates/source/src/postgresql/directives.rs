//! The comments that choose a step's database and the shape of its result.

use serde::Serialize;

use super::{Problem, lines};

const MAX_WARNINGS: usize = 10;

pub(super) struct Directives<'a> {
    /// The path of a resource.
    pub(super) database: Option<&'a str>,
    pub(super) collection: Collection,
    /// Of comments that look like one of these, and that Windmill ignores.
    pub(super) warnings: Vec<String>,
}

/// What the result is made of.
#[derive(Clone, Copy, Default, Serialize)]
pub(super) struct Collection {
    statements: Statements,
    first_row_only: bool,
    /// A row stands for its first column.
    scalar: bool,
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "snake_case")]
enum Statements {
    #[default]
    Last,
    All,
    AllIfSeveral,
}

impl Collection {
    fn named(name: &str) -> Option<Self> {
        if name == "legacy" {
            return Some(Self { statements: Statements::AllIfSeveral, ..Self::default() });
        }
        let (statements, rows) = match name.strip_prefix("last_statement_") {
            Some(rows) => (Statements::Last, rows),
            None => (Statements::All, name.strip_prefix("all_statements_")?),
        };
        let (rows, scalar) = rows.strip_suffix("_scalar").map_or((rows, false), |rows| (rows, true));
        let first_row_only = rows == "first_row";
        (first_row_only || rows == "all_rows").then_some(Self { statements, first_row_only, scalar })
    }
}

impl<'a> Directives<'a> {
    pub(super) fn read(source: &'a str) -> Result<Self, Problem> {
        let mut found = Self { database: None, collection: Collection::default(), warnings: Vec::new() };
        let mut is_header = true;
        let mut returns_last = false;
        for (index, (offset, line)) in lines(source).enumerate() {
            is_header &= line.starts_with("--");
            let Some(comment) = line.strip_prefix("--") else { continue };
            if comment == " s3" || comment.starts_with(" s3 ") {
                return Err(Problem::unsupported(offset, "`-- s3`, which writes the rows to object storage,"));
            }
            if let Some(path) = comment.strip_prefix(" database ").filter(|path| !path.contains(char::is_whitespace)) {
                if path.starts_with("datatable://") {
                    return Err(Problem::unsupported(offset, "a data table (`datatable://`)"));
                }
                found.database.get_or_insert(path);
            }
            match comment.trim().split_once('=').unwrap_or((comment.trim(), "")) {
                ("prepare", "") if is_header => return Err(Problem::unsupported(offset, "`-- prepare`")),
                ("return_last_result", "") if is_header => returns_last = true,
                ("result_collection", name) if is_header => match Collection::named(name) {
                    Some(collection) => found.collection = collection,
                    None => found.ignore(index, "it names no result_collection that exists"),
                },
                ("return_last_result" | "result_collection", _) if !is_header => {
                    found.ignore(index, "it is not among the comments that the step starts with");
                }
                _ => {}
            }
        }
        if returns_last {
            found.collection = Collection::default();
        }
        Ok(found)
    }

    fn ignore(&mut self, line_index: usize, why: &str) {
        if self.warnings.len() < MAX_WARNINGS {
            self.warnings.push(format!("line {} has no effect, as in Windmill: {why}", line_index + 1));
        }
    }
}
