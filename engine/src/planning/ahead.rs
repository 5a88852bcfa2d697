//! Reads objects before their turn, which saves round trips. Every write has its reading as a precondition, so an early
//! one is as safe as a late one. If anything fails here, the reading is simply made in its turn.

use super::draft::{Foreseen, Observed};
use crate::base::Object;
use crate::cluster::Cluster;
use crate::model::{Holder, Record, holder};
use crate::store::Store;

/// With more objects than this, one round trip is not noticed.
const MOST_OBJECTS: usize = 256;

/// The objects that an update is expected to want, as they are written. It needs no record, so it can go beside that.
pub(super) async fn of_update(cluster: &Cluster, expected: &[Object], namespace: &str) -> Foreseen {
    let settled = |object: &Object| {
        let mut id = object.id.clone();
        id.settle_in(cluster.known_kind(object.identity())?.namespaced, namespace);
        Some((id, object.version.clone()))
    };
    let known: Vec<_> = expected.iter().take(MOST_OBJECTS).filter_map(settled).collect();
    let existing = cluster.existing(known.iter().map(|(id, version)| (id, version.as_str()))).await;
    let Ok(mut existing) = existing else { return Foreseen::new() };
    known.into_iter().enumerate().map(|(position, (id, _))| (id, existing.remove(&position))).collect()
}

/// The objects that a delete will find to be its own. An absent or foreign one is read again once the delete is in
/// the record, because the operation before it may still write that object.
pub(super) async fn of_delete(Store { cluster, key, .. }: &Store, record: &Record) -> Observed {
    let entries = record.inventory.iter().enumerate().take(MOST_OBJECTS);
    let known = entries.filter(|(_, entry)| {
        // That a StatefulSet has gone in the meantime decides what becomes of its pods.
        let is_plain = !entry.released && !entry.is_partial() && entry.predecessor.is_none();
        is_plain && cluster.known_kind(entry.identity()).is_some()
    });
    let (positions, identities): (Vec<_>, Vec<_>) =
        known.map(|(position, entry)| (position, entry.identity())).unzip();
    let existing = cluster.existing(identities.into_iter()).await.unwrap_or_default();
    let me = Holder::new(key, &record.id);
    let ours = existing.into_iter().filter(|(_, live)| holder::listed(live).contains(&me));
    ours.map(|(number, live)| (positions[number], Some(live))).collect()
}
