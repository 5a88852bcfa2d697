//! A call's copy of the record. It alone confirms and saves the record, which a copy of the call or a
//! later operation may write at any time.

use std::collections::{BTreeMap, HashSet};

use futures_util::TryStreamExt;
use jiff::Timestamp;

use crate::base::{Failure, Interruption, JOB, ObjectId};
use crate::cluster::concurrently;
use crate::decide;
use crate::decide::footprint;
use crate::decide::remove::Removal;
use crate::decide::situation::Situation;
use crate::model::{Entry, Holder, Mode, OperationState, Outcome, Record, Revision, Task};
use crate::store::{Store, Stored};

/// More would not fit into a message.
const MOST_NOTES: usize = 20;

pub(crate) struct Ledger {
    store: Store,
    /// The record as last read or written, plus this call's progress.
    stored: Stored,
    /// What this call has created since it last found itself in charge.
    created: Vec<Created>,
    /// The footprint has grown since the last save, and no object may be written before the next.
    must_save: bool,
    confirmation: Confirmation,
    /// This call has left the tombstone of a delete already.
    has_tombstone: bool,
}

#[derive(PartialEq)]
enum Confirmation {
    Due,
    /// The record was last confirmed or written when the cluster's activity stood at this.
    At(u64),
    /// The record is a draft, and its store writes nothing.
    Needless,
}

struct Created {
    entry: Entry,
    uid: String,
}

impl Ledger {
    pub fn new(store: &Store, stored: Stored) -> Self {
        Self {
            store: store.clone(),
            stored,
            created: Vec::new(),
            must_save: false,
            confirmation: Confirmation::Due,
            has_tombstone: false,
        }
    }

    /// For dry runs of the `record` that is to replace `base`.
    pub fn of_draft(store: &Store, base: &Stored, record: Record) -> Self {
        let mut stored = base.clone();
        stored.record = record;
        Self { confirmation: Confirmation::Needless, ..Self::new(&store.read_only(), stored) }
    }

    /// Writes `record` in place of `base`, which puts its operation in charge. `added` is a new current revision.
    pub async fn open(
        store: &Store,
        base: Option<&Stored>,
        record: Record,
        added: Option<&Revision>,
    ) -> Result<Self, Interruption> {
        let stored = store.save(base, record, added).await?.ok_or(Interruption::RecordChanged)?;
        let mut ledger = Self::new(store, stored);
        ledger.note_confirmed();
        Ok(ledger)
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn stored(&self) -> &Stored {
        &self.stored
    }

    pub fn record(&self) -> &Record {
        &self.stored.record
    }

    pub fn operation(&self) -> &OperationState {
        &self.stored.record.operation
    }

    pub fn me(&self) -> Holder {
        Holder::new(&self.store.key, &self.stored.record.id)
    }

    pub async fn revision(&self, number: u32) -> Result<Revision, Interruption> {
        self.store.revision(&self.stored, number).await
    }

    /// Passes only if nobody has written the record. It comes between reading objects and writing
    /// them, so a write is made either by the operation in charge or against a stale version.
    pub async fn confirm(&mut self) -> Result<(), Interruption> {
        if self.must_save {
            return self.save_progress().await;
        }
        // If the last request has confirmed the record, every reading came before that.
        let is_done = [Confirmation::Needless, Confirmation::At(self.store.cluster.activity())];
        if is_done.contains(&self.confirmation) {
            return Ok(());
        }
        if !self.store.is_current(&self.stored).await? {
            return Err(self.catch_up().await);
        }
        self.note_confirmed();
        Ok(())
    }

    fn note_confirmed(&mut self) {
        self.confirmation = Confirmation::At(self.store.cluster.activity());
        self.created.clear();
    }

    /// Confirms by writing the progress and `change`. The change takes effect only if it is written.
    pub async fn save(&mut self, change: impl FnOnce(&mut Record)) -> Result<(), Interruption> {
        self.save_with(None, change).await
    }

    /// The same with `corrected` as the content of the current revision.
    pub async fn save_with(
        &mut self,
        corrected: Option<&Revision>,
        change: impl FnOnce(&mut Record),
    ) -> Result<(), Interruption> {
        let mut record = self.stored.record.clone();
        change(&mut record);
        match self.store.save(Some(&self.stored), record, corrected).await? {
            Some(stored) => self.stored = stored,
            None => return Err(self.catch_up().await),
        }
        self.must_save = false;
        self.note_confirmed();
        Ok(())
    }

    pub async fn save_progress(&mut self) -> Result<(), Interruption> {
        self.save(|_| {}).await
    }

    /// Deletes the record, which is how a delete succeeds.
    pub async fn erase(&mut self) -> Result<(), Interruption> {
        if !self.has_tombstone {
            self.store.leave_tombstone(self.record()).await;
        }
        if !self.store.erase_without_trace(&self.stored).await? {
            return Err(self.catch_up().await);
        }
        self.stored.record.operation.outcome = Some(Outcome::Succeeded);
        Ok(())
    }

    /// Reads a record that someone else has written. Returns why the attempt must start again or stop.
    async fn catch_up(&mut self) -> Interruption {
        let newer = match self.store.load().await {
            Ok(newer) => newer,
            Err(trouble) => return trouble,
        };
        let mine = &mut self.stored.record;
        match newer {
            Some(mut newer) if newer.record.operation.id == mine.operation.id => {
                let has_ended = newer.record.operation.outcome.is_some();
                if !has_ended {
                    newer.record.add_progress(mine);
                }
                self.stored = newer;
                if has_ended { Interruption::Superseded } else { Interruption::RecordChanged }
            }
            None if mine.operation.mode.is_delete() => {
                mine.operation.outcome = Some(Outcome::Succeeded);
                Interruption::Superseded
            }
            newer => {
                let retracted = self.retract(newer.as_ref().map(|newer| &newer.record)).await;
                retracted.err().unwrap_or(Interruption::Superseded)
            }
        }
    }

    /// A create has no precondition that could tie it to the record. So a superseded call takes
    /// back what it has just created, unless its successor knows the object.
    async fn retract(&self, successor: Option<&Record>) -> Result<(), Interruption> {
        let cluster = &self.store.cluster;
        let known: HashSet<&ObjectId> = match successor {
            Some(next) if next.id == self.record().id && !next.operation.mode.is_delete() => {
                next.held().map(|entry| &entry.id).collect()
            }
            _ => HashSet::new(),
        };
        let strays: Vec<&Created> =
            self.created.iter().filter(|created| !known.contains(&created.entry.id)).collect();
        let identities = strays.iter().map(|stray| stray.entry.identity());
        let kinds = cluster.kinds(identities.clone()).await?;
        let existing = cluster.observe(&kinds, identities.enumerate()).await?;
        let mode = Mode::Delete { replaced: false };
        let situation = Situation { mode, ..Situation::new(&self.store.key, self.record(), &[], kinds) };
        let deletions = concurrently(existing, async |(position, live)| {
            let Created { entry: entry @ Entry { id, version, .. }, uid } = strays[position];
            if live.uid == *uid
                && decide::remove(&situation, entry, &live) == Removal::Delete
                && let Some(kind) = situation.kinds.any_version(id, version)
            {
                cluster.delete(&kind.path(id), &live).await.map_err(|error| error.about(id))?;
            }
            Ok(())
        });
        deletions.try_collect().await
    }
}

/// Progress, which stays in memory until the next save. If it is lost, a later call repeats some work.
impl Ledger {
    pub fn done(&mut self, step: usize, position: usize) {
        if let Some(step) = self.stored.record.operation.plan.get_mut(step) {
            step.pending.remove(&position);
        }
    }

