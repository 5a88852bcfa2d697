//! What a patch remembers of someone else's object, and how it takes itself back.
//!
//! Every patch of a field remembers the value from before all patches. So they can go in any order.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::prescription::Prescription;
use crate::base::{APPLY, Failure, FailureKind, FieldPath, FieldSet, Manager, ObjectId, annotations, fields};
use crate::model::PatchedField;

/// A patch by its field manager.
pub(crate) struct Patch {
    pub manager: String,
    pub fields: Vec<PatchedField>,
    /// Empty unless the whole patch is being undone.
    prescription: Prescription,
}

/// What a dry run has made of a patch: its fields, and the object with their values.
pub(crate) struct Trial {
    fields: FieldSet,
    result: Value,
    /// The keys that the patch removes, which no apply does.
    removed: BTreeSet<FieldPath>,
}

impl Trial {
    pub fn new(manager: &str, result: Value) -> Self {
        Self { fields: FieldSet::applied_by(manager, &result), result, removed: BTreeSet::new() }
    }

    pub fn removing(self, keys: Vec<FieldPath>) -> Self {
        Self { removed: keys.into_iter().collect(), ..self }
    }

    /// The `managedFields` that the first apply gives an object that has none, without those of the patch.
    pub fn first_managers(&self, manager: &str) -> Value {
        let mut managers = fields::managers(&self.result);
        managers.retain(|entry| !entry.name.starts_with(manager));
        fields::to_managed_fields(&managers)
    }
}

/// A field that goes back to a value, and to whom.
pub(crate) struct Restored<'a> {
    path: &'a FieldPath,
    value: Cow<'a, Value>,
    managers: Vec<(String, String)>,
}

impl Patch {
    pub fn new(manager: String, fields: Vec<PatchedField>) -> Self {
        Self { manager, fields, prescription: Prescription::default() }
    }

    /// With the annotation `cfn-eks/restore`, for when all of it is undone.
    pub fn restoring(self, restore: Option<&Value>) -> Self {
        Self { prescription: Prescription::new(restore), ..self }
    }

    /// The patch as it must be recorded before `trial` is made real. Without one, the whole patch
    /// is being undone.
    pub fn revised(&self, live: &Value, trial: Option<&Trial>, others: &[Patch]) -> Self {
        let managers = fields::managers(live);
        let holds = |patch: &Patch, path: &FieldPath| {
            let is_removed = || patch.field(path).is_some_and(|field| field.removed) && is_vacant(path, live);
            managers.iter().any(|entry| {
                entry.is_applier(&patch.manager) && (entry.fields.contains(path) || is_removed())
            })
        };
        let mut wanted = trial.map(|trial| trial.fields.clone()).unwrap_or_default();
        wanted.0.extend(trial.iter().flat_map(|trial| trial.removed.iter().cloned()));
        // Removing the item would take along what someone else has changed in it.
        let has_become_theirs = |item: &FieldPath| {
            let is_theirs =
                |part: &PatchedField| part.wanted && part.path.is_within(item) && !holds(self, &part.path);
            self.prescription.removes(item) && self.fields.iter().any(is_theirs)
        };
        let dropped = self.fields.iter().filter(|field| {
            !wanted.contains(&field.path) && holds(self, &field.path) && !has_become_theirs(&field.path)
        });
        let mut fields: Vec<_> =
            dropped.map(|field| PatchedField { wanted: false, ..field.clone() }).collect();
        for path in &wanted.0 {
            let value_in = |object: Option<&Value>| match object.and_then(|object| path.find(object)) {
                Some(_) if wanted.has_parts_of(path) => json!({}),
                found => found.cloned().unwrap_or_default(),
            };
            let holders = [self].into_iter().chain(others).filter(|patch| holds(patch, path));
            let known = holders.filter_map(|patch| patch.field(path)).next().cloned();
            let before = known.unwrap_or_else(|| {
                let owners = managers
                    .iter()
                    .filter(|entry| entry.subresource.is_empty() && entry.fields.contains(path));
                PatchedField {
                    path: path.clone(),
                    wanted: true,
                    value: Value::Null,
                    earlier: value_in(Some(live)),
                    earlier_managers: owners
                        .map(|entry| (entry.name.clone(), entry.operation.clone()))
                        .collect(),
                    removed: false,
                }
            });
            let is_removal = trial.is_some_and(|trial| trial.removed.contains(path));
            fields.push(PatchedField {
                wanted: true,
                value: value_in(trial.filter(|_| !is_removal).map(|trial| &trial.result)),
                removed: is_removal || (before.removed && path.find(live).is_none()),
                ..before
            });
        }
        Self { manager: self.manager.clone(), fields, prescription: self.prescription.clone() }
    }

