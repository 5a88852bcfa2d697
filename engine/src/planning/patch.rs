//! Finds out what a patch of someone else's object has to write.

use std::rc::Rc;

use crate::base::{Interruption, Object};
use crate::cluster::{Cluster, PatchWrite, patching};
use crate::decide;
use crate::decide::body;
use crate::decide::patch::Patch;
use crate::model::{ApiKind, Entry, Holder, Metadata};
use crate::store::{Store, peers};

/// The kind in which to patch. Without `wanted` the patch is undone, and has nothing to do if the kind
/// has gone.
pub(crate) async fn kind(
    cluster: &Cluster,
    entry: &Entry,
    wanted: Option<&Object>,
) -> Result<Option<Rc<ApiKind>>, Interruption> {
    match wanted {
        Some(_) => cluster.kind_of(entry.identity()).await.map(Some),
        None => Ok(cluster.kinds([entry.identity()]).await?.any_version(&entry.id, &entry.version)),
    }
}

/// Proves the patch valid. Returns `None` if the object is as it should be.
pub(crate) async fn next_write(
    store: &Store,
    me: &Holder,
    Entry { id, patch: recorded, restore, .. }: &Entry,
    kind: &ApiKind,
    wanted: Option<&Object>,
) -> Result<Option<PatchWrite>, Interruption> {
    let Some(mut live) = store.cluster.object(kind, id).await? else {
        return if wanted.is_some() { Err(decide::patch::nothing_to_patch(id).into()) } else { Ok(None) };
    };
    let metadata = Metadata::of(&live);
    let known = Patch::new(me.patch_manager(), recorded.clone().unwrap_or_default())
        .restoring(restore.as_deref().filter(|_| wanted.is_none()));
    let (applied, removed) = wanted.map(|object| body::parts_of_patch(object, &live)).unzip();
    let body = body::of_patch(me, kind, &metadata, applied);
    let mut trial = None;
    if let Some(removed) = removed {
        let tried = patching::try_out(&store.cluster, kind.path(id), &known.manager, &body).await;
        let has_removals = !removed.is_empty();
        let tried = tried.map_err(|error| error.about_writing(id))?.removing(removed);
        // The server would remove the whole map around a key, if nobody had anything else in it.
        if has_removals && metadata.managed_fields.is_empty() {
            live["metadata"]["managedFields"] = tried.first_managers(&known.manager);
        }
        trial = Some(tried);
    }
    let is_as_wanted = match &trial {
        Some(trial) => known.is_in_force(&live, trial),
        None => metadata.managed_fields.iter().all(|entry| entry.manager != known.manager),
    };
    if is_as_wanted {
        return Ok(None);
    }
    let others = peers::patches(store, id, &metadata, me).await?;
    let patch = known.revised(&live, trial.as_ref(), &others);
    Ok(Some(PatchWrite { live, patch, others, body }))
}
