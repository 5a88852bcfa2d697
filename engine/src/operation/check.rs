//! The checks that need the cluster and come before the first write.

use std::collections::HashMap;

use super::Resource;
use crate::cluster::Metadata;
use crate::failure::Failure;
use crate::json::Lenient;
use crate::manifest::{Written, refuse_duplicates};
use crate::object::{CRD, Object};
use crate::ownership::{self, Holder};
use crate::record::Owner;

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
    ) -> Result<Vec<Object>, Failure> {
        let defined = definitions(&written);
        let defined_scope = |object: &Object| {
            let definition = defined.get(&(object.id.group.clone(), object.id.kind.clone()))?;
            definition.versions.contains(&object.version).then_some(definition.namespaced)
        };
        let undefined =
            written.iter().map(|written| &written.object).filter(|object| defined_scope(object).is_none());
        let kinds =
            self.store.cluster.kinds(undefined.map(|object| (&object.id, object.version.as_str()))).await?;

        for Written { object, .. } in &mut written {
            let namespaced = match defined_scope(object) {
                Some(namespaced) => namespaced,
                None => kinds.exact(&object.id, &object.version)?.namespaced,
            };
            let given = object.id.namespace.take();
            object.id.namespace = namespaced.then(|| given.unwrap_or_else(|| default_namespace.to_owned()));
        }
        refuse_duplicates(&written)?;
        Ok(written.into_iter().map(|written| written.object).collect())
    }

    /// Refuses if any object belongs to someone else, and returns what it saw of each.
    pub(super) async fn check_ownership(
        &self,
        me: &Holder,
        owner: &Owner,
        objects: &[Object],
    ) -> Result<HashMap<usize, Option<Metadata>>, Failure> {
        let cluster = &self.store.cluster;
        let identities = || objects.iter().map(|object| (&object.id, object.version.as_str()));
        let kinds = cluster.kinds(identities()).await?;
        let mut live = cluster.observe(&kinds, identities().enumerate()).await?;
        let peers = super::peers::load(cluster, live.values(), Some(me)).await?;
        let mut seen = HashMap::with_capacity(objects.len());
        for (place, object) in objects.iter().enumerate() {
            let live = live.remove(&place);
            // What is being deleted is no one's for long. Applying waits until it has gone.
            if !live.as_ref().is_some_and(Metadata::is_terminating) {
                ownership::claim(me, owner, &object.id, live.as_ref(), &peers)?;
                seen.insert(place, live);
            }
        }
        Ok(seen)
    }
}

/// The kinds that the manifest defines itself, by group and kind.
fn definitions(written: &[Written]) -> HashMap<(String, String), Definition> {
    let crds = written.iter().map(|written| &written.object).filter(|object| object.id.group_kind() == CRD);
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
