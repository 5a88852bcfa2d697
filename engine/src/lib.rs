//! Kubernetes alone: reads manifests, and applies and removes their objects in steps that any call
//! can resume. Nothing here knows about AWS.
//!
//! Decisions are functions of values (`manifest`, `stage`, `plan`, `ownership`, `readiness`). The
//! I/O is in `cluster`, `record` and `operation`.

mod annotations;
mod cluster;
mod diagnosis;
mod digest;
mod failure;
mod helm;
mod json;
pub mod manifest;
mod object;
mod operation;
mod ownership;
mod patience;
mod plan;
mod readiness;
mod record;
mod redact;
mod stage;
pub mod yaml;

pub use cluster::{Cluster, Endpoint};
pub use digest::digest;
pub use failure::{Failure, FailureKind};
pub use helm::{Chart, CrdPolicy, ReleaseName, ReleaseOptions, ReleaseSummary, list_releases};
pub use json::to_yaml_safe;
pub use object::{Object, ObjectId};
pub use operation::{Call, Desired, Opening, Operation, Progress, Report, Resource};
pub use patience::{Budget, Stop, persevere};
pub use record::{Action, Owner, Page, RecordKey, ResourceName, list_manifests};
pub use redact::Redactor;
