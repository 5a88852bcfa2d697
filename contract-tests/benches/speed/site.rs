//! A namespace in which one tool creates, updates and deletes the same objects as the others.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::LazyLock;
use std::time::{Duration, Instant};

use cfn_eks_contract_tests::helm::publish;
use cfn_eks_contract_tests::sources::write_files;
use cfn_eks_contract_tests::yaml::{LOAD_BALANCER, NAMESPACE, deployment};
use cfn_eks_contract_tests::{SANDBOX, Verdict, World, cdk, succeed};
use cfn_eks_sandbox::{DEFAULT_CLUSTER_NAME, tool};
use serde_json::{Value, json};

use crate::floor::{self, Verb};
use crate::{delay, packaged};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    Handler,
    Cdk,
    /// kubectl or Helm.
    Command,
    Floor,
    /// The floor, with a dry run of every object first.
    CheckedFloor,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Work {
    ConfigMaps(usize),
    Chart,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Create,
    Update,
    Delete,
}

#[derive(Clone, Copy, Default)]
pub struct Run {
    pub time: Duration,
    pub requests: u64,
    /// How many came one after another, once the connection stood. Only counted at a distance.
    pub round_trips: u64,
    /// In bytes, of the largest process.
    pub memory: u64,
    pub calls: usize,
    pub longest_call: Duration,
}

/// Runs a command, and prints its seconds and its peak memory in KiB.
const STOPWATCH: &str = "\
import resource, subprocess, sys, time
began = time.monotonic()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
print(time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)";

/// With the ConfigMap that every test chart has, 31 objects. An upgrade changes each ConfigMap.
static REPOSITORY: LazyLock<String> = LazyLock::new(|| {
    let maps = "{{- range until 28 }}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: c{{ . }} }\ndata: {key: {{ $.Values.settings.a }} }\n{{- end }}\n";
    let service = LOAD_BALANCER.replace("LoadBalancer", "ClusterIP");
    let rest = format!("# The workload\n{}\n---\n# Its address\n{service}\n", deployment("1"));
    publish("bench", "1.0.0", &[("templates/maps.yaml", maps), ("templates/rest.yaml", &rest)]);
    format!("{}/bench", SANDBOX.web.url)
});

pub struct Site {
    world: World,
    tool: Tool,
    work: Work,
    folder: PathBuf,
}

impl Site {
    /// Every tool is an IAM role with an access entry, and reaches the server at `endpoint`.
    pub fn new(tool: Tool, work: Work, endpoint: &str) -> Self {
        let world = packaged(if work == Work::Chart { "helmrelease" } else { "manifest" });
        world.create_foreign(&[NAMESPACE]);
        world.role.change(|view| view.endpoint = Some(endpoint.to_owned()));
        let folder = SANDBOX.folder().join(&world.name);
        if matches!(tool, Tool::Command | Tool::Floor | Tool::CheckedFloor) {
            let mut config: Value =
                serde_json::from_slice(&fs::read(&SANDBOX.control_plane.kubeconfig).unwrap()).unwrap();
            config["clusters"][0]["cluster"]["server"] = endpoint.into();
            config["users"][0]["user"]["token"] = world.token().into();
            write_files(&folder, &[("kubeconfig", &config.to_string())]);
        }
        LazyLock::force(&REPOSITORY);
        Self { world, tool, work, folder }
    }

    /// Runs the action on so many resources at once, from cold processes, and checks the result.
    pub fn run(&self, action: Action, resources: usize) -> Run {
        self.world.function.kill();
        delay::take_round_trips();
        let (before, began) = (requests_of_roles(), Instant::now());
        let runs: Vec<Run> = std::thread::scope(|scope| {
            let running: Vec<_> =
                (0..resources).map(|number| scope.spawn(move || self.act(action, number))).collect();
            running.into_iter().map(|run| run.join().unwrap()).collect()
        });
        let time = if resources == 1 { runs[0].time } else { began.elapsed() };
        let requests = requests_of_roles() - before;
        let expected = match (action, self.work) {
            (Action::Delete, _) => 0,
            (_, Work::Chart) => 28,
            (_, Work::ConfigMaps(count)) => count * resources,
        };
        let list = SANDBOX.read(&format!("/api/v1/namespaces/{}/configmaps", self.world.name)).unwrap();
        let is_left = |object: &&Value| action == Action::Delete || object["data"]["key"] == value(action);
        let found =
            list["items"].as_array().unwrap().iter().filter(|object| object["data"]["key"].is_string());
        assert_eq!(found.filter(is_left).count(), expected, "{:?} {action:?}", self.tool);
        let round_trips = delay::take_round_trips();
        Run { time, requests, round_trips, ..runs.into_iter().max_by_key(|run| run.memory).unwrap() }
    }

