//! The step that lets go of whole objects: it deletes them, keeps them, or hands them on.

use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use serde_json::{Value, json};

use super::step::{Attempt, Batch};
use super::{orphans, write};
use crate::base::{
    Blocker, Budget, Failure, FailureKind, Interruption, Lenient, NAMESPACE, Object, ObjectId, annotations,
    keep_trying,
};
use crate::decide;
use crate::decide::lapse::Lapse;
use crate::decide::occupants::{Occupancy, Occupant};
use crate::decide::order;
use crate::decide::remove::{NOT_PRUNED, Removal, is_spared_by};
use crate::decide::situation::Situation;
use crate::decide::write::Write;
use crate::decide::{adoption, ownership};
use crate::model::{Adoption, ApiKind, Entry, FIELD_MANAGER, Holder, Metadata, Record, holder};
use crate::planning::batch::Handovers;
use crate::planning::volumes::Usage;
use crate::planning::{batch, occupants, volumes};
use crate::store::{Store, Stored};

/// How long a changed CRD may take to be served.
const SERVING: Duration = Duration::from_secs(10);

struct Job<'a> {
    position: usize,
    id: &'a ObjectId,
    kind: Rc<ApiKind>,
    live: Metadata,
    removal: Removal,
}

enum Removed {
    /// It has gone, or is another's now.
    Silently,
    /// It stays in the cluster and leaves the inventory. The note says why.
    Kept(String),
    /// It stays in both. The note says why.
    Retained(String),
}

/// Sends the writes of one batch.
struct Remover<'a> {
    store: &'a Store,
    situation: &'a Situation<'a>,
    handovers: Handovers,
    usage: HashMap<ObjectId, Usage>,
}

pub(super) async fn remove(attempt: &mut Attempt<'_>, batch: &Batch) -> Result<(), Interruption> {
    let store = attempt.store;
    let objects = &attempt.revision.objects;
    let kinds = attempt.observe(batch).await?;
    let entries = batch.iter().map(|(_, entry)| entry);
    let situation = batch::for_removing(store, attempt.ledger.record(), objects, kinds, entries).await?;

    let mut jobs = Vec::new();
    for &(position, ref entry @ Entry { ref id, ref version, .. }) in batch {
        match (attempt.take_observed(position), situation.kinds.any_version(id, version)) {
            (Some(live), Some(kind)) => {
                let removal = decide::remove(&situation, entry, &live);
                jobs.push(Job { position, id, kind, live, removal });
            }
            _ => {
                if let Some(set) = &entry.predecessor {
                    attempt.ledger.confirm().await?;
                    orphans::delete(&store.cluster, id, set).await?;
                }
                note_removal(attempt, position, Removed::Silently);
            }
        }
    }
    let remover = Remover::new(store, &situation, attempt.ledger.record(), &jobs).await?;
    attempt.ledger.confirm().await?;
    return_definitions(store, attempt.ledger.stored(), objects, &remover.handovers).await?;
    let request = async |job: &Job| remover.perform(job).await;
    let note = |attempt: &mut Attempt, job: &Job, removed| {
        note_removal(attempt, job.position, removed);
        Ok(())
    };
    let (first, rest): (Vec<_>, Vec<_>) =
        jobs.into_iter().partition(|job| order::goes_first(job.id, &job.live));
    attempt.each(&first, &request, note).await?;
    attempt.each(&rest, &request, note).await
}

/// An instance that goes back to another holder may need a version that only that holder's CRD serves. Then the CRD goes
/// back first, and the attempt starts again.
async fn return_definitions(
    store: &Store,
    stored @ Stored { record, .. }: &Stored,
    objects: &[Object],
    handovers: &Handovers,
) -> Result<(), Interruption> {
    let unserved = handovers.unserved();
    let is_needed = |position: &usize| {
        let group = record.inventory[*position].id.defined_group();
        unserved.clone().any(|object| group == Some(&object.id.group))
    };
    let positions: Vec<usize> = (objects.len()..record.inventory.len()).filter(is_needed).collect();
    let goes_back = |removal: &Removal| matches!(removal, Removal::HandOver { .. } | Removal::GiveBack(_));
    let confirm = async || store.confirm(stored).await;
    if positions.is_empty() || !early(store, record, objects, &positions, goes_back, &confirm).await? {
        return Ok(());
    }
    let are_served = async || {
        let kinds = store.cluster.kinds(unserved.clone().map(Object::identity)).await?;
        Ok(unserved.clone().try_for_each(|object| kinds.exact(&object.id, &object.version).map(drop))?)
    };
    // If the server has refused the old CRD, the instances stay as they are.
    keep_trying(&Budget::for_call(SERVING), are_served).await.ok();
    Err(Interruption::RecordChanged)
}

