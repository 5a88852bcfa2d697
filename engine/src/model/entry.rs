//! One object in a record's inventory.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::adoption::Adoption;
use super::patch::PatchedField;
use crate::base::{JOB, ObjectId};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub id: ObjectId,
    pub version: String,
    /// The digest of the definition that was last planned.
    pub digest: String,
    /// That of its annotation.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub wave: i32,
    /// That definition has been seen ready or finished, or has been part of a success.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub settled: bool,
    /// It was there before the release, kept by an earlier one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub inherited: bool,
    /// It has left the manifest, and stays until the resource is deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retained: bool,
    /// The object is gone or has been let go.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub released: bool,
    /// A rollback has had to leave it as it was.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub unrestored: bool,
    /// The last update has not written the object, so its rollback has nothing to undo.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub untouched: bool,
    /// The last update has let go of the object, or begun to, so its rollback would want it back.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dropped: bool,
    /// The marks of the manifests that held the object when the last create or update joined them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub came_from: Vec<String>,
    /// Present if the object was someone else's before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub adoption: Option<Adoption>,
    /// Present if the object is only patched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Vec<PatchedField>>,
    /// The patch's annotation `cfn-eks/restore`, which must outlast the definition.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub restore: Option<Box<Value>>,
    /// Present from a dry run that has found this until the write that follows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unappliable: Option<Unappliable>,
    /// The StatefulSet as it was when we deleted it and left its pods, until its successor exists.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub predecessor: Option<Box<Value>>,
}

/// Why server-side apply will not do for an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) enum Unappliable {
    /// Only client-side tools take its definition: it repeats a key in a list, or has unknown fields.
    Definition,
    /// The server fails to merge its definition into the live object, or merges it wrongly.
    Merge,
    /// The server keeps a field that its definition has dropped, so it is deleted first.
    Lingering,
}

impl Entry {
    pub fn new(id: ObjectId, version: String) -> Self {
        Self {
            id,
            version,
            digest: String::new(),
            wave: 0,
            settled: false,
            inherited: false,
            retained: false,
            released: false,
            unrestored: false,
            untouched: false,
            dropped: false,
            came_from: Vec::new(),
            adoption: None,
            patch: None,
            restore: None,
            unappliable: None,
            predecessor: None,
        }
    }

    /// Only parts of the object are ours: it is patched, or it is `aws-auth`.
    pub fn is_partial(&self) -> bool {
        self.patch.is_some() || self.id.is_aws_auth()
    }

    /// It was adopted, and must not be deleted yet.
    pub fn is_on_loan(&self) -> bool {
        self.adoption.as_ref().is_some_and(|adoption| !adoption.confirmed)
    }

    /// A Job that has run is not created again once it has been cleaned up.
    pub fn is_finished_job(&self) -> bool {
        self.settled && self.id.group_kind() == JOB
    }

    /// What discovery needs to find the object.
    pub fn identity(&self) -> (&ObjectId, &str) {
        (&self.id, &self.version)
    }
}

fn is_zero(number: &i32) -> bool {
    *number == 0
}
