//! The steps that dry-run and apply whole objects.

use std::collections::HashSet;

use futures_util::future::join;
use serde_json::Value;

use super::ledger::Ledger;
use super::step::{Attempt, Batch};
use super::write::Done;
use super::{launches, namespace, orphans, write};
use crate::base::{Blocker, Failure, FailureKind, FieldPath, Interruption, ObjectId};
use crate::cluster::{ApiError, Cluster};
use crate::decide;
use crate::decide::apply::Application;
use crate::decide::lingering;
use crate::decide::lingering::Lingering;
use crate::decide::rejected::{Rejection, Remedy};
use crate::decide::situation::Situation;
use crate::decide::steps;
use crate::decide::write::Write;
use crate::model::{Entry, Holder, Metadata, Mode, Record, Task, Unappliable, holder};
use crate::planning::claims::Recreation;
use crate::planning::repair::Rehearsal;
use crate::planning::{batch, claims, remedy, repair};

const SMALL_BATCH: usize = 16;

struct Job<'a> {
    position: usize,
    entry: &'a Entry,
    write: Box<Write<'a>>,
}

enum Applied {
    Unchanged {
        notes: Vec<String>,
    },
    WouldChange {
        unappliable: Option<Unappliable>,
        notes: Vec<String>,
    },
    /// The apply has failed after its takeover had changed the object, so the replacement needs another attempt.
    NeedsReplacement(Unappliable),
    Changed(Done),
    Created(Done),
    /// The claims of this StatefulSet have grown. It must now make way for its successor.
    MustMakeWay {
        set: Box<Value>,
        notes: Vec<String>,
    },
    /// All of it is restored but these fields.
    RestoredInPart {
        why: Failure,
        refused: Vec<FieldPath>,
    },
    LeftAsItIs(Failure),
}

enum Sent {
    Applied(Applied),
    /// No write will do: see [`lingering`].
    Lingering,
}

/// Sends the writes of one batch.
struct Writer<'a> {
    cluster: &'a Cluster,
    situation: &'a Situation<'a>,
    is_dry_run: bool,
    /// Only the live object proves that a dry run has changed nothing. In a small batch it is read beside the dry run.
    is_small: bool,
    implicit_namespace: Option<String>,
}

