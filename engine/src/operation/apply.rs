//! The steps that dry-run and apply objects.

use std::rc::Rc;

use http::StatusCode;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Operation;
use crate::annotations;
use crate::cluster::{ApiError, ApiKind, Cluster, Item, Metadata, Path};
use crate::failure::{Failure, FailureKind};
use crate::object::{JOB, Object};
use crate::ownership::{self, FIELD_MANAGER, Holder};
use crate::record::{Entry, Task};

/// Server-side apply has no "only if absent". But it ignores the resourceVersion when it creates,
/// and no object that exists has this one.
const ONLY_IF_ABSENT: &str = "1";

/// One object to write, on condition that it is still as it was seen.
pub(super) struct Write<'a> {
    pub object: &'a Object,
    pub kind: Rc<ApiKind>,
    pub live: Option<Metadata>,
    pub holders: Vec<Holder>,
}

enum Applied {
    Unchanged,
    WouldChange,
    Written { uid: String },
}

impl Operation {
    pub(super) async fn apply(
        &mut self,
        step: usize,
        task: Task,
        batch: &[(usize, Entry)],
    ) -> Result<(), Failure> {
        let (cluster, objects) = (&self.store.cluster.clone(), Rc::clone(&self.objects));
        let kinds = cluster.kinds(batch.iter().map(|(_, entry)| entry.identity())).await?;
        let unseen = || batch.iter().filter(|(place, _)| !self.seen.contains_key(place));
        let mut observed =
            cluster.observe(&kinds, unseen().map(|(place, entry)| (*place, entry.identity()))).await?;
        let live: Vec<Option<Metadata>> = batch
            .iter()
            .map(|(place, _)| self.seen.remove(place).unwrap_or_else(|| observed.remove(place)))
            .collect();
        let me = self.holder();
        let peers = super::peers::load(cluster, live.iter().flatten(), Some(&me)).await?;

        let (mut writes, mut terminating) = (Vec::new(), None);
        for ((place, entry), live) in batch.iter().zip(live) {
            let Some(object) = objects.get(*place) else { continue };
            if live.is_none() && entry.settled && entry.id.group_kind() == JOB {
                // It has run and been cleaned up. Creating it would run it again.
                self.skip(step, *place);
            } else if let Some(live) = live.as_ref().filter(|live| live.is_terminating()) {
                terminating = Some(super::remove::still_there(&entry.id, live));
            } else {
                let holders =
                    ownership::claim(&me, &self.stored.record.owner, &entry.id, live.as_ref(), &peers)?;
                writes.push((
                    *place,
                    Write { object, kind: kinds.exact(&entry.id, &entry.version)?, live, holders },
                ));
            }
        }

        self.confirm().await?;
        let implicit_namespace = self.stored.record.operation.implicit_namespace.clone();
        let request = async |(_, write): &(usize, Write)| {
            let mut result = write.perform(cluster, task).await;
            if let Some(missing) = result.as_ref().err().and_then(ApiError::missing_namespace)
                && Some(missing) == implicit_namespace.as_deref()
            {
                create_namespace(cluster, missing).await?;
                result = write.perform(cluster, task).await;
            }
            result.map_err(|error| error.about_writing(&write.object.id))
        };
        let result = self
            .each(&writes, request, |this, (place, write), answer| {
                this.record_write(step, *place, write, answer)
            })
            .await;
        // A Job may finish and vanish before a resumed call could see that it was created.
        if self.created.iter().any(|(entry, _)| entry.id.group_kind() == JOB) {
            self.save(self.stored.record.clone()).await?;
        }
        result.and(terminating.map_or(Ok(()), Err))
    }

    fn record_write(
        &mut self,
        step: usize,
        place: usize,
        write: &Write,
        answer: Result<Applied, Failure>,
    ) -> Result<(), Failure> {
        match answer {
            Ok(Applied::Unchanged) => self.skip(step, place),
            Ok(Applied::WouldChange) => drop(self.seen.insert(place, write.live.clone())),
            Ok(Applied::Written { uid }) if write.live.is_none() => {
                self.created.extend(self.stored.record.inventory.get(place).map(|entry| (entry.clone(), uid)))
            }
            Ok(Applied::Written { .. }) => {}
            // Failing would leave the stack in UPDATE_ROLLBACK_FAILED over something, such as a
            // grown volume, that no retry can undo.
            Err(failure)
                if failure.kind == FailureKind::Invalid
                    && self.stored.record.operation.restoring
                    && write.live.is_some() =>
            {
                self.note(format!("Could not roll back {}", failure.cause));
                self.skip(step, place);
            }
            Err(failure) => return Err(failure),
        }
        self.done(step, place);
        Ok(())
    }

    /// The object needs no write. An apply step always follows its dry run.
    fn skip(&mut self, step: usize, place: usize) {
        self.done(step, place);
        if self.stored.record.operation.plan.get(step).is_some_and(|step| step.task == Task::DryRun) {
            self.done(step + 1, place);
        }
    }
}

impl Write<'_> {
    async fn perform(&self, cluster: &Cluster, task: Task) -> Result<Applied, ApiError> {
        if task != Task::DryRun {
            return Ok(Applied::Written { uid: self.write(cluster).await?.uid });
        }
        let result: Value = self.send(cluster, self.path().with("dryRun", "All")).await?;
        // Any change shows in the managers' fields or times, except one within the same second.
        let managers = serde_json::from_str::<Metadata>(&result["metadata"].to_string())
            .map(|result| result.managed_fields);
        if self
            .live
            .as_ref()
            .zip(managers.ok())
            .is_none_or(|(live, managers)| live.managed_fields != managers)
        {
            return Ok(Applied::WouldChange);
        }
        let live: Option<Value> = cluster.get(&self.path()).await?;
        Ok(if live == Some(result) { Applied::Unchanged } else { Applied::WouldChange })
    }

    pub async fn write(&self, cluster: &Cluster) -> Result<Metadata, ApiError> {
        Ok(self.send::<Item>(cluster, self.path()).await?.metadata)
    }

    fn path(&self) -> Path {
        self.kind.path(&self.object.id)
    }

    async fn send<T: DeserializeOwned>(&self, cluster: &Cluster, path: Path) -> Result<T, ApiError> {
        cluster.apply(path, FIELD_MANAGER, self.body()).await
    }

    fn body(&self) -> Value {
        let mut body = self.object.body();
        let Some(Value::Object(metadata)) = body.get_mut("metadata") else { return body };
        metadata.remove("namespace");
        let version = self.live.as_ref().map_or(ONLY_IF_ABSENT, |live| &live.resource_version);
        metadata.insert("resourceVersion".into(), version.into());
        if let Some(live) = &self.live {
            metadata.insert("uid".into(), live.uid.as_str().into());
        }
        if let Value::Object(given) = metadata.entry("annotations").or_insert(json!({})) {
            given.insert(annotations::HOLDERS.into(), ownership::mark(&self.holders).into());
        }
        body
    }
}

async fn create_namespace(cluster: &Cluster, name: &str) -> Result<(), Failure> {
    let namespace = json!({
        "apiVersion": "v1",
        "kind": "Namespace",
        "metadata": {"name": name, "annotations": {annotations::IMPLICIT: "true"}},
    });
    match cluster.create::<Item>(&Path::api("", "v1").join("namespaces"), &namespace).await {
        Err(error) if !error.is(StatusCode::CONFLICT) => Err(error.about(format_args!("Namespace {name}"))),
        _ => Ok(()),
    }
}
