//! An object's identity, and an object as a resource wants it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

use super::fields::FieldPath;
use super::{annotations, json};

/// Identifies an object. The version is no part of that: one object can be served under several.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ObjectId {
    /// Empty for the core group.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub group: String,
    /// As `Deployment`.
    pub kind: String,
    /// `None` if the kind has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    /// As in `metadata.name`.
    pub name: String,
}

pub(crate) const CRD: (&str, &str) = ("apiextensions.k8s.io", "CustomResourceDefinition");
pub(crate) const NAMESPACE: (&str, &str) = ("", "Namespace");
pub(crate) const SECRET: (&str, &str) = ("", "Secret");
pub(crate) const JOB: (&str, &str) = ("batch", "Job");
pub(crate) const STATEFUL_SET: (&str, &str) = ("apps", "StatefulSet");
pub(crate) const CLAIM: (&str, &str) = ("", "PersistentVolumeClaim");
pub(crate) const VOLUME: (&str, &str) = ("", "PersistentVolume");
pub(crate) const WEBHOOK_CONFIGURATIONS: [(&str, &str); 2] = [
    ("admissionregistration.k8s.io", "ValidatingWebhookConfiguration"),
    ("admissionregistration.k8s.io", "MutatingWebhookConfiguration"),
];
pub(crate) const POD: (&str, &str) = ("", "Pod");

impl ObjectId {
    pub(crate) fn new((group, kind): (&str, &str), namespace: Option<&str>, name: &str) -> Self {
        Self {
            group: group.into(),
            kind: kind.into(),
            namespace: namespace.map(Into::into),
            name: name.into(),
        }
    }

    /// No namespace if its kind has none, else `default` unless it names one.
    pub(crate) fn settle_in(&mut self, is_namespaced: bool, default: &str) {
        let given = self.namespace.take();
        self.namespace = is_namespaced.then(|| given.unwrap_or_else(|| default.to_owned()));
    }

    /// The pair to match on, as `("apps", "Deployment")`.
    pub fn group_kind(&self) -> (&str, &str) {
        (&self.group, &self.kind)
    }

    /// The group whose kind this CRD defines, or `None` for any other object.
    pub(crate) fn defined_group(&self) -> Option<&str> {
        self.name.split_once('.').filter(|_| self.group_kind() == CRD).map(|(_, group)| group)
    }

    pub(crate) fn is_aws_auth(&self) -> bool {
        self.group_kind() == ("", "ConfigMap")
            && self.name == "aws-auth"
            && self.namespace.as_deref() == Some("kube-system")
    }
}

/// As `Deployment shop/web` or `Namespace shop`.
impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind, self.name),
            None => write!(f, "{} {}", self.kind, self.name),
        }
    }
}

/// An object as a resource wants it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    /// Which one it is.
    pub id: ObjectId,
    /// The version of its kind, without the group.
    pub version: String,
    /// Kept as text, which takes a tenth of the memory of a tree, and shared by clones. Its namespace is the
    /// one that the user wrote; the one in `id` counts.
    #[serde(serialize_with = "write_body", deserialize_with = "read_body")]
    pub(crate) body: Arc<RawValue>,
    /// The labels, annotations and keys of a Secret that were null. `body` has the empty string there, and a patch
    /// removes them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) blanked: Vec<FieldPath>,
    /// What the resource's properties say about its fields.
    #[serde(default, skip_serializing_if = "FieldRules::is_default")]
    pub rules: FieldRules,
}

fn write_body<S: Serializer>(body: &RawValue, serializer: S) -> Result<S::Ok, S::Error> {
    body.serialize(serializer)
}

fn read_body<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Arc<RawValue>, D::Error> {
    Box::<RawValue>::deserialize(deserializer).map(Arc::from)
}

/// Which fields of an object's definition are not written.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct FieldRules {
    /// Those that are set at creation and then left to others, as a report of drift prints them.
    pub ignored: Vec<String>,
    /// Whether those that its kind does not have are left out, and not refused.
    pub drops_unknown: bool,
}

impl FieldRules {
    fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

impl Object {
    /// What discovery needs to find the object.
    pub(crate) fn identity(&self) -> (&ObjectId, &str) {
        (&self.id, &self.version)
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<String> {
        // Most objects have none, and need not be parsed.
        let body = self.body.get().contains(key).then(|| self.body())?;
        body["metadata"]["annotations"][key].as_str().map(String::from)
    }

    /// The reader of manifests has checked the annotation.
    pub(crate) fn wave(&self) -> i32 {
        self.annotation(annotations::WAVE).and_then(|wave| wave.parse().ok()).unwrap_or(0)
    }

    pub(crate) fn overwrites(&self) -> bool {
        self.annotation(annotations::ON_EXISTING).as_deref() == Some(annotations::OVERWRITE)
    }

    /// The reader of manifests has checked the annotation.
    pub(crate) fn restore(&self) -> Option<Value> {
        serde_json::from_str(&self.annotation(annotations::RESTORE)?).ok()
    }

    /// Whether it is a Job that runs nothing when it is created.
    pub(crate) fn is_suspended_job(&self) -> bool {
        self.id.group_kind() == JOB && self.body()["spec"]["suspend"] == true
    }

    /// Whether it is annotated as a Helm hook.
    pub fn is_hook(&self) -> bool {
        self.annotation(annotations::HELM_HOOK).is_some()
    }

    /// Its size in bytes of JSON.
    pub fn size(&self) -> usize {
        self.body.get().len()
    }

    /// About the bytes that its text and its tree take together.
    pub(crate) fn memory_when_parsed(&self) -> usize {
        let beside_text = |byte| match byte {
            b'{' => 640,
            b',' | b'[' => 64,
            _ => 0,
        };
        2 * self.size() + self.body.get().bytes().map(beside_text).sum::<usize>()
    }

    /// Parses the whole definition, anew each time.
    pub fn body(&self) -> Value {
        // A RawValue is valid JSON, and the manifest reader has limited its depth.
        json::parse(self.body.get().as_bytes()).unwrap_or_default()
    }
}

pub(crate) fn split_api_version(api_version: &str) -> (&str, &str) {
    api_version.split_once('/').unwrap_or(("", api_version))
}

pub(crate) fn join_api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

/// Without `.k8s.io`. That ending alone proves nothing: the Gateway API and volume snapshots have it too.
const BUILT_IN_GROUPS: [&str; 19] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "lifecycle",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

pub(crate) fn is_built_in(group: &str) -> bool {
    !group.contains('.')
        || group.strip_suffix(".k8s.io").is_some_and(|group| BUILT_IN_GROUPS.contains(&group))
}
