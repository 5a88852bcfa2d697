//! Carries out plans. Any call may begin, resume or finish an operation, and may be dropped at any `await`.
//!
//! `begin` records a plan, `operation` works through it, and `finish` or `wind_down` ends the call.
//! `ledger` alone writes the record. `kinds`, `apply`, `partial`, `wait`, `probes`, `remove`, `crds`, `hooks` and
//! `history` are the kinds of step. `obstacles` and `conversion` act out of turn, where our own objects block us,
//! and `unrestored` where they have blocked another resource.

mod apply;
pub(crate) mod begin;
mod conversion;
mod crds;
mod fail_fast;
mod finish;
mod history;
mod hooks;
mod kinds;
mod launches;
pub(crate) mod ledger;
mod masking;
mod namespace;
mod obstacles;
pub(crate) mod operation;
mod orphans;
mod partial;
mod probes;
mod rehearsal;
mod remove;
mod step;
mod unrestored;
mod wait;
mod wind_down;
mod write;
