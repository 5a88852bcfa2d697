//! The handler beside CDK's, beside kubectl or Helm, and beside the bare requests.

use std::time::Duration;

use cfn_eks_contract_tests::SANDBOX;

use crate::delay::{DISTANT_URL, ROUND_TRIP};
use crate::site::Action::{self, Create, Delete, Update};
use crate::site::Tool::{self, Cdk, CheckedFloor, Command, Floor, Handler};
use crate::site::Work::{self, Chart, ConfigMaps};
use crate::site::{Run, Site};
use crate::{ROUNDS, median, verdict};

const TOOLS: [Tool; 4] = [Handler, Cdk, Command, Floor];
const ACTIONS: [Action; 3] = [Create, Update, Delete];
/// For what takes minutes.
const FEW_ROUNDS: usize = 3;
const CALL_LIMIT: Duration = Duration::from_secs(60);

struct Race<'a> {
    work: Work,
    tools: &'a [Tool],
    endpoint: &'a str,
    resources: usize,
    rounds: usize,
}

struct Results(Vec<(Tool, Action, Run)>);

/// The controllers are busy for a while after they start.
pub fn warm_up() {
    let site = Site::new(Floor, ConfigMaps(1000), &SANDBOX.control_plane.url);
    for action in ACTIONS {
        site.run(action, 1);
    }
}

pub fn objects() -> bool {
    head();
    let [one, hundred] = [1, 100].map(|count| Race::of(ConfigMaps(count), &TOOLS).run());
    let met = [
        one.beats_cdk(Create, 20.0),
        hundred.beats_cdk(Create, 5.0),
        hundred.beats_cdk(Update, 20.0),
        hundred.beats_cdk(Delete, 20.0),
    ];
    !met.contains(&false)
}

pub fn chart() -> bool {
    head();
    let results = Race::of(Chart, &TOOLS[..3]).run();
    results.beats_cdk(Create, 3.0) & results.beats_cdk(Update, 3.0)
}

pub fn floor() -> bool {
    head();
    let results = Race::of(ConfigMaps(1000), &[Handler, Cdk, Command, Floor, CheckedFloor]).run();
    let met = [(Create, 1.5), (Update, 3.0), (Delete, 2.0)].map(|(action, target)| {
        let ratio = results.time(Handler, action) / results.time(Floor, action);
        verdict(&format!("{action:?} in {ratio:.2} times the floor, and at most {target}"), ratio <= target)
    });
    let checked = results.time(CheckedFloor, Update);
    let (cost, ratio) = (checked / results.time(Floor, Update), results.time(Handler, Update) / checked);
    let target = format!(
        "Dry runs take the floor to {checked:.0} ms, or {cost:.2} times. Update in {ratio:.2} times that, and at most 1.3"
    );
    verdict(&target, ratio <= 1.3) && !met.contains(&false)
}

pub fn distance() -> bool {
    println!("With {ROUND_TRIP:?} of round-trip time.\n");
    head();
    let [one, _, chart] = [(ConfigMaps(1), &TOOLS[..]), (ConfigMaps(100), &TOOLS), (Chart, &TOOLS[..3])].map(
        |(work, tools)| Race { endpoint: &DISTANT_URL, rounds: FEW_ROUNDS, ..Race::of(work, tools) }.run(),
    );
    let in_a_row = ACTIONS.map(|action| {
        let most = one.runs(Handler, action).map(|run| run.round_trips).max().unwrap();
        verdict(
            &format!("{action:?} 1 in {most} round trips in a row, and at most 5"),
            (1..=5).contains(&most),
        )
    });
    let of_one = [Create, Update].map(|action| one.beats_command(action));
    let of_chart = ACTIONS.map(|action| chart.beats_command(action));
    ![&in_a_row[..], &of_one, &of_chart].concat().contains(&false)
}

pub fn crowd() -> bool {
    println!("50 resources at once.\n");
    head();
    Race { resources: 50, rounds: 1, ..Race::of(ConfigMaps(10), &TOOLS[..3]) }.run();
    println!();
    true
}