pub(super) async fn apply(attempt: &mut Attempt<'_>, task: Task, batch: &Batch) -> Result<(), Interruption> {
    let store = attempt.store;
    let objects = &attempt.revision.objects;
    let kinds = attempt.observe(batch).await?;
    let live: Vec<Option<Metadata>> =
        batch.iter().map(|(position, _)| attempt.take_observed(*position)).collect();
    let existing = batch.iter().zip(&live).filter_map(|((_, entry), live)| Some((entry, live.as_ref()?)));
    let stored = attempt.ledger.stored();
    let situation =
        batch::for_applying(store, Some(stored), &stored.record, objects, kinds, existing).await?;

    let mut jobs = Vec::new();
    let mut blocker = None;
    for (&(position, ref entry), live) in batch.iter().zip(live) {
        let Some(object) = objects.get(position) else { continue };
        let holders = live.as_ref().map(holder::listed).unwrap_or_default();
        match decide::apply(&situation, entry, object, live) {
            Application::Write(write) => {
                if task == Task::Apply && write.live.is_none() && launches::has_run(attempt, object).await? {
                    attempt.done(position);
                } else {
                    jobs.push(Job { position, entry, write });
                }
            }
            Application::JobHasRun => skip_write(attempt, task, position),
            Application::AwaitDeletion(deletion) => blocker = Some(deletion),
            Application::LeaveAsItIs(why) | Application::Refuse(why)
                if why.kind == FailureKind::Taken
                    && has_changed_hands(&store.cluster, &situation, entry, &holders).await? =>
            {
                blocker = Some(Blocker::ChangeOfHands { object: entry.id.clone() });
            }
            Application::LeaveAsItIs(why) => attempt.ledger.leave_unrestored(position, &why),
            Application::AwaitKind(failure) | Application::Refuse(failure) => return Err(failure.into()),
        }
    }

    for job in jobs.iter().filter(|_| situation.mode == Mode::Rollback && task == Task::DryRun) {
        // It is only a note, so it must not stop a rollback.
        let overgrown = claims::overgrown(&store.cluster, &job.write).await.unwrap_or_default();
        overgrown.iter().for_each(|claim| attempt.ledger.note(cannot_shrink(claim)));
    }
    confirm_with_adoptions(attempt.ledger, &jobs).await?;
    let writer = Writer {
        cluster: &store.cluster,
        situation: &situation,
        is_dry_run: task == Task::DryRun,
        is_small: jobs.len() <= SMALL_BATCH,
        implicit_namespace: attempt.ledger.operation().implicit_namespace.clone(),
    };
    let may_wait =
        |job: &&Job| steps::comes_again(&attempt.ledger.operation().plan, attempt.step, job.position);
    let deferrable: HashSet<usize> = jobs.iter().filter(may_wait).map(|job| job.position).collect();
    let request =
        async |job: &Job| match store.cluster.with_room_for(job.write.object, writer.write(job)).await {
            Err(trouble)
                if deferrable.contains(&job.position)
                    && matches!(trouble.blocker(), Some(Blocker::Webhook { .. })) =>
            {
                Ok(Applied::Unchanged { notes: Vec::new() })
            }
            other => other,
        };
    let mut making_way = Vec::new();
    let note =
        |attempt: &mut Attempt, job: &Job, applied| note_write(attempt, task, job, applied, &mut making_way);
    let result = attempt.each(&jobs, request, note).await;
    // A Job may finish and vanish before a resumed call could see that it was created.
    if attempt.ledger.has_created_a_job() {
        attempt.ledger.save_progress().await?;
    }
    result?;
    for (position, set) in making_way {
        if let Some(Job { write, .. }) = jobs.iter().find(|job| job.position == position) {
            blocker = Some(orphans::leave(attempt, position, write, set).await?);
        }
    }
    blocker.map_or(Ok(()), |blocker| Err(blocker.into()))
}

/// The holders' records are read after the object. One that has deleted it in between makes it look foreign.
async fn has_changed_hands(
    cluster: &Cluster,
    situation: &Situation<'_>,
    entry: &Entry,
    holders: &[Holder],
) -> Result<bool, Interruption> {
    if holders.is_empty() {
        return Ok(false);
    }
    let live = cluster.observe(&situation.kinds, [(0, entry.identity())]).await?.remove(&0);
    Ok(live.is_none_or(|live| live.is_terminating() || holder::listed(&live) != holders))
}

