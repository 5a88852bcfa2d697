//! Checks one object and puts it in the form that server-side apply needs.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value};

use super::Problem;
use crate::base::{FieldPath, Lenient, annotations};

/// What `kubectl get -o yaml` adds. Applying these would fail, or pin the object to one cluster.
const SERVER_METADATA: [&str; 8] = [
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
];

/// Returns its name, or the start of one that is to be generated.
pub(super) fn normalize(object: &mut Map<String, Value>, may_generate_name: bool) -> Result<String, Problem> {
    let api_version = required(object.get("apiVersion"), "apiVersion")?;
    if !api_version.splitn(2, '/').all(is_label) {
        return Err(malformed("apiVersion", "a version or group/version, such as v1 or apps/v1"));
    }
    let kind = required(object.get("kind"), "kind")?;
    if !is_label(kind) {
        return Err(malformed("kind", "a name such as Deployment"));
    }
    let is_secret = (api_version, kind) == ("v1", "Secret");
    if is_secret {
        fold_string_data(object)?;
    }
    let restore = object
        .get_mut("metadata")
        .and_then(|metadata| metadata.get_mut("annotations")?.get_mut(annotations::RESTORE));
    if let Some(restore) = restore {
        normalize_restore(restore, is_secret)?;
    }
    object.remove("status");
    match object.get_mut("metadata") {
        Some(Value::Object(metadata)) => normalize_metadata(metadata, may_generate_name),
        None | Some(Value::Null) => Err(Problem::Missing("metadata.name")),
        Some(_) => Err(malformed("metadata", "a map")),
    }
}

/// The nulls that [`normalize`] makes empty strings of, by the paths that they have afterwards.
pub(super) fn nulls_in_text(object: &Map<String, Value>) -> Vec<FieldPath> {
    let is_secret = [("apiVersion", "v1"), ("kind", "Secret")]
        .iter()
        .all(|(key, text)| object.get(*key).is_some_and(|has| has == text));
    let mut paths = Vec::new();
    for name in ["labels", "annotations"] {
        let map = object.get("metadata").and_then(|metadata| metadata.get(name));
        paths.extend(null_keys(map).map(|key| FieldPath::of(&["metadata", name, key])));
    }
    if is_secret {
        let plain = object.get("stringData");
        let encoded =
            null_keys(object.get("data")).filter(|key| plain.is_none_or(|plain| plain.get(key).is_none()));
        paths.extend(encoded.chain(null_keys(plain)).map(|key| FieldPath::of(&["data", key])));
    }
    paths
}

fn null_keys(map: Option<&Value>) -> impl Iterator<Item = &str> {
    let members = map.and_then(Value::as_object).into_iter().flatten();
    members.filter(|(_, value)| value.is_null()).map(|(key, _)| key.as_str())
}

/// A Secret's `stringData` moves into `data`, as that of the patch does.
fn normalize_restore(restore: &mut Value, is_secret: bool) -> Result<(), Problem> {
    let Ok(Value::Object(mut values)) = serde_json::from_str(restore.text()) else {
        return Err(malformed(
            annotations::RESTORE,
            "a JSON object in quotes, such as '{\"spec\":{\"replicas\":2}}'",
        ));
    };
    if let Some(Value::Object(plain)) = is_secret.then(|| values.remove("stringData")).flatten() {
        let data = values.entry("data").or_insert(Map::new().into());
        for (key, value) in plain {
            let encoded = match value {
                Value::Null => Value::Null,
                Value::String(text) => BASE64_STANDARD.encode(text).into(),
                _ => {
                    return Err(Problem::NotAString(format!("stringData.{key} in {}", annotations::RESTORE)));
                }
            };
            let data = data.as_object_mut().ok_or_else(|| {
                malformed(&format!("data in {}", annotations::RESTORE), "a map beside stringData")
            })?;
            data.insert(key, encoded);
        }
        *restore = Value::Object(values).to_string().into();
    }
    Ok(())
}

fn normalize_metadata(metadata: &mut Map<String, Value>, may_generate_name: bool) -> Result<String, Problem> {
    metadata
        .retain(|key, value| !(SERVER_METADATA.contains(&key.as_str()) || value.is_null() || value == ""));
    let name = match (metadata.get("name"), metadata.get("generateName")) {
        (None, Some(_)) if !may_generate_name => return Err(Problem::GeneratedName),
        (None, prefix @ Some(_)) => required(prefix, "metadata.generateName")?.to_owned(),
        (name, _) => required(name, "metadata.name")?.to_owned(),
    };
    if matches!(name.as_str(), "." | "..") || name.contains(['/', '%']) || name.len() > 512 {
        return Err(malformed("metadata.name", "a Kubernetes name, without / or %"));
    }
    if metadata.contains_key("namespace")
        && !is_label(required(metadata.get("namespace"), "metadata.namespace")?)
    {
        return Err(malformed("metadata.namespace", "a name of letters, digits and hyphens"));
    }
    if let Some(labels) = string_map(metadata, "labels", "metadata.labels")? {
        labels.retain(|key, _| !key.starts_with(annotations::CDK_PRUNE_LABEL));
    }
    if let Some(given) = string_map(metadata, "annotations", "metadata.annotations")? {
        check_annotations(given)?;
    }
    Ok(name)
}