/// Deletes or hands over these entries' objects before their step, which then finds that done. Returns whether
/// there were any.
pub(super) async fn out_of_turn(
    store: &Store,
    record: &Record,
    objects: &[Object],
    positions: &[usize],
    confirm: &impl AsyncFn() -> Result<(), Interruption>,
) -> Result<bool, Interruption> {
    let is_wanted = |removal: &Removal| matches!(removal, Removal::Delete | Removal::HandOver { .. });
    early(store, record, objects, positions, is_wanted, confirm).await
}

async fn early(
    store: &Store,
    record: &Record,
    objects: &[Object],
    positions: &[usize],
    is_wanted: fn(&Removal) -> bool,
    confirm: &impl AsyncFn() -> Result<(), Interruption>,
) -> Result<bool, Interruption> {
    let entries = positions.iter().map(|position| &record.inventory[*position]);
    let kinds = store.cluster.kinds(entries.clone().map(Entry::identity)).await?;
    let existing = store
        .cluster
        .observe(&kinds, positions.iter().copied().zip(entries.clone().map(Entry::identity)))
        .await?;
    let situation = batch::for_removing(store, record, objects, kinds, entries).await?;
    let job = |(position, live): (usize, Metadata)| {
        let entry @ Entry { id, version, .. } = &record.inventory[position];
        let removal = decide::remove(&situation, entry, &live);
        let kind = situation.kinds.any_version(id, version)?;
        is_wanted(&removal).then_some(Job { position, id, kind, live, removal })
    };
    let jobs: Vec<Job> = existing.into_iter().filter_map(job).collect();
    if jobs.is_empty() {
        return Ok(false);
    }
    let remover = Remover::new(store, &situation, record, &jobs).await?;
    confirm().await?;
    for job in &jobs {
        match remover.perform(job).await {
            // Its step waits for a finalizer, and reports a refusal.
            Err(trouble) if trouble.blocker().is_none() && trouble.kind() != FailureKind::Invalid => {
                return Err(trouble);
            }
            _ => {}
        }
    }
    Ok(true)
}

fn note_removal(attempt: &mut Attempt, position: usize, removed: Removed) {
    attempt.ledger.update_entry(position, |entry| {
        entry.retained = matches!(removed, Removed::Retained(_));
        entry.released = !entry.retained;
    });
    if let Removed::Kept(note) | Removed::Retained(note) = removed {
        attempt.ledger.note(note);
    }
    attempt.done(position);
}

