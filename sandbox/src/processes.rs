//! The sandbox's programs and its scratch folder, which must not outlive us.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::time::{Duration, Instant};

use tokio::process::{Child, Command};

use crate::Error;

const START_LIMIT: Duration = Duration::from_secs(120);
const LOG_LINES_SHOWN: usize = 15;

/// Runs when its input closes, which the kernel does even if we are killed.
const JANITOR: &str = r#"read -r _; kill -s KILL -- "-$1"; rm -rf -- "$2" || { sleep 1; rm -rf -- "$2"; }"#;

pub(crate) struct Processes {
    folder: PathBuf,
    /// Does nothing. It keeps the process group, and so its number, for as long as it is needed.
    leader: process::Child,
    janitor: process::Child,
}

impl Processes {
    pub fn start() -> Result<Self, Error> {
        let folder = tempfile::Builder::new().prefix("cfn-eks-").tempdir()?;
        let shell = |script| {
            let mut shell = process::Command::new("sh");
            // In a group of its own, so that Ctrl-C does not reach it.
            shell
                .args(["-c", script, "sh"])
                .process_group(0)
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            shell
        };
        let leader = shell("read -r _; exec sleep 60").spawn()?;
        let janitor = shell(JANITOR).arg(leader.id().to_string()).arg(folder.path()).spawn()?;
        Ok(Self { folder: folder.keep(), leader, janitor })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn log_path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.log"))
    }

    /// Starts `program` with an empty environment, in the group that the janitor kills.
    pub fn spawn(
        &self,
        log_name: &str,
        program: &Path,
        configure: impl FnOnce(&mut Command) -> &mut Command,
    ) -> Result<Child, Error> {
        let log = File::options().create(true).append(true).open(self.log_path(log_name))?;
        let mut command = Command::new(program);
        command.env_clear().current_dir(&self.folder).process_group(self.leader.id().cast_signed());
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
        configure(&mut command)
            .spawn()
            .map_err(|source| Error::Spawn { program: program.display().to_string(), source })
    }

    /// Polls `is_up`, and fails with the end of the log if one of the programs ends first.
    pub async fn wait_until(
        &self,
        programs: &mut [(&str, Child)],
        is_up: impl Fn() -> futures_util::future::BoxFuture<'static, bool>,
    ) -> Result<(), Error> {
        let began = Instant::now();
        while !is_up().await {
            let last = programs.len().saturating_sub(1);
            for (number, (name, child)) in programs.iter_mut().enumerate() {
                if child.try_wait()?.is_some() || (number == last && began.elapsed() > START_LIMIT) {
                    let log = fs::read_to_string(self.log_path(name))?;
                    let lines: Vec<&str> = log.lines().collect();
                    let log = lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n");
                    return Err(Error::NotStarted { program: (*name).to_owned(), log });
                }
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        Ok(())
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        // Waiting closes the input first.
        self.janitor.wait().ok();
        self.leader.wait().ok();
    }
}

/// For programs that cannot be handed a socket. The ports are below those that the kernel gives to
/// outgoing connections, so that they stay free until the program binds them.
pub(crate) fn free_ports<const N: usize>() -> Result<[u16; N], Error> {
    let candidates = (0..1000).map(|_| fastrand::u16(20_000..32_000));
    let bound: Vec<_> = candidates
        .filter_map(|port| Some((port, TcpListener::bind((Ipv4Addr::LOCALHOST, port)).ok()?)))
        .take(N)
        .collect();
    bound.iter().map(|(port, _)| *port).collect::<Vec<_>>().try_into().map_err(|_| Error::NoFreePort)
}
