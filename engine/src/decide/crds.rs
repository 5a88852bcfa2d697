//! What CRDs define, and what becomes of the objects in a chart's `crds` folders. Those have no holder, and
//! are never deleted.

use super::ownership;
use crate::base::{Blocker, CRD, Failure, FailureKind, Lenient, Object, ObjectId, annotations};
use crate::model::{
    Entry, FIELD_MANAGER, FieldManager, HELM_FIELD_MANAGER, Holder, Metadata, Mode, REPLACING_FIELD_MANAGER,
    Revision, holder,
};

/// Helm's library names its field manager after the program. This one only ever creates a CRD, as Helm 3 does.
const TERRAFORM_MANAGER_PREFIX: &str = "terraform-provider-helm";

/// The way out of [`CrdUpdate::LeaveToTool`].
pub(crate) const HANDOVER_ADVICE: &str = "Have that tool update it, or let the release's next upgrade do so: \
                                          kubectl annotate crd NAME cfn-eks/on-existing=adopt";

/// The kind that a CRD defines.
pub(crate) struct DefinedKind {
    pub group: String,
    pub kind: String,
    pub is_namespaced: bool,
    /// Those that it serves.
    pub versions: Vec<String>,
}

impl DefinedKind {
    pub fn of(crd: &Object) -> Self {
        let spec = crd.body()["spec"].take();
        let served = spec["versions"].items().iter().filter(|version| version["served"] == true);
        Self {
            group: spec["group"].text().to_owned(),
            kind: spec["names"]["kind"].text().to_owned(),
            is_namespaced: spec["scope"] == "Namespaced",
            versions: served.map(|version| version["name"].text().to_owned()).collect(),
        }
    }
}

#[derive(Debug)]
pub(crate) enum CrdUpdate {
    Write,
    /// A manifest or the release's own templates hold it, or it exists and is no CRD.
    Leave,
    /// It has the mark of another release. The text says which.
    LeaveToRelease(String),
    /// Another tool has written its versions, which may be newer than the chart's. The text says which tool.
    LeaveToTool(String),
    AwaitDeletion(Blocker),
}

/// The verdict on an object of a chart's `crds` folders. A CRD gets here under `Crds: Update` alone.
/// `templates` are the release's own objects.
pub(crate) fn update(me: &Holder, templates: &[Object], id: &ObjectId, live: Option<&Metadata>) -> CrdUpdate {
    let Some(live) = live else { return CrdUpdate::Write };
    if live.is_terminating() {
        return CrdUpdate::AwaitDeletion(live.pending_deletion(id));
    }
    let holders = holder::listed(live);
    if let [other @ Holder::Release(_)] = holders.as_slice()
        && other != me
        && id.group_kind() == CRD
    {
        return CrdUpdate::LeaveToRelease(format!("it is marked as a template of the {other}"));
    }
    if holders.iter().any(|holder| holder != me) || templates.iter().any(|object| object.id == *id) {
        return CrdUpdate::Leave;
    }
    if id.group_kind() != CRD {
        // The release's namespace has been made only just now, for Helm's record.
        let is_bare = ownership::is_implicit(id, live) && live.annotation(annotations::FROM_CRDS).is_none();
        return if is_bare { CrdUpdate::Write } else { CrdUpdate::Leave };
    }
    let is_granted = holders.contains(me)
        || matches!(live.annotation(annotations::ON_EXISTING), Some("adopt" | annotations::OVERWRITE));
    match other_tool(live) {
        Some(tool) if !is_granted => CrdUpdate::LeaveToTool(format!("{tool} manages its versions")),
        _ => CrdUpdate::Write,
    }
}

/// Who manages a CRD's versions, unless that is Helm or we alone.
fn other_tool(live: &Metadata) -> Option<&str> {
    let is_ours = |entry: &&FieldManager| {
        [HELM_FIELD_MANAGER, FIELD_MANAGER, REPLACING_FIELD_MANAGER].contains(&entry.manager.as_str())
            || entry.manager.starts_with(TERRAFORM_MANAGER_PREFIX)
            // Whoever has written our mark together with the versions has restored a copy of ours.
            || entry.has(annotations::FROM_CRDS)
    };
    let mut managers = live.managed_fields.iter().filter(|entry| entry.has("versions")).peekable();
    if managers.peek().is_none() && live.annotation(annotations::FROM_CRDS).is_none() {
        return Some("an unknown tool");
    }
    managers.find(|entry| !is_ours(entry)).map(|entry| entry.manager.as_str())
}

/// Whether an object is passed over when it cannot be made. The release does not need any but its CRDs.
pub(crate) fn is_skipped(id: &ObjectId, trouble: FailureKind) -> bool {
    id.group_kind() != CRD
        && matches!(trouble, FailureKind::Invalid | FailureKind::Missing | FailureKind::Refused)
}

pub(crate) fn skip_note(why: &Failure) -> String {
    format!("Skipped an object of the crds folder, {}", why.cause)
}

/// Takes out of the inventory what has moved from the templates to a `crds` folder, so that nothing deletes it.
pub(crate) fn release_moved(inventory: &mut Vec<Entry>, revision: &Revision) {
    let is_template = |id: &ObjectId| revision.objects.iter().any(|object| object.id == *id);
    inventory.retain(|entry| !revision.is_in_crds_folder(&entry.id) || is_template(&entry.id));
}

/// Whether the release `me` was the last to write the object from a `crds` folder, and nobody holds it.
pub(crate) fn is_from_folder_of(me: &Holder, live: &Metadata) -> bool {
    holder::listed(live).is_empty()
        && live.annotation(annotations::LEFT_BY).is_none()
        && live.annotation(annotations::FROM_CRDS) == Some(&me.to_string())
}

