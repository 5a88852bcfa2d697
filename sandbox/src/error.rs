//! Why the sandbox could not do something.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0} is not installed; run `make tools` in the cfn-eks checkout, or put it on PATH")]
    MissingTool(String),
    #[error("cannot run {program}: {source}")]
    Spawn { program: String, source: std::io::Error },
    #[error("{program} did not start; its log ends:\n{log}")]
    NotStarted { program: String, log: String },
    #[error("found no free port on 127.0.0.1")]
    NoFreePort,
    #[error("the system gives no random bytes")]
    NoRandomness,
    #[error("the function failed: {0}")]
    Function(String),
    #[error("cannot reach the sandbox: {0}")]
    Http(#[from] ureq::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
    #[error(transparent)]
    Certificate(#[from] rcgen::Error),
    #[error(transparent)]
    Tls(#[from] tokio_rustls::rustls::Error),
    #[error(transparent)]
    Kubernetes(#[from] kube::Error),
    #[error(transparent)]
    Kubeconfig(#[from] kube::config::KubeconfigError),
}
