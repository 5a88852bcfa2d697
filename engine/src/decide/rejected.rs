//! What follows when the server rejects a write.

use std::collections::BTreeSet;

use serde_json::Value;

use super::lapse::Lapse;
use super::situation::Situation;
use super::write::Write;
use super::{claims, drift};
use crate::base::{CLAIM, CRD, Failure, FailureKind, FieldSet, JOB, NAMESPACE, VOLUME, annotations};
use crate::model::{Entry, Mode};

pub(crate) enum Rejection {
    /// The server will not change these fields of the live object.
    Immutable { fields: Vec<String>, server_message: String, live: Value },
    /// It does not take the definition.
    Invalid(Failure),
}

#[derive(Debug)]
pub(crate) enum Remedy {
    /// Delete the object and make it again, once its new definition has proved valid.
    Recreate,
    /// A rollback deletes the Job that has replaced an earlier one, and does not run that again.
    Discard,
    /// A rollback restores all but the fields that no retry can undo, such as the size of a grown volume.
    RestoreTheRest(Failure),
    /// A rollback goes on without an object that cannot be created again.
    LeaveAsItIs(Failure),
    Refuse(Failure),
}

pub(crate) fn rejected(situation: &Situation, entry: &Entry, write: &Write, rejection: Rejection) -> Remedy {
    let failure = match rejection {
        Rejection::Invalid(failure) => failure,
        Rejection::Immutable { fields, server_message, live } => {
            let Some(advice) = objection_to_recreating(situation.mode, entry, write, &live) else {
                let is_run_again = situation.mode == Mode::Rollback
                    && entry.id.group_kind() == JOB
                    && !write.object.is_suspended_job();
                return if is_run_again { Remedy::Discard } else { Remedy::Recreate };
            };
            let fields = if fields == ["spec"] {
                culprits(&write.object.body(), &live, &server_message)
            } else {
                fields.join(", ")
            };
            Failure::new(FailureKind::Invalid, format!("{}: {fields} cannot be changed", entry.id))
                .advise(advice)
        }
    };
    match (situation.mode, &write.live) {
        (Mode::Rollback, Some(_)) => Remedy::RestoreTheRest(failure),
        (Mode::Rollback, None) => Remedy::LeaveAsItIs(failure),
        _ => Remedy::Refuse(failure),
    }
}

/// Whether a write has failed for good. A rollback does not wait long for a namespace or an account that has gone.
pub(crate) fn is_final(situation: &Situation, kind: FailureKind) -> bool {
    kind == FailureKind::Invalid || (kind == FailureKind::Missing && situation.gives_up_after(Lapse::Brief))
}

/// Whether an operation goes on when it cannot change an object that is only in part ours.
/// `is_undoing` is true when the resource lets go of that part.
pub(crate) fn may_leave_partial(mode: Mode, is_undoing: bool, kind: FailureKind) -> bool {
    match kind {
        FailureKind::Invalid => is_undoing || mode == Mode::Rollback,
        FailureKind::Missing => !is_undoing && mode == Mode::Rollback,
        _ => false,
    }
}

/// Why the object may not be deleted and made again, with what the user can do instead.
fn objection_to_recreating(mode: Mode, entry: &Entry, write: &Write, live: &Value) -> Option<&'static str> {
    // The definition that a rollback goes back to may be from before the annotation.
    let is_allowed = write.object.annotation(annotations::ON_IMMUTABLE).is_some()
        || (mode == Mode::Rollback && live["metadata"]["annotations"][annotations::ON_IMMUTABLE].is_string());
    Some(match entry.id.group_kind() {
        NAMESPACE | CRD | CLAIM | VOLUME => {
            "This kind holds data, so it is never recreated. Give the field the value that the object has, or use a new name to get a new, empty one."
        }
        _ if entry
            .adoption
            .iter()
            .chain(&write.claim.adoption)
            .any(|taken| taken.overwritten && !taken.confirmed) =>
        {
            "An overwritten object is not recreated: first deploy it with that field as it is, and then once without cfn-eks/on-existing: overwrite."
        }
        _ if entry.is_on_loan() || write.claim.adoption.is_some() => {
            "An adopted object is not recreated: first deploy it with that field as it is, and then once without Adopt."
        }
        _ if !is_allowed => "Annotate the object cfn-eks/on-immutable: recreate, or give it a new name.",
        _ if write.claim.holders.len() > 1 => {
            "Another resource holds it too: finish the rename or move, and then change it."
        }
        _ if claims::would_lose_claims(&entry.id, &write.definition(), live) => {
            "Recreating it would delete its claims: first set persistentVolumeClaimRetentionPolicy.whenDeleted to Retain."
        }
        _ => return None,
    })
}

/// The fields that cannot be changed. For a StatefulSet or a Pod, the server's `refusal` names only
/// those that can.
fn culprits(wanted: &Value, live: &Value, refusal: &str) -> String {
    let list = |names: BTreeSet<&str>| {
        let fixed = names.into_iter().filter(|name| !refusal.contains(&format!("'{name}'")));
        fixed.map(|name| format!("spec.{name}")).collect::<Vec<_>>().join(", ")
    };
    let differences = drift::differences(wanted, live, &FieldSet::default());
    let changed = list(
        differences.iter().filter_map(|path| path.strip_prefix("spec.")?.split(['.', '[']).next()).collect(),
    );
    let left_out =
        live["spec"].as_object().into_iter().flatten().filter(|(name, _)| wanted["spec"].get(name).is_none());
    if changed.is_empty() {
        format!(
            "a field that the definition leaves out ({})",
            list(left_out.map(|(name, _)| name.as_str()).collect())
        )
    } else {
        changed
    }
}