pub fn scale() -> bool {
    head();
    let small = Race::of(ConfigMaps(1000), &[Handler, Floor]).run();
    let large = Race { rounds: FEW_ROUNDS, ..Race::of(ConfigMaps(10_000), &[Handler, Floor]) }.run();
    let met = ACTIONS.map(|action| {
        let (ratio, runs) = (large.time(Handler, action) / small.time(Handler, action), || large.runs(Handler, action));
        let (mib, longest) = (runs().map(|run| run.memory >> 20).max().unwrap(), runs().map(|run| run.longest_call).max().unwrap());
        let calls = runs().map(|run| run.calls).max().unwrap();
        verdict(
            &format!("{action:?} in {ratio:.1} times as long (12), {mib} MiB (200), and {calls} calls of at most {longest:.1?} ({CALL_LIMIT:?})"),
            ratio <= 12.0 && (1..200).contains(&mib) && longest < CALL_LIMIT,
        )
    });
    !met.contains(&false)
}

fn head() {
    println!(
        "| Work | Handler | CDK | kubectl or Helm | Floor | CDK ÷ handler | API requests | Peak MiB |\n{}|",
        "|---".repeat(8)
    );
}

impl<'a> Race<'a> {
    fn of(work: Work, tools: &'a [Tool]) -> Self {
        Self { work, tools, endpoint: &SANDBOX.control_plane.url, resources: 1, rounds: ROUNDS }
    }

    /// The tools take turns, so that a busy moment slows all alike.
    fn run(&self) -> Results {
        let mut results = Results(Vec::new());
        for tool in (0..self.rounds).flat_map(|_| self.tools) {
            // CDK takes minutes to update or delete so many.
            let actions = if *tool == Cdk && matches!(self.work, ConfigMaps(1000..)) {
                &ACTIONS[..1]
            } else {
                &ACTIONS
            };
            let site = Site::new(*tool, self.work, self.endpoint);
            results
                .0
                .extend(actions.iter().map(|action| (*tool, *action, site.run(*action, self.resources))));
        }
        let work = if let ConfigMaps(count) = self.work { count.to_string() } else { "chart".into() };
        for action in ACTIONS {
            let has_run = |tool: &Tool| results.runs(*tool, action).next().is_some();
            let cells = |tools: &[Tool], show: &dyn Fn(Tool) -> String| -> Vec<String> {
                tools.iter().map(|tool| if has_run(tool) { show(*tool) } else { "–".into() }).collect()
            };
            let most = |tool, figure: fn(&Run) -> u64| {
                results.runs(tool, action).map(figure).max().unwrap().to_string()
            };
            let times = cells(&TOOLS, &|tool| format!("{:.0} ms", results.time(tool, action))).join(" | ");
            let ratio = cells(&[Cdk], &|_| format!("{:.1}", results.lead(action))).concat();
            let requests = cells(&TOOLS[..3], &|tool| most(tool, |run| run.requests)).join(" / ");
            let memory = cells(&TOOLS[..3], &|tool| most(tool, |run| run.memory >> 20)).join(" / ");
            println!(
                "| {} {work} | {times} | {ratio} | {requests} | {memory} |",
                format!("{action:?}").to_lowercase()
            );
        }
        results
    }
}

impl Results {
    fn runs(&self, tool: Tool, action: Action) -> impl Iterator<Item = &Run> {
        self.0.iter().filter(move |result| (result.0, result.1) == (tool, action)).map(|(.., run)| run)
    }

    fn time(&self, tool: Tool, action: Action) -> f64 {
        median(self.runs(tool, action).map(|run| run.time))
    }

    fn lead(&self, action: Action) -> f64 {
        self.time(Cdk, action) / self.time(Handler, action)
    }

    fn beats_command(&self, action: Action) -> bool {
        let lead = self.time(Command, action) / self.time(Handler, action);
        verdict(&format!("{action:?} {lead:.2} times as fast as kubectl or Helm, and ahead"), lead > 1.0)
    }

    fn beats_cdk(&self, action: Action, target: f64) -> bool {
        let lead = self.lead(action);
        verdict(&format!("{action:?} {lead:.1} times as fast as CDK, and at least {target}"), lead >= target)
    }
}