impl<'a> Remover<'a> {
    async fn new(
        store: &'a Store,
        situation: &'a Situation<'a>,
        record: &Record,
        jobs: &[Job<'_>],
    ) -> Result<Self, Interruption> {
        let removals = jobs.iter().map(|job| (job.id, &job.removal));
        let handovers = Handovers::read(store, record, situation.objects, removals).await?;
        let deleted: Vec<_> =
            jobs.iter().filter(|job| job.removal == Removal::Delete).map(|job| job.id).collect();
        let usage = volumes::usage(store, situation, record, &deleted).await?;
        Ok(Self { store, situation, handovers, usage })
    }

    async fn perform(&self, job @ Job { id, .. }: &Job<'_>) -> Result<Removed, Interruption> {
        match &job.removal {
            Removal::NotOurs => Ok(Removed::Silently),
            Removal::HandOver { remaining, .. } => self.hand_over(job, remaining).await,
            Removal::Keep(reason) => self.keep(job, reason, false).await,
            Removal::Spare => self.keep(job, NOT_PRUNED, false).await,
            Removal::GiveBack(adopted) => self.give_back(job, adopted).await,
            Removal::Retain => Ok(Removed::Retained(format!("Kept {id} until the resource is deleted"))),
            Removal::Delete => match self.delete(job).await {
                Err(Interruption::Waiting(blocker))
                    if self.situation.gives_up_after(Lapse::Final)
                        && !matches!(*blocker, Blocker::Webhook { .. }) =>
                {
                    Ok(Removed::Retained(format!("Stopped waiting: {}", Failure::from(*blocker).cause)))
                }
                other => other,
            },
        }
    }

    async fn delete(&self, job @ Job { id, kind, live, .. }: &Job<'_>) -> Result<Removed, Interruption> {
        let cluster = &self.store.cluster;
        let usage = self.usage.get(id);
        let occupancy = match usage {
            Some(usage) => usage.occupancy.clone(),
            None if live.is_terminating() => Occupancy::Vacant,
            None => occupants::occupancy(self.store, self.situation, id, kind).await?,
        };
        match occupancy {
            Occupancy::Vacant => {}
            Occupancy::Vacating(blocker) => return Err(blocker.into()),
            Occupancy::Occupied(reason) if self.situation.mode.is_delete() => {
                return self.keep(job, &reason, usage.is_some()).await;
            }
            Occupancy::Occupied(reason) => return Ok(Removed::Retained(format!("Kept {id}: {reason}"))),
        }
        for Occupant { id, live } in usage.iter().flat_map(|usage| &usage.hooks) {
            if let Some(kind) = cluster.in_any_version(&id.group, &id.kind).await? {
                cluster.delete(&kind.path(id), live).await.map_err(|error| error.about(id))?;
            }
        }
        let mut deleted = cluster.delete_object(kind, id, live).await;
        if let Err(Interruption::Waiting(blocker)) = &mut deleted
            && let Blocker::Deletion { remains, .. } = &mut **blocker
            && id.group_kind() == NAMESPACE
            && let Ok(Some(namespace)) = cluster.object(kind, id).await
        {
            let conditions = namespace["status"]["conditions"].items().iter();
            let holding = conditions.filter(|condition| condition["status"] == "True");
            remains.extend(holding.map(|condition| condition["message"].text().to_owned()));
        }
        deleted.map(|()| Removed::Silently)
    }

    async fn keep(&self, job: &Job<'_>, reason: &str, is_in_use: bool) -> Result<Removed, Interruption> {
        let mut marks = json!({annotations::WAS_IN_USE: is_in_use.then_some("true")});
        // Helm leaves its mark on what it keeps, so that a later release of that name takes it back.
        let is_manifest = matches!(self.situation.me, Holder::Manifest(_));
        if is_manifest {
            (marks[annotations::HOLDERS], marks[annotations::LEFT_BY]) = (Value::Null, self.heir().into());
            let is_spared = job.removal == Removal::Spare;
            if is_spared || is_spared_by(&self.situation.me, &job.live) {
                marks[annotations::SPARED_BY] =
                    self.situation.me.manifest_mark().filter(|_| is_spared).into();
            }
        }
        if is_manifest || is_in_use != job.live.annotation(annotations::WAS_IN_USE).is_some() {
            self.change_metadata(job, json!({"annotations": marks})).await?;
        }
        Ok(Removed::Kept(format!("Kept {}: {reason}", job.id)))
    }

    async fn give_back(
        &self,
        job @ Job { id, kind, .. }: &Job<'_>,
        adopted: &Adoption,
    ) -> Result<Removed, Interruption> {
        if let Some(mut write) = self.handovers.write(id, job.live.clone(), &adopted.former_holders()) {
            write.claim.is_adoption = true;
            if let Some(removed) = self.restore(&write).await? {
                return Ok(removed);
            }
        }
        let object = self.store.cluster.object(kind, id).await?.unwrap_or_default();
        let reversal = adoption::reversal(adopted, &self.heir(), self.situation.me.field_manager(), &object);
        self.change_metadata(job, reversal).await?;
        Ok(Removed::Kept(format!("Kept {id}: it was adopted, and stays as it was last applied")))
    }

    async fn hand_over(
        &self,
        job @ Job { id, live, .. }: &Job<'_>,
        remaining: &[Holder],
    ) -> Result<Removed, Interruption> {
        let mut removed = Removed::Silently;
        if let Some(write) = self.handovers.write(id, live.clone(), remaining) {
            match self.restore(&write).await? {
                Some(removed) => return Ok(removed),
                None => {
                    removed =
                        Removed::Kept(format!("The server refused to restore the earlier version of {id}"))
                }
            }
        }
        self.change_metadata(job, json!({"annotations": holder::annotations_for(remaining)})).await?;
        Ok(removed)
    }

    /// Brings another resource's version back, as far as the server takes it. `None` if it takes nothing.
    async fn restore(&self, write: &Write<'_>) -> Result<Option<Removed>, Interruption> {
        let (cluster, id) = (&self.store.cluster, &write.object.id);
        let blamed = match write::perform(cluster, write).await {
            Ok(_) => return Ok(Some(Removed::Silently)),
            Err(error) if error.is_invalid() => error.blamed_fields(),
            Err(error) => return Err(error.about_writing(id)),
        };
        // The cause is left out: it may quote a Secret that only the other resource knows.
        Ok(write::restore_the_rest(cluster, write, &blamed).await?.map(|(_, refused)| {
            match refused.is_empty() {
                true => Removed::Silently,
                false => Removed::Kept(format!(
                    "The server refused the earlier version of {id}; {}",
                    write::all_but(&refused)
                )),
            }
        }))
    }

    async fn change_metadata(
        &self,
        Job { id, kind, live, .. }: &Job<'_>,
        change: Value,
    ) -> Result<(), Interruption> {
        let changed = self.store.cluster.patch_metadata(kind.path(id), FIELD_MANAGER, live, change).await;
        changed.map(drop).map_err(|error| error.about(id))
    }

    fn heir(&self) -> String {
        ownership::heir(&self.situation.me, &self.situation.owner)
    }
}
