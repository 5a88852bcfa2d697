//! Whose fields must become ours, because a field that we drop stays while another manager has it.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::defaults;
use super::owners::Owners;
use crate::base::{
    APPLY, FieldPath, FieldSet, Manager, Object, annotations, fields, is_built_in, join_api_version,
};
use crate::model::{FIELD_MANAGER, FieldManager, HELM_FIELD_MANAGER, Metadata, REPLACING_FIELD_MANAGER};

/// The field managers that have applied a whole definition. `kubectl-patch` and `kubectl-edit` have made
/// additions that must stay.
const APPLIERS: [&str; 8] = [
    "before-first-apply",
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-last-applied",
    "kubectl-replace",
    FIELD_MANAGER,
    HELM_FIELD_MANAGER,
];
/// Maps to which others add keys of their own.
const SHARED_MAPS: [&str; 6] = ["annotations", "binaryData", "data", "labels", "metadata", "spec"];

#[derive(Clone, Copy)]
pub(crate) struct Takeover<'a> {
    pub manager: &'static str,
    pub is_adoption: bool,
    /// Our marks on what we have kept become applied fields, so that the apply that marks it ours drops them.
    pub undoes_sparing: bool,
    pub wanted: &'a Object,
    /// What we applied last, if the object may have been restored since.
    pub earlier: Option<&'a Object>,
}

/// What is taken from one manager.
#[derive(Debug, PartialEq, Eq)]
enum Share {
    Nothing,
    All,
    /// It has copied the object, as a restore from a backup does. So it has our fields and everyone else's.
    WhatWeHaveDefined,
}

