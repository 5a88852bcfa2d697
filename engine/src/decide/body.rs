//! The JSON that is sent for an object.

use serde_json::{Value, json};

use super::{nulls, selectors};
use crate::base::{FieldPath, Object, annotations};
use crate::model::{ApiKind, Holder, Metadata};

/// Server-side apply has no "only if absent". But it ignores the resourceVersion when it creates,
/// and no object that exists has this one.
const ONLY_IF_ABSENT: &str = "1";

/// The object without its namespace, which is in the URL if its kind has one, and without the annotations that
/// only say how to patch.
pub(crate) fn without_namespace(object: &Object) -> Value {
    let mut body = object.body();
    if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
        metadata.remove("namespace");
    }
    for key in [annotations::MERGE_SELECTORS, annotations::RESTORE] {
        take_out(&mut body, &FieldPath::of(&["metadata", "annotations", key]));
    }
    body
}

/// What a patch applies, and the keys that it removes. The server would give those an empty value.
pub(crate) fn parts_of_patch(object: &Object, live: &Value) -> (Value, Vec<FieldPath>) {
    let mut body = without_namespace(object);
    if object.annotation(annotations::MERGE_SELECTORS).as_deref() == Some("true") {
        selectors::merge(&mut body, live);
    }
    let mut removed = nulls::removed_keys(&object.id, &body);
    removed.extend(object.blanked.iter().filter(|path| path.find(&body).is_some()).cloned());
    removed.iter().for_each(|path| take_out(&mut body, path));
    (body, removed)
}

/// Also the maps that this leaves empty, which an apply would claim.
fn take_out(body: &mut Value, path: &FieldPath) {
    if path.find(body).is_some() {
        path.remove(body);
        for map in path.ancestry().skip(1) {
            if map.find(body) == Some(&json!({})) {
                map.remove(body);
            }
        }
    }
}

/// The object with the namespace that it will have.
pub(crate) fn with_namespace(object: &Object) -> Value {
    let mut body = without_namespace(object);
    if let (Some(namespace), Some(Value::Object(metadata))) = (&object.id.namespace, body.get_mut("metadata"))
    {
        metadata.insert("namespace".into(), namespace.as_str().into());
    }
    body
}

/// An object with no field to set.
pub(crate) fn skeleton(kind: &ApiKind, name: &str) -> Value {
    json!({"apiVersion": kind.api_version(), "kind": kind.kind, "metadata": {"name": name}})
}

/// Adds the precondition that the live object is as it was seen, or is absent.
pub(crate) fn guarded(mut body: Value, live: Option<&Metadata>) -> Value {
    if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
        metadata.insert(
            "resourceVersion".into(),
            live.map_or(ONLY_IF_ABSENT, |live| &live.resource_version).into(),
        );
        metadata.extend(live.map(|live| ("uid".to_owned(), live.uid.as_str().into())));
    }
    body
}

/// Sets labels or annotations.
pub(crate) fn add_metadata(body: &mut Value, map: &str, entries: Value) {
    if let (Some(Value::Object(metadata)), Value::Object(entries)) = (body.get_mut("metadata"), entries)
        && let Value::Object(map) = metadata.entry(map).or_insert(json!({}))
    {
        map.extend(entries);
    }
}

/// Without `wanted`, the patch has no field but its mark.
pub(crate) fn of_patch(me: &Holder, kind: &ApiKind, live: &Metadata, wanted: Option<Value>) -> Value {
    let mut body = guarded(wanted.unwrap_or_else(|| skeleton(kind, &live.name)), Some(live));
    add_metadata(&mut body, "annotations", json!({me.patch_mark(): me.to_string()}));
    body
}