/// An object may have appeared since the plan was made. That it is not of our making must be in the
/// record before our mark is on it.
async fn confirm_with_adoptions(ledger: &mut Ledger, jobs: &[Job<'_>]) -> Result<(), Interruption> {
    let is_unrecorded = |job: &&Job| job.write.claim.adoption.is_some() && !job.entry.is_on_loan();
    if !jobs.iter().any(|job| is_unrecorded(&job)) {
        return ledger.confirm().await;
    }
    let add_adoptions = |record: &mut Record| {
        for job in jobs.iter().filter(is_unrecorded) {
            record.inventory[job.position].adoption.clone_from(&job.write.claim.adoption);
        }
    };
    ledger.save(add_adoptions).await
}

fn note_write(
    attempt: &mut Attempt,
    task: Task,
    &Job { position, entry, ref write }: &Job,
    applied: Applied,
    making_way: &mut Vec<(usize, Box<Value>)>,
) -> Result<(), Interruption> {
    let notes = match applied {
        Applied::Unchanged { notes } => {
            skip_write(attempt, task, position);
            notes
        }
        Applied::WouldChange { unappliable, notes } => {
            // The write that follows is made on condition that the object is still as its dry run found it.
            attempt.memory.observed.insert(position, write.live.clone());
            attempt.ledger.update_entry(position, |entry| entry.unappliable = unappliable);
            notes
        }
        Applied::NeedsReplacement(why) => {
            attempt.ledger.update_entry(position, |entry| entry.unappliable = Some(why));
            return Err(Blocker::Repair { object: entry.id.clone() }.into());
        }
        Applied::Changed(Done { notes, .. }) => notes,
        Applied::Created(Done { uid, notes }) => {
            attempt.ledger.note_created(entry, uid);
            attempt.ledger.update_entry(position, |entry| entry.predecessor = None);
            notes
        }
        Applied::MustMakeWay { set, notes } => {
            making_way.push((position, set));
            notes.into_iter().for_each(|note| attempt.ledger.note(note));
            return Ok(());
        }
        Applied::RestoredInPart { why, refused } => {
            attempt.ledger.update_entry(position, |entry| entry.unrestored = true);
            vec![format!("Could not roll back {}; {}", why.cause, write::all_but(&refused))]
        }
        Applied::LeftAsItIs(why) => {
            attempt.ledger.leave_unrestored(position, &why);
            Vec::new()
        }
    };
    notes.into_iter().for_each(|note| attempt.ledger.note(note));
    attempt.done(position);
    Ok(())
}

/// The object needs no write, so a dry run settles the apply that follows it too.
fn skip_write(attempt: &mut Attempt, task: Task, position: usize) {
    match task {
        Task::DryRun => attempt.ledger.done_with_next(attempt.step, Task::Apply, position),
        _ => attempt.done(position),
    }
}

impl Writer<'_> {
    async fn write(&self, Job { entry, write, .. }: &Job<'_>) -> Result<Applied, Interruption> {
        let mut sent = self.send(entry, write).await;
        if let Err(error) = &sent
            && namespace::create_if_missing(self.cluster, self.implicit_namespace.as_deref(), error).await?
        {
            sent = self.send(entry, write).await;
        }
        let unappliable = matches!(sent, Ok(Sent::Lingering)).then_some(Unappliable::Lingering);
        let blamed = sent.as_ref().err().map(ApiError::blamed_fields).unwrap_or_default();
        let (mut remedy, recreation) = match sent {
            Ok(Sent::Applied(applied)) => return Ok(applied),
            Ok(Sent::Lingering) => remedy::of_lingering(self.cluster, self.situation, entry, write).await?,
            Err(error) => remedy::of(self.cluster, self.situation, entry, write, error).await?,
        };
        if let (Remedy::Recreate, false) = (&remedy, self.is_dry_run) {
            remedy = match self.recreate(write, recreation).await {
                Err(Interruption::Failed(failure)) if failure.kind == FailureKind::Invalid => {
                    decide::rejected(self.situation, entry, write, Rejection::Invalid(failure))
                }
                recreated => return recreated,
            };
        }
        match remedy {
            Remedy::Recreate => Ok(Applied::WouldChange { unappliable, notes: Vec::new() }),
            Remedy::Discard | Remedy::RestoreTheRest(_) if self.is_dry_run => {
                Ok(Applied::WouldChange { unappliable, notes: Vec::new() })
            }
            Remedy::Discard => {
                let live = write.live.as_ref().ok_or(Interruption::RecordChanged)?;
                self.cluster.delete_object(&write.kind, &entry.id, live).await?;
                Ok(Applied::Unchanged {
                    notes: vec![format!("Deleted {}, and has not run the earlier one again", entry.id)],
                })
            }
            Remedy::RestoreTheRest(why) => match write::restore_the_rest(self.cluster, write, &blamed).await?
            {
                Some((done, refused)) if refused.is_empty() => Ok(Applied::Changed(done)),
                Some((_, refused)) => Ok(Applied::RestoredInPart { why, refused }),
                None => Ok(Applied::LeftAsItIs(why)),
            },
            Remedy::LeaveAsItIs(why) => Ok(Applied::LeftAsItIs(why)),
            Remedy::Refuse(failure) => Err(failure.into()),
        }
    }

    async fn send(&self, entry: &Entry, write: &Write<'_>) -> Result<Sent, ApiError> {
        let cluster = self.cluster;
        if self.is_dry_run {
            return self.rehearse(write).await;
        }
        let done = match (&write.live, entry.predecessor.as_deref(), entry.unappliable) {
            (None, set @ Some(_), _) => {
                write::replace_for(cluster, write, Unappliable::Definition, set).await?
            }
            // A call that was killed may have recreated it already.
            (Some(_), _, Some(Unappliable::Lingering))
                if matches!(self.rehearse(write).await?, Sent::Lingering) =>
            {
                return Ok(Sent::Lingering);
            }
            (_, _, Some(why @ (Unappliable::Definition | Unappliable::Merge))) => {
                write::replace_for(cluster, write, why, None).await?
            }
            // A create has no step of dry runs, and an object may have appeared since those of an update.
            _ if self.situation.mode == Mode::Create && write.live.is_some() || write.claim.is_adoption => {
                match repair::rehearse(cluster, write).await? {
                    Rehearsal::Replace(replacement) => write::replace(cluster, write, &replacement).await?,
                    Rehearsal::Apply(_) => return self.apply(write).await.map(Sent::Applied),
                }
            }
            _ => return self.apply(write).await.map(Sent::Applied),
        };
        Ok(Sent::Applied(applied(write, done)))
    }

    async fn rehearse(&self, write: &Write<'_>) -> Result<Sent, ApiError> {
        let read = async {
            write.live.as_ref().filter(|_| self.is_small)?;
            self.cluster.get(&write.path()).await.ok()?
        };
        let (rehearsal, read) = join(repair::rehearse(self.cluster, write), read).await;
        let rehearsal = rehearsal?;
        let mut notes = match lingering::verdict(self.situation.mode, write, rehearsal.result()) {
            Some(Lingering::Recreate) => return Ok(Sent::Lingering),
            Some(Lingering::Note(note)) => vec![note],
            None => Vec::new(),
        };
        let (is_change, unappliable) = match rehearsal {
            Rehearsal::Apply(result) => (write.would_change(self.cluster, result, read).await?, None),
            Rehearsal::Replace(replacement) => {
                // A write makes its own notes.
                notes.extend(replacement.notes().into_iter().filter(|_| !replacement.is_change));
                (replacement.is_change, Some(replacement.why))
            }
        };
        let notes = write::about(&write.object.id, notes);
        Ok(Sent::Applied(if is_change {
            Applied::WouldChange { unappliable, notes }
        } else {
            Applied::Unchanged { notes }
        }))
    }

    async fn apply(&self, write: &Write<'_>) -> Result<Applied, ApiError> {
        let replacement = match write::apply(self.cluster, write).await {
            Ok(done) => return Ok(applied(write, done)),
            Err(error) if write.live.as_ref().is_some_and(|live| write.takeover().is_needed(live)) => {
                let now = Write { live: self.cluster.metadata(&write.path()).await?, ..write.clone() };
                return Ok(Applied::NeedsReplacement(repair::after(self.cluster, &now, error).await?.why));
            }
            Err(error) => repair::after(self.cluster, write, error).await?,
        };
        Ok(applied(write, write::replace(self.cluster, write, &replacement).await?))
    }

    async fn recreate(&self, write: &Write<'_>, recreation: Recreation) -> Result<Applied, Interruption> {
        for growth in &recreation.growing {
            growth.send(self.cluster, false).await.map_err(|error| error.about(&growth.id))?;
        }
        let notes = recreation.staying.iter().map(cannot_shrink).collect();
        Ok(match recreation.predecessor {
            Some(set) => Applied::MustMakeWay { set, notes },
            None => Applied::Created(Done { uid: write::recreate(self.cluster, write).await?, notes }),
        })
    }
}

fn applied(write: &Write, done: Done) -> Applied {
    if write.live.is_some() { Applied::Changed(done) } else { Applied::Created(done) }
}

fn cannot_shrink(claim: &ObjectId) -> String {
    format!("Could not roll back {claim}: a claim cannot shrink")
}