/// Whether a release's templates may take an object from its `crds` folder. A new release has had no such folder.
pub(crate) fn may_move_to_templates(me: &Holder, mode: Mode, live: Option<&Metadata>) -> bool {
    mode != Mode::Create && live.is_some_and(|live| is_from_folder_of(me, live) && other_tool(live).is_none())
}

/// Whether a chart may have failed to render for lack of this CRD. Only then does a broken chart get
/// its CRDs. Charts fail in words of their own, so this can only guess.
pub(crate) fn may_be_missed(crd: &ObjectId, render_failure: &Failure) -> bool {
    [crd.defined_group().unwrap_or_default(), "CRD", CRD.1]
        .iter()
        .any(|word| render_failure.cause.contains(word))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::decide::samples::*;

    fn widgets() -> ObjectId {
        ObjectId {
            group: CRD.0.into(),
            kind: CRD.1.into(),
            namespace: None,
            name: "widgets.example.com".into(),
        }
    }

    fn release(name: &str) -> Holder {
        Holder::Release(crate::model::ReleaseName { namespace: "shop".into(), name: name.into() })
    }

    /// From each manager's name and the keys of its fields.
    fn managed(marks: &[(&str, &str)], managers: &[(&str, &[&str])]) -> Metadata {
        let entry = |(name, keys): &(&str, &[&str])| {
            let fields: Value = keys.iter().map(|key| (format!("f:{key}"), json!({}))).collect();
            json!({"manager": name, "fieldsV1": fields})
        };
        let object = json!({"metadata": {"managedFields": Value::from_iter(managers.iter().map(entry))}});
        Metadata { annotations: live(marks).annotations, ..Metadata::of(&object) }
    }

    const MARK: (&str, &str) = (annotations::FROM_CRDS, "release shop/web");
    const VERSIONS: &[&str] = &["versions"];

    #[test]
    fn a_charts_crd_is_written_only_if_helm_or_we_have_written_its_versions() {
        let of =
            |name| [(annotations::HELM_RELEASE_NAME, name), (annotations::HELM_RELEASE_NAMESPACE, "shop")];
        let helm = ("helm", VERSIONS);
        for (live, expected) in [
            (None, "Write"),
            (
                Some(managed(
                    &[],
                    &[helm, ("kube-apiserver", &["storedVersions"]), ("injector", &["caBundle"])],
                )),
                "Write",
            ),
            (Some(managed(&[], &[("terraform-provider-helm_v2.17.0_x5", VERSIONS)])), "Write"),
            (Some(managed(&[], &[("kubectl", VERSIONS)])), "LeaveToTool"),
            (Some(managed(&[], &[helm, ("argocd-controller", VERSIONS)])), "LeaveToTool"),
            (Some(managed(&[MARK], &[("helm", &[MARK.0]), ("kubectl", VERSIONS)])), "LeaveToTool"),
            (Some(managed(&[MARK], &[("velero", &["versions", MARK.0])])), "Write"),
            (Some(managed(&[MARK], &[])), "Write"),
            (Some(managed(&[], &[])), "LeaveToTool"),
            (Some(managed(&[(annotations::ON_EXISTING, "adopt")], &[("kubectl", VERSIONS)])), "Write"),
            (Some(managed(&of("web"), &[("velero", VERSIONS)])), "Write"),
            (Some(managed(&of("other"), &[helm])), "LeaveToRelease"),
            (Some(managed(&[THEIRS], &[helm])), "Leave"),
            (Some(terminating(live(&[]))), "AwaitDeletion"),
        ] {
            assert_eq!(
                variant(&update(&release("web"), &[], &widgets(), live.as_ref())),
                expected,
                "{live:?}"
            );
        }
    }

    #[test]
    fn another_kind_is_only_ever_created() {
        for (kind, live, expected) in [
            ("v1 ConfigMap", None, "Write"),
            ("v1 ConfigMap", Some(live(&[MARK])), "Leave"),
            ("v1 Namespace", Some(live(&[])), "Leave"),
            ("v1 Namespace", Some(live(&[(annotations::IMPLICIT, "true")])), "Write"),
            ("v1 Namespace", Some(live(&[(annotations::IMPLICIT, "true"), MARK])), "Leave"),
        ] {
            let verdict = update(&release("web"), &[], &object(kind).id, live.as_ref());
            assert_eq!(variant(&verdict), expected, "{kind} {live:?}");
        }
    }

    #[test]
    fn only_the_release_that_wrote_an_object_takes_it_from_its_crds_folder() {
        let helm = ("helm", VERSIONS);
        for (me, mode, live, expected) in [
            ("web", Mode::Update, managed(&[MARK], &[helm]), true),
            ("web", Mode::Rollback, live(&[MARK]), true),
            ("web", Mode::Create, managed(&[MARK], &[helm]), false),
            ("other", Mode::Update, managed(&[MARK], &[helm]), false),
            ("web", Mode::Update, managed(&[], &[helm]), false),
            ("web", Mode::Update, managed(&[MARK], &[("kubectl", VERSIONS)]), false),
            ("web", Mode::Update, managed(&[MARK, THEIRS], &[("cfn-eks", VERSIONS)]), false),
        ] {
            assert_eq!(
                may_move_to_templates(&release(me), mode, Some(&live)),
                expected,
                "{me} {mode:?} {live:?}"
            );
        }
    }

    #[test]
    fn a_broken_chart_misses_a_crd_only_if_it_says_so() {
        for (cause, expected) in [
            ("needs example.com/v1", true),
            ("install the CRDs first", true),
            ("nil pointer evaluating image.tag", false),
        ] {
            assert_eq!(
                may_be_missed(&widgets(), &Failure::new(FailureKind::Invalid, cause)),
                expected,
                "{cause}"
            );
        }
    }
}
