//! Works through the plan for as long as the call lasts, and says how far it has come.

use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::{OptionFuture, join};
use jiff::Timestamp;

use super::ledger::Ledger;
use super::masking::Masking;
use super::step::{Attempt, Memory};
use super::{
    apply, crds, finish, history, hooks, kinds, masking, obstacles, partial, probes, remove, unrestored,
    wait, wind_down,
};
use crate::base::{
    Budget, Failure, FailureKind, Interruption, MAX_MESSAGE, Redactor, Stop, WIND_DOWN, keep_trying, shorten,
};
use crate::cluster::Event;
use crate::decide::lapse::Lapse;
use crate::model::{Mode, Outcome, Record, Report, Revision, Step, Task};
use crate::planning::draft::Observed;
use crate::store::Store;

/// How many objects are written between two confirmations of the record.
const BATCH: usize = 512;

/// An operation that is in the record.
pub struct Operation {
    /// The ledger's. A step holds it while it changes the ledger.
    store: Store,
    ledger: Ledger,
    /// The current one, once it has been read. A delete reads none.
    revision: Revision,
    has_revision: bool,
    memory: Memory,
    masking: Masking,
}

/// Where an operation stands when a call ends.
pub enum Progress {
    /// It is over, and has worked.
    Succeeded(Report),
    /// Another call must go on. This says what it is waiting for.
    InProgress(String),
    /// It is over, and its objects are as it has left them.
    Failed(Failure),
}

impl Operation {
    pub(super) fn resumed(ledger: Ledger) -> Self {
        Self::begun(ledger, None, Observed::new())
    }

    pub(super) fn begun(ledger: Ledger, revision: Option<Revision>, observed: Observed) -> Self {
        Self {
            store: ledger.store().clone(),
            ledger,
            has_revision: revision.is_some(),
            revision: revision.unwrap_or_default(),
            memory: Memory { observed, ..Memory::default() },
            masking: Masking::default(),
        }
    }

    /// The time that the whole operation has. A delete takes it from the operation before it.
    pub fn timeout_seconds(&self) -> u32 {
        self.ledger.operation().timeout_seconds
    }

    /// Goes on until the operation or the budget ends.
    pub async fn run(mut self, budget: Budget) -> Progress {
        let journal = Rc::clone(&self.store.cluster.journal);
        if journal.is_kept() && self.ledger.operation().mode.is_delete() {
            // The revisions, and with them the secrets to mask, go with the record.
            self.redactor().await;
        }
        let progress = self.advance(budget).await;
        if journal.is_kept() {
            journal.release(&self.redactor().await);
        }
        progress
    }

    async fn advance(&mut self, budget: Budget) -> Progress {
        let budget = budget.within(self.ledger.operation().started, self.timeout_seconds());
        if !self.has_ended()
            && let Err(stop) = self.work(&budget).await
            // A copy of this call may have ended it meanwhile.
            && !self.has_ended()
        {
            return self.stop(stop, &budget).await;
        }
        self.outcome().await
    }

    fn has_ended(&self) -> bool {
        self.ledger.operation().outcome.is_some()
    }

