//! Installs a chart through a cold `bootstrap`, beside `helm install --wait`.

use std::fs;
use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use cfn_eks_contract_tests::helm::{HELM_4, SHARED, helm};
use cfn_eks_contract_tests::yaml::*;
use cfn_eks_contract_tests::{SANDBOX, Verdict, World, succeed};
use serde_json::json;

use crate::{ROUNDS, median, verdict};

const TARGET_MIB: u64 = 200;

pub fn measure() -> bool {
    // With the chart's own ConfigMap, 30 objects.
    let service = LOAD_BALANCER.replace("LoadBalancer", "ClusterIP");
    let documents: Vec<String> = (0..27)
        .map(|number| config_map(&format!("c{number}"), "value"))
        .chain([deployment("1"), service])
        .collect();
    let documents: Vec<&str> = documents.iter().map(String::as_str).collect();
    let rounds: Vec<_> = (0..ROUNDS).map(|_| (with_handler(&documents), with_helm(&documents))).collect();
    let (ours, theirs) =
        (median(rounds.iter().map(|(ours, _)| *ours)), median(rounds.iter().map(|(_, theirs)| *theirs)));
    println!(
        "| Chart | Handler | helm install --wait | Ratio |\n|---|---|---|---|\n| 30 objects | {ours:.0} ms | {theirs:.0} ms | {:.2} |",
        ours / theirs
    );
    let is_fast = verdict("No slower than Helm", ours <= theirs);
    let chart = std::env::var("CHART").ok().filter(|chart| !chart.is_empty());
    memory(&chart.map_or(SHARED.join("app-1.0.0.tgz"), Into::into)) && is_fast
}

fn with_handler(documents: &[&str]) -> Duration {
    let world = World::default();
    let properties = world.chart(documents, json!({}));
    let began = Instant::now();
    world.release("App").create(&properties).succeeded();
    began.elapsed()
}

/// From a local file, and as an admin with a static token.
fn with_helm(documents: &[&str]) -> Duration {
    let world = World::default();
    let values = SANDBOX.folder().join("bench-values.json");
    fs::write(&values, world.values(documents)).unwrap();
    let mut install = helm(HELM_4);
    install
        .args(["install", "--wait", "--create-namespace", "--namespace", &world.name, "--values"])
        .arg(values);
    let began = Instant::now();
    succeed(install.arg("app").arg(SHARED.join("app-1.0.0.tgz")));
    began.elapsed()
}

/// The sum of both programs' peaks, which is more than they ever have at one moment.
fn memory(chart: &Path) -> bool {
    let world = World::default();
    fs::copy(chart, SANDBOX.web.folder.join("measured.tgz")).unwrap();
    let properties =
        world.chart(&[], json!({"Chart": "https://charts.example/measured.tgz", "Values": null}));
    let (began, mut helm_peak) = (Instant::now(), 0);
    thread::scope(|scope| {
        let install = scope.spawn(|| world.release("App").create(&properties));
        while !install.is_finished() {
            helm_peak = helm_peak.max(peak_of_running_helm());
            thread::sleep(Duration::from_millis(5));
        }
        install.join().unwrap().succeeded();
    });
    let (handler, helm, name) =
        (world.function.peak_memory() >> 20, helm_peak >> 10, chart.file_name().unwrap().display());
    println!(
        "| Chart | Install | Handler | Helm |\n|---|---|---|---|\n| {name} | {:.1} s | {handler} MiB | {helm} MiB |",
        began.elapsed().as_secs_f32()
    );
    verdict(
        &format!("Handler and Helm within {TARGET_MIB} MiB"),
        handler > 0 && helm > 0 && handler + helm < TARGET_MIB,
    )
}

/// In KiB.
fn peak_of_running_helm() -> u64 {
    let processes = fs::read_dir("/proc").unwrap().flatten().map(|process| process.path());
    let in_sandbox = processes.filter(|process| {
        fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(SANDBOX.folder()))
    });
    let statuses = in_sandbox
        .filter_map(|process| fs::read_to_string(process.join("status")).ok())
        .filter(|status| status.starts_with("Name:\thelm\n"));
    statuses
        .filter_map(|status| status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok())
        .max()
        .unwrap_or(0)
}
