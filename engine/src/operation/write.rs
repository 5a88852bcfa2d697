//! One write of one object, on condition that it is still as it was seen.

use std::rc::Rc;

use http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::annotations;
use crate::cluster::{ApiError, ApiKind, Cluster, Item, Metadata, Path};
use crate::failure::Failure;
use crate::json::Lenient;
use crate::object::Object;
use crate::ownership::{self, Holder};

/// Server-side apply has no "only if absent". But it ignores the resourceVersion when it creates,
/// and no object that exists has this one.
const ONLY_IF_ABSENT: &str = "1";

pub(super) struct Write<'a> {
    pub object: &'a Object,
    pub kind: Rc<ApiKind>,
    pub live: Option<Metadata>,
    /// The last one's version is being written.
    pub holders: Vec<Holder>,
}

impl Write<'_> {
    /// A dry run, which also proves the object valid.
    pub async fn would_change(&self, cluster: &Cluster) -> Result<bool, ApiError> {
        let result: Value = self.send(cluster, self.path().with("dryRun", "All"), self.live.as_ref()).await?;
        // Any change shows in the managers' fields or times, except one within the same second.
        let managers = serde_json::from_str::<Metadata>(&result["metadata"].to_string())
            .map(|result| result.managed_fields);
        if self.has_client_side_fields()
            || self
                .live
                .as_ref()
                .zip(managers.ok())
                .is_none_or(|(live, managers)| live.managed_fields != managers)
        {
            return Ok(true);
        }
        Ok(cluster.get(&self.path()).await? != Some(result))
    }

    pub async fn perform(&self, cluster: &Cluster) -> Result<Metadata, ApiError> {
        let migrated = match self.live.as_ref().filter(|_| self.has_client_side_fields()) {
            Some(live) => Some(self.take_client_side_fields(cluster, live).await?),
            None => None,
        };
        Ok(self.send::<Item>(cluster, self.path(), migrated.as_ref().or(self.live.as_ref())).await?.metadata)
    }

    fn manager(&self) -> &'static str {
        self.holders.last().map_or(ownership::FIELD_MANAGER, Holder::field_manager)
    }

    /// Helm 3 patches under the same name, but as another manager. What it owns would stay for ever.
    fn has_client_side_fields(&self) -> bool {
        let mut managers = self.live.iter().flat_map(|live| &live.managed_fields);
        self.manager() == ownership::HELM_FIELD_MANAGER
            && managers.any(|entry| {
                entry.manager == self.manager() && entry.operation == "Update" && entry.subresource.is_empty()
            })
    }

    async fn take_client_side_fields(
        &self,
        cluster: &Cluster,
        live: &Metadata,
    ) -> Result<Metadata, ApiError> {
        let object: Value = cluster.get(&self.path()).await?.unwrap_or_default();
        let is_ours = |entry: &Value| entry["manager"] == self.manager() && entry["subresource"].is_null();
        let (ours, mut entries): (Vec<Value>, Vec<Value>) =
            object["metadata"]["managedFields"].items().iter().cloned().partition(is_ours);
        let mut fields = json!({});
        ours.iter().for_each(|entry| unite(&mut fields, &entry["fieldsV1"]));
        let (manager, version) = (self.manager(), &object["apiVersion"]);
        entries.push(json!({"manager": manager, "operation": "Apply", "apiVersion": version, "fieldsType": "FieldsV1", "fieldsV1": fields}));
        cluster.patch_metadata(self.path(), manager, live, "managedFields", entries.into()).await
    }

    fn path(&self) -> Path {
        self.kind.path(&self.object.id)
    }

    async fn send<T: DeserializeOwned>(
        &self,
        cluster: &Cluster,
        path: Path,
        live: Option<&Metadata>,
    ) -> Result<T, ApiError> {
        let mut body = guarded(self.object, live);
        match self.holders.last() {
            Some(Holder::Release(release)) => {
                add_metadata(&mut body, "labels", json!({"app.kubernetes.io/managed-by": "Helm"}));
                let mark = json!({annotations::HELM_RELEASE_NAME: release.name, annotations::HELM_RELEASE_NAMESPACE: release.namespace});
                add_metadata(&mut body, "annotations", mark);
            }
            _ => add_metadata(
                &mut body,
                "annotations",
                json!({annotations::HOLDERS: ownership::mark(&self.holders)}),
            ),
        }
        cluster.apply(path, self.manager(), body).await
    }
}

/// The object, with the precondition that the live one is as it was seen, or is absent.
pub(super) fn guarded(object: &Object, live: Option<&Metadata>) -> Value {
    let mut body = object.body();
    if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
        metadata.remove("namespace");
        metadata.insert(
            "resourceVersion".into(),
            live.map_or(ONLY_IF_ABSENT, |live| &live.resource_version).into(),
        );
        metadata.extend(live.map(|live| ("uid".to_owned(), live.uid.as_str().into())));
    }
    body
}

/// Sets labels or annotations.
pub(super) fn add_metadata(body: &mut Value, map: &str, entries: Value) {
    if let (Some(Value::Object(metadata)), Value::Object(entries)) = (body.get_mut("metadata"), entries)
        && let Value::Object(map) = metadata.entry(map).or_insert(json!({}))
    {
        map.extend(entries);
    }
}

/// Field sets are trees of maps. An empty map is a member, and "." says so of one that has children.
fn unite(fields: &mut Value, more: &Value) {
    let (Some(fields), Some(more)) = (fields.as_object_mut(), more.as_object()) else { return };
    for (key, children) in more {
        let was_member = fields.get(key).is_some_and(|known| *known == json!({}));
        let united = fields.entry(key).or_insert(json!({}));
        unite(united, children);
        if (was_member || *children == json!({})) && *united != json!({}) {
            united["."] = json!({});
        }
    }
}

/// The namespace that `CreateNamespace` allows us to make.
pub(super) struct ImplicitNamespace {
    pub cluster: Cluster,
    pub name: Option<String>,
}

impl ImplicitNamespace {
    /// Returns whether `error` was for lack of it. Asking beforehand would cost every operation a
    /// round trip.
    pub async fn create_if_missing(&self, error: &ApiError) -> Result<bool, Failure> {
        let Some(name) = self.name.as_deref().filter(|name| error.missing_namespace() == Some(name)) else {
            return Ok(false);
        };
        let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "annotations": {annotations::IMPLICIT: "true"}}});
        match self.cluster.create::<Item>(&Path::api("", "v1").join("namespaces"), &namespace).await {
            Err(error) if !error.is(StatusCode::CONFLICT) => {
                Err(error.about(format_args!("Namespace {name}")))
            }
            _ => Ok(true),
        }
    }
}
