//! Gets a resource's own webhooks, policies and quotas out of the way of its rollback or its delete.
//!
//! They may refuse the write of the record itself, so these writes do not wait for it. The inventory lists their
//! objects already, and the plan does the same again in its turn.

use http::StatusCode;
use jiff::Timestamp;
use serde_json::Value;

use super::{conversion, remove, write};
use crate::base::{
    Blocker, Interruption, ObjectId, TAKING_EFFECT, WEBHOOK_CONFIGURATIONS, Webhook, annotations,
};
use crate::cluster::{Path, diagnosis, health};
use crate::decide::lapse::Lapse;
use crate::decide::obstacles;
use crate::decide::obstacles::First;
use crate::decide::situation::Situation;
use crate::model::{
    Entry, Holder, Kinds, Metadata, Mode, REPLACING_FIELD_MANAGER, Record, Revision, Task, holder,
};
use crate::planning::batch;
use crate::planning::draft::Draft;
use crate::store::{Store, peers};

/// Comes before the record of the operation.
pub(super) async fn clear(store: &Store, draft: &mut Draft) -> Result<(), Interruption> {
    let Some(base) = &draft.base else { return Ok(()) };
    let (record, objects) = (&draft.record, draft.objects());
    let confirm = async || store.confirm(base).await;
    let First { restored, mut removed, removed_if_dead } = obstacles::first(record);
    for position in removed_if_dead {
        if is_dead(store, &record.inventory[position]).await? {
            removed.push(position);
        }
    }
    let mut has_written = remove::out_of_turn(store, record, objects, &removed, &confirm).await?;
    for position in restored {
        if let Some(write) = batch::write_of(store, record, objects, position).await?
            && write.live.as_ref().is_some_and(|live| live.annotation(annotations::SUSPENDED).is_none())
        {
            confirm().await?;
            has_written = true;
            match write::perform(&store.cluster, &write).await {
                // Its turn in the plan restores what can be.
                Err(error) if error.is_invalid() => {}
                other => drop(other.map_err(|error| error.about_writing(&write.object.id))?),
            }
        }
    }
    let is_rollback = record.operation.mode == Mode::Rollback;
    let is_policy = |position: &usize| !obstacles::is_webhook_configuration(&record.inventory[*position].id);
    if has_written && (is_rollback || removed.iter().any(is_policy)) {
        tokio::time::sleep(TAKING_EFFECT).await;
    }
    if let Some(revision) = draft.revision.as_ref().filter(|_| is_rollback) {
        has_written |= conversion::put_back(store, record, revision, &confirm).await?;
    }
    if has_written {
        draft.observed.clear();
    }
    Ok(())
}

/// Acts if the `trouble` is a dead webhook of our own, so that the next attempt passes. Returns what to tell the user.
pub(super) async fn disarm(
    store: &Store,
    record: &Record,
    revision: &Revision,
    trouble: &Interruption,
) -> Option<String> {
    let Blocker::Webhook { webhook, failure } = trouble.blocker()? else { return None };
    let has_lasted = Lapse::of(&record.operation, Timestamp::now()) >= Lapse::Brief;
    let disarmed = match (webhook, record.operation.mode) {
        (Webhook::Admission { name }, mode @ (Mode::Rollback | Mode::Delete { .. }))
            if has_lasted || mode.is_delete() =>
        {
            let found = diagnosis::configurations_of(&store.cluster, name, &failure.cause).await;
            if mode.is_delete() {
                remove_early(store, record, &found).await.ok()?;
            }
            if has_lasted { suspend(store, record, found).await } else { Ok(None) }
        }
        (Webhook::Conversion { group, kind }, Mode::Rollback | Mode::Delete { .. }) if has_lasted => {
            conversion::switch_off(store, record, revision, (group, kind)).await
        }
        _ => Ok(None),
    };
    // The trouble itself is what the operation reports, and brings it back here.
    disarmed.ok().flatten()
}

/// Ends the suspensions of an operation that is over. That comes after its last write of the record, which they may refuse.
pub(super) async fn reinstate(store: &Store, me: &Holder, mode: Mode) -> Result<Vec<String>, Interruption> {
    let cluster = &store.cluster;
    let mut notes = Vec::new();
    for kind in WEBHOOK_CONFIGURATIONS {
        let collection = Path::of_webhook_configurations(kind);
        let suspended = match cluster.select(&collection, |live| obstacles::is_suspended_by(me, live)).await {
            Err(error) if error.is(StatusCode::FORBIDDEN) => Vec::new(),
            other => other.map_err(|error| error.about(kind.1))?,
        };
        for Metadata { name, .. } in suspended {
            let (id, path) = (ObjectId::new(kind, None, &name), collection.clone().join(&name));
            if let Some(live) = cluster.get_if_allowed(&path).await? {
                let patch = obstacles::reinstatement(&live);
                cluster
                    .merge_patch(path, REPLACING_FIELD_MANAGER, &Metadata::of(&live), patch)
                    .await
                    .map_err(|error| error.about(&id))?;
                notes.push(suspension_note(&id, mode));
            }
        }
    }
    Ok(notes)
}

async fn remove_early(
    store: &Store,
    record: &Record,
    found: &[(ObjectId, Value)],
) -> Result<(), Interruption> {
    let is_found = |position: &usize| found.iter().any(|(id, _)| *id == record.inventory[*position].id);
    let leaving: Vec<usize> =
        record.operation.pending(|task| task == Task::Remove).filter(is_found).collect();
    remove::out_of_turn(store, record, &[], &leaving, &async || Ok(())).await.map(drop)
}

/// The webhook refuses what would mend its pods, or belongs to a resource that the stack undoes or deletes after ours.
async fn suspend(
    store: &Store,
    record: &Record,
    found: Vec<(ObjectId, Value)>,
) -> Result<Option<String>, Interruption> {
    let situation = Situation::new(&store.key, record, &[], Kinds::default());
    let mut note = None;
    for (id, live) in found {
        let metadata = Metadata::of(&live);
        let peers = peers::load(store, [&metadata].into_iter(), Some(&situation.me)).await?;
        let siblings = peers.holding(&id, &metadata);
        let may_suspend = match situation.mode {
            Mode::Delete { .. } => siblings.iter().any(|peer| peer.owner.same_stack(&situation.owner)),
            _ => {
                holder::listed(&metadata).contains(&situation.me)
                    || siblings.iter().any(|peer| situation.is_undone_too(peer))
            }
        };
        if let Some(patch) = obstacles::suspension(&situation.me, &live).filter(|_| may_suspend) {
            let path = Path::of_webhook_configurations(id.group_kind()).join(&id.name);
            // The next write of the configuration takes these fields over.
            store
                .cluster
                .merge_patch(path, REPLACING_FIELD_MANAGER, &metadata, patch)
                .await
                .map_err(|error| error.about(&id))?;
            note = Some(suspension_note(&id, situation.mode));
        }
    }
    Ok(note)
}

fn suspension_note(id: &ObjectId, mode: Mode) -> String {
    let operation = if mode.is_delete() { "delete" } else { "rollback" };
    format!("{id} did not answer, so it failed open during the {operation}")
}

async fn is_dead(store: &Store, entry: &Entry) -> Result<bool, Interruption> {
    let live = health::read(&store.cluster, entry).await?.unwrap_or_default();
    for (namespace, service) in obstacles::needed_services(&live) {
        if store.cluster.lacks_endpoints(namespace, service).await? {
            return Ok(true);
        }
    }
    Ok(false)
}