    /// Whether the object is as the patch wants it already.
    pub fn is_in_force(&self, live: &Value, Trial { fields, result, removed }: &Trial) -> bool {
        let removals = || self.fields.iter().filter(|field| field.is_removal());
        FieldSet::applied_by(&self.manager, live) == *fields
            && removals().count() == removed.len()
            && removals()
                .all(|field| field.wanted && removed.contains(&field.path) && field.path.find(live).is_none())
            && fields.0.iter().all(|path| path.find(live) == path.find(result))
    }

    /// Those of the dropped fields that need a value: another patch's, a prescribed one, or else the earlier one.
    /// The server removes the rest, and leaves what another manager has too.
    pub fn restorations<'a>(&'a self, live: &Value, others: &'a [Patch]) -> Vec<Restored<'a>> {
        let (ours, theirs): (Vec<_>, Vec<_>) =
            fields::managers(live).into_iter().partition(|entry| entry.is_applier(&self.manager));
        let is_shared = |path: &FieldPath| {
            let is_value = !ours.iter().any(|entry| entry.fields.has_parts_of(path));
            theirs
                .iter()
                .any(|entry| entry.fields.contains(path) || (is_value && entry.fields.has_parts_of(path)))
        };
        let restore = |field: &'a PatchedField| {
            let (value, managers) = match (self.prescribed(field, others), latest_wish(&field.path, others)) {
                (Some(Value::Null), _) => return None,
                (Some(value), _) => (Cow::Owned(value), field.earlier_managers.clone()),
                _ if is_shared(&field.path) => return None,
                (_, Some((_, wish))) if wish.is_removal() => return None,
                (_, Some((other, wish))) => {
                    (Cow::Borrowed(&wish.value), vec![(other.manager.clone(), APPLY.to_owned())])
                }
                (_, None) => (Cow::Borrowed(&field.earlier), field.earlier_managers.clone()),
            };
            Some(Restored { path: &field.path, value, managers })
        };
        self.fields.iter().filter(|field| !field.wanted).filter_map(restore).collect()
    }

    /// What `cfn-eks/restore` makes of the field, unless another patch wants it.
    fn prescribed(&self, field: &PatchedField, others: &[Patch]) -> Option<Value> {
        let path = &field.path;
        // An item's keys come and go with it.
        let is_key = || {
            path.ancestry().nth(1).is_some_and(|item| item.keys().keys().any(|key| item.field(key) == *path))
        };
        let has_parts = || self.fields.iter().any(|part| part.path != *path && part.path.is_within(path));
        let value = self.prescription.value(path, &field.earlier)?;
        let is_wanted = others
            .iter()
            .flat_map(|other| &other.fields)
            .any(|wish| wish.wanted && wish.path.is_within(path));
        match value {
            _ if is_wanted => None,
            _ if is_key() => {
                path.ancestry().nth(1).and_then(|item| self.prescribed(self.field(&item)?, others))
            }
            Value::Null => Some(value),
            _ => (!has_parts()).then_some(value),
        }
    }

    /// What must go from the object whoever has it: the keys that the patch removes, and what is prescribed as null.
    pub fn removals(&self, live: &Value, others: &[Patch]) -> Vec<FieldPath> {
        let goes = |field: &&PatchedField| match field.wanted {
            true => field.is_removal(),
            false => self.prescribed(field, others) == Some(Value::Null),
        };
        let present = self.fields.iter().filter(goes).filter(|field| field.path.find(live).is_some());
        let mut paths: Vec<FieldPath> = present.map(|field| field.path.clone()).collect();
        let around: BTreeSet<FieldPath> = paths
            .iter()
            .flat_map(|path| path.ancestry().skip(1))
            .filter(|map| self.prescription.removes(map))
            .collect();
        // Whoever has made a map would keep it as an empty one.
        let mut rest = if around.is_empty() { Value::Null } else { live.clone() };
        paths.iter().for_each(|path| path.remove(&mut rest));
        for map in around.into_iter().rev() {
            if map.find(&rest).is_some_and(|left| *left == json!({}) || *left == json!([])) {
                map.remove(&mut rest);
                paths.push(map);
            }
        }
        paths
    }

    /// The `managedFields` with which the `removals` are ours alone, so that the next apply removes them together with
    /// its other changes. `None` if they are already.
    pub fn seizure(&self, live: &Value, removals: &[FieldPath]) -> Option<Value> {
        let mut managers = fields::managers(live);
        let ours = FieldSet::applied_by(&self.manager, live);
        let mut taken: BTreeSet<FieldPath> =
            removals.iter().filter(|path| !ours.contains(path)).cloned().collect();
        for entry in managers.iter_mut().filter(|entry| !entry.is_applier(&self.manager)) {
            taken.extend(
                entry.fields.0.extract_if(.., |path| removals.iter().any(|gone| path.is_within(gone))),
            );
        }
        (!taken.is_empty()).then(|| {
            Manager::among(&mut managers, &self.manager, APPLY, live).fields.0.extend(taken);
            fields::to_managed_fields(&managers)
        })
    }

    /// What we have set in items that we added and another patch builds on. If the object is invalid
    /// without these, they stay until that patch goes, and takes the whole item with it.
    pub fn foundations<'a>(&'a self, others: &[Patch]) -> Vec<Restored<'a>> {
        let is_built_on = |item: &&PatchedField| {
            item.earlier.is_null()
                && others.iter().any(|other| other.field(&item.path).is_some_and(|field| field.wanted))
        };
        let items: Vec<_> = self.fields.iter().filter(is_built_on).collect();
        let inside = self
            .fields
            .iter()
            .filter(|field| !field.wanted && items.iter().any(|item| field.path.is_within(&item.path)));
        inside
            .map(|field| Restored {
                path: &field.path,
                value: Cow::Borrowed(&field.value),
                managers: Vec::new(),
            })
            .collect()
    }

    /// Adds the restored values to what is applied, so that one write makes the whole change.
    pub fn complete(&self, body: &mut Value, restored: &[Restored], live: &Value) {
        for Restored { path, value, .. } in restored.iter().filter(|restored| !restored.value.is_null()) {
            if let Some(slot) = path.make(body).filter(|slot| slot.is_null()) {
                slot.clone_from(value);
            }
        }
        FieldSet(self.fields.iter().map(|field| field.path.clone()).collect()).keep_order(body, live);
    }

    /// The `managedFields` with which the restored fields are no longer ours, but whose they were.
    pub fn handed_back(&self, object: &Value, restored: &[Restored]) -> Value {
        let mut managers = fields::managers(object);
        let wanted = self
            .fields
            .iter()
            .filter(|field| field.wanted && !field.is_removal())
            .map(|field| field.path.clone());
        Manager::among(&mut managers, &self.manager, APPLY, object).fields = FieldSet(wanted.collect());
        for Restored { path, managers: heirs, .. } in restored {
            for (name, operation) in heirs {
                Manager::among(&mut managers, name, operation, object).fields.0.insert((*path).clone());
            }
        }
        fields::to_managed_fields(&managers)
    }

    fn field(&self, path: &FieldPath) -> Option<&PatchedField> {
        self.fields.iter().find(|field| field.path == *path)
    }
}

