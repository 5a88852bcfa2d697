//! What is remembered of a name without a record: the operations of its deleted record, and who
//! was refused it.
//!
//! Both are Events, because the server removes those after an hour, which is longer than any call
//! can live. A cluster that refuses Events, as some do under load, holds us up only briefly.

use std::time::Duration;

use http::StatusCode;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::records::Store;
use crate::base::{Budget, Interruption, digest, keep_trying};
use crate::cluster::{Item, Path};
use crate::model::{FIELD_MANAGER, Metadata, Owner, Record};

const INSISTENCE: Duration = Duration::from_secs(5);
const OPERATIONS_ANNOTATION: &str = "cfn-eks/operations";
const DELETER_ANNOTATION: &str = "cfn-eks/deleted-by";

impl Store {
    /// The operations of the deleted record, oldest first. The last one deleted it. Without them, a
    /// late copy of the first call of a CREATE would look like a new resource.
    pub async fn tombstone(&self) -> Result<Vec<String>, Interruption> {
        let event = self.read_event(&self.key.secret_name()).await?;
        let operations = event.as_ref().and_then(|event| event.annotation(OPERATIONS_ANNOTATION));
        Ok(operations.into_iter().flat_map(|operations| operations.split(',')).map(Into::into).collect())
    }

    /// Whether the record has gone with a delete from this owner's stack, and has not been lost or forgotten.
    pub async fn was_deleted_by(&self, owner: &Owner) -> Result<bool, Interruption> {
        let event = self.read_event(&self.key.secret_name()).await?;
        Ok(event.is_some_and(|event| event.annotation(DELETER_ANNOTATION) == owner.stack_id.as_deref()))
    }

    /// Returns false if that is worth another try.
    pub async fn leave_tombstone(&self, record: &Record) -> bool {
        let mut annotations = json!({OPERATIONS_ANNOTATION: record.operations().join(",")});
        if let Some(stack_id) = record.owner.stack_id.as_deref().filter(|_| record.operation.mode.is_delete())
        {
            annotations[DELETER_ANNOTATION] = stack_id.into();
        }
        self.write_event(&self.key.secret_name(), "Deleted", &record.owner, annotations).await
    }

    /// The name is about to have a `record` again, whose loss must not pass for that delete.
    pub async fn forget_deleter(&self, record: &Record) {
        let annotations = json!({OPERATIONS_ANNOTATION: record.superseded.join(",")});
        self.write_event(&self.key.secret_name(), "Reused", &record.owner, annotations).await;
    }

    /// The DELETE that may follow a refused CREATE looks like that of an imported resource, except
    /// by who sends it.
    pub async fn forbid_delete_by(&self, owner: &Owner) {
        if let Some(name) = self.refusal_name(owner) {
            self.write_event(&name, "Refused", owner, json!({})).await;
        }
    }

    pub async fn forbids_delete_by(&self, owner: &Owner) -> Result<bool, Interruption> {
        let Some(name) = self.refusal_name(owner) else { return Ok(false) };
        Ok(self.read_event(&name).await?.is_some())
    }

    fn refusal_name(&self, owner: &Owner) -> Option<String> {
        let who = format!("{} {}", owner.stack_id.as_ref()?, owner.logical_id.as_deref().unwrap_or_default());
        Some(format!("{}.{:.12}", self.key.secret_name(), digest(who)))
    }

    async fn read_event(&self, name: &str) -> Result<Option<Metadata>, Interruption> {
        match self.cluster.metadata(&self.event_path(name)).await {
            Err(error) if error.is(StatusCode::FORBIDDEN) => Ok(None),
            other => other.map_err(|error| self.about(error)),
        }
    }

    async fn write_event(&self, name: &str, reason: &str, owner: &Owner, annotations: Value) -> bool {
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "annotations": annotations},
            "involvedObject": {"apiVersion": "v1", "kind": "Secret", "namespace": self.key.state_namespace, "name": self.key.secret_name()},
            "type": "Normal",
            "reason": reason,
            "message": format!("{reason} {}", owner.describe(&self.key.name)),
            "source": {"component": FIELD_MANAGER},
            "lastTimestamp": format!("{:.0}", Timestamp::now()),
        });
        let write = async || match self
            .cluster
            .apply::<Item>(self.event_path(name), FIELD_MANAGER, event.clone())
            .await
        {
            Err(error) if !error.is(StatusCode::FORBIDDEN) => Err(self.about(error)),
            _ => Ok(()),
        };
        keep_trying(&Budget::for_call(INSISTENCE), write).await.is_ok()
    }

    fn event_path(&self, name: &str) -> Path {
        Path::core(&self.key.state_namespace, "events").join(name)
    }
}
