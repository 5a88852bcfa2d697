//! Who may write an object, and what becomes of it when a resource lets go.
//!
//! We delete only what our inventory lists and our mark still claims.

use std::collections::{HashMap, HashSet};
use std::fmt;

use crate::annotations;
use crate::cluster::Metadata;
use crate::failure::{Failure, FailureKind};
use crate::object::{CRD, NAMESPACE, ObjectId};
use crate::record::{Owner, RecordKey};

pub(crate) const FIELD_MANAGER: &str = "cfn-eks";

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

/// A resource as a mark names it: `STATE-NAMESPACE/NAME/START-OF-RECORD-ID`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Holder(String);

impl Holder {
    pub fn new(key: &RecordKey, record_id: &str) -> Self {
        Self(format!("{}/{}/{record_id:.8}", key.state_namespace, key.name))
    }

    pub fn key(&self) -> Option<RecordKey> {
        let mut fields = self.0.split('/').map(String::from);
        Some(RecordKey { state_namespace: fields.next()?, name: fields.next()? })
    }
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(crate) fn holders(live: &Metadata) -> Vec<Holder> {
    let listed = live.annotation(annotations::HOLDERS).unwrap_or_default().split(',');
    listed.filter(|holder| !holder.is_empty()).map(|holder| Holder(holder.to_owned())).collect()
}

pub(crate) fn mark(holders: &[Holder]) -> String {
    holders.iter().map(Holder::to_string).collect::<Vec<_>>().join(",")
}

/// Another resource, as its record describes it.
pub(crate) struct Peer {
    pub name: String,
    pub owner: Owner,
    pub inventory: HashSet<ObjectId>,
    pub is_being_deleted: bool,
}

/// The holders that still have a record.
#[derive(Default)]
pub(crate) struct Peers(pub HashMap<Holder, Peer>);

impl Peers {
    /// A mark counts only with an inventory behind it, because controllers copy annotations to
    /// the objects that they make.
    pub fn holding(&self, id: &ObjectId, live: &Metadata) -> Vec<&Peer> {
        holders(live)
            .iter()
            .filter_map(|holder| self.0.get(holder))
            .filter(|peer| peer.inventory.contains(id))
            .collect()
    }
}

/// The holders that the object has once `me` has applied it, or who else it belongs to.
pub(crate) fn claim(
    me: &Holder,
    owner: &Owner,
    id: &ObjectId,
    live: Option<&Metadata>,
    peers: &Peers,
) -> Result<Vec<Holder>, Failure> {
    let Some(live) = live else { return Ok(vec![me.clone()]) };
    let mut holders = holders(live);
    let others = peers.holding(id, live);
    let allowed = holders.contains(me)
        || others.iter().any(|peer| peer.owner.same_stack(owner))
        || (holders.is_empty() && is_implicit(id, live));
    if !allowed {
        let owner =
            others.first().map_or_else(|| foreign_owner(live), |peer| peer.owner.describe(&peer.name));
        return Err(Failure::new(FailureKind::Taken, format!("{id} already exists and belongs to {owner}"))
            .advise(
                "Leave it out of this manifest or give it another name, or have its owner remove it first.",
            ));
    }
    holders.retain(|holder| holder != me);
    holders.push(me.clone());
    Ok(holders)
}

fn foreign_owner(live: &Metadata) -> String {
    if let Some(release) = live.annotation(annotations::HELM_RELEASE_NAME) {
        let namespace = live.annotation(annotations::HELM_RELEASE_NAMESPACE).unwrap_or_default();
        return format!("the Helm release {namespace}/{release}");
    }
    match live.managed_fields.first() {
        Some(first) if first.manager == FIELD_MANAGER => {
            "no resource any more: an earlier one left it in place".to_owned()
        }
        Some(first) => format!("someone else (field manager {})", first.manager),
        None => "someone else".to_owned(),
    }
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Removal {
    NotOurs,
    /// Others still hold it. If our version was in force, that of the last of them comes back.
    Leave {
        remaining: Vec<Holder>,
        restore: bool,
    },
    /// Take our mark off and leave the object, for this reason.
    Keep(&'static str),
    /// It stays ours until the resource is deleted.
    Retain,
    Delete,
}

/// `pruning` is true when the object has left the manifest, and false when the resource goes.
pub(crate) fn removal(me: &Holder, id: &ObjectId, live: &Metadata, pruning: bool) -> Removal {
    let mut remaining = holders(live);
    let restore = remaining.last() == Some(me);
    if !remaining.contains(me) {
        return Removal::NotOurs;
    }
    remaining.retain(|holder| holder != me);
    let holds_data = matches!(id.group_kind(), NAMESPACE | CRD | ("", "PersistentVolumeClaim"));
    if !remaining.is_empty() {
        Removal::Leave { remaining, restore }
    } else if is_system(id) {
        Removal::Keep("the cluster needs it")
    } else if is_implicit(id, live) {
        Removal::Keep("CreateNamespace made it")
    } else if is_kept(live) {
        Removal::Keep("it is annotated keep")
    } else if pruning && holds_data && live.annotation(annotations::ON_REMOVE) != Some("delete") {
        Removal::Retain
    } else {
        Removal::Delete
    }
}

pub(crate) fn is_kept(live: &Metadata) -> bool {
    [annotations::ON_REMOVE, annotations::HELM_POLICY].iter().any(|key| live.annotation(key) == Some("keep"))
}

fn is_implicit(id: &ObjectId, live: &Metadata) -> bool {
    id.group_kind() == NAMESPACE && live.annotation(annotations::IMPLICIT).is_some()
}

fn is_system(id: &ObjectId) -> bool {
    match id.group_kind() {
        NAMESPACE => SYSTEM_NAMESPACES.contains(&id.name.as_str()),
        ("", "ConfigMap") => id.name == "aws-auth" && id.namespace.as_deref() == Some("kube-system"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holder(name: &str) -> Holder {
        Holder(name.to_owned())
    }

    fn id(kind: &str, name: &str) -> ObjectId {
        ObjectId {
            group: String::new(),
            kind: kind.into(),
            namespace: Some("kube-system".into()),
            name: name.into(),
        }
    }

    fn live(annotations: &[(&str, &str)]) -> Metadata {
        Metadata {
            annotations: annotations.iter().map(|(k, v)| (k.to_string(), v.to_string())).collect(),
            ..Metadata::default()
        }
    }

    fn stack(name: Option<&str>) -> Owner {
        Owner { stack_id: name.map(|name| format!("arn:stack/{name}/1")), logical_id: Some("Web".into()) }
    }

    #[test]
    fn only_a_manifest_of_the_same_stack_may_join() {
        let (object, held) = (id("Secret", "a"), live(&[(annotations::HOLDERS, "other")]));
        let join = |mine, theirs, listed: &ObjectId| {
            let peer = Peer {
                name: "n".into(),
                owner: stack(theirs),
                inventory: [listed.clone()].into(),
                is_being_deleted: false,
            };
            claim(&holder("me"), &stack(mine), &object, Some(&held), &Peers([(holder("other"), peer)].into()))
        };
        assert_eq!(join(Some("a"), Some("a"), &object), Ok(vec![holder("other"), holder("me")]));
        assert!(
            join(Some("a"), Some("b"), &object)
                .unwrap_err()
                .cause
                .ends_with("belongs to resource Web of stack b")
        );
        assert!(join(None, None, &object).is_err());
        assert!(join(Some("a"), Some("a"), &id("Secret", "the-one-it-was-copied-from")).is_err());
    }

    #[test]
    fn removal_deletes_only_what_is_ours_alone_and_unprotected() {
        let mine = (annotations::HOLDERS, "me");
        let remove = |kind, name, annotations: &[_], pruning| {
            removal(&holder("me"), &id(kind, name), &live(annotations), pruning)
        };
        let leave = |restore| Removal::Leave { remaining: vec![holder("other")], restore };
        assert_eq!(remove("Secret", "a", &[mine], true), Removal::Delete);
        assert_eq!(remove("Secret", "a", &[], false), Removal::NotOurs);
        assert_eq!(remove("Secret", "a", &[(annotations::HOLDERS, "other")], false), Removal::NotOurs);
        assert_eq!(remove("Secret", "a", &[(annotations::HOLDERS, "other,me")], false), leave(true));
        assert_eq!(remove("Secret", "a", &[(annotations::HOLDERS, "me,other")], false), leave(false));
        assert_eq!(remove("PersistentVolumeClaim", "a", &[mine], true), Removal::Retain);
        assert_eq!(remove("PersistentVolumeClaim", "a", &[mine], false), Removal::Delete);
        assert_eq!(
            remove("Namespace", "a", &[mine, (annotations::ON_REMOVE, "delete")], true),
            Removal::Delete
        );
        for (kind, name, extra) in [
            ("Namespace", "default", (annotations::ON_REMOVE, "delete")),
            ("ConfigMap", "aws-auth", (annotations::ON_REMOVE, "delete")),
            ("Namespace", "a", (annotations::IMPLICIT, "true")),
            ("Secret", "a", (annotations::ON_REMOVE, "keep")),
            ("Secret", "a", (annotations::HELM_POLICY, "keep")),
        ] {
            assert!(matches!(remove(kind, name, &[mine, extra], false), Removal::Keep(_)), "{kind} {name}");
        }
    }
}
