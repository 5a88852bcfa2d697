//! Tests of the built `bootstrap` and `cfn-eks` against a real API server. They are one program,
//! so that they share one control plane.

mod access;
mod apply;
mod command_line;
mod concurrency;
mod helm;
mod input;
mod ownership;
mod packaging;
mod protocol;
mod readiness;
mod records;
mod removal;
mod rollback;
mod sandbox;
mod secrecy;
