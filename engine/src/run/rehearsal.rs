//! Makes an update's first dry runs before its record is written, so that one write of the record also notes which
//! objects will change.

use std::time::Duration;

use futures_util::FutureExt;
use tokio::time::timeout;

use super::ledger::Ledger;
use super::operation;
use super::step::{Attempt, Memory};
use crate::cluster::Event;
use crate::model::{Mode, Step, Task};
use crate::planning::draft::Draft;
use crate::store::Store;

/// More would take several round trips, and keep the operation out of the record for no gain.
const MOST_OBJECTS: usize = 32;
const PATIENCE: Duration = Duration::from_secs(2);

/// Any trouble leaves the step in the plan, where it is met again and handled.
pub(super) async fn before_the_record(store: &Store, draft: &mut Draft) {
    let Draft { base: Some(base), record, revision: Some(revision), observed, .. } = draft else { return };
    let objects = match record.operation.plan.first() {
        Some(Step { task: Task::DryRun, pending }) if record.operation.mode == Mode::Update => pending.len(),
        _ => return,
    };
    // An operation that is still at work could change an object that a dry run has found as it should be.
    if objects > MOST_OBJECTS || base.record.operation.outcome.is_none() {
        return;
    }
    let store = &store.read_only();
    let mut ledger = Ledger::of_draft(store, base, record.clone());
    let mut memory = Memory { observed: std::mem::take(observed), ..Memory::default() };
    let mut attempt = Attempt { store, ledger: &mut ledger, memory: &mut memory, revision, step: 0 };
    if timeout(PATIENCE, operation::perform(&mut attempt).boxed_local()).await == Ok(Ok(())) {
        store.cluster.journal.note(|| Event::Step { step: Task::DryRun.to_string(), objects });
        if let Some(Step { task, pending }) = ledger.operation().plan.get(1).cloned() {
            ledger.note_intent(task, &Vec::from_iter(pending));
        }
        record.clone_from(ledger.record());
    }
    *observed = memory.observed;
}
