//! Runs Helm, kustomize and CUE, only ever to render: with an empty environment and a scratch home.

use std::path::PathBuf;
use std::process::Stdio;

use cfn_eks_engine::yaml::MAX_EXPANDED_BYTES;
use cfn_eks_engine::{Failure, FailureKind};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use super::scratch::Scratch;
use super::watch::{self, Watch};
use super::{invalid, package};

const MOST_ERROR_BYTES: usize = 1 << 20;
/// Go collects its garbage as often as it takes to stay below such a limit.
const HEAP_MIB: u64 = 96;
const LARGE_HEAP_MIB: u64 = 168;

impl Scratch {
    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(find(program));
        command.env_clear().env("HOME", self.path()).env("TMPDIR", self.path());
        // It shares the function's memory with us. With a fraction of a core, further threads and frequent collections
        // only add work.
        command.env("GOMAXPROCS", "1").env("GOGC", "400").env("GOMEMLIMIT", format!("{HEAP_MIB}MiB"));
        if program == "kustomize" {
            // It makes so much garbage that it gets what can be spared, and pauses to collect, which is less work.
            let limit_mib = (watch::available_mib() * 3 / 4).clamp(HEAP_MIB, LARGE_HEAP_MIB);
            command.env("GOGC", "off").env("GOMEMLIMIT", format!("{limit_mib}MiB"));
            command.env("GODEBUG", "gcstoptheworld=1");
        }
        // The call's own deadline drops the future that runs it, and the process with it.
        command
            .current_dir(self.path())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true);
        command
    }

    /// Returns what it has printed. `explain` makes a failure of what it has complained of.
    pub async fn run(
        &self,
        program: &str,
        command: &mut Command,
        explain: impl FnOnce(&str) -> Option<Failure>,
    ) -> Result<String, Failure> {
        let unusable =
            |error| Failure::new(FailureKind::Corrupt, format!("{program} cannot be run: {error}"));
        let mut child = command.spawn().map_err(unusable)?;
        let mut watch = Watch::over(program, child.id());
        let printed = async {
            tokio::join!(
                text(child.stdout.take(), MAX_EXPANDED_BYTES),
                text(child.stderr.take(), MOST_ERROR_BYTES)
            )
        };
        let printed = tokio::select! {
            printed = printed => Ok(printed),
            overgrown = watch.until_overgrown() => Err(overgrown),
        };
        watch.end();
        let (output, errors) = printed?;
        let output = output.map_err(unusable)?;
        let errors = errors.map_err(unusable)?;
        if output.len() > MAX_EXPANDED_BYTES {
            return Err(invalid(format!("the output of {program} exceeds the limit of 64 MiB")));
        }
        match child.wait().await.map_err(unusable)? {
            status if status.success() => Ok(output),
            status => {
                let errors = errors.replace(&format!("{}/", self.path().display()), "");
                let explained = Some(errors.trim()).filter(|errors| !errors.is_empty()).and_then(explain);
                Err(explained.unwrap_or_else(|| {
                    invalid(format!(
                        "{program} ended with {status}; it may need more memory than the handler has"
                    ))
                }))
            }
        }
    }
}

/// The package has it beside `bootstrap`. Elsewhere it is on `PATH`.
fn find(program: &str) -> PathBuf {
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut candidates = package::file(program)
        .into_iter()
        .chain(std::env::split_paths(&path).map(|folder| folder.join(program)));
    candidates.find(|candidate| candidate.is_file()).unwrap_or_else(|| program.into())
}

/// Past the limit it closes the pipe, which ends the program.
async fn text(pipe: Option<impl AsyncRead + Unpin>, limit: usize) -> std::io::Result<String> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        pipe.take(limit as u64 + 1).read_to_end(&mut bytes).await?;
    }
    Ok(String::from_utf8(bytes)
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned()))
}
