//! Finds the programs that the sandbox runs.

use std::env;
use std::path::{Path, PathBuf};

use crate::Error;

/// The pinned program that `make tools` installed, or else the one on `PATH`.
pub fn tool(name: &str) -> Result<PathBuf, Error> {
    let pinned = ["conda", "venv", ""]
        .map(|kind| Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name(".tools").join(kind).join("bin"));
    let path = env::var_os("PATH").unwrap_or_default();
    let mut candidates = pinned.into_iter().chain(env::split_paths(&path)).map(|folder| folder.join(name));
    candidates.find(|candidate| candidate.is_file()).ok_or_else(|| Error::MissingTool(name.to_owned()))
}
