//! Large inputs in a function with a seventh of a core, beside what rendering them by hand costs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use cfn_eks_contract_tests::helm::{HELM_4, SHARED, helm};
use cfn_eks_contract_tests::sources::tgz_of;
use cfn_eks_contract_tests::{SANDBOX, Verdict, checkout, succeed};
use cfn_eks_sandbox::tool;
use serde_json::{Value, json};

use crate::throttle::{self, Usage};
use crate::{median, packaged, verdict};

const ROUNDS: usize = 3;
const INDEX_BYTES: usize = 25_000_000;
const VERSIONS_OF_A_CHART: usize = 1000;

/// Runs a command, and prints its processor time in seconds.
const STOPWATCH: &str = "\
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))";

struct Work {
    name: String,
    /// Of the package.
    kind: &'static str,
    properties: Value,
    by_hand: Vec<String>,
}

pub fn measure() -> bool {
    println!("| Work | Time | CPU | Of that, the handler's | CPU by hand | Ratio |\n{}|", "|---".repeat(6));
    let ratios = [kustomization(), chart()].map(|work| {
        let rounds: Vec<_> = (0..ROUNDS).map(|_| (work.create(), work.render_by_hand())).collect();
        let seconds =
            |figure: fn(&((Duration, Usage), Duration)) -> Duration| median(rounds.iter().map(figure)) / 1e3;
        let (time, handler) = (seconds(|((time, _), _)| *time), seconds(|((_, usage), _)| usage.handler));
        let (total, by_hand) = (seconds(|((_, usage), _)| usage.total()), seconds(|(_, by_hand)| *by_hand));
        let ratio = total / by_hand;
        println!(
            "| {} | {time:.1} s | {total:.2} s | {handler:.2} s | {by_hand:.2} s | {ratio:.2} |",
            work.name
        );
        ratio
    });
    verdict("No more CPU than by hand", ratios.iter().all(|ratio| *ratio > 0.0 && *ratio <= 1.0))
}

fn given(variable: &str) -> Option<String> {
    std::env::var(variable).ok().filter(|value| !value.is_empty())
}

fn kustomization() -> Work {
    let example = || format!("{}/contract-tests/sources#manifest", checkout().display());
    let given = given("KUSTOMIZATION").unwrap_or_else(example);
    let (root, folder) = given.split_once('#').unwrap_or((&given, "."));
    fs::write(SANDBOX.web.folder.join("kustomization.tgz"), tgz_of(Path::new(root))).unwrap();
    Work {
        name: folder.into(),
        kind: "manifest",
        properties: json!({"Url": "https://charts.example/kustomization.tgz", "Path": folder}),
        by_hand: vec!["kustomize".into(), "build".into(), format!("{root}/{folder}")],
    }
}

fn chart() -> Work {
    let archive = given("CHART").map_or(SHARED.join("app-1.0.0.tgz"), PathBuf::from);
    let repository = SANDBOX.web.folder.join("large");
    fs::create_dir_all(&repository).unwrap();
    fs::copy(&archive, repository.join("chart.tgz")).unwrap();
    succeed(helm(HELM_4).args(["repo", "index"]).arg(&repository));
    let index = fs::read_to_string(repository.join("index.yaml")).unwrap();
    let (name, index) = grown(&index);
    fs::write(repository.join("index.yaml"), index).unwrap();
    let repository = format!("--repo={}/large", SANDBOX.web.url);
    Work {
        name: archive.file_name().unwrap().display().to_string(),
        kind: "helmrelease",
        properties: json!({"Name": "app", "Chart": name, "Repository": "https://charts.example/large"}),
        by_hand: ["helm", "template", "app", name, &repository].map(String::from).into(),
    }
}

/// Fills the index of one chart with older versions and other charts. Also returns that chart's name.
fn grown(index: &str) -> (&str, String) {
    let (name, rest) = index.split_once("entries:\n  ").unwrap().1.split_once(":\n").unwrap();
    let entry = &rest[..rest.find("\ngenerated:").unwrap() + 1];
    let unversioned = &entry[..entry.rfind("    version: ").unwrap()];
    let mut grown = format!("apiVersion: v1\nentries:\n  {name}:\n{entry}");
    for number in (1..).take(INDEX_BYTES / entry.len()) {
        if number % VERSIONS_OF_A_CHART == 0 {
            grown.push_str(&format!("  other-{number}:\n"));
        }
        grown.push_str(&format!("{unversioned}    version: 0.0.{number}\n"));
    }
    (name, grown)
}

impl Work {
    /// From a cold process, in a cluster without its CRDs. It does not wait, as the commands by hand do not.
    fn create(&self) -> (Duration, Usage) {
        let world = packaged(self.kind);
        let mut resource =
            if self.kind == "manifest" { world.resource("Large") } else { world.release("Large") };
        let mut properties = world.manifest_with(&[], self.properties.clone());
        properties.as_object_mut().unwrap().remove("Manifest");
        properties["Wait"] = false.into();
        let definitions = || world.kubectl("get customresourcedefinitions --output=name", "");
        let (before, began) = (definitions(), Instant::now());
        let usage = thread::scope(|scope| {
            let create = scope.spawn(|| resource.create(&properties));
            let usage =
                throttle::hold(&SANDBOX.folder().join(self.kind).join("bootstrap"), || !create.is_finished());
            create.join().unwrap().succeeded();
            usage
        });
        let time = began.elapsed();
        resource.delete().succeeded();
        let after = definitions();
        let added: Vec<&str> = after.lines().filter(|name| !before.contains(name)).collect();
        if !added.is_empty() {
            world.kubectl(&format!("delete {}", added.join(" ")), "");
        }
        (time, usage)
    }

    fn render_by_hand(&self) -> Duration {
        let home = tempfile::tempdir().unwrap();
        let mut command = Command::new(tool("python").unwrap());
        command.args(["-c", STOPWATCH]).arg(tool(&self.by_hand[0]).unwrap()).args(&self.by_hand[1..]);
        command.env_clear().env("HOME", home.path()).env("SSL_CERT_FILE", &SANDBOX.web.authority_file);
        Duration::from_secs_f64(succeed(&mut command).trim().parse().unwrap())
    }
}
