//! Who may write an object, and what becomes of it when a resource lets go.
//!
//! We delete only what our inventory lists and our mark still claims.

use std::collections::HashMap;

use crate::annotations;
use crate::cluster::Metadata;
use crate::failure::{Failure, FailureKind};
use crate::helm::ReleaseName;
use crate::object::{CRD, NAMESPACE, ObjectId};
use crate::record::{Entry, Owner, RecordKey, ResourceName};

pub(crate) const FIELD_MANAGER: &str = "cfn-eks";

pub(crate) const HELM_FIELD_MANAGER: &str = "helm";

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

/// A resource as a mark names it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Holder {
    /// `STATE-NAMESPACE/NAME/START-OF-RECORD-ID`.
    Manifest(String),
    Release(ReleaseName),
}

impl Holder {
    pub fn new(key: &RecordKey, record_id: &str) -> Self {
        match &key.name {
            ResourceName::Manifest(name) => {
                Self::Manifest(format!("{}/{name}/{record_id:.8}", key.state_namespace))
            }
            ResourceName::Release(release) => Self::Release(release.clone()),
        }
    }

    /// Helm's mark does not say where the record is, so it is looked for `beside` our own.
    pub fn key(&self, beside: &RecordKey) -> Option<RecordKey> {
        let (state_namespace, name) = match self {
            Self::Manifest(mark) => {
                let mut fields = mark.split('/').map(String::from);
                (fields.next()?, ResourceName::Manifest(fields.next()?))
            }
            Self::Release(release) => {
                (beside.state_namespace.clone(), ResourceName::Release(release.clone()))
            }
        };
        Some(RecordKey { state_namespace, name })
    }

    pub fn field_manager(&self) -> &'static str {
        match self {
            Self::Manifest(_) => FIELD_MANAGER,
            Self::Release(_) => HELM_FIELD_MANAGER,
        }
    }

    fn manifest_mark(&self) -> Option<&str> {
        match self {
            Self::Manifest(mark) => Some(mark),
            Self::Release(_) => None,
        }
    }
}

/// Manifests, or else one release. A manifest can be made from `helm get manifest`, so Helm's
/// annotations do not count beside ours.
pub(crate) fn holders(live: &Metadata) -> Vec<Holder> {
    let release = || {
        let [name, namespace] = [annotations::HELM_RELEASE_NAME, annotations::HELM_RELEASE_NAMESPACE]
            .map(|key| live.annotation(key));
        Some(Holder::Release(ReleaseName { namespace: namespace?.to_owned(), name: name?.to_owned() }))
    };
    match live.annotation(annotations::HOLDERS) {
        Some(listed) => listed.split(',').map(|holder| Holder::Manifest(holder.to_owned())).collect(),
        None => release().into_iter().collect(),
    }
}

pub(crate) fn mark(holders: &[Holder]) -> String {
    holders.iter().filter_map(Holder::manifest_mark).collect::<Vec<_>>().join(",")
}

/// Another resource, as its record describes it.
pub(crate) struct Peer {
    pub name: ResourceName,
    pub owner: Owner,
    pub inventory: HashMap<ObjectId, Entry>,
    pub is_being_deleted: bool,
}

/// The holders that still have a record.
#[derive(Default)]
pub(crate) struct Peers(pub HashMap<Holder, Peer>);

impl Peers {
    /// Whether another resource of the stack has seen this very definition through.
    pub fn have_settled(&self, owner: &Owner, entry: &Entry) -> bool {
        let mut theirs = self
            .0
            .values()
            .filter(|peer| peer.owner.same_stack(owner))
            .filter_map(|peer| peer.inventory.get(&entry.id));
        theirs.any(|theirs| theirs.settled && theirs.digest == entry.digest)
    }