fn check_annotations(given: &mut Map<String, Value>) -> Result<(), Problem> {
    given.retain(|key, _| {
        ![
            annotations::HOLDERS,
            annotations::IMPLICIT,
            annotations::LEFT_BY,
            annotations::HOOK_RUN,
            annotations::FROM_CRDS,
            annotations::ENTRIES,
            annotations::SUSPENDED,
            annotations::WAS_IN_USE,
            annotations::SPARED_BY,
            annotations::LAST_APPLIED,
        ]
        .contains(&key.as_str())
            && !key.starts_with(annotations::PATCH_PREFIX)
    });
    for (key, value) in given.iter().filter(|(key, _)| key.starts_with(annotations::PREFIX)) {
        match (key.as_str(), value.text()) {
            (annotations::ON_REMOVE, "keep" | "delete")
            | (annotations::WAIT | annotations::PRUNE | annotations::MERGE_SELECTORS, "true" | "false") => {}
            (annotations::ON_EXISTING, "adopt" | annotations::OVERWRITE | "patch")
            | (annotations::ON_IMMUTABLE, "recreate") => {}
            (annotations::RESTORE, _) => {}
            (annotations::WAVE, wave) if wave.parse::<i32>().is_ok() => {}
            (annotations::WAVE, _) => {
                return Err(malformed(key, "an integer in quotes, such as \"1\" or \"-1\""));
            }
            (annotations::ON_EXISTING, _) => return Err(malformed(key, "adopt, overwrite or patch")),
            (annotations::ON_IMMUTABLE, _) => return Err(malformed(key, "recreate")),
            (annotations::ON_REMOVE, _) => return Err(malformed(key, "keep or delete")),
            (annotations::WAIT | annotations::PRUNE | annotations::MERGE_SELECTORS, _) => {
                return Err(malformed(key, "\"true\" or \"false\""));
            }
            _ => return Err(Problem::UnknownAnnotation(key.clone())),
        }
    }
    Ok(())
}

/// The server moves `stringData` into `data` after it has recorded who owns which key, so a key
/// dropped from `stringData` would stay for ever (kubernetes/kubernetes#108008). Its own type
/// errors would also quote the value.
fn fold_string_data(secret: &mut Map<String, Value>) -> Result<(), Problem> {
    let mut data = string_map(secret, "data", "data")?.map(std::mem::take).unwrap_or_default();
    for (key, value) in &mut data {
        let encoded = value.text().replace(['\r', '\n'], "");
        if BASE64_STANDARD.decode(&encoded).is_err() {
            return Err(malformed(&format!("data.{key}"), "base64; plain text belongs in stringData"));
        }
        *value = encoded.into();
    }
    for (key, value) in string_map(secret, "stringData", "stringData")?.into_iter().flatten() {
        data.insert(key.clone(), BASE64_STANDARD.encode(value.text()).into());
    }
    secret.retain(|key, _| key != "stringData" && key != "data");
    if !data.is_empty() {
        secret.insert("data".into(), data.into());
    }
    Ok(())
}

/// A map whose values must be strings. An empty value is the empty string, as in kubectl.
fn string_map<'a>(
    parent: &'a mut Map<String, Value>,
    key: &str,
    path: &str,
) -> Result<Option<&'a mut Map<String, Value>>, Problem> {
    let map = match parent.get_mut(key) {
        None | Some(Value::Null) => return Ok(None),
        Some(Value::Object(map)) => map,
        Some(_) => return Err(malformed(path, "a map")),
    };
    for (key, value) in map.iter_mut() {
        match value {
            Value::String(_) => {}
            Value::Null => *value = "".into(),
            _ => return Err(Problem::NotAString(format!("{path}.{key}"))),
        }
    }
    Ok(Some(map))
}

fn required<'a>(value: Option<&'a Value>, field: &'static str) -> Result<&'a str, Problem> {
    match value {
        Some(Value::String(text)) if !text.is_empty() => Ok(text),
        None | Some(Value::Null | Value::String(_)) => Err(Problem::Missing(field)),
        Some(_) => Err(Problem::NotAString(field.into())),
    }
}

fn is_label(text: &str) -> bool {
    text.len() <= 253
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '.')
}

fn malformed(field: &str, expected: &'static str) -> Problem {
    Problem::Malformed { field: field.to_owned(), expected }
}