    /// Also marks the position done in the next step, if that has this task.
    pub fn done_with_next(&mut self, step: usize, next: Task, position: usize) {
        self.done(step, position);
        if self.operation().plan.get(step + 1).is_some_and(|step| step.task == next) {
            self.done(step + 1, position);
        }
    }

    /// Notes that a step is about to write these objects. The next confirmation saves that.
    pub fn note_intent(&mut self, task: Task, positions: &[usize]) {
        let Record { inventory, operation, .. } = &mut self.stored.record;
        for position in positions {
            self.must_save |= inventory
                .get_mut(*position)
                .is_some_and(|entry| footprint::note_intent(entry, operation.mode, task));
        }
    }

    pub fn update_entry(&mut self, position: usize, change: impl FnOnce(&mut Entry)) {
        if let Some(entry) = self.stored.record.inventory.get_mut(position) {
            change(entry);
        }
    }

    pub fn note_failing_pods(&mut self, pods: BTreeMap<String, Timestamp>) {
        self.stored.record.operation.failing_pods = pods;
    }

    pub fn note(&mut self, note: String) {
        let notes = &mut self.stored.record.operation.notes;
        let has_room = notes.len() < MOST_NOTES;
        notes.insert(if has_room { note } else { "There is more of this than a message can hold".into() });
    }

    pub fn note_created(&mut self, entry: &Entry, uid: String) {
        self.created.push(Created { entry: entry.clone(), uid });
    }

    pub fn note_tombstone(&mut self) {
        self.has_tombstone = true;
    }

    pub fn has_created_a_job(&self) -> bool {
        self.created.iter().any(|created| created.entry.id.group_kind() == JOB)
    }

    /// Takes an object out of a rollback, which says so in its message.
    pub fn leave_unrestored(&mut self, position: usize, why: &Failure) {
        for step in &mut self.stored.record.operation.plan {
            if matches!(step.task, Task::DryRun | Task::Apply | Task::Wait) {
                step.pending.remove(&position);
            }
        }
        self.update_entry(position, |entry| entry.unrestored = true);
        let id = self.record().inventory[position].id.to_string();
        let cause = why.cause.strip_prefix(&format!("{id} ")).map(|rest| format!("{id}: it {rest}"));
        self.note(format!("Could not roll back {}", cause.as_ref().unwrap_or(&why.cause)));
    }
}