    fn act(&self, action: Action, number: usize) -> Run {
        let (namespace, values) = (&self.world.name, json!({"settings": {"a": value(action)}}).to_string());
        let count = if let Work::ConfigMaps(count) = self.work { count } else { 0 };
        let label = format!("aws.cdk.eks/prune-c{number}");
        let object = |place| {
            let mut metadata = json!({"name": format!("r{number}-{place}"), "namespace": namespace});
            if self.tool == Tool::Cdk {
                metadata["labels"] = json!({&label: ""});
            }
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"key": value(action)}})
        };
        let objects: Vec<Value> = (0..count).map(object).collect();
        let mut chart = json!({"Chart": "app", "Version": "1.0.0", "Namespace": namespace, "Values": values});
        let repository = format!("--repo={}", *REPOSITORY);
        match (self.tool, self.work, action) {
            (Tool::Handler, Work::Chart, _) => {
                (chart["Name"], chart["Repository"]) = ("app".into(), "https://charts.example/bench".into());
                self.handler(action, chart)
            }
            (Tool::Handler, ..) => self.handler(
                action,
                json!({"Name": format!("{namespace}-{number}"), "Manifest": json!(objects).to_string()}),
            ),
            (Tool::Cdk, Work::Chart, _) => {
                (chart["Release"], chart["Repository"], chart["Wait"]) =
                    ("app".into(), REPOSITORY.as_str().into(), true.into());
                self.cdk(action, cdk::CHART, chart)
            }
            (Tool::Cdk, ..) => self.cdk(
                action,
                cdk::MANIFEST,
                json!({"Manifest": json!(objects).to_string(), "PruneLabel": label}),
            ),
            (Tool::Command, Work::Chart, Action::Delete) => {
                self.command("helm", number, "", &["uninstall", "app", "--wait"])
            }
            (Tool::Command, Work::Chart, _) => self.command(
                "helm",
                number,
                &values,
                &["upgrade", "--install", "app", "app", &repository, "--wait", "--values=input.json"],
            ),
            (Tool::Command, ..) => {
                let verb = if action == Action::Delete {
                    ["delete", "--wait=false"]
                } else {
                    ["apply", "--server-side"]
                };
                let list = json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string();
                self.command("kubectl", number, &list, &[verb[0], verb[1], "--filename=input.json"])
            }
            (Tool::Floor | Tool::CheckedFloor, ..) => {
                let requests: &[Verb] = match (action, self.tool) {
                    (Action::Delete, _) => &[Verb::Delete],
                    (Action::Update, Tool::CheckedFloor) => &[Verb::DryRun, Verb::Apply],
                    _ => &[Verb::Apply],
                };
                let send =
                    |verb: &Verb| floor::send(&self.folder.join("kubeconfig"), namespace, &objects, *verb);
                let time = requests.iter().map(send).sum();
                Run { time, ..Run::default() }
            }
        }
    }

    /// The time includes the delays between callbacks.
    fn handler(&self, action: Action, mut properties: Value) -> Run {
        let Self { world, work, .. } = self;
        let resource = if *work == Work::Chart { world.release("Bench") } else { world.resource("Bench") };
        properties["ClusterName"] = DEFAULT_CLUSTER_NAME.into();
        if action == Action::Delete {
            properties.as_object_mut().unwrap().retain(|key, _| key.ends_with("Name") || key == "Namespace");
        }
        let event =
            world.caller.event(&resource.target, &format!("{action:?}").to_uppercase(), &properties, None);
        let (began, mut run) = (Instant::now(), Run::default());
        let mut call_began = began;
        let response = world.caller.complete(event, |response| {
            (run.calls, run.longest_call) = (run.calls + 1, run.longest_call.max(call_began.elapsed()));
            call_began =
                Instant::now() + Duration::from_secs(response["callbackDelaySeconds"].as_u64().unwrap_or(0));
        });
        let time = began.elapsed();
        response.unwrap().succeeded();
        Run { time, memory: world.function.peak_memory(), ..run }
    }

    fn cdk(&self, action: Action, resource_type: &str, properties: Value) -> Run {
        let began = Instant::now();
        let memory = self.world.cdk(&format!("{action:?}"), resource_type, properties);
        Run { time: began.elapsed(), memory, ..Run::default() }
    }

    /// Its caches last from one action to the next, as on a workstation.
    fn command(&self, program: &str, number: usize, input: &str, arguments: &[&str]) -> Run {
        let home = self.folder.join(number.to_string());
        write_files(&home, &[("input.json", input)]);
        let mut command = Command::new(tool("python").unwrap());
        command
            .args(["-c", STOPWATCH])
            .arg(tool(program).unwrap())
            .args(arguments)
            .args(["--namespace", &self.world.name]);
        command.env_clear().env("HOME", &home).env("KUBECONFIG", self.folder.join("kubeconfig"));
        let printed = succeed(command.env("SSL_CERT_FILE", &SANDBOX.web.authority_file).current_dir(&home));
        let (seconds, kibibytes) = printed.trim().split_once(' ').unwrap();
        Run {
            time: Duration::from_secs_f64(seconds.parse().unwrap()),
            memory: kibibytes.parse::<u64>().unwrap() << 10,
            ..Run::default()
        }
    }
}

fn value(action: Action) -> &'static str {
    if action == Action::Create { "one" } else { "two" }
}

/// By the server's own count. The controllers and the benchmark itself are exempt from flow control.
fn requests_of_roles() -> u64 {
    let metrics = succeed(SANDBOX.kubectl().unwrap().args(["get", "--raw", "/metrics"]));
    let counter = "apiserver_flowcontrol_dispatched_requests_total{flow_schema=\"global-default\"";
    metrics
        .lines()
        .filter(|line| line.starts_with(counter))
        .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
        .sum()
}