fn latest_wish<'a>(path: &FieldPath, others: &'a [Patch]) -> Option<(&'a Patch, &'a PatchedField)> {
    others.iter().filter_map(|other| Some((other, other.field(path)?))).rfind(|(_, wish)| wish.wanted)
}

/// Whether the key is absent, while the items that it would be in are there.
fn is_vacant(key: &FieldPath, live: &Value) -> bool {
    key.find(live).is_none()
        && key.ancestry().filter(FieldPath::is_item).all(|item| item.find(live).is_some())
}

pub(crate) fn nothing_to_patch(id: &ObjectId) -> Failure {
    Failure::new(FailureKind::Missing, format!("{id} does not exist, and a patch creates nothing")).advise(format!(
        "Use DependsOn to wait for what makes it. To create some objects and patch others, annotate those {}: patch.",
        annotations::ON_EXISTING
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A ConfigMap in which each manager has set one key.
    fn object(entries: &[(&str, &str, &str)]) -> Value {
        let mut object = json!({"metadata": {"managedFields": []}});
        for (manager, key, value) in entries {
            object["data"][key] = (*value).into();
            let entry = json!({"manager": manager, "operation": "Apply", "fieldsV1": {"f:data": {format!("f:{key}"): {}}}});
            object["metadata"]["managedFields"].as_array_mut().unwrap().push(entry);
        }
        object
    }

    fn new(manager: &str) -> Patch {
        Patch::new(manager.into(), Vec::new())
    }

    fn undo(patch: &Patch, live: &Value, others: &[Patch]) -> Value {
        let (patch, mut body) = (patch.revised(live, None, others), json!({}));
        patch.complete(&mut body, &patch.restorations(live, others), live);
        body["data"].take()
    }

    #[test]
    fn patches_of_one_field_go_in_any_order() {
        let [original, by_a, by_b] =
            [("eks", "k", "o"), ("a", "k", "a"), ("b", "k", "b")].map(|entry| object(&[entry]));
        let a = [new("a").revised(&original, Some(&Trial::new("a", by_a.clone())), &[])];
        let b = [new("b").revised(&by_a, Some(&Trial::new("b", by_b.clone())), &a)];
        assert_eq!(undo(&b[0], &by_b, &a), json!({"k": "a"}));
        assert_eq!(undo(&a[0], &by_b, &b), Value::Null);
        assert_eq!(undo(&b[0], &by_b, &[]), json!({"k": "o"}));
    }

    #[test]
    fn a_later_value_of_someone_else_stays_and_becomes_the_earlier_one() {
        let [original, patched, edited] =
            [("eks", "k", "o"), ("a", "k", "a"), ("eks", "k", "new")].map(|entry| object(&[entry]));
        let trial = Trial::new("a", patched.clone());
        let patch = new("a").revised(&original, Some(&trial), &[]);
        assert_eq!(undo(&patch.revised(&patched, Some(&trial), &[]), &patched, &[]), json!({"k": "o"}));
        assert_eq!(undo(&patch, &edited, &[]), Value::Null);
        assert_eq!(undo(&patch.revised(&edited, Some(&trial), &[]), &patched, &[]), json!({"k": "new"}));
    }

    #[test]
    fn a_prescription_overrides_a_co_owner_but_no_later_value_and_no_other_patch() {
        let [original, shared, edited] = [
            &[("kubectl", "k", "a")][..],
            &[("kubectl", "k", "a"), ("a", "k", "a")],
            &[("kubectl", "k", "new")],
        ]
        .map(object);
        let other = [new("b").revised(&original, Some(&Trial::new("b", object(&[("b", "k", "a")]))), &[])];
        for (restore, live, others, applied, is_seized) in [
            (json!({}), &shared, &[][..], Value::Null, false),
            (json!({"data": {"k": "r", "more": "r"}}), &shared, &[], json!({"k": "r"}), false),
            (json!({"data": {"k": null}}), &shared, &[], Value::Null, true),
            (json!({"data": null}), &shared, &[], Value::Null, true),
            (json!({"data": {"k": "r"}}), &edited, &[], Value::Null, false),
            (json!({"data": null}), &edited, &[], Value::Null, false),
            (json!({"data": {"k": "r"}}), &shared, &other, Value::Null, false),
            (json!({"data": null}), &shared, &other, Value::Null, false),
        ] {
            let patch = new("a")
                .revised(&original, Some(&Trial::new("a", shared.clone())), &[])
                .restoring(Some(&restore));
            let undone = patch.revised(live, None, others);
            let seizure = undone.seizure(live, &undone.removals(live, others));
            assert_eq!(
                (undo(&patch, live, others), seizure.is_some()),
                (applied, is_seized),
                "{restore} {live}"
            );
        }
    }

    #[test]
    fn a_removed_key_comes_back_unless_someone_has_set_it_since() {
        let [original, removed, edited] =
            [&[("eks", "k", "o")][..], &[("a", "mark", "a")], &[("a", "mark", "a"), ("eks", "k", "new")]]
                .map(object);
        let trial = Trial::new("a", removed.clone()).removing(vec![FieldPath::of(&["data", "k"])]);
        let patch = new("a").revised(&original, Some(&trial), &[]);
        assert_eq!([&removed, &edited].map(|live| patch.is_in_force(live, &trial)), [true, false]);
        assert_eq!(undo(&patch.revised(&removed, Some(&trial), &[]), &removed, &[]), json!({"k": "o"}));
        assert_eq!(undo(&patch, &edited, &[]), Value::Null);
    }
}
