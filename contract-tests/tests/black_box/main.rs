//! Tests of the built `bootstrap` and `cfn-eks` against a real API server. They are one program,
//! so that they share one control plane.

mod access;
mod adoption;
mod apply;
mod autoscaling;
mod aws_auth;
mod command_line;
mod concurrency;
mod cue;
mod drift;
mod examples;
mod faults;
mod helm;
mod immutable;
mod input;
mod kustomize;
mod lookups;
mod operators;
mod ownership;
mod packaging;
mod patches;
mod patching;
mod probes;
mod protocol;
mod readiness;
mod records;
mod removal;
mod rollback;
mod sandbox;
mod secrecy;
mod sources;
mod teardown;
