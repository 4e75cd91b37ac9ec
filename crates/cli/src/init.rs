//! `stepbox init`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail};
use clap::Args;

use crate::{new_file, output};

macro_rules! starter {
    ($($file:literal),*) => {
        [$(($file, include_str!(concat!("../starter/", $file)))),*]
    };
}

const FILES: [(&str, &str); 5] = starter!(
    "stepbox.toml",
    "f/shop/total.py",
    "f/shop/order.flow/flow.yaml",
    "f/shop/order.flow/receipt.ts",
    "tests/order.test.yaml"
);

#[derive(Args)]
pub(crate) struct Init {
    /// Where; no file that exists is changed
    #[arg(default_value = ".")]
    folder: PathBuf,
}

impl Init {
    pub(crate) fn execute(self) -> Result<ExitCode> {
        let files = FILES.map(|(file, text)| (self.folder.join(file), text));
        if let Some((taken, _)) = files.iter().find(|(file, _)| file.symlink_metadata().is_ok()) {
            bail!("{} exists, so nothing was written; name another folder", taken.display());
        }
        files.iter().try_for_each(|(file, text)| new_file::create(file, text))?;
        output::inform(&format!(
            "made a workspace in {}; try these there:\n  stepbox run f/shop/order -a units=3\n  stepbox step f/shop/order receipt --from last\n  stepbox test",
            self.folder.display()
        ));
        Ok(ExitCode::SUCCESS)
    }
}
