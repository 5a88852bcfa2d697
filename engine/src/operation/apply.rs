//! The steps that dry-run and apply objects.

use super::Operation;
use super::write::Write;
use crate::cluster::{ApiError, Cluster, Metadata};
use crate::failure::{Failure, FailureKind};
use crate::object::{CRD, JOB, Object};
use crate::ownership;
use crate::record::{Entry, Task};

enum Applied {
    Unchanged,
    WouldChange,
    Written { uid: String },
}

impl Operation {
    pub(super) async fn apply(
        &mut self,
        step: usize,
        task: Task,
        batch: &[(usize, Entry)],
    ) -> Result<(), Failure> {
        let (cluster, revision) = (&self.store.cluster.clone(), self.revision.clone().unwrap_or_default());
        let kinds = cluster.kinds(batch.iter().map(|(_, entry)| entry.identity())).await?;
        let unseen = || batch.iter().filter(|(place, _)| !self.seen.contains_key(place));
        let mut observed =
            cluster.observe(&kinds, unseen().map(|(place, entry)| (*place, entry.identity()))).await?;
        let live: Vec<Option<Metadata>> = batch
            .iter()
            .map(|(place, _)| self.seen.remove(place).unwrap_or_else(|| observed.remove(place)))
            .collect();
        let me = self.holder();
        let peers = super::peers::load(&self.store, live.iter().flatten(), Some(&me)).await?;

        let (mut writes, mut terminating) = (Vec::new(), None);
        for ((place, entry), live) in batch.iter().zip(live) {
            let Some(object) = revision.objects.get(*place) else { continue };
            if live.is_none() && entry.settled && entry.id.group_kind() == JOB {
                // It has run and been cleaned up. Creating it would run it again.
                self.skip(step, *place);
            } else if let Some(live) = live.as_ref().filter(|live| live.is_terminating()) {
                terminating = Some(super::remove::still_there(&entry.id, live));
            } else {
                let claimed =
                    ownership::claim(&me, &self.stored.record.owner, &entry.id, live.as_ref(), &peers);
                match claimed.and_then(|holders| Ok((holders, kinds.exact(&entry.id, &entry.version)?))) {
                    Ok((holders, kind)) => writes.push((*place, Write { object, kind, live, holders })),
                    // The manifest's own CRD has just been applied, and discovery lags behind.
                    Err(failure)
                        if failure.kind == FailureKind::Missing
                            && defines(&revision.objects, &entry.id.group) =>
                    {
                        return Err(failure);
                    }
                    Err(failure) => self.give_up_restoring(*place, failure)?,
                }
            }
        }

        self.confirm().await?;
        let namespace = self.implicit_namespace();
        let request = async |(_, write): &(usize, Write)| {
            let mut result = send(cluster, write, task).await;
            if let Err(error) = &result
                && namespace.create_if_missing(error).await?
            {
                result = send(cluster, write, task).await;
            }
            result.map_err(|error| error.about_writing(&write.object.id))
        };
        let result = self
            .each(&writes, request, |this, (place, write), answer| {
                this.record_write(step, *place, write, answer)
            })
            .await;
        // A Job may finish and vanish before a resumed call could see that it was created.
        if self.created.iter().any(|(entry, _)| entry.id.group_kind() == JOB) {
            self.save(self.stored.record.clone()).await?;
        }
        result.and(terminating.map_or(Ok(()), Err))
    }

    fn record_write(
        &mut self,
        step: usize,
        place: usize,
        write: &Write,
        answer: Result<Applied, Failure>,
    ) -> Result<(), Failure> {
        match answer {
            Ok(Applied::Unchanged) => self.skip(step, place),
            Ok(Applied::WouldChange) => drop(self.seen.insert(place, write.live.clone())),
            Ok(Applied::Written { uid }) if write.live.is_none() => {
                self.created.extend(self.stored.record.inventory.get(place).map(|entry| (entry.clone(), uid)))
            }
            Ok(Applied::Written { .. }) => {}
            Err(failure) if failure.kind == FailureKind::Invalid && write.live.is_some() => {
                self.give_up_restoring(place, failure)?
            }
            Err(failure) => return Err(failure),
        }
        self.done(step, place);
        Ok(())
    }

    /// A rollback leaves out what no retry can undo, such as a grown volume, so that the stack does
    /// not stick in UPDATE_ROLLBACK_FAILED. Any other operation fails.
    fn give_up_restoring(&mut self, place: usize, failure: Failure) -> Result<(), Failure> {
        let operation = &mut self.stored.record.operation;
        if !operation.restoring {
            return Err(failure);
        }
        for step in operation
            .plan
            .iter_mut()
            .filter(|step| matches!(step.task, Task::DryRun | Task::Apply | Task::Wait))
        {
            step.pending.remove(&place);
        }
        self.note(format!("Could not roll back {}", failure.cause));
        Ok(())
    }

    /// The object needs no write. An apply step always follows its dry run.
    fn skip(&mut self, step: usize, place: usize) {
        self.done(step, place);
        if self.stored.record.operation.plan.get(step).is_some_and(|step| step.task == Task::DryRun) {
            self.done(step + 1, place);
        }
    }
}

fn defines(objects: &[Object], group: &str) -> bool {
    objects.iter().any(|object| {
        object.id.group_kind() == CRD
            && object.id.name.split_once('.').is_some_and(|(_, defined)| defined == group)
    })
}

async fn send(cluster: &Cluster, write: &Write<'_>, task: Task) -> Result<Applied, ApiError> {
    Ok(match task {
        Task::DryRun if write.would_change(cluster).await? => Applied::WouldChange,
        Task::DryRun => Applied::Unchanged,
        _ => Applied::Written { uid: write.perform(cluster).await?.uid },
    })
}
