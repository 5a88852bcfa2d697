//! The figures in docs/benchmarks.md. It fails if a target is missed.

mod comparison;
mod delay;
mod drift;
mod floor;
mod limits;
mod masking;
mod memory;
mod relay;
mod site;
mod small;
mod throttle;

use std::fs::File;
use std::process::ExitCode;
use std::time::Duration;

use cfn_eks_contract_tests::{SANDBOX, World};
use cfn_eks_sandbox::Network;

const ROUNDS: usize = 5;

type Section = (&'static str, fn() -> bool);

const SECTIONS: [Section; 12] = [
    ("objects", comparison::objects),
    ("chart", comparison::chart),
    ("floor", comparison::floor),
    ("distance", comparison::distance),
    ("crowd", comparison::crowd),
    ("relay", relay::measure),
    ("drift", drift::measure),
    ("scale", comparison::scale),
    ("small", small::measure),
    ("memory", memory::measure),
    ("limits", limits::measure),
    ("masking", masking::measure),
];

fn main() -> ExitCode {
    let only = std::env::var("ONLY").unwrap_or_default();
    let sections: Vec<_> = SECTIONS
        .iter()
        .filter(|(name, _)| only.is_empty() || only.split(',').any(|wanted| wanted == *name))
        .collect();
    assert!(!sections.is_empty(), "ONLY takes some of {:?}", SECTIONS.map(|(name, _)| name));
    comparison::warm_up();
    let misses = sections.iter().filter(|(name, measure)| {
        println!("## {name}\n");
        !measure()
    });
    if misses.count() == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// A world whose function is the package of this type, as `make package` has written it.
fn packaged(kind: &str) -> World {
    let folder = SANDBOX.folder().join(kind);
    if !folder.exists() {
        let packages = std::env::var("DIST").expect("run `make bench`");
        let package = File::open(format!("{packages}/{kind}-handler.zip")).unwrap();
        zip::ZipArchive::new(package).unwrap().extract(&folder).unwrap();
    }
    World::running(folder.join("bootstrap"), Network::Closed)
}

/// In milliseconds.
fn median(times: impl Iterator<Item = Duration>) -> f64 {
    let mut times: Vec<Duration> = times.collect();
    times.sort();
    times[times.len() / 2].as_secs_f64() * 1e3
}

fn verdict(target: &str, is_met: bool) -> bool {
    println!("\n{target}: {}\n", if is_met { "met" } else { "MISSED" });
    is_met
}
