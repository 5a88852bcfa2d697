//! Sends a patch of someone else's object, or only tries it.

use serde_json::{Value, json};

use super::client::Cluster;
use super::error::ApiError;
use super::path::Path;
use crate::decide::patch::{Patch, Restored, Trial};
use crate::model::Metadata;

/// The next state of one patch on one object.
pub(crate) struct PatchWrite {
    pub live: Value,
    /// As it must be recorded before it is written.
    pub patch: Patch,
    /// The patches of other resources on the same object.
    pub others: Vec<Patch>,
    pub body: Value,
}

impl PatchWrite {
    /// Takes what must go from its other managers, so that [`Self::send`] removes it. It changes no value.
    pub async fn seize(&mut self, cluster: &Cluster, path: Path) -> Result<(), ApiError> {
        let removals = self.patch.removals(&self.live, &self.others);
        let Some(managers) = self.patch.seizure(&self.live, &removals) else { return Ok(()) };
        let change = json!({"managedFields": managers});
        let seized =
            cluster.patch_metadata(path, &self.patch.manager, &Metadata::of(&self.live), change).await?;
        // `live` keeps its managers, who get the fields back if the server refuses an undo.
        for object in [&mut self.live, &mut self.body] {
            object["metadata"]["resourceVersion"] = seized.resource_version.as_str().into();
        }
        Ok(())
    }

    /// Applies the patch with the values that its dropped fields go back to, and returns those too.
    pub async fn send(&self, cluster: &Cluster, path: Path) -> Result<(Value, Vec<Restored<'_>>), ApiError> {
        let apply = async |restored: &[Restored<'_>]| {
            let mut body = self.body.clone();
            self.patch.complete(&mut body, restored, &self.live);
            cluster.apply::<Value>(path.clone(), &self.patch.manager, body).await
        };
        let mut restored = self.patch.restorations(&self.live, &self.others);
        let foundations = self.patch.foundations(&self.others);
        let mut applied = apply(&restored).await;
        if !foundations.is_empty() && applied.as_ref().is_err_and(ApiError::is_invalid) {
            restored.extend(foundations);
            applied = apply(&restored).await;
        }
        Ok((applied?, restored))
    }
}

/// Under its own manager, the fields that the patch drops would be missing, since it is not yet
/// known which they are. If the object needs one of them, it is tried on top of them.
pub(crate) async fn try_out(
    cluster: &Cluster,
    path: Path,
    manager: &str,
    body: &Value,
) -> Result<Trial, ApiError> {
    let under = async |manager: &str| {
        Ok::<_, ApiError>(Trial::new(
            manager,
            cluster.apply(path.clone().with("dryRun", "All"), manager, body.clone()).await?,
        ))
    };
    match under(manager).await {
        Err(refusal) if refusal.is_invalid() => under(&format!("{manager}-trial")).await,
        other => other,
    }
}
