//! The checks that need the cluster and come before the first write.

use std::collections::{HashMap, HashSet};

use super::Resource;
use crate::cluster::Metadata;
use crate::failure::Failure;
use crate::json::Lenient;
use crate::manifest::{Written, refuse_duplicates};
use crate::object::{CRD, JOB, Object, ObjectId};
use crate::ownership::{self, Holder};
use crate::record::{Entry, Record};

struct Definition {
    namespaced: bool,
    versions: Vec<String>,
}

impl Resource {
    /// Gives each object the namespace that it will have: none if its kind has none, else
    /// `default_namespace` unless it names one.
    pub(super) async fn place(
        &self,
        mut written: Vec<Written>,
        default_namespace: &str,
        chart_definitions: &[Object],
    ) -> Result<Vec<Object>, Failure> {
        let defined =
            definitions(chart_definitions.iter().chain(written.iter().map(|written| &written.object)));
        let defined_scope = |object: &Object| {
            let definition = defined.get(&(object.id.group.clone(), object.id.kind.clone()))?;
            definition.versions.contains(&object.version).then_some(definition.namespaced)
        };
        let undefined =
            written.iter().map(|written| &written.object).filter(|object| defined_scope(object).is_none());
        let kinds = self.store.cluster.kinds(undefined.map(Object::identity)).await?;

        for Written { object, document, line } in &mut written {
            let namespaced = match defined_scope(object) {
                Some(namespaced) => namespaced,
                // The lines of what Helm has rendered mean nothing to the user.
                None if self.store.key.release().is_some() => {
                    kinds.exact(&object.id, &object.version)?.namespaced
                }
                None => {
                    kinds
                        .exact(&object.id, &object.version)
                        .map_err(|failure| {
                            failure.within(&format!("Manifest, document {document}, line {line}"))
                        })?
                        .namespaced
                }
            };
            object.id.settle_in(namespaced, default_namespace);
        }
        if self.store.key.release().is_some() {
            // Helm lets the last of two win, and a user cannot mend someone else's chart.
            let mut later = HashSet::new();
            written.reverse();
            written.retain(|written| later.insert(written.object.id.clone()));
            written.reverse();
        }
        refuse_duplicates(&written)?;
        Ok(written.into_iter().map(|written| written.object).collect())
    }

    /// The same for objects that may be of kinds which have gone. Those are left out.
    pub(super) async fn place_served(
        &self,
        objects: Vec<Object>,
        default_namespace: &str,
    ) -> Result<Vec<Object>, Failure> {
        let kinds = self.store.cluster.kinds(objects.iter().map(Object::identity)).await?;
        let place = |mut object: Object| {
            object
                .id
                .settle_in(kinds.any_version(&object.id, &object.version)?.namespaced, default_namespace);
            Some(object)
        };
        Ok(objects.into_iter().filter_map(place).collect())
    }

    /// Refuses if any of the first `wanted` objects of the inventory belongs to someone else, and
    /// returns what it saw of each.
    pub(super) async fn check_ownership(
        &self,
        record: &mut Record,
        wanted: usize,
    ) -> Result<HashMap<usize, Option<Metadata>>, Failure> {
        let me = Holder::new(&self.store.key, &record.id);
        let mut live = self.observe(record.inventory[..wanted].iter().map(Entry::identity)).await?;
        let peers = super::peers::load(&self.store, live.values(), Some(&me)).await?;
        let is_installed = self.store.key.release().is_none() || record.release.is_some();
        let mut seen = HashMap::with_capacity(wanted);
        for (place, entry) in record.inventory.iter_mut().enumerate().take(wanted) {
            // A Job has run if its revision once succeeded, or if it ran before a rename.
            if entry.id.group_kind() == JOB {
                entry.settled |=
                    (record.operation.restoring && is_installed) || peers.have_settled(&record.owner, entry);
            }
            let live = live.remove(&place);
            // What is being deleted is no one's for long, and a rollback skips what it cannot have.
            if !record.operation.restoring && !live.as_ref().is_some_and(Metadata::is_terminating) {
                ownership::claim(&me, &record.owner, &entry.id, live.as_ref(), &peers)?;
            }
            seen.insert(place, live);
        }
        Ok(seen)
    }

    /// Whether a resource that has retained objects is being replaced, and not removed.
    pub(super) async fn is_replaced(&self, record: &Record) -> Result<bool, Failure> {
        if !record.inventory.iter().any(|entry| entry.retained) {
            return Ok(false);
        }
        let me = Holder::new(&self.store.key, &record.id);
        let mut holders = self
            .observe(record.inventory.iter().map(Entry::identity))
            .await?
            .into_values()
            .map(|live| ownership::holders(&live));
        Ok(record.operation.replaced || holders.any(|holders| holders.len() > 1 && holders.contains(&me)))
    }

    pub(super) async fn observe<'a>(
        &self,
        identities: impl Iterator<Item = (&'a ObjectId, &'a str)> + Clone,
    ) -> Result<HashMap<usize, Metadata>, Failure> {
        let cluster = &self.store.cluster;
        cluster.observe(&cluster.kinds(identities.clone()).await?, identities.enumerate()).await
    }
}

/// The kinds that these objects define, by group and kind.
fn definitions<'a>(objects: impl Iterator<Item = &'a Object>) -> HashMap<(String, String), Definition> {
    let crds = objects.filter(|object| object.id.group_kind() == CRD);
    crds.map(|crd| {
        let spec = crd.body()["spec"].take();
        let served = spec["versions"].items().iter().filter(|version| version["served"] == true);
        let definition = Definition {
            namespaced: spec["scope"] == "Namespaced",
            versions: served.map(|version| version["name"].text().to_owned()).collect(),
        };
        ((spec["group"].text().to_owned(), spec["names"]["kind"].text().to_owned()), definition)
    })
    .collect()
}
