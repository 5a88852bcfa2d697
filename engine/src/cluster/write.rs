//! Sends a [`Write`], or only tries it.

use http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::client::{Cluster, Item};
use super::error::ApiError;
use super::path::Path;
use crate::base::{Interruption, Manager, Object, fields};
use crate::decide::body;
use crate::decide::takeover::Takeover;
use crate::decide::write::Write;
use crate::model::{Metadata, REPLACING_FIELD_MANAGER, Unappliable};

#[derive(Clone, Copy)]
pub(crate) struct WholeOptions {
    pub is_dry_run: bool,
    pub drops_unknown: bool,
}

impl Write<'_> {
    pub fn path(&self) -> Path {
        self.kind.path(&self.object.id)
    }

    /// `result` is the answer to a dry run, and `read` the live object if that is at hand.
    pub async fn would_change(
        &self,
        cluster: &Cluster,
        result: Value,
        read: Option<Value>,
    ) -> Result<bool, ApiError> {
        // Any change shows in the managers' fields or times, except one within the same second.
        let shows = |live: &Metadata| {
            self.takeover().is_needed(live) || live.managed_fields != Metadata::of(&result).managed_fields
        };
        Ok(match read {
            _ if self.live.as_ref().is_none_or(shows) => true,
            Some(read) => read != result,
            None => cluster.get(&self.path()).await? != Some(result),
        })
    }

    pub async fn dry_run(&self, cluster: &Cluster) -> Result<Value, ApiError> {
        self.send(cluster, self.path().with("dryRun", "All"), self.live.as_ref()).await
    }

    /// An adoption must have passed a dry run, since what the server refuses must stay its owner's, untouched.
    pub async fn perform(&self, cluster: &Cluster) -> Result<Metadata, ApiError> {
        let Some(live) = self.live.as_ref().filter(|live| self.takeover().is_needed(live)) else {
            return Ok(self.send::<Item>(cluster, self.path(), self.live.as_ref()).await?.metadata);
        };
        let (taken, before) = self.take_over(cluster, live.clone()).await?;
        let result = self.send::<Item>(cluster, self.path(), Some(&taken)).await;
        // Only now could the server see which fields would go. Its owner must keep the object as it was.
        if self.claim.is_adoption && result.as_ref().is_err_and(ApiError::is_invalid) {
            let retract = async |seen: &Metadata| {
                cluster.patch_metadata(self.path(), self.manager(), seen, Takeover::retraction(&before)).await
            };
            // The first write makes the marks that it puts back ours, and the second hands them back too.
            retract(&retract(&taken).await?).await?;
        }
        Ok(result?.metadata)
    }

    /// Sends `object` in place of the live one, or as a new one, as client-side tools do.
    pub async fn send_whole(
        &self,
        cluster: &Cluster,
        object: &Value,
        options: WholeOptions,
    ) -> Result<Value, ApiError> {
        let collection = self.kind.collection(self.object.id.namespace.as_deref());
        let mut path = if self.live.is_some() { self.path() } else { collection };
        path = path.with("fieldManager", REPLACING_FIELD_MANAGER);
        path = path.with("fieldValidation", if options.drops_unknown { "Ignore" } else { "Strict" });
        if options.is_dry_run {
            path = path.with("dryRun", "All");
        }
        match self.live {
            Some(_) => cluster.replace_whole(&path, object).await,
            None => cluster.create_whole(&path, object).await,
        }
    }

    /// The live object, with managers for its fields even if it has lost them all.
    pub async fn read_with_managers(&self, cluster: &Cluster) -> Result<Option<Value>, ApiError> {
        match &self.live {
            Some(live) if live.managed_fields.is_empty() => {
                let mut object: Value =
                    match self.start_managers(cluster, self.path().with("dryRun", "All"), live).await {
                        // It no longer fits its schema, so it can only be written whole.
                        Err(error) if error.is_invalid() => return cluster.get(&self.path()).await,
                        other => other?,
                    };
                // What we have defined is known by its names in the earlier version.
                if let Some(earlier) =
                    self.earlier.as_deref().filter(|earlier| earlier.version != self.kind.version)
                    && let Ok(kind) = cluster.kind_of(earlier.identity()).await
                {
                    let old = Write { kind, ..self.clone() };
                    let mut old: Value =
                        old.start_managers(cluster, old.path().with("dryRun", "All"), live).await?;
                    object["metadata"]["managedFields"] = old["metadata"]["managedFields"].take();
                }
                Ok(Some(object))
            }
            Some(_) => {
                let mut object: Option<Value> = cluster.get(&self.path()).await?;
                if let Some((object, earlier)) = object.as_mut().zip(self.unrecorded()) {
                    let mut managers = fields::managers(object);
                    managers.extend(self.manager_after_applying(cluster, earlier).await?);
                    object["metadata"]["managedFields"] = fields::to_managed_fields(&managers);
                }
                Ok(object)
            }
            None => Ok(None),
        }
    }

    /// Only the server knows the keys of the lists in a definition. `None` if it no longer takes this one.
    async fn manager_after_applying(
        &self,
        cluster: &Cluster,
        earlier: &Object,
    ) -> Result<Option<Manager>, ApiError> {
        let mut body = Write { object: earlier, ..self.as_new() }.body(None);
        body["apiVersion"] = self.kind.api_version().into();
        match cluster.apply(self.path().with("dryRun", "All"), self.manager(), body).await {
            Ok(result) => {
                Ok(fields::managers(&result).into_iter().find(|entry| entry.is_applier(self.manager())))
            }
            Err(error) if error.is_invalid() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether the server would take the definition as new. It looks for the name last, after validation
    /// and admission.
    pub async fn try_as_new(&self, cluster: &Cluster) -> Result<(), ApiError> {
        let new = self.as_new();
        match new
            .send_whole(cluster, &new.body(None), WholeOptions { is_dry_run: true, ..self.whole_options() })
            .await
        {
            Err(error) if !error.is(StatusCode::CONFLICT) => Err(error),
            _ => Ok(()),
        }
    }

    /// Deletes the live object and makes it again. Returns the new one.
    pub async fn recreate(&self, cluster: &Cluster) -> Result<Metadata, Interruption> {
        let id = &self.object.id;
        let new = self.as_new();
        let mut body = new.body(None);
        if self.is_autoscaled
            && let Some(old) = cluster.get::<Value>(&self.path()).await.map_err(|error| error.about(id))?
            && let Some(Value::Object(spec)) = body.get_mut("spec")
        {
            spec.insert("replicas".into(), old["spec"]["replicas"].clone());
        }
        if let Some(live) = &self.live {
            cluster.delete_object(&self.kind, id, live).await?;
        }
        let created =
            match cluster.apply(self.path(), self.manager(), body::guarded(body.clone(), None)).await {
                Err(error)
                    if error.unappliable(self.object.rules.drops_unknown)
                        == Some(Unappliable::Definition) =>
                {
                    new.send_whole(cluster, &body, self.whole_options()).await
                }
                applied => applied,
            };
        Ok(Metadata::of(&created.map_err(|error| error.about_writing(id))?))
    }

    /// Those of a real write.
    pub fn whole_options(&self) -> WholeOptions {
        WholeOptions { is_dry_run: false, drops_unknown: self.object.rules.drops_unknown }
    }

    fn as_new(&self) -> Self {
        Self { live: None, ..self.clone() }
    }

    /// Also returns the object as it was, if it is being adopted.
    async fn take_over(&self, cluster: &Cluster, mut live: Metadata) -> Result<(Metadata, Value), ApiError> {
        if live.managed_fields.is_empty() {
            live = self.start_managers::<Item>(cluster, self.path(), &live).await?.metadata;
        }
        let before = if self.claim.is_adoption { cluster.get(&self.path()).await? } else { None };
        let taken =
            cluster.patch_metadata(self.path(), self.manager(), &live, self.takeover().change(&live)).await?;
        Ok((taken, before.unwrap_or_default()))
    }

    /// The server starts its account of an object's fields with the first apply.
    async fn start_managers<T: DeserializeOwned>(
        &self,
        cluster: &Cluster,
        path: Path,
        live: &Metadata,
    ) -> Result<T, ApiError> {
        cluster
            .apply(path, self.manager(), body::guarded(body::skeleton(&self.kind, &live.name), Some(live)))
            .await
    }

    async fn send<T: DeserializeOwned>(
        &self,
        cluster: &Cluster,
        path: Path,
        live: Option<&Metadata>,
    ) -> Result<T, ApiError> {
        let object = if self.needs_live_object() { cluster.get(&self.path()).await? } else { None };
        let body = body::guarded(self.body(object.as_ref()), live);
        drop(object);
        cluster.apply(path, self.manager(), body).await
    }
}
