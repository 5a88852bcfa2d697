//! `AWS::EKS::HelmRelease`.

mod charts;
mod hooks;
mod interchange;
mod recovery;
mod sources;
