//! The part of a plan that both types have: the revision, the inventory, and the steps on its objects.

use std::collections::{HashMap, HashSet};

use super::draft::Draft;
use super::{namespaces, rollback};
use crate::base::{Blocker, Failure, Interruption, Object, ObjectId, Webhook, is_built_in, redact};
use crate::decide;
use crate::decide::inventory::Admission;
use crate::decide::restarts::RestartKey;
use crate::decide::revision::RevisionSource;
use crate::decide::situation::Situation;
use crate::decide::{adoption, autoscaling, crds, footprint, inventory, remove, restarts, revision, steps};
use crate::model::{Call, Desired, Entry, Holder, Mode, OnExisting, Record, Rendered, Revision, Rollout};
use crate::store::{Store, peers};
use crate::text::manifest;
use crate::text::manifest::Written;

/// Settles the operation's mode, and makes the wanted revision the current one. Returns its content,
/// unless that must be rendered.
pub(super) async fn choose_revision(
    store: &Store,
    call: &Call,
    Draft { base, record, source, .. }: &mut Draft,
    desired: &Desired,
    is_preview: bool,
) -> Result<Option<Revision>, Interruption> {
    let wanted = desired.as_revision(record.last_revision_number + 1);
    // A preview is of a deployment, which is never a rollback.
    if record.operation.mode == Mode::Update && !is_preview {
        rollback::settle_update(store, call, record, &wanted).await;
    }
    *source = match revision::unchanged(record, &wanted).filter(|_| is_preview) {
        Some(current) => RevisionSource::Restore(current.number),
        None => decide::revision(record.operation.mode, record, &wanted),
    };
    revision::make_current(record, *source, wanted);
    if let Some(base) = base {
        footprint::prepare(&mut record.inventory, &base.record, record.operation.mode, *source);
        let has_left = record.current != base.record.current && record.operation.mode == Mode::Rollback;
        record.operation.undone_since = has_left.then_some(base.record.operation.started);
    }
    match (*source, base) {
        (RevisionSource::Restore(number) | RevisionSource::Reuse(number), Some(base)) => {
            store.revision(base, number).await.map(Some)
        }
        _ => Ok(None),
    }
}

pub(super) async fn of_manifest(
    store: &Store,
    draft: &mut Draft,
    desired: &Desired,
    Rendered { mut objects, inputs, secrets }: Rendered,
) -> Result<Revision, Interruption> {
    let locate = |failure: Failure, written: &Written| failure.within(&written.location());
    draft.objections.unserved_kind = namespaces::assign(
        &store.cluster,
        &mut objects,
        &desired.namespace,
        &[],
        &draft.record.inventory,
        locate,
    )
    .await?;
    manifest::refuse_duplicates(&objects).map_err(Failure::from)?;
    let objects: Vec<Object> = objects.into_iter().map(|written| written.object).collect();
    redact::check_size(&objects)?;
    Ok(Revision {
        secret_parts: redact::secret_parts(&objects, &inputs),
        secrets,
        objects,
        ..Revision::default()
    })
}

pub(super) async fn mark_for_restarts(
    store: &Store,
    desired: &Desired,
    objects: &mut [Object],
    key: &RestartKey,
) -> Result<(), Interruption> {
    let is_patched_workload = |object: &&Object| {
        restarts::can_restart(&object.id) && desired.on_existing.for_object(object) == OnExisting::Patch
    };
    let mut patched = HashMap::new();
    for object in objects.iter().filter(is_patched_workload) {
        let kind = store.cluster.kinds([object.identity()]).await?.exact(&object.id, &object.version)?;
        patched.extend(store.cluster.object(&kind, &object.id).await?.map(|live| (object.id.clone(), live)));
    }
    Ok(restarts::stamp(objects, &patched, key)?)
}

pub(super) async fn plan_apply(
    store: &Store,
    call: &Call,
    draft: &mut Draft,
    desired: &Desired,
    rollout: Rollout,
    revision: Revision,
) -> Result<(), Interruption> {
    draft.record.owner = call.owner.clone();
    let operation = &mut draft.record.operation;
    operation.on_existing = desired.on_existing;
    // What a rollback restores may crash until the rest is back.
    operation.fail_fast_seconds = rollout.fail_fast_seconds.filter(|_| operation.mode != Mode::Rollback);
    operation.probes.clone_from(&desired.probes);
    operation.implicit_namespace = desired.create_namespace.then(|| desired.namespace.clone());
    crds::release_moved(&mut draft.record.inventory, &revision);
    take_inventory(store, draft, &revision.objects).await?;

    let record = &mut draft.record;
    record.operation.plan =
        steps::to_apply(&record.inventory, &revision.objects, &record.operation, desired.wait);
    draft.revision = Some(Revision { properties: desired.properties.clone(), ..revision });
    Ok(())
}