    /// A mark counts only with an inventory behind it, because controllers copy annotations to
    /// the objects that they make.
    pub fn holding(&self, id: &ObjectId, live: &Metadata) -> Vec<&Peer> {
        holders(live)
            .iter()
            .filter_map(|holder| self.0.get(holder))
            .filter(|peer| peer.inventory.contains_key(id))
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
    let are_manifests = holders.iter().chain([me]).all(|holder| holder.manifest_mark().is_some());
    let allowed = holders.contains(me)
        // Charts make an object as a hook that their later hooks need, and then as a template.
        || (holders.is_empty() && me.manifest_mark().is_none() && live.annotation(annotations::HOOK_RUN).is_some())
        || (are_manifests && others.iter().any(|peer| peer.owner.same_stack(owner)))
        || (holders.is_empty()
            && (is_implicit(id, live) || live.annotation(annotations::LEFT_BY) == Some(&heir(me, owner))));
    if !allowed {
        return Err(taken(
            id,
            &others.first().map_or_else(|| foreign_owner(live), |peer| peer.owner.describe(&peer.name)),
        ));
    }
    holders.retain(|holder| holder != me);
    holders.push(me.clone());
    Ok(holders)
}

/// Who may take back what a resource keeps: its stack, or else the resource itself.
pub(crate) fn heir(me: &Holder, owner: &Owner) -> String {
    owner.lineage().map_or_else(|| mark(std::slice::from_ref(me)), String::from)
}

/// A hook may replace a hook, as in Helm, or an object of its own release. Unlike in Helm, it may
/// not replace anything else that has its name.
pub(crate) fn claim_hook(me: &Holder, id: &ObjectId, live: &Metadata) -> Result<(), Failure> {
    let holders = holders(live);
    let is_hook = holders.is_empty() && live.annotation(annotations::HELM_HOOK).is_some();
    if is_hook || holders.contains(me) || live.is_terminating() {
        Ok(())
    } else {
        Err(taken(id, &foreign_owner(live)))
    }
}

fn taken(id: &ObjectId, owner: &str) -> Failure {
    Failure::new(FailureKind::Taken, format!("{id} already exists and belongs to {owner}"))
        .advise("Leave it out or give it another name, or have its owner remove it first.")
}

fn foreign_owner(live: &Metadata) -> String {
    if let [Holder::Release(release)] = holders(live).as_slice() {
        return format!("the Helm release {release}");
    }
    match (live.annotation(annotations::LEFT_BY), live.managed_fields.first()) {
        (Some(heir), _) if holders(live).is_empty() => format!("{heir}, which has left it in place"),
        (_, Some(first)) => format!("someone else (field manager {})", first.manager),
        _ => "someone else".to_owned(),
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
pub(crate) fn removal(
    me: &Holder,
    Entry { id, inherited, .. }: &Entry,
    live: &Metadata,
    pruning: bool,
) -> Removal {
    let mut remaining = holders(live);
    let restore = remaining.last() == Some(me);
    if !remaining.contains(me) {
        return Removal::NotOurs;
    }
    remaining.retain(|holder| holder != me);
    let is_disposable = live.annotation(annotations::ON_REMOVE) == Some("delete");
    let holds_data = matches!(id.group_kind(), NAMESPACE | CRD | ("", "PersistentVolumeClaim"));
    if !remaining.is_empty() {
        Removal::Leave { remaining, restore }
    } else if is_system(id) {
        Removal::Keep("the cluster needs it")
    } else if is_implicit(id, live) {
        Removal::Keep("CreateNamespace made it")
    } else if is_kept(live) {
        Removal::Keep("it is annotated keep")
    } else if (*inherited || live.annotation(annotations::LEFT_BY).is_some()) && !is_disposable {
        // Otherwise the rollback of the resource that took it back would delete it.
        Removal::Keep("it was kept before, and is not annotated delete")
    } else if pruning && holds_data && !is_disposable {
        Removal::Retain
    } else {
        Removal::Delete
    }
}

pub(crate) fn is_kept(live: &Metadata) -> bool {
    let mut policies =
        [annotations::ON_REMOVE, annotations::HELM_POLICY].into_iter().filter_map(|key| live.annotation(key));
    policies.any(|policy| policy.trim().eq_ignore_ascii_case("keep"))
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
        Holder::Manifest(name.to_owned())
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
                name: ResourceName::Manifest("n".into()),
                owner: stack(theirs),
                inventory: [(listed.clone(), Entry::new(listed.clone(), "v1".into()))].into(),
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
            removal(&holder("me"), &Entry::new(id(kind, name), "v1".into()), &live(annotations), pruning)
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
            ("Secret", "a", (annotations::HELM_POLICY, " Keep")),
        ] {
            assert!(matches!(remove(kind, name, &[mine, extra], false), Removal::Keep(_)), "{kind} {name}");
        }
    }
}
