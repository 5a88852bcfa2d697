//! Holds a function's processes to a share of a core by stopping and continuing them, which needs no privilege.

use std::fs;
use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

/// What Lambda gives a function of 256 MB.
const SHARE: f64 = 1.0 / 7.0;
const INTERVAL: Duration = Duration::from_millis(5);
/// Time that has not been used can be saved for this long, as under a quota of the kernel.
const PERIOD: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub handler: Duration,
    pub children: Duration,
}

/// Throttles our child that runs `program`, and its own children, for as long as `is_running`.
pub fn hold(program: &Path, is_running: impl Fn() -> bool) -> Usage {
    let (mut handler, mut usage) = (None, Usage::default());
    let (mut credit, mut last, mut stopped) = (0.0, Instant::now(), Vec::new());
    loop {
        let is_last = !is_running();
        let runs_it =
            |child: &i32| fs::read_link(format!("/proc/{child}/exe")).is_ok_and(|exe| exe == program);
        handler = handler.or_else(|| children(std::process::id() as i32).into_iter().find(runs_it));
        let now = handler.and_then(usage_of).unwrap_or(usage);
        let used = now.total().as_secs_f64() - usage.total().as_secs_f64();
        credit = (credit + last.elapsed().as_secs_f64() * SHARE - used).min(PERIOD.as_secs_f64() * SHARE);
        (usage, last) = (now, Instant::now());
        if credit >= 0.0 || is_last {
            stopped.drain(..).for_each(|process| signal(process, Signal::CONT));
        } else if stopped.is_empty() {
            stopped.extend(
                handler.into_iter().flat_map(|handler| children(handler).into_iter().chain([handler])),
            );
            stopped.iter().for_each(|process| signal(*process, Signal::STOP));
        }
        if is_last {
            return usage;
        }
        sleep(INTERVAL);
    }
}

impl Usage {
    pub fn total(self) -> Duration {
        self.handler + self.children
    }
}

fn usage_of(handler: i32) -> Option<Usage> {
    let (own, ended) = times(handler)?;
    let running: Duration =
        children(handler).into_iter().filter_map(times).map(|(own, ended)| own + ended).sum();
    Some(Usage { handler: own, children: ended + running })
}

/// The processor time of a process, and of its children that have ended.
fn times(process: i32) -> Option<(Duration, Duration)> {
    let statistics = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    let fields = statistics.rsplit_once(')')?.1.split_whitespace().skip(11).take(4);
    let hundredths: Vec<u64> = fields.map(|field| field.parse().unwrap()).collect();
    let sum = |pair: &[u64]| Duration::from_millis(10 * pair.iter().sum::<u64>());
    Some((sum(&hundredths[..2]), sum(&hundredths[2..])))
}

fn children(process: i32) -> Vec<i32> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists: String =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().map(|child| child.parse().unwrap()).collect()
}

/// The process may have ended.
fn signal(process: i32, signal: Signal) {
    kill_process(Pid::from_raw(process).unwrap(), signal).ok();
}