#[cfg(test)]
mod tests {
    use Mode::*;
    use serde_json::json;

    use super::*;
    use crate::base::Object;
    use crate::decide::ownership::Claim;
    use crate::decide::samples::*;
    use crate::model::{Adoption, Holder};

    const RECREATE: &str = "cfn-eks/on-immutable: recreate";

    /// The verdict on a write, and its advice.
    fn verdict(mode: Mode, object: &Object, claim: Claim, exists: bool, rejection: Rejection) -> String {
        let situation = situation(mode, &[]);
        let write =
            Write::new(object, kind_of(object), exists.then(|| live(&[])), claim, &situation.autoscalers);
        match &rejected(&situation, &entry(object), &write, rejection) {
            remedy @ (Remedy::RestoreTheRest(why) | Remedy::LeaveAsItIs(why) | Remedy::Refuse(why)) => {
                format!("{}: {}", variant(remedy), why.advice)
            }
            remedy => variant(remedy),
        }
    }

    fn held_by(marks: &[&str]) -> Claim {
        Claim::held_by(marks.iter().map(|mark| Holder::Manifest(mark.to_string())).collect())
    }

    #[test]
    fn an_object_is_recreated_only_if_it_asks_for_that_and_nothing_is_lost() {
        let plain = json!({});
        let asks = json!({"metadata": {"annotations": {annotations::ON_IMMUTABLE: "recreate"}}});
        let owns_claims =
            json!({"spec": {"persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"}}});
        let alone = || held_by(&[ME]);
        let adopted = Claim { adoption: Some(Adoption::default()), ..alone() };
        for (mode, kind, annotation, claim, live, expected) in [
            (Update, "v1 ConfigMap", RECREATE, alone(), &plain, "Recreate"),
            (Update, "v1 ConfigMap", "", alone(), &plain, "Refuse: Annotate the object"),
            (Update, "v1 ConfigMap", "", alone(), &asks, "Refuse: Annotate the object"),
            (Rollback, "v1 ConfigMap", "", alone(), &asks, "Recreate"),
            (Rollback, "v1 ConfigMap", "", alone(), &plain, "RestoreTheRest: Annotate the object"),
            (Update, "batch/v1 Job", RECREATE, alone(), &plain, "Recreate"),
            (Rollback, "batch/v1 Job", RECREATE, alone(), &plain, "Discard"),
            (Update, "v1 PersistentVolumeClaim", RECREATE, alone(), &plain, "Refuse: This kind holds data"),
            (Update, "v1 PersistentVolume", RECREATE, alone(), &plain, "Refuse: This kind holds data"),
            (Update, "v1 Namespace", RECREATE, alone(), &plain, "Refuse: This kind holds data"),
            (Create, "v1 ConfigMap", RECREATE, adopted, &plain, "Refuse: An adopted object"),
            (
                Create,
                "v1 ConfigMap",
                RECREATE,
                held_by(&[OTHER, ME]),
                &plain,
                "Refuse: Another resource holds",
            ),
            (
                Update,
                "apps/v1 StatefulSet",
                RECREATE,
                alone(),
                &owns_claims,
                "Refuse: Recreating it would delete",
            ),
        ] {
            let fields = vec!["data".into()];
            let rejection =
                Rejection::Immutable { fields, server_message: String::new(), live: live.clone() };
            let found = verdict(mode, &annotated(kind, annotation), claim, true, rejection);
            assert!(found.starts_with(expected), "{mode:?} {kind} {annotation}: {found}");
        }
    }

    #[test]
    fn an_invalid_definition_fails_all_but_a_rollback() {
        for (mode, exists, expected) in [
            (Create, false, "Refuse: "),
            (Update, true, "Refuse: "),
            (Rollback, false, "LeaveAsItIs: "),
            (Rollback, true, "RestoreTheRest: "),
        ] {
            let rejection = Rejection::Invalid(Failure::new(FailureKind::Invalid, "no"));
            let found =
                verdict(mode, &annotated("v1 ConfigMap", RECREATE), held_by(&[ME]), exists, rejection);
            assert_eq!(found, expected, "{mode:?}, exists: {exists}");
        }
    }

    #[test]
    fn a_part_that_cannot_be_changed_holds_up_neither_a_rollback_nor_a_delete() {
        for (mode, is_undoing, kind, expected) in [
            (Update, false, FailureKind::Invalid, false),
            (Update, false, FailureKind::Missing, false),
            (Rollback, false, FailureKind::Invalid, true),
            (Rollback, false, FailureKind::Missing, true),
            (Rollback, false, FailureKind::Throttled, false),
            (Delete { replaced: false }, true, FailureKind::Invalid, true),
            (Delete { replaced: false }, true, FailureKind::Missing, false),
        ] {
            assert_eq!(may_leave_partial(mode, is_undoing, kind), expected, "{mode:?} {is_undoing} {kind:?}");
        }
    }
}
