//! Server-side apply replaces a selector whole, where `kubectl patch` merges it key by key.

use serde_json::Value;

/// Makes each selector of `patch` what the one of `live` would be after a merge.
pub(super) fn merge(patch: &mut Value, live: &Value) {
    for (name, member) in patch.as_object_mut().into_iter().flatten() {
        if name == "selector" || name.ends_with("Selector") {
            *member = merged(&live[name], member);
        } else {
            merge(member, &live[name]);
        }
    }
}

fn merged(live: &Value, patch: &Value) -> Value {
    let Value::Object(patch) = patch else { return patch.clone() };
    let mut result = live.as_object().cloned().unwrap_or_default();
    for (key, value) in patch {
        match value {
            Value::Null => result.remove(key),
            _ => result.insert(key.clone(), merged(&live[key], value)),
        };
    }
    result.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::samples::*;

    #[test]
    fn a_selector_keeps_the_keys_that_a_patch_does_not_name() {
        let live =
            value("{spec: {nodeSelector: {a: a, b: b}, selector: {matchLabels: {a: a}}, map: {a: a}}}");
        for (patch, expected) in [
            ("{nodeSelector: {b: ~, c: ''}}", "{nodeSelector: {a: a, c: ''}}"),
            ("{selector: {matchLabels: {b: b}}}", "{selector: {matchLabels: {a: a, b: b}}}"),
            ("{podSelector: {a: ~, b: b}}", "{podSelector: {b: b}}"),
            ("{nodeSelector: ~, map: {b: b}}", "{nodeSelector: ~, map: {b: b}}"),
        ] {
            let mut body = value(&format!("{{spec: {patch}}}"));
            merge(&mut body, &live);
            assert_eq!(body["spec"], value(expected), "{patch}");
        }
    }
}
