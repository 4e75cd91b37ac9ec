//! The kinds of step.

use std::str::FromStr;

use serde::{Deserialize, Serialize};
use stepbox_policy::{ErrorKind, StepError};

/// What a step is written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Language {
    /// An ES module.
    JavaScript,
    /// An ES module with types, which are removed and not checked.
    TypeScript,
    /// A module for CPython 3.14.
    Python,
    /// A Wasm component, in the binary or the text format.
    Component,
    /// A shell script, which runs on the npm package just-bash.
    Bash,
    /// Statements for a PostgreSQL server.
    PostgreSql,
}

/// Windmill's other languages, by the ending of their files.
const OTHERS: &[(&str, &str)] = &[
    (".go", "go"),
    (".ps1", "powershell"),
    (".php", "php"),
    (".rs", "rust"),
    (".cs", "csharp"),
    (".java", "java"),
    (".rb", "ruby"),
    (".r", "rlang"),
    (".nu", "nu"),
    (".gql", "graphql"),
    (".playbook.yml", "ansible"),
    (".my.sql", "mysql"),
    (".ms.sql", "mssql"),
    (".bq.sql", "bigquery"),
    (".sf.sql", "snowflake"),
    (".odb.sql", "oracledb"),
    (".duckdb.sql", "duckdb"),
    (".sql", "sql"),
];

const OURS: &[(&str, &str)] = &[
    (".py", "python3"),
    (".bun.ts", "bun"),
    (".deno.ts", "deno"),
    (".fetch.ts", "nativets"),
    (".native.ts", "nativets"),
    (".ts", "bun"),
    (".mts", "bun"),
    (".js", "javascript"),
    (".mjs", "javascript"),
    (".wasm", "component"),
    (".wat", "component"),
    (".sh", "bash"),
    (".pg.sql", "postgresql"),
];

impl Language {
    /// Every file ending that marks a script, with OpenFlow's name for its language.
    #[doc(hidden)]
    pub fn file_endings() -> impl Iterator<Item = (&'static str, &'static str)> {
        OURS.iter().chain(OTHERS).copied()
    }

    /// The language that the ending of `file_name` stands for.
    pub fn of_file(file_name: &str) -> Result<Self, StepError> {
        let lowercase = file_name.to_lowercase();
        match Self::file_endings().find(|(ending, _)| lowercase.ends_with(ending)) {
            Some((_, name)) => name.parse(),
            None => Err(StepError::new(
                ErrorKind::Unsupported,
                format!(
                    "cannot tell the language of {file_name}; \
                     a step's file ends in .py, .ts, .js, .sh, .pg.sql, .wasm or .wat"
                ),
            )),
        }
    }

    /// The usual ending of this language's files, without the dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::JavaScript => "js",
            Self::TypeScript => "ts",
            Self::Python => "py",
            Self::Component => "wasm",
            Self::Bash => "sh",
            Self::PostgreSql => "pg.sql",
        }
    }

    /// Whether code in it can be a snippet or a session's turn, and not only a step.
    #[doc(hidden)]
    pub fn has_snippets(self) -> bool {
        matches!(self, Self::JavaScript | Self::TypeScript | Self::Python)
    }
}

/// Reads our names and OpenFlow's, such as `python3` and `bun`.
impl FromStr for Language {
    type Err = StepError;

    fn from_str(name: &str) -> Result<Self, StepError> {
        match name.to_lowercase().as_str() {
            "javascript" | "js" => Ok(Self::JavaScript),
            "typescript" | "ts" | "bun" | "bunnative" | "deno" | "nativets" => Ok(Self::TypeScript),
            "python" | "python3" | "py" => Ok(Self::Python),
            "component" | "wasm" => Ok(Self::Component),
            "bash" | "sh" => Ok(Self::Bash),
            "postgresql" => Ok(Self::PostgreSql),
            _ => Err(StepError::new(
                ErrorKind::Unsupported,
                format!(
                    "stepbox does not run {name}; \
                     it runs JavaScript, TypeScript, Python, Bash, PostgreSQL and Wasm components"
                ),
            )),
        }
    }
}