    async fn work(&mut self, budget: &Budget) -> Result<(), Stop<Interruption>> {
        keep_trying(budget, async || self.load_revision().await).await?;
        for step in 0..self.ledger.operation().plan.len() {
            if let Some(Step { task, pending }) = self.ledger.operation().plan.get(step)
                && !pending.is_empty()
            {
                self.store
                    .cluster
                    .journal
                    .note(|| Event::Step { step: task.to_string(), objects: pending.len() });
            }
            // A tombstone counts only once its record has gone, so it can be left beside a delete's last step.
            let Record { operation, .. } = self.ledger.record();
            let is_last = operation.mode.is_delete() && step + 1 == operation.plan.len();
            let deleted = is_last.then(|| (self.store.clone(), self.ledger.record().clone()));
            let tombstone =
                OptionFuture::from(deleted.as_ref().map(|(store, record)| store.leave_tombstone(record)));
            let attempt = async || {
                // A copy of this call may have corrected the revision.
                self.load_revision().await?;
                let result = match self.ledger.operation().plan.get(step) {
                    Some(Step { task: Task::AwaitKinds, .. }) => {
                        kinds::await_kinds(&self.store, &mut self.ledger, &mut self.revision, step).await
                    }
                    _ => perform(&mut self.attempt(step)).await,
                };
                if result == Err(Interruption::RecordChanged) {
                    // A copy of this call has been writing objects too.
                    self.memory.observed.clear();
                    self.has_revision &=
                        self.ledger.operation().plan.iter().all(|step| step.task != Task::AwaitKinds);
                }
                if let Err(trouble) = &result {
                    let note =
                        obstacles::disarm(&self.store, self.ledger.record(), &self.revision, trouble).await;
                    note.into_iter().for_each(|note| self.ledger.note(note));
                }
                result
            };
            let (result, tombstone) = join(keep_trying(budget, attempt).boxed_local(), tombstone).await;
            result?;
            if tombstone == Some(true) {
                self.ledger.note_tombstone();
            }
        }
        keep_trying(budget, async || unrestored::retry(&mut self.attempt_after_steps()).await).await?;
        keep_trying(budget, async || finish::succeed(&mut self.attempt_after_steps()).await).await
    }

    async fn load_revision(&mut self) -> Result<(), Interruption> {
        if !self.has_revision && !self.ledger.operation().mode.is_delete() {
            let number = self.ledger.record().current.as_ref().map_or(0, |current| current.number);
            self.revision = self.ledger.revision(number).await?;
            self.has_revision = true;
        }
        Ok(())
    }

    fn attempt(&mut self, step: usize) -> Attempt<'_> {
        Attempt {
            store: &self.store,
            ledger: &mut self.ledger,
            memory: &mut self.memory,
            revision: &self.revision,
            step,
        }
    }

    fn attempt_after_steps(&mut self) -> Attempt<'_> {
        self.attempt(self.ledger.operation().plan.len())
    }

    /// A failed operation leaves its objects as they are: they are the evidence, and rolling back
    /// is CloudFormation's decision.
    async fn stop(&mut self, stop: Stop<Interruption>, budget: &Budget) -> Progress {
        if stop == Stop::Failed(Interruption::Superseded) {
            return Progress::Failed(Interruption::Superseded.into());
        }
        let is_final = matches!(stop, Stop::Failed(_)) || budget.is_last_call();
        let failure = wind_down::explain(&self.attempt_after_steps(), stop, budget).await;
        let failure = masking::failure(self.redactor().await, self.ledger.record(), failure);
        let outcome = is_final.then(|| Outcome::Failed(failure.clone()));
        // If this write is lost, the next call repeats some work, and that is all.
        let last_write = async || self.ledger.save(|record| record.operation.outcome = outcome.clone()).await;
        keep_trying(&Budget::for_call(WIND_DOWN), last_write).await.ok();
        if self.has_ended() {
            self.outcome().await
        } else if is_final {
            Progress::Failed(failure)
        } else {
            Progress::InProgress(failure.message())
        }
    }

    async fn outcome(&mut self) -> Progress {
        // In every call that reports the end, since the first may have been killed here.
        let mode = self.ledger.operation().mode;
        let has_lasted = Lapse::of(self.ledger.operation(), Timestamp::now()) >= Lapse::Brief;
        if mode == Mode::Rollback || (mode.is_delete() && has_lasted) {
            let reinstate = async || obstacles::reinstate(&self.store, &self.ledger.me(), mode).await;
            match keep_trying(&Budget::for_call(WIND_DOWN), reinstate).await {
                Ok(notes) => notes.into_iter().for_each(|note| self.ledger.note(note)),
                Err(Stop::OutOfTime(trouble))
                    if Lapse::of(self.ledger.operation(), Timestamp::now()) < Lapse::Final =>
                {
                    return Progress::InProgress(Failure::from(trouble).message());
                }
                Err(stop) => self.ledger.note(format!(
                    "A webhook may still fail open: {}",
                    Failure::from(stop.into_trouble()).cause
                )),
            }
        }
        let Some(Outcome::Failed(mut failure)) = self.ledger.operation().outcome.clone() else {
            return Progress::Succeeded(self.report().await);
        };
        // In every call that reports the failure, since the first may have been killed here.
        if self.ledger.operation().helm.is_some() {
            let budget = &Budget::for_call(WIND_DOWN);
            keep_trying(budget, async || history::fail_revision(&self.ledger, &failure).await).await.ok();
            keep_trying(budget, async || self.load_revision().await).await.ok();
            keep_trying(budget, async || hooks::clean_up_failed(&mut self.attempt_after_steps()).await)
                .await
                .ok();
        }
        // A rollback does not undo a repair, so this is the only message that can name one.
        let notes = self.report().await.notes;
        if !notes.is_empty() {
            failure.advice = format!("{} Also: {notes}", failure.advice).trim_start().to_owned();
        }
        Progress::Failed(failure)
    }

    async fn report(&mut self) -> Report {
        let mut report = Report::of(self.ledger.record());
        if !self.ledger.operation().notes.is_empty() {
            let redactor = self.redactor().await;
            let mask = |text: &str| masking::text(redactor.clone(), self.ledger.record(), text);
            let notes =
                self.ledger.operation().notes.iter().map(String::as_str).collect::<Vec<_>>().join(". ");
            report.notes = shorten(&mask(&notes), MAX_MESSAGE);
            report.unrestored = report.unrestored.iter().map(|object| mask(object)).collect();
        }
        report
    }

    async fn redactor(&mut self) -> Redactor {
        self.masking.redactor(&self.ledger, self.has_revision.then_some(&self.revision)).await
    }
}

