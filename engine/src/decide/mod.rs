//! The rules, as functions of values, each with a table of cases. Deployments and previews both ask
//! them, so they cannot disagree.

pub(crate) mod adoption;
pub(crate) mod apply;
pub(crate) mod autoscaling;
pub(crate) mod aws_auth;
pub(crate) mod body;
pub(crate) mod claims;
pub(crate) mod conversion;
pub(crate) mod crds;
mod defaults;
pub(crate) mod difference;
pub(crate) mod drift;
pub(crate) mod events;
pub(crate) mod failing_pods;
pub(crate) mod footprint;
pub(crate) mod hooks;
mod ignored;
pub(crate) mod inventory;
pub(crate) mod lapse;
pub(crate) mod lingering;
mod merge;
mod nulls;
pub(crate) mod obstacles;
pub(crate) mod occupants;
pub(crate) mod order;
pub(crate) mod overrides;
mod owners;
pub(crate) mod ownership;
pub(crate) mod patch;
mod placeholders;
mod prescription;
pub(crate) mod probe;
pub(crate) mod readiness;
pub(crate) mod rejected;
pub(crate) mod release;
pub(crate) mod remainder;
pub(crate) mod remove;
pub(crate) mod repair;
pub(crate) mod restarts;
pub(crate) mod revision;
#[cfg(test)]
mod samples;
mod selectors;
pub(crate) mod situation;
pub(crate) mod standing;
pub(crate) mod steps;
pub(crate) mod stuck_pods;
pub(crate) mod takeover;
pub(crate) mod volumes;
mod waves;
pub(crate) mod write;

pub(crate) use self::apply::apply;
pub(crate) use self::rejected::rejected;
pub(crate) use self::remove::remove;
pub(crate) use self::revision::revision;
pub(crate) use self::standing::standing;
