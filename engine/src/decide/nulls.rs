//! A null in a definition is an absent field, as it is to client-side tools. Server-side apply would
//! refuse it in a custom kind, or claim a field that the definition does not set.

use serde_json::Value;

use crate::base::{CRD, FieldPath, ObjectId, is_built_in};

/// In the maps of text of the built-in kinds, a key with no value has the empty string.
const TEXT_MAPS: [&str; 7] =
    ["annotations", "binaryData", "data", "labels", "matchLabels", "nodeSelector", "volumeAttributes"];
/// Flux and Argo CD pass these on to Helm, where a null removes a chart's default.
const HELM_VALUES: [&str; 2] = ["values", "valuesObject"];

pub(super) fn remove(id: &ObjectId, body: &mut Value) {
    remove_within(id, "", body);
}

fn remove_within(id: &ObjectId, name: &str, value: &mut Value) {
    match value {
        Value::Object(members) if members.values().any(Value::is_null) && is_text_map(id, name) => {
            members.values_mut().filter(|member| member.is_null()).for_each(|member| *member = "".into());
        }
        Value::Object(_) if HELM_VALUES.contains(&name) && !is_built_in(&id.group) => {}
        Value::Object(members) => members.retain(|name, member| {
            remove_within(id, name, member);
            !member.is_null()
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| remove_within(id, "", item)),
        _ => {}
    }
}

/// The null keys of a patch, in the maps that are known to merge key by key.
pub(super) fn removed_keys(id: &ObjectId, body: &Value) -> Vec<FieldPath> {
    let mut found = Vec::new();
    let mut open = vec![(FieldPath::default(), body)];
    while let Some((path, value)) = open.pop() {
        let has_keys = match path.names().collect::<Vec<_>>()[..] {
            [.., "metadata", "labels" | "annotations"] => true,
            ["data" | "binaryData"] | [.., "resources", "limits" | "requests"] => is_built_in(&id.group),
            _ => false,
        };
        for (name, member) in value.as_object().into_iter().flatten() {
            let path = path.field(name);
            match member {
                Value::Null if has_keys => found.push(path),
                Value::Object(_) if !HELM_VALUES.contains(&name.as_str()) => open.push((path, member)),
                Value::Array(items)
                    if is_built_in(&id.group)
                        && ["containers", "initContainers"].contains(&name.as_str()) =>
                {
                    let named = items.iter().enumerate().filter(|(_, item)| item["name"].is_string());
                    open.extend(named.map(|(position, item)| (path.unmanaged_item(position, item), item)));
                }
                _ => {}
            }
        }
    }
    found
}

fn is_text_map(id: &ObjectId, name: &str) -> bool {
    match (id.group_kind(), name) {
        (("", "Service" | "ReplicationController"), "selector") | (("storage.k8s.io", _), "parameters") => {
            true
        }
        // A schema has these names as properties.
        (CRD, _) => false,
        ((group, _), _) => is_built_in(group) && TEXT_MAPS.contains(&name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::samples::*;

    #[test]
    fn a_null_is_absent_unless_it_stands_for_empty_text_or_goes_on_to_helm() {
        let crd = "apiextensions.k8s.io/v1 CustomResourceDefinition";
        for (kind, given, expected) in [
            ("apps/v1 Deployment", "{spec: {a: ~, b: [{c: ~, d: 1}]}}", "{spec: {b: [{d: 1}]}}"),
            ("a.example/v1 Alarm", "{spec: {rules: ~, data: {a: ~}}}", "{spec: {data: {}}}"),
            ("a.example/v1 Alarm", "{spec: {list: [~]}}", "{spec: {list: [~]}}"),
            ("v1 ConfigMap", "{data: {a: ~}, binaryData: ~}", "{data: {a: ''}}"),
            ("v1 Service", "{spec: {selector: {a: ~}}}", "{spec: {selector: {a: ''}}}"),
            ("apps/v1 Deployment", "{spec: {selector: {matchLabels: ~}}}", "{spec: {selector: {}}}"),
            (crd, "{properties: {labels: {description: ~}}}", "{properties: {labels: {}}}"),
            ("a.example/v1 Release", "{spec: {values: {a: ~}}}", "{spec: {values: {a: ~}}}"),
            ("a.example/v1 Release", "{spec: {values: ~}}", "{spec: {}}"),
        ] {
            let mut body = value(given);
            remove(&object(kind).id, &mut body);
            assert_eq!(body, value(expected), "{kind} {given}");
        }
    }

    #[test]
    fn a_patch_removes_the_null_keys_of_maps_that_merge() {
        for (kind, given, expected) in [
            ("v1 ConfigMap", "{data: {a: ~, b: ''}}", "data.a"),
            (
                "a.example/v1 Alarm",
                "{data: {a: ~}, spec: {metadata: {labels: {b: ~}}}}",
                "spec.metadata.labels.b",
            ),
            ("a.example/v1 Release", "{spec: {values: {metadata: {labels: {b: ~}}}}}", ""),
            ("v1 Pod", "{spec: {priority: ~, nodeSelector: {a: ~}}}", ""),
            (
                "v1 Pod",
                "{containers: [{name: a, resources: {limits: {cpu: ~}}}]}",
                "containers[name=a].resources.limits.cpu",
            ),
        ] {
            assert_eq!(shown(&removed_keys(&object(kind).id, &value(given))), expected, "{kind} {given}");
        }
    }
}
