//! A stand-in for an AWS account with one EKS cluster, entirely on loopback.
//!
//! etcd, the API server and the controller manager are the real programs. The node, the load
//! balancer, the EKS login and the Lambda runtime are simulated here, and moto serves the rest of AWS.

mod aws;
mod caller;
mod control_plane;
mod error;
mod lambda;
mod pki;
mod processes;
mod server;
mod simulation;
mod tools;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::runtime::Runtime;

pub use self::aws::{ACCOUNT_ID, Access, Credentials, REGION, Role, RoleView};
pub use self::caller::{Caller, next_event};
pub use self::control_plane::ControlPlane;
pub use self::error::Error;
pub use self::lambda::Function;
use self::processes::Processes;
pub use self::tools::tool;

pub const DEFAULT_CLUSTER_NAME: &str = "sandbox";

/// Its programs and files go when it is dropped or this process ends, however it ends.
pub struct Sandbox {
    runtime: Runtime,
    processes: Arc<Processes>,
    account: Arc<aws::Account>,
    pub control_plane: ControlPlane,
    /// For `AWS_ENDPOINT_URL`.
    pub aws_url: String,
}

impl Sandbox {
    /// Returns once the cluster works. Must not be called from async code.
    pub fn start(cluster_name: &str) -> Result<Self, Error> {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let processes = Arc::new(Processes::start()?);
        let authority = pki::Authority::new()?;
        let account = Arc::new(aws::Account::new(cluster_name));
        let (control_plane, aws_url) = runtime.block_on(async {
            let webhook_url = server::serve(aws::authenticator(Arc::clone(&account))).await?.detach();
            let control_plane = ControlPlane::start(&processes, &authority, &webhook_url).await?;
            simulation::start(control_plane.client()?, &authority).await?;
            let endpoint = aws::endpoint(Arc::clone(&account), control_plane.clone(), Arc::clone(&processes));
            Ok::<_, Error>((control_plane, server::serve(endpoint).await?.detach()))
        })?;
        account.endpoint_url.get_or_init(|| aws_url.clone());
        Ok(Self { runtime, processes, account, control_plane, aws_url })
    }

    /// A scratch folder that goes with the sandbox.
    pub fn folder(&self) -> &Path {
        self.processes.folder()
    }

    /// A new IAM role with an admin's access entry.
    pub fn role(&self, name: &str) -> Arc<Role> {
        self.account.add_role(name)
    }

    /// A Lambda function that runs `program`, with no process started yet.
    pub fn function(&self, program: PathBuf, arguments: &[&str]) -> Result<Function, Error> {
        self.runtime.block_on(Function::deploy(
            Arc::clone(&self.processes),
            program,
            arguments,
            &self.aws_url,
        ))
    }

    /// An admin's kubectl.
    pub fn kubectl(&self) -> Result<Command, Error> {
        let mut kubectl = Command::new(tool("kubectl")?);
        kubectl
            .env("KUBECONFIG", &self.control_plane.kubeconfig)
            .env("KUBECACHEDIR", self.folder().join("kubectl"));
        Ok(kubectl)
    }

    /// The variables that keep an AWS tool inside the sandbox.
    pub fn aws_environment(&self, credentials: &Credentials) -> Vec<(&'static str, String)> {
        aws::environment(&self.aws_url, credentials)
    }
}

/// A test that panics while it holds a lock must not take the other tests with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn random_hex() -> Result<String, Error> {
    let bytes: [u8; 16] =
        ring::rand::generate(&ring::rand::SystemRandom::new()).map_err(|_| Error::NoRandomness)?.expose();
    Ok(hex::encode(bytes))
}

/// For servers of our own on loopback, so no proxy applies and every status is an answer.
fn http_agent() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).max_redirects(0).build().into()
}
