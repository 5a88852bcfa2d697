//! The resource models: their properties, documentation and validation. No I/O.
//!
//! The Rust types are the one source. The registry schemas are generated from them, and input is
//! checked against what is generated.

mod cluster;
mod common;
mod helm_release;
mod manifest;
mod probes;
mod properties;
mod registry;

pub use cluster::ClusterName;
pub use common::{DEFAULT_TIMEOUT_SECONDS, ListFilter, Substitution};
pub use helm_release::{Crds, HelmRelease, HelmReleaseIdentifier, OnExistingRelease};
pub use manifest::{Manifest, ManifestIdentifier, OnExistingObject};
pub use probes::{Output, WaitFor};
pub use properties::{Model, PropertyError, closest, read, read_known};
pub use registry::ResourceType;
