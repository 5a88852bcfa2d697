//! Which kinds the server serves, and where. Only the groups in use are asked about.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use futures_util::TryStreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};

use super::client::{Cluster, concurrently};
use super::common_kinds;
use super::error::ApiError;
use super::path::Path;
use crate::base::{Interruption, Object, ObjectId, join_api_version};
use crate::decide::crds::DefinedKind;
use crate::model::{ApiKind, Kinds};

impl Cluster {
    pub(crate) async fn kinds<'a>(
        &self,
        objects: impl IntoIterator<Item = (&'a ObjectId, &'a str)>,
    ) -> Result<Kinds, Interruption> {
        let wanted: BTreeSet<_> = objects.into_iter().map(|(id, version)| Kinds::key(id, version)).collect();
        let unknown = wanted.iter().filter(|key| !self.served.borrow().contains_key(*key));
        let versions: BTreeSet<_> = unknown.map(|(group, version, _)| (group, version)).collect();
        concurrently(versions, |(group, version)| self.discover(group, version)).try_collect::<()>().await?;

        let mut kinds = HashMap::new();
        for key in wanted {
            let exact = self.served.borrow().get(&key).cloned();
            let kind = match exact {
                Some(kind) => Some(kind),
                None => self.in_any_version(&key.0, &key.2).await?,
            };
            kinds.insert(key, kind);
        }
        Ok(Kinds(kinds))
    }

    /// The kind, if it takes no request to know it.
    pub(crate) fn known_kind(&self, (id, version): (&ObjectId, &str)) -> Option<Rc<ApiKind>> {
        self.served.borrow().get(&Kinds::key(id, version)).cloned()
    }

    /// Fails unless the kind is served in this very version.
    pub(crate) async fn kind_of(
        &self,
        (id, version): (&ObjectId, &str),
    ) -> Result<Rc<ApiKind>, Interruption> {
        Ok(self.kinds([(id, version)]).await?.exact(id, version)?)
    }

    /// Whether every version of a CRD is served.
    pub(crate) async fn serves_all_of(&self, crd: &Object) -> Result<bool, Interruption> {
        let DefinedKind { group, kind, versions, .. } = DefinedKind::of(crd);
        for version in versions {
            if !self.serves(&group, &version, &kind).await? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    pub(crate) async fn in_any_version(
        &self,
        group: &str,
        kind: &str,
    ) -> Result<Option<Rc<ApiKind>>, Interruption> {
        let versions = if group.is_empty() {
            vec!["v1".to_owned()]
        } else {
            let served: Option<APIGroup> =
                self.get(&Path::root("apis").join(group)).await.map_err(about_discovery(group))?;
            served.into_iter().flat_map(|served| served.versions).map(|served| served.version).collect()
        };
        for version in versions {
            self.discover(group, &version).await?;
            if let Some(kind) = self.served.borrow().get(&(group.to_owned(), version, kind.to_owned())) {
                return Ok(Some(Rc::clone(kind)));
            }
        }
        Ok(None)
    }

    async fn serves(&self, group: &str, version: &str, kind: &str) -> Result<bool, Interruption> {
        let is_known =
            || self.served.borrow().contains_key(&(group.to_owned(), version.to_owned(), kind.to_owned()));
        if !is_known() {
            self.discover(group, version).await?;
        }
        Ok(is_known())
    }

    /// Drops what is known, after a 404 has shown that it may be out of date.
    pub(crate) fn forget_kinds(&self) {
        self.served.replace(common_kinds::all());
    }

    async fn discover(&self, group: &str, version: &str) -> Result<(), Interruption> {
        let list: Option<APIResourceList> = self
            .get(&Path::api(group, version))
            .await
            .map_err(about_discovery(&join_api_version(group, version)))?;
        let resources = list.map(|list| list.resources).unwrap_or_default();
        let has = |plural: &str, part| {
            resources.iter().any(|resource| resource.name.split_once('/') == Some((plural, part)))
        };
        let kinds =
            resources.iter().filter(|resource| !resource.name.contains('/')).map(|resource| ApiKind {
                group: group.to_owned(),
                version: version.to_owned(),
                kind: resource.kind.clone(),
                plural: resource.name.clone(),
                namespaced: resource.namespaced,
                has_status: has(&resource.name, "status"),
                has_scale: has(&resource.name, "scale"),
            });
        self.served.borrow_mut().extend(kinds.map(|kind| (kind.key(), Rc::new(kind))));
        Ok(())
    }
}

pub(super) fn about_discovery(api: &str) -> impl FnOnce(ApiError) -> Interruption {
    move |error| error.about(format_args!("discovering {api}"))
}
