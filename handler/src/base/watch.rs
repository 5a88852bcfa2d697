//! Watches a program that renders, so that one which grows or loops is ended and named.

use std::cell::Cell;
use std::fs;
use std::time::{Duration, Instant};

use cfn_eks_engine::Failure;

use super::invalid;

const INTERVAL: Duration = Duration::from_millis(10);
/// For the programs' code and the runtime, and for what a program takes between two looks.
const RESERVE_MIB: u64 = 24;
/// Outside Lambda, a program gets what the smallest function would leave it.
const PREVIEW_MIB: u64 = 256 - RESERVE_MIB;

thread_local! {
    /// The deadline drops a call's work wherever it is, so a program that it ends can return nothing.
    static CUT_SHORT: Cell<Option<(String, Duration)>> = const { Cell::new(None) };
}

pub(super) struct Watch {
    program: String,
    process: Option<u32>,
    began: Instant,
    processor_time: Duration,
}

impl Watch {
    pub fn over(program: &str, process: Option<u32>) -> Self {
        Self { program: program.into(), process, began: Instant::now(), processor_time: Duration::ZERO }
    }

    /// Returns before Lambda would end the whole function, which would leave no message.
    pub async fn until_overgrown(&mut self) -> Failure {
        let process = self.process.unwrap_or_default().to_string();
        loop {
            tokio::time::sleep(INTERVAL).await;
            self.processor_time = processor_time(&process).unwrap_or(self.processor_time);
            let available = available_mib();
            if heap_mib(&process).is_some_and(|used| used > available) {
                return invalid(format!("{} was ended, because it needed more than {available} MiB of memory", self.program))
                    .advise("Look for a loop or a very large value in the source, or split it into several resources.");
            }
        }
    }

    pub fn end(mut self) {
        self.process = None;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        // With a seventh of a core, a busy program has more than this. One that waits for the cluster has less.
        if self.process.is_some() && self.processor_time > self.began.elapsed() / 20 {
            CUT_SHORT.set(Some((std::mem::take(&mut self.program), self.began.elapsed())));
        }
    }
}

/// The failure of a call that has taken `call`, if a program was busy for most of that and has not finished. It would
/// not finish in another call either.
pub(crate) fn take_overrun(call: Duration) -> Option<Failure> {
    let (program, spent) = CUT_SHORT.take().filter(|(_, spent)| *spent > call / 2)?;
    let failure = invalid(format!(
        "{program} was ended, because it had not finished rendering after {} s",
        spent.as_secs()
    ));
    Some(failure.advise("Look for a loop in the source, or split it into several resources."))
}

/// What a program may take at this moment.
pub(super) fn available_mib() -> u64 {
    let function =
        std::env::var("AWS_LAMBDA_FUNCTION_MEMORY_SIZE").ok().and_then(|size| size.parse::<u64>().ok());
    function
        .map_or(PREVIEW_MIB, |size| size.saturating_sub(RESERVE_MIB + heap_mib("self").unwrap_or_default()))
}

/// Pages of files do not count, since the system can drop those.
fn heap_mib(process: &str) -> Option<u64> {
    let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kib: u64 = status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kib >> 10)
}

fn processor_time(process: &str) -> Option<Duration> {
    let statistics = fs::read_to_string(format!("/proc/{process}/stat")).ok()?;
    // In user and kernel mode, in hundredths of a second.
    let times = statistics.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    Some(Duration::from_millis(10 * times.filter_map(|time| time.parse::<u64>().ok()).sum::<u64>()))
}