impl Takeover<'_> {
    pub fn is_needed(self, live: &Metadata) -> bool {
        self.is_adoption
            || live.managed_fields.is_empty()
            || live.managed_fields.iter().any(|entry| self.takes_from(entry))
    }

    pub fn takes_from(self, entry: &FieldManager) -> bool {
        self.share_of(entry) != Share::Nothing
    }

    /// Whether it wins back fields that were ours before a restore.
    pub fn is_recovery(self, live: &Metadata) -> bool {
        ((live.managed_fields.is_empty() || has_lost(live, self.manager)) && self.earlier.is_some())
            || live.managed_fields.iter().any(|entry| self.share_of(entry) == Share::WhatWeHaveDefined)
    }

    fn share_of(self, entry: &FieldManager) -> Share {
        // The first apply of its status gives an object with no managers one, also for its annotations.
        let is_of_subresource = !entry.subresource.is_empty() && !is_copier(entry, self.manager);
        if entry.is_applier(self.manager) || is_of_subresource {
            Share::Nothing
        } else if entry.manager == REPLACING_FIELD_MANAGER
            || (self.is_adoption && is_applier(entry))
            || (self.undoes_sparing && entry.manager == FIELD_MANAGER)
            || (self.manager == HELM_FIELD_MANAGER && entry.manager == HELM_FIELD_MANAGER)
        {
            Share::All
        } else if self.is_adoption || !is_copier(entry, self.manager) {
            Share::Nothing
        } else if self.manager == HELM_FIELD_MANAGER && self.earlier.is_none() {
            // The programs that embed Helm 3 write under names of their own.
            Share::All
        } else {
            Share::WhatWeHaveDefined
        }
    }

    /// The object's managers once the fields have moved.
    pub fn managers(self, live: &Metadata) -> Vec<Manager> {
        let mut managers = live.managers();
        let mut taken = FieldSet::default();
        for (manager, entry) in managers.iter_mut().zip(&live.managed_fields) {
            match self.share_of(entry) {
                Share::Nothing => {}
                Share::All => taken.0.append(&mut manager.fields.0),
                Share::WhatWeHaveDefined => taken.0.extend(self.recover(&mut manager.fields, live).0),
            }
        }
        // The fields of a custom kind may have other names in another version.
        let source = live.managed_fields.iter().find(|entry| self.takes_from(entry));
        let version = match source.filter(|_| !is_built_in(&self.wanted.id.group)) {
            Some(source) => source.api_version.clone(),
            None => join_api_version(&self.wanted.id.group, &self.wanted.version),
        };
        let version = json!({"apiVersion": version});
        Manager::among(&mut managers, self.manager, APPLY, &version).fields.0.extend(taken.0);
        managers
    }

    pub fn owners(self, live: &Metadata) -> Owners {
        Owners::among(self.managers(live), self.manager)
    }

    /// Takes our marks, and what either definition has, out of the fields of a manager that has `copied` them.
    fn recover(self, copied: &mut FieldSet, live: &Metadata) -> FieldSet {
        let wanted = self.wanted.body();
        let earlier = self.earlier.map(Object::body).unwrap_or_default();
        let applied = Owners::among(live.managers(), self.manager).ours;
        let is_defined = |path: &FieldPath| path.find(&wanted).or_else(|| path.find(&earlier)).is_some();
        // The copier also has the defaults inside a container or a probe that is dropped.
        let goes_whole = |path: FieldPath| {
            !is_shared(&path)
                && path.find(&earlier).is_some_and(Value::is_object)
                && path.find(&wanted).is_none()
        };
        let is_ours = |path: &FieldPath| {
            is_mark(path) || applied.contains(path) || is_defined(path) || path.ancestry().any(goes_whole)
        };
        // An apply manages a map by its keys. One that is managed without any counts as a single value.
        let maps: BTreeSet<_> =
            copied.0.iter().filter(|path| !path.is_item() && copied.has_parts_of(path)).cloned().collect();
        let mut recovered = FieldSet(copied.0.extract_if(.., is_ours).collect());
        recovered.0.retain(|path| !maps.contains(path));

        // As nobody's, defaults go with what they are in, and follow what they are derived from.
        let may_be_default = |path: &FieldPath| {
            let is_theirs =
                |part: FieldPath| part.is_item() || part.ancestry().take(2).any(|map| is_shared(&map));
            let is_inside_ours = path.ancestry().any(|part| is_defined(&part))
                && !path.ancestry().take_while(|part| !is_defined(part)).any(is_theirs);
            is_inside_ours || (is_built_in(&self.wanted.id.group) && defaults::may_be_derived(path))
        };
        copied.0.retain(|path| !may_be_default(path));
        recovered
    }

    /// The change of metadata that moves the fields, and disarms whatever could still prune the object.
    pub fn change(self, live: &Metadata) -> Value {
        let mut change = json!({"managedFields": fields::to_managed_fields(&self.managers(live))});
        if self.is_adoption {
            change["annotations"] = json!({annotations::LAST_APPLIED: null, annotations::LEFT_BY: null, annotations::AWSQS_TOKEN: null});
            for label in live.labels.keys().filter(|label| label.starts_with(annotations::CDK_PRUNE_LABEL)) {
                change["labels"][label] = Value::Null;
            }
        }
        change
    }

    /// Makes that change to a copy of the object.
    pub fn assume(self, object: &mut Value) {
        let mut change = self.change(&Metadata::of(object));
        for map in ["annotations", "labels"] {
            for key in change[map].as_object().into_iter().flat_map(|removed| removed.keys()) {
                FieldPath::of(&["metadata", map, key]).remove(object);
            }
        }
        if let Some(managers) = FieldPath::of(&["metadata", "managedFields"]).make(object) {
            *managers = change["managedFields"].take();
        }
    }

    /// Takes out of a dry run's result what only the managers that are taken over still have.
    pub fn drop_leftovers(self, result: &mut Value) {
        let applied = FieldSet::applied_by(self.manager, result);
        let Owners { ours, theirs } = self.owners(&Metadata::of(result));
        for path in ours.0.iter().filter(|path| !applied.touches(path) && !theirs.touches(path)) {
            path.remove(result);
        }
    }

    /// Undoes `change`.
    pub fn retraction(object: &Value) -> Value {
        let before = |key: &str| (key.to_owned(), object["metadata"][key].clone());
        ["managedFields", "labels", "annotations"].into_iter().map(before).collect()
    }
}

