//! Reads the records of the other resources that marks name.

use std::collections::HashSet;

use super::records::{Store, Stored};
use crate::base::{Interruption, Object, ObjectId, annotations};
use crate::decide::patch::Patch;
use crate::model::{Deployment, Entry, Holder, Metadata, Mode, Peer, Peers, Record, Revision, holder};

/// The holders of `objects`, other than `except`.
pub(crate) async fn load<'a>(
    ours: &Store,
    objects: impl Iterator<Item = &'a Metadata>,
    except: Option<&Holder>,
) -> Result<Peers, Interruption> {
    load_named(ours, objects.flat_map(holder::listed).filter(|holder| Some(holder) != except), |_| false)
        .await
}

/// The other holders of the objects that `me` wants. Where it would join or displace one, the stack that has that
/// one now decides.
pub(crate) async fn load_rivals<'a>(
    ours: &Store,
    objects: impl Iterator<Item = &'a Metadata> + Clone,
    me: &Holder,
) -> Result<Peers, Interruption> {
    let listed = objects.map(holder::listed);
    let rivals: HashSet<Holder> = listed.clone().filter(|holders| !holders.contains(me)).flatten().collect();
    // An earlier record of our name is about to be replaced, if it is still there.
    let others = listed.flatten().filter(|holder| holder.key(&ours.key).as_ref() != Some(&ours.key));
    load_named(ours, others, |holder| rivals.contains(holder)).await
}

pub(crate) async fn load_named(
    ours: &Store,
    holders: impl Iterator<Item = Holder>,
    needs_current_owner: impl Fn(&Holder) -> bool,
) -> Result<Peers, Interruption> {
    let mut peers = Peers::default();
    for holder in holders.collect::<HashSet<_>>() {
        let Some((store, stored)) = record_of(ours, &holder).await? else { continue };
        let moved = match needs_current_owner(&holder) {
            true => store.current_owner(&stored).await?.ok().flatten(),
            false => None,
        };
        let Stored { record, .. } = stored;
        let is_delete = record.operation.mode.is_delete();
        let dropped = record.inventory.iter().filter(|entry| entry.dropped && !is_delete);
        let peer = Peer {
            name: store.key.name,
            is_being_deleted: is_delete && record.operation.outcome.is_none(),
            deployment: (record.operation.mode != Mode::Rollback || !record.operation.has_succeeded()).then(
                || Deployment {
                    started: record.operation.started,
                    has_succeeded: record.operation.has_succeeded(),
                },
            ),
            dropped: dropped.map(|entry| entry.id.clone()).collect(),
            inventory: record.held().map(|entry| (entry.id.clone(), entry.clone())).collect(),
            owner: moved.unwrap_or(record.owner),
        };
        peers.0.insert(holder, peer);
    }
    Ok(peers)
}

/// What `holder` wants those of its objects to be that are among `ids`.
pub(crate) async fn versions(
    ours: &Store,
    holder: &Holder,
    ids: &HashSet<&ObjectId>,
) -> Result<Vec<Object>, Interruption> {
    let Some((store, stored)) = record_of(ours, holder).await? else { return Ok(Vec::new()) };
    let Record { operation, inventory, current, previous, .. } = &stored.record;
    // Its update has let go of these, or has stopped before it got to them.
    let is_as_before = |entry: &&Entry| {
        operation.mode == Mode::Update && (entry.dropped || (entry.untouched && !operation.has_succeeded()))
    };
    let (earlier, now): (Vec<_>, Vec<_>) =
        inventory.iter().filter(|entry| ids.contains(&entry.id)).partition(is_as_before);
    let mut versions = Vec::new();
    for (revision, entries) in [(previous, earlier), (current, now)] {
        if let Some(revision) = revision.as_ref().filter(|_| !entries.is_empty()) {
            let ids: HashSet<&ObjectId> = entries.iter().map(|entry| &entry.id).collect();
            let Revision { objects, .. } = store.revision(&stored, revision.number).await?;
            versions.extend(objects.into_iter().filter(|object| ids.contains(&object.id)));
        }
    }
    Ok(versions)
}

/// The patches of others on an object, the latest last.
pub(crate) async fn patches(
    ours: &Store,
    id: &ObjectId,
    live: &Metadata,
    except: &Holder,
) -> Result<Vec<Patch>, Interruption> {
    let marks = live.annotations.iter().filter(|(key, _)| key.starts_with(annotations::PATCH_PREFIX));
    let mut patches = Vec::new();
    for holder in marks.map(|(_, holder)| Holder::Manifest(holder.clone())).filter(|holder| holder != except)
    {
        if let Some((_, Stored { record, .. })) = record_of(ours, &holder).await? {
            let fields =
                record.inventory.into_iter().find(|entry| entry.id == *id).and_then(|entry| entry.patch);
            patches.extend(fields.map(|fields| Patch::new(holder.patch_manager(), fields)));
        }
    }
    patches.sort_by_key(|patch| live.managed_fields.iter().position(|entry| entry.manager == patch.manager));
    Ok(patches)
}

async fn record_of(ours: &Store, holder: &Holder) -> Result<Option<(Store, Stored)>, Interruption> {
    let Some(key) = holder.key(&ours.key) else { return Ok(None) };
    let store = Store { key, ..ours.clone() };
    let stored = store.load().await?.filter(|stored| Holder::new(&store.key, &stored.record.id) == *holder);
    Ok(stored.map(|stored| (store, stored)))
}
