//! When a step's functions are compiled.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// When the functions of a script are compiled to Wasm. That changes its speed and its fuel, and never its answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Compile {
    /// Those that run hot: soon in a prepared step, a batch or a flow's loop, and otherwise once they have computed
    /// for about as long as compiling takes.
    #[default]
    Auto,
    /// None.
    Never,
    /// Each when it is first called. This is slow, and meant for testing the compiler.
    Always,
}

impl Compile {
    /// What holds where two parties have a say: either can turn compiling off, and `Auto` leaves it to the other.
    #[must_use]
    pub fn combined_with(self, other: Self) -> Self {
        if self == Self::Auto || other == Self::Never { other } else { self }
    }
}

impl FromStr for Compile {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "auto" => Ok(Self::Auto),
            "never" => Ok(Self::Never),
            "always" => Ok(Self::Always),
            _ => Err("it must be auto, never or always".to_owned()),
        }
    }
}
