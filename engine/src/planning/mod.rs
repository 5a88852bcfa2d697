//! Observes the cluster, asks `decide`, and returns a plan. It only reads and dry-runs.
//!
//! `planner` plans a whole operation, before the first write. `batch`, `occupants`, `patch` and
//! `remedy` do the same for single objects as their turn comes. Runs and previews share all of it.

mod ahead;
pub(crate) mod batch;
mod chart;
pub(crate) mod claims;
pub(crate) mod draft;
pub(crate) mod namespaces;
mod objects;
pub(crate) mod occupants;
pub(crate) mod patch;
pub(crate) mod planner;
mod release;
pub(crate) mod remainder;
pub(crate) mod remedy;
pub(crate) mod repair;
mod rollback;
mod uninstall;
pub(crate) mod volumes;
pub(crate) mod wanted;