/// Whether an object that `manager` has applied may have been made again from a copy, or has lost that manager.
pub(crate) fn may_be_restored(live: &Metadata, manager: &str) -> bool {
    live.managed_fields.is_empty()
        || has_lost(live, manager)
        || live.managed_fields.iter().any(|entry| is_copier(entry, manager))
}

/// The server drops a manager whose version of a built-in kind it no longer knows. And an object that was restored
/// without managers may since have got one for its status alone.
pub(crate) fn has_lost(live: &Metadata, manager: &str) -> bool {
    let mark = mark_of(manager);
    live.annotation(mark).is_some()
        && !live.managed_fields.is_empty()
        && !live
            .managed_fields
            .iter()
            .any(|entry| entry.manager == manager || (entry.subresource.is_empty() && entry.has(mark)))
}

/// Another manager can have our mark among its fields only by having written a copy of the whole object.
fn is_copier(entry: &FieldManager, ours: &str) -> bool {
    ![ours, FIELD_MANAGER, REPLACING_FIELD_MANAGER].contains(&entry.manager.as_str())
        && entry.has(mark_of(ours))
}

fn mark_of(manager: &str) -> &'static str {
    if manager == HELM_FIELD_MANAGER { annotations::HELM_RELEASE_NAME } else { annotations::HOLDERS }
}

fn is_shared(path: &FieldPath) -> bool {
    !path.is_item() && path.names().next_back().is_some_and(|name| SHARED_MAPS.contains(&name))
}

fn is_mark(path: &FieldPath) -> bool {
    [annotations::HOLDERS, annotations::HELM_RELEASE_NAME, annotations::HELM_RELEASE_NAMESPACE]
        .iter()
        .any(|mark| path.names().eq(["metadata", "annotations", mark]))
}

pub(super) fn is_applier(entry: &FieldManager) -> bool {
    entry.subresource.is_empty()
        && (APPLIERS.contains(&entry.manager.as_str())
            || entry.has(annotations::HELM_RELEASE_NAME)
            || entry.has(annotations::LAST_APPLIED))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::samples::*;

    const MARK: &str = "metadata>annotations>cfn-eks/holders";

    #[test]
    fn fields_move_to_us_from_an_earlier_applier_and_from_a_restore() {
        let wanted = defined("v1 ConfigMap", "data: {kept: a}, list: [{name: a}]");
        let earlier = defined("v1 ConfigMap", "data: {kept: a, dropped: a}, probe: {port: 1}");
        let copied = format!(
            "{MARK} data>kept data>dropped data>theirs probe>port probe>default list>name=a>default list>name=b>name"
        );
        let recovered =
            "data.dropped data.kept metadata.annotations.cfn-eks/holders probe.default probe.port";
        for (is_adoption, manager, fields, ours, theirs) in [
            (false, "kubectl-edit", "data>a", "", "data.a"),
            (true, "kubectl-edit", "data>a", "", "data.a"),
            (false, "kubectl-client-side-apply", "data>a", "", "data.a"),
            (true, "kubectl-client-side-apply", "data>a", "data.a", ""),
            (false, REPLACING_FIELD_MANAGER, "data>a", "data.a", ""),
            (false, "velero", &copied, recovered, "data.theirs list[name=b].name"),
        ] {
            let live = Metadata::of(&with_managers(wanted.body(), &[(manager, fields)]));
            let takeover = Takeover {
                undoes_sparing: false,
                manager: FIELD_MANAGER,
                is_adoption,
                wanted: &wanted,
                earlier: Some(&earlier),
            };
            let owners = takeover.owners(&live);
            assert_eq!([shown(&owners.ours.0), shown(&owners.theirs.0)], [ours, theirs], "{manager}");
            assert_eq!(takeover.is_needed(&live), is_adoption || !ours.is_empty());
            assert_eq!(takeover.is_recovery(&live), manager == "velero");
            assert_eq!(may_be_restored(&live, FIELD_MANAGER), manager == "velero");
        }
    }
}
