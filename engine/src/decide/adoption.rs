//! What it takes to make someone else's object ours, and to give it back.

use serde_json::{Value, json};

use super::takeover::is_applier;
use crate::base::{APPLY, Manager, Object, annotations, fields};
use crate::model::{Adoption, Holder, Metadata, OnExisting, Record, ReleaseName, holder};

/// Ends the mark of what was adopted from no marked owner, and let go.
pub(crate) const LET_GO: &str = " (as adopted)";
const MARKS: [&str; 4] = [
    annotations::HOLDERS,
    annotations::LEFT_BY,
    annotations::HELM_RELEASE_NAME,
    annotations::HELM_RELEASE_NAMESPACE,
];

pub(crate) fn of(live: &Metadata) -> Adoption {
    let marks = MARKS.into_iter().filter_map(|key| Some((key.to_owned(), live.annotation(key)?.to_owned())));
    let appliers = live.managed_fields.iter().filter(|entry| is_applier(entry));
    let applier = appliers
        .min_by_key(|entry| entry.operation != APPLY)
        .map(|entry| (entry.manager.clone(), entry.operation.clone()));
    Adoption { marks: marks.collect(), applier, ..Adoption::default() }
}

/// The adoption of an object that comes with an adopted release.
pub(crate) fn in_release(release: &ReleaseName) -> Adoption {
    Adoption { marks: holder::annotations_for(&[Holder::Release(release.clone())]), ..Adoption::default() }
}

/// The change of metadata that lets the object go. With no owner to go back to, it gets a mark
/// that nobody can claim, so that its namespace is spared.
pub(crate) fn reversal(adoption: &Adoption, heir: &str, manager: &str, object: &Value) -> Value {
    let mut marks: Value = MARKS.into_iter().map(|key| (key, json!(adoption.marks.get(key)))).collect();
    if adoption.marks.is_empty() {
        marks[annotations::LEFT_BY] = format!("{heir}{LET_GO}").into();
    }
    let mut change = json!({"annotations": marks});
    if adoption.marks.contains_key(annotations::HELM_RELEASE_NAME) {
        change["labels"] = json!({annotations::MANAGED_BY_LABEL: "Helm"});
    }
    // Otherwise the former owner's next apply would conflict with us.
    if let Some((name, operation)) = &adoption.applier {
        let mut managers = fields::managers(object);
        let ours = std::mem::take(&mut Manager::among(&mut managers, manager, APPLY, object).fields);
        Manager::among(&mut managers, name, operation, object).fields.0.extend(ours.0);
        change["managedFields"] = fields::to_managed_fields(&managers);
    }
    change
}

/// An update without `Adopt` confirms adoptions once it has succeeded, so that they may be deleted.
pub(crate) fn confirm(record: &mut Record, objects: &[Object]) {
    for (adoption, is_lent) in listed(record, objects) {
        adoption.confirmed |= !is_lent;
    }
}

/// A rollback to `Adopt` takes that confirmation back before it starts.
pub(crate) fn unconfirm(record: &mut Record, objects: &[Object]) {
    for (adoption, is_lent) in listed(record, objects) {
        adoption.confirmed &= !is_lent;
    }
}

/// The adoptions of `objects` and of the whole release, each with whether the operation keeps it on loan.
fn listed<'a>(record: &'a mut Record, objects: &[Object]) -> impl Iterator<Item = (&'a mut Adoption, bool)> {
    let on_existing = record.operation.on_existing;
    let of_objects = record.inventory.iter_mut().zip(objects).filter_map(move |(entry, object)| {
        let adoption = entry.adoption.as_mut()?;
        let is_lent = match object.overwrites() {
            true => adoption.overwritten || on_existing == OnExisting::Adopt,
            false => on_existing.for_object(object) == OnExisting::Adopt,
        };
        Some((adoption, is_lent))
    });
    of_objects.chain(record.adoption.as_mut().map(|adoption| (adoption, on_existing == OnExisting::Adopt)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::samples::*;
    use crate::model::{Entry, Mode};

    #[test]
    fn an_adoption_is_confirmed_without_adopt_and_on_loan_again_with_it() {
        let confirm: fn(&mut Record, &[Object]) = confirm;
        for (change, on_existing, annotation, before, after) in [
            (confirm, OnExisting::Fail, "", false, true),
            (confirm, OnExisting::Adopt, "", false, false),
            (confirm, OnExisting::Fail, "cfn-eks/on-existing: adopt", false, false),
            (confirm, OnExisting::Adopt, "", true, true),
            (unconfirm, OnExisting::Adopt, "", true, false),
            (unconfirm, OnExisting::Fail, "", true, true),
        ] {
            let (object, mut record) = (annotated("v1 Secret", annotation), record(Mode::Update));
            let adoption = Some(Adoption { confirmed: before, ..Adoption::default() });
            record.inventory = vec![Entry { adoption, ..entry(&object) }];
            record.operation.on_existing = on_existing;
            change(&mut record, &[object]);
            assert_eq!(!record.inventory[0].is_on_loan(), after, "{on_existing:?} {annotation} {before}");
        }
    }

    #[test]
    fn overwrite_confirms_only_what_was_adopted_without_it() {
        let confirm: fn(&mut Record, &[Object]) = confirm;
        let overwrite = "cfn-eks/on-existing: overwrite";
        for (change, on_existing, annotation, overwritten, before, after) in [
            (confirm, OnExisting::Fail, overwrite, false, false, true),
            (confirm, OnExisting::Adopt, overwrite, false, false, false),
            (confirm, OnExisting::Fail, overwrite, true, false, false),
            (confirm, OnExisting::Fail, "", true, false, true),
            (unconfirm, OnExisting::Fail, overwrite, false, true, true),
            (unconfirm, OnExisting::Adopt, overwrite, false, true, false),
            (unconfirm, OnExisting::Fail, overwrite, true, true, false),
        ] {
            let (object, mut record) = (annotated("v1 Secret", annotation), record(Mode::Update));
            let adoption = Some(Adoption { confirmed: before, overwritten, ..Adoption::default() });
            record.inventory = vec![Entry { adoption, ..entry(&object) }];
            record.operation.on_existing = on_existing;
            change(&mut record, &[object]);
            assert_eq!(
                !record.inventory[0].is_on_loan(),
                after,
                "{on_existing:?} {annotation} {overwritten}"
            );
        }
    }
}