/// Tries all that the step still has to do.
pub(super) async fn perform(attempt: &mut Attempt<'_>) -> Result<(), Interruption> {
    let Some(Step { task, pending }) = attempt.ledger.operation().plan.get(attempt.step).cloned() else {
        return Ok(());
    };
    let pending: Vec<usize> = pending.into_iter().collect();
    attempt.ledger.note_intent(task, &pending);
    if pending.len() > BATCH && matches!(task, Task::DryRun | Task::Apply | Task::Remove) {
        // Each batch would otherwise list the whole collection again.
        attempt.observe(&attempt.entries(&pending)).await?;
    }
    let mut waiting = None;
    for positions in pending.chunks(BATCH) {
        match perform_batch(attempt, task, positions).await {
            Err(Interruption::RecordChanged) => return Err(Interruption::RecordChanged),
            // A slow object does not hold up the other batches. Any other trouble would.
            Err(trouble) if trouble.kind() == FailureKind::Waiting => waiting = waiting.or(Some(trouble)),
            other => other?,
        }
    }
    waiting.map_or(Ok(()), Err)
}

async fn perform_batch(
    attempt: &mut Attempt<'_>,
    task: Task,
    positions: &[usize],
) -> Result<(), Interruption> {
    match task {
        Task::DryRun | Task::Apply | Task::Remove => {
            let (parts, whole): (Vec<_>, Vec<_>) =
                attempt.entries(positions).into_iter().partition(|(_, entry)| entry.is_partial());
            partial::change(attempt, task, &parts).await?;
            match task {
                _ if whole.is_empty() => Ok(()),
                Task::Remove => remove::remove(attempt, &whole).await,
                _ => apply::apply(attempt, task, &whole).await,
            }
        }
        // It may change the revision, so the operation does it itself.
        Task::AwaitKinds => Ok(()),
        Task::Wait => wait::wait(attempt, &attempt.entries(positions)).await,
        Task::Probe => probes::wait(attempt, positions).await,
        Task::UpdateDefinitions => crds::update(attempt, positions).await,
        Task::Hook(step, event) => hooks::run(attempt, step, event, positions).await,
        Task::Helm(step) => history::keep(attempt, step).await,
    }
}
