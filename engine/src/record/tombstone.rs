//! What remains of a deleted record: the list of its operations.
//!
//! Without it, a late copy of the first call of a CREATE would look like a new resource. It is an
//! Event because the server removes those after an hour, which is longer than any call can live.

use http::StatusCode;
use jiff::Timestamp;
use serde_json::json;

use super::{Record, Store};
use crate::cluster::{Item, Path};
use crate::failure::Failure;
use crate::ownership::FIELD_MANAGER;

const OPERATIONS_ANNOTATION: &str = "cfn-eks/operations";

impl Store {
    /// The operations of the deleted record, oldest first. The last one deleted it.
    pub async fn tombstone(&self) -> Result<Vec<String>, Failure> {
        let event = match self.cluster.metadata(&self.tombstone_path()).await {
            Err(error) if error.is(StatusCode::FORBIDDEN) => None,
            other => other.map_err(|error| self.about(error))?,
        };
        let operations = event.as_ref().and_then(|event| event.annotation(OPERATIONS_ANNOTATION));
        Ok(operations.into_iter().flat_map(|operations| operations.split(',')).map(Into::into).collect())
    }

    /// A cluster that refuses Events, as some do under load, must not hold up a delete.
    pub(super) async fn leave_tombstone(&self, record: &Record) {
        let (namespace, name) = (&self.key.state_namespace, self.key.secret_name());
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": name, "annotations": {OPERATIONS_ANNOTATION: record.operations().join(",")}},
            "involvedObject": {"apiVersion": "v1", "kind": "Secret", "namespace": namespace, "name": name},
            "type": "Normal",
            "reason": "Deleted",
            "message": format!("Deleted {}", record.owner.describe(&self.key.name)),
            "source": {"component": FIELD_MANAGER},
            "lastTimestamp": format!("{:.0}", Timestamp::now()),
        });
        self.cluster.apply::<Item>(self.tombstone_path(), FIELD_MANAGER, event).await.ok();
    }

    fn tombstone_path(&self) -> Path {
        Path::core(&self.key.state_namespace, "events").join(&self.key.secret_name())
    }
}