/// Lists `objects` in the inventory, each as what it is to us by who has it now.
async fn take_inventory(store: &Store, draft: &mut Draft, objects: &[Object]) -> Result<(), Interruption> {
    let record = &mut draft.record;
    let mode = record.operation.mode;
    let known: HashSet<ObjectId> = record.inventory.iter().map(|entry| entry.id.clone()).collect();
    record.inventory = inventory::widen(&record.inventory, objects);
    if mode == Mode::Rollback {
        adoption::unconfirm(record, objects);
        touch_scaled(store, &mut record.inventory, objects.len()).await?;
    }

    let identities = objects.iter().map(Object::identity);
    let kinds = store.cluster.kinds(identities.clone()).await?;
    let mut unread = HashSet::new();
    let foreseen = std::mem::take(&mut draft.foreseen);
    let unforeseen = identities.clone().enumerate().filter(|(_, (id, _))| !foreseen.contains_key(id));
    let mut existing = match store.cluster.observe(&kinds, unforeseen).await {
        // The rollback must begin, since it is what brings the webhook back.
        Err(trouble) if mode == Mode::Rollback && lacks_conversion(&trouble) => {
            let (readable, custom): (Vec<_>, Vec<_>) =
                identities.enumerate().partition(|(_, (id, _))| is_built_in(&id.group));
            unread.extend(custom.into_iter().map(|(position, _)| position));
            store.cluster.observe(&kinds, readable).await?
        }
        other => other?,
    };
    for (position, object) in objects.iter().enumerate() {
        existing.extend(foreseen.get(&object.id).cloned().flatten().map(|live| (position, live)));
    }
    if mode == Mode::Rollback {
        footprint::touch_needed_definitions(&mut record.inventory[..objects.len()], &kinds);
    }
    let mut situation = Situation::new(&store.key, record, objects, kinds);
    situation.peers = peers::load_rivals(store, existing.values(), &situation.me).await?;
    let is_installed = store.key.release().is_none() || record.release.is_some();

    for (position, (entry, object)) in record.inventory.iter_mut().zip(objects).enumerate() {
        let live = existing.remove(&position);
        entry.settled |= inventory::job_has_run(&situation, entry, is_installed);
        match inventory::admit(&situation, entry, object, live.as_ref()) {
            Ok(Admission::Adopted) => {
                draft.adopted.insert(position);
            }
            Ok(Admission::Held | Admission::Partial) => {}
            // A rollback begins all the same, and leaves out the object when its turn comes.
            Err(_) if mode == Mode::Rollback => {}
            Err(refusal) => drop(draft.objections.objects.insert(position, refusal)),
        }
        entry.inherited |=
            !known.contains(&entry.id) && inventory::is_inherited(&situation, entry, live.as_ref());
        if !unread.contains(&position) {
            draft.observed.insert(position, live);
        }
    }
    Ok(())
}

/// An autoscaler that the update has added has changed a replica count without any write of ours.
async fn touch_scaled(store: &Store, inventory: &mut [Entry], wanted: usize) -> Result<(), Interruption> {
    let (wanted, leaving) = inventory.split_at_mut(wanted);
    for Entry { id, version, .. } in leaving.iter().filter(|entry| autoscaling::is_autoscaler(&entry.id)) {
        let Some(kind) = store.cluster.kinds([(id, version.as_str())]).await?.any_version(id, version) else {
            continue;
        };
        let live = store.cluster.object(&kind, id).await?.unwrap_or_default();
        let scaled = wanted
            .iter_mut()
            .filter(|entry| autoscaling::is_target(id.namespace.as_deref(), &live, &entry.id));
        scaled.for_each(|entry| entry.untouched = false);
    }
    Ok(())
}

pub(super) fn plan_removal(record: &mut Record) {
    record.inventory = inventory::widen(&record.inventory, &[]);
    record.operation.plan = steps::to_remove(&record.inventory, 0);
}

/// Finds out whether a delete is part of a rename. Only retained objects depend on that.
pub(super) async fn note_replacement(store: &Store, record: &mut Record) -> Result<(), Interruption> {
    if record.inventory.iter().any(|entry| entry.retained) {
        let identities = record.inventory.iter().map(Entry::identity);
        let existing = match store.cluster.existing(identities.clone()).await {
            Err(trouble) if lacks_conversion(&trouble) => {
                store.cluster.existing(identities.filter(|(id, _)| is_built_in(&id.group))).await?
            }
            other => other?,
        };
        if remove::is_replaced(&Holder::new(&store.key, &record.id), existing.values()) {
            record.operation.mode = Mode::Delete { replaced: true };
        }
    }
    Ok(())
}

fn lacks_conversion(trouble: &Interruption) -> bool {
    matches!(trouble.blocker(), Some(Blocker::Webhook { webhook: Webhook::Conversion { .. }, .. }))
}
