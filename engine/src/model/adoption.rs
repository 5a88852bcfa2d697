//! What is remembered of an object or a release that was someone else's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::holder::{self, Holder};
use super::metadata::Metadata;
use crate::base::{Object, annotations};

/// What to do with an object that belongs to someone else.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum OnExisting {
    /// Refuse the operation before it writes.
    #[default]
    Fail,
    /// Take the object over.
    Adopt,
    /// Set only the given fields, and leave it its owner's.
    Patch,
}

impl OnExisting {
    pub(crate) fn for_object(self, object: &Object) -> Self {
        match object.annotation(annotations::ON_EXISTING).as_deref() {
            Some("adopt" | annotations::OVERWRITE) => Self::Adopt,
            Some("patch") => Self::Patch,
            _ => self,
        }
    }
}

impl Adoption {
    /// The resources that held the object before.
    pub fn former_holders(&self) -> Vec<Holder> {
        holder::listed(&Metadata { annotations: self.marks.clone(), ..Metadata::default() })
    }
}

/// An object or a release was there before the resource.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Adoption {
    /// Those of its former owner, to put back.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub marks: BTreeMap<String, String>,
    /// The name and operation of the field manager that gets our fields when it is let go.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub applier: Option<(String, String)>,
    /// An update has listed it without `Adopt`, so it may be deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub confirmed: bool,
    /// It was made under `overwrite`, so no update with that annotation confirms it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub overwritten: bool,
}
