//! What the annotation `cfn-eks/restore` says about a patched field.

use serde_json::Value;

use crate::base::FieldPath;

const DIRECTIVES: [&str; 4] = ["$patch", "$retainKeys", "$setElementOrder/", "$deleteFromPrimitiveList/"];

#[derive(Clone, Default)]
pub(crate) struct Prescription(Value);

impl Prescription {
    pub fn new(restore: Option<&Value>) -> Self {
        let mut values = restore.cloned().unwrap_or_default();
        drop_directives(&mut values);
        Self(values)
    }

    /// Whether it has null at the path or around it.
    pub fn removes(&self, path: &FieldPath) -> bool {
        path.ancestry().any(|part| part.find(&self.0).is_some_and(Value::is_null))
    }

    /// The value of a field that is managed as a whole, if it has one. Null stands for no value.
    pub fn value(&self, path: &FieldPath, earlier: &Value) -> Option<Value> {
        if self.removes(path) {
            return Some(Value::Null);
        }
        let mut value = earlier.clone();
        merge(&mut value, path.find(&self.0)?);
        Some(value)
    }
}

/// In a map such as `nodeSelector`, the keys that are not mentioned have their earlier values.
fn merge(value: &mut Value, given: &Value) {
    let Value::Object(given) = given else { return value.clone_from(given) };
    let mut members = value.as_object().cloned().unwrap_or_default();
    for (key, member) in given {
        let mut merged = members.remove(key).unwrap_or_default();
        merge(&mut merged, member);
        members.extend((!merged.is_null()).then(|| (key.clone(), merged)));
    }
    *value = if members.is_empty() && !given.is_empty() { Value::Null } else { members.into() };
}

fn drop_directives(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|key, _| !DIRECTIVES.iter().any(|directive| key.starts_with(directive)));
            members.values_mut().for_each(drop_directives);
        }
        Value::Array(items) => {
            let is_directive = |item: &Value| {
                item["$patch"] == "delete"
                    || item.as_object().is_some_and(|item| item.len() == 1 && item.contains_key("$patch"))
            };
            items.retain(|item| !is_directive(item));
            items.iter_mut().for_each(drop_directives);
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::samples::*;

    #[test]
    fn a_field_gets_what_is_given_for_it_or_is_removed_by_a_null_around_it() {
        for (restore, path, earlier, expected) in [
            ("{a: {b: 2}}", "a>b", "1", Some("2")),
            ("{a: {c: 2}}", "a>b", "1", None),
            ("{a: {b: ~}}", "a>b", "1", Some("~")),
            ("{a: ~}", "a>b", "1", Some("~")),
            ("{a: {$patch: delete}}", "a>b", "1", None),
            ("{env: [{$patch: replace}, {name: a, value: b}]}", "env>name=a>value", "c", Some("b")),
            ("{env: [{name: a, $patch: delete}]}", "env>name=a>name", "a", None),
            ("{args: [a, {$patch: replace}]}", "args", "[b]", Some("[a]")),
            ("{selector: {a: ~, b: new}}", "selector", "{a: x, b: x, c: x}", Some("{b: new, c: x}")),
            ("{selector: {a: ~}}", "selector", "{a: x}", Some("~")),
        ] {
            let field = field_set(path).0.pop_first().unwrap();
            let found = Prescription::new(Some(&value(restore))).value(&field, &value(earlier));
            assert_eq!(found, expected.map(value), "{restore} {path}");
        }
    }
}
