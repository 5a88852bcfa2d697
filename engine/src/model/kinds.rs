//! The kinds that a server serves, as discovery has found them.

use std::collections::HashMap;
use std::rc::Rc;

use crate::base::{CRD, Failure, FailureKind, ObjectId, is_built_in, join_api_version};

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
    /// That of CRDs themselves, which needs no discovery.
    pub fn of_crds(version: &str) -> Self {
        Self {
            group: CRD.0.into(),
            version: version.into(),
            kind: CRD.1.into(),
            plural: "customresourcedefinitions".into(),
            namespaced: false,
            has_status: true,
            has_scale: false,
        }
    }

    pub fn key(&self) -> KindKey {
        (self.group.clone(), self.version.clone(), self.kind.clone())
    }

    pub fn api_version(&self) -> String {
        join_api_version(&self.group, &self.version)
    }

    pub fn id(&self, namespace: Option<String>, name: String) -> ObjectId {
        ObjectId { group: self.group.clone(), kind: self.kind.clone(), namespace, name }
    }
}

/// The answers for the kinds of several objects.
#[derive(Default)]
pub(crate) struct Kinds(pub HashMap<KindKey, Option<Rc<ApiKind>>>);

/// The group, the version and the kind.
pub(crate) type KindKey = (String, String, String);

impl Kinds {
    pub fn key(id: &ObjectId, version: &str) -> KindKey {
        (id.group.clone(), version.to_owned(), id.kind.clone())
    }

    /// The kind in this version or else in another, if it is served at all.
    pub fn any_version(&self, id: &ObjectId, version: &str) -> Option<Rc<ApiKind>> {
        self.0.get(&Self::key(id, version))?.clone()
    }

    pub fn scales(&self, id: &ObjectId, version: &str) -> bool {
        self.any_version(id, version).is_some_and(|kind| kind.has_scale)
    }

    pub fn exact(&self, id: &ObjectId, version: &str) -> Result<Rc<ApiKind>, Failure> {
        let advice = match self.any_version(id, version) {
            Some(kind) if kind.version == version => return Ok(kind),
            Some(kind) => format!("It serves the kind in {}.", kind.api_version()),
            None if is_built_in(&id.group) => "Check the spelling of kind, and apiVersion.".to_owned(),
            None => "Check kind and apiVersion. If a CustomResourceDefinition defines it, add that to the manifest. If an operator installs it, give the object a later cfn-eks/wave than the operator, \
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
