//! The steps on objects that are only in part ours: those that are patched, and `aws-auth`.

use serde_json::{Value, json};

use super::step::{Attempt, Batch};
use crate::base::{Interruption, Object};
use crate::cluster::Item;
use crate::decide::{aws_auth, body, overrides, rejected};
use crate::model::{Entry, Metadata, Mode, Task};
use crate::planning::patch;

pub(super) async fn change(attempt: &mut Attempt<'_>, task: Task, batch: &Batch) -> Result<(), Interruption> {
    for &(position, ref entry) in batch {
        // Without it, our part is undone.
        let wanted = attempt.revision.objects.get(position).filter(|_| task != Task::Remove);
        let result = if entry.id.is_aws_auth() {
            merge_aws_auth(attempt, task, entry, wanted).await
        } else {
            change_patch(attempt, task, position, entry, wanted).await
        };
        let mode = attempt.ledger.operation().mode;
        match result {
            Err(Interruption::Failed(why))
                if rejected::may_leave_partial(mode, wanted.is_none(), why.kind) =>
            {
                match wanted {
                    Some(_) => attempt.ledger.leave_unrestored(position, &why),
                    None => attempt.ledger.note(format!("Could not undo the change to {}", why.cause)),
                }
            }
            other => other?,
        }
        attempt.ledger.update_entry(position, |entry| entry.released = wanted.is_none());
        attempt.done(position);
    }
    Ok(())
}

async fn merge_aws_auth(
    attempt: &mut Attempt<'_>,
    task: Task,
    Entry { id, .. }: &Entry,
    wanted: Option<&Object>,
) -> Result<(), Interruption> {
    let cluster = &attempt.store.cluster;
    let kind = cluster.kind_of((id, "v1")).await?;
    let live = cluster.object(&kind, id).await?;
    let mut merged = live.clone().unwrap_or_else(|| body::skeleton(&kind, &id.name));
    if attempt.ledger.record().recovered {
        aws_auth::take_up(&mut merged, &attempt.ledger.me());
    }
    let (me, definition) = (attempt.ledger.me().to_string(), wanted.map(Object::body));
    if let Some(definition) =
        definition.as_ref().filter(|_| attempt.ledger.operation().mode == Mode::Rollback)
    {
        aws_auth::remember(&mut merged, &me, definition);
    }
    let kept = aws_auth::merge(&mut merged, &me, definition.as_ref())
        .map_err(|failure| failure.within(&id.to_string()))?;
    if task != Task::DryRun && live.as_ref().map_or(wanted.is_some(), |live| *live != merged) {
        attempt.ledger.confirm().await?;
        let written = match live {
            Some(_) => cluster.replace::<Item>(&kind.path(id), &merged).await,
            None => cluster.create::<Item>(&kind.collection(id.namespace.as_deref()), &merged).await,
        };
        written.map_err(|error| error.about_writing(id))?;
    }
    kept.into_iter().for_each(|note| attempt.ledger.note(note));
    Ok(())
}

async fn change_patch(
    attempt: &mut Attempt<'_>,
    task: Task,
    position: usize,
    entry @ Entry { id, .. }: &Entry,
    wanted: Option<&Object>,
) -> Result<(), Interruption> {
    let cluster = &attempt.store.cluster;
    let me = attempt.ledger.me();
    let Some(kind) = patch::kind(cluster, entry, wanted).await? else { return Ok(()) };
    let write = patch::next_write(attempt.store, &me, entry, &kind, wanted).await?;
    let Some(mut write) = write.filter(|_| task != Task::DryRun) else { return Ok(()) };
    let patch = &write.patch;

    // What the patch overwrites must be in the record first.
    if entry.patch.as_deref().unwrap_or_default() == patch.fields {
        attempt.ledger.confirm().await?;
    } else {
        attempt.ledger.save(|record| record.inventory[position].patch = Some(patch.fields.clone())).await?;
    }

    write.seize(cluster, kind.path(id)).await.map_err(|error| error.about_writing(id))?;
    let patch = &write.patch;
    let sent = write.send(cluster, kind.path(id)).await;
    if sent.is_ok() && wanted.is_some() {
        // Nothing in the object would show that a key is no longer ours to bring back.
        attempt.ledger.update_entry(position, |entry| {
            entry
                .patch
                .iter_mut()
                .for_each(|fields| fields.retain(|field| field.wanted || !field.is_removal()));
        });
    }
    if let Ok((object, _)) = &sent
        && wanted.is_some()
        && let Some(note) = overrides::from_add_on(&Metadata::of(&write.live), &Metadata::of(object))
    {
        attempt.ledger.note(format!("{id}: {note}"));
    }
    let (object, restored) = match &sent {
        Ok((_, restored)) if wanted.is_some() && restored.is_empty() => return Ok(()),
        Ok((object, restored)) => (object, restored.as_slice()),
        // The fields stay as they are, but are no longer ours.
        Err(error) if wanted.is_none() && error.is_invalid() => (&write.live, &[][..]),
        Err(_) => return sent.map(drop).map_err(|error| error.about_writing(id)),
    };
    let mut change = json!({"managedFields": patch.handed_back(object, restored)});
    if wanted.is_none() {
        change["annotations"][me.patch_mark()] = Value::Null;
    }
    let handed_back =
        cluster.patch_metadata(kind.path(id), &patch.manager, &Metadata::of(object), change).await;
    handed_back.and(sent).map(drop).map_err(|error| error.about_writing(id))
}
