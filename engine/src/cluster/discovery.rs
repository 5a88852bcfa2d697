//! Which kinds the server serves, and where. Only the groups in use are asked about.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use futures_util::TryStreamExt;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroup, APIResourceList};

use super::{ApiError, Cluster, Path, concurrently};
use crate::failure::{Failure, FailureKind};
use crate::object::{ObjectId, join_api_version};
use crate::stage::is_built_in;

#[derive(Debug)]
pub(crate) struct ApiKind {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub namespaced: bool,
    pub has_status: bool,
    pub has_scale: bool,
}

impl ApiKind {
    pub fn api_version(&self) -> String {
        join_api_version(&self.group, &self.version)
    }

    /// Without a namespace, the objects of all namespaces.
    pub fn collection(&self, namespace: Option<&str>) -> Path {
        let api = Path::api(&self.group, &self.version);
        namespace
            .into_iter()
            .fold(api, |api, namespace| api.join("namespaces").join(namespace))
            .join(&self.plural)
    }

    pub fn path(&self, id: &ObjectId) -> Path {
        self.collection(id.namespace.as_deref()).join(&id.name)
    }

    pub fn id(&self, namespace: Option<String>, name: String) -> ObjectId {
        ObjectId { group: self.group.clone(), kind: self.kind.clone(), namespace, name }
    }
}

/// By group, version and kind. A kind that was not found is asked about again.
pub(super) type Cache = RefCell<HashMap<(String, String, String), Rc<ApiKind>>>;

/// The answers for the kinds of several objects.
pub(crate) struct Kinds(HashMap<(String, String, String), Option<Rc<ApiKind>>>);

fn key(id: &ObjectId, version: &str) -> (String, String, String) {
    (id.group.clone(), version.to_owned(), id.kind.clone())
}

impl Kinds {
    /// The kind in this version or else in another, if it is served at all.
    pub fn any_version(&self, id: &ObjectId, version: &str) -> Option<Rc<ApiKind>> {
        self.0.get(&key(id, version))?.clone()
    }

    pub fn scales(&self, id: &ObjectId, version: &str) -> bool {
        self.any_version(id, version).is_some_and(|kind| kind.has_scale)
    }

    pub fn exact(&self, id: &ObjectId, version: &str) -> Result<Rc<ApiKind>, Failure> {
        let advice = match self.any_version(id, version) {
            Some(kind) if kind.version == version => return Ok(kind),
            Some(kind) => format!("It serves the kind in {}.", kind.api_version()),
            None if is_built_in(&id.group) => "Check the spelling of kind, and apiVersion.".to_owned(),
            None => "Check kind and apiVersion. If a CustomResourceDefinition defines it, add that to the manifest, \
                     or use DependsOn to wait for the resource that installs it."
                .to_owned(),
        };
        let cause = format!(
            "{id}: the cluster does not serve {} in {}",
            id.kind,
            join_api_version(&id.group, version)
        );
        // Only a custom kind can be on its way.
        let kind = if is_built_in(&id.group) { FailureKind::Invalid } else { FailureKind::Missing };
        Err(Failure::new(kind, cause).advise(advice))
    }
}

impl Cluster {
    pub(crate) async fn kinds<'a>(
        &self,
        objects: impl IntoIterator<Item = (&'a ObjectId, &'a str)>,
    ) -> Result<Kinds, Failure> {
        let wanted: BTreeSet<_> = objects.into_iter().map(|(id, version)| key(id, version)).collect();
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

    pub(crate) async fn in_any_version(
        &self,
        group: &str,
        kind: &str,
    ) -> Result<Option<Rc<ApiKind>>, Failure> {
        let versions = if group.is_empty() {
            vec!["v1".to_owned()]
        } else {
            let served: Option<APIGroup> =
                self.get(&Path::root("apis").join(group)).await.map_err(about(group))?;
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

    pub(crate) async fn serves(&self, group: &str, version: &str, kind: &str) -> Result<bool, Failure> {
        let is_known =
            || self.served.borrow().contains_key(&(group.to_owned(), version.to_owned(), kind.to_owned()));
        if !is_known() {
            self.discover(group, version).await?;
        }
        Ok(is_known())
    }

    /// Drops what is known, after a 404 has shown that it may be out of date.
    pub(crate) fn forget_kinds(&self) {
        self.served.borrow_mut().clear();
    }

    async fn discover(&self, group: &str, version: &str) -> Result<(), Failure> {
        let list: Option<APIResourceList> =
            self.get(&Path::api(group, version)).await.map_err(about(&join_api_version(group, version)))?;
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
        let keyed =
            kinds.map(|kind| ((kind.group.clone(), kind.version.clone(), kind.kind.clone()), Rc::new(kind)));
        self.served.borrow_mut().extend(keyed);
        Ok(())
    }
}

pub(super) fn about(api: &str) -> impl FnOnce(ApiError) -> Failure {
    move |error| error.about(format_args!("discovering {api}"))
}
