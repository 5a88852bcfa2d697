//! The resource models: their properties, documentation and validation. No I/O.
//!
//! The Rust types are the one source. The registry schemas are generated from them, and input is
//! checked against what is generated.

mod cluster;
mod manifest;
mod properties;
mod registry;

pub use cluster::ClusterName;
pub use manifest::{DEFAULT_TIMEOUT_SECONDS, Manifest, ManifestIdentifier, ManifestListFilter, Substitution};
pub use properties::{PropertyError, closest, read, read_known};
pub use registry::{MANIFEST_TYPE_NAME, manifest_schema};
