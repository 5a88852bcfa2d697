//! Talks to one API server: the client, the journal of what it has done, and diagnosis.

mod catalog;
mod client;
mod common_kinds;
pub(crate) mod diagnosis;
mod discovery;
mod error;
pub(crate) mod health;
mod journal;
mod metadata;
mod objects;
pub(crate) mod patching;
mod path;
mod transport;
mod usage;
mod write;

pub use self::client::Cluster;
pub(crate) use self::client::{Item, concurrently};
pub(crate) use self::error::ApiError;
pub use self::journal::Event;
pub(crate) use self::patching::PatchWrite;
pub(crate) use self::path::Path;
pub use self::transport::{Direct, Endpoint, Transport};
pub(crate) use self::write::WholeOptions;
