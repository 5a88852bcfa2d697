//! Finds the claims that must grow when a StatefulSet is recreated, and proves that they can.

use serde_json::{Value, json};

use crate::base::{CLAIM, Failure, Interruption, Lenient, ObjectId, STATEFUL_SET};
use crate::cluster::{ApiError, Cluster, Path};
use crate::decide::claims;
use crate::decide::claims::ClaimChange;
use crate::decide::write::Write;
use crate::model::{FIELD_MANAGER, Metadata, Mode};

/// What recreating an object takes besides deleting and creating it.
#[derive(Default)]
pub(crate) struct Recreation {
    pub growing: Vec<Growth>,
    /// The claims that a rollback leaves larger than their template.
    pub staying: Vec<ObjectId>,
    /// The live StatefulSet, if its pods are to keep running.
    pub predecessor: Option<Box<Value>>,
}

pub(crate) struct Growth {
    pub id: ObjectId,
    pub from: Value,
    pub to: Value,
    seen: Metadata,
}

pub(super) async fn plan(
    cluster: &Cluster,
    mode: Mode,
    write: &Write<'_>,
    live: &Value,
) -> Result<Result<Recreation, Failure>, Interruption> {
    let set = &write.object.id;
    let wanted = write.definition();
    let resizes =
        if set.group_kind() == STATEFUL_SET { claims::resizes(set, &wanted, live) } else { Vec::new() };
    let mut recreation = Recreation::default();
    if resizes.is_empty() {
        return Ok(Ok(recreation));
    }
    recreation.predecessor = claims::can_keep_pods(&wanted, live).then(|| live.clone().into());

    let is_resized =
        |claim: &Metadata| resizes.iter().any(|resize| resize.is_for(&claim.name)) && !claim.is_terminating();
    for (id, claim) in read(cluster, set, is_resized).await? {
        let Some(resize) = resizes.iter().find(|resize| resize.is_for(&id.name)) else { continue };
        match resize.change(mode, &id, &claim) {
            ClaimChange::None => {}
            ClaimChange::StaysLarger => recreation.staying.push(id),
            ClaimChange::Refuse(failure) => return Ok(Err(failure.within(&set.to_string()))),
            ClaimChange::Grow => {
                let growth = Growth {
                    id,
                    from: claims::size(&claim).clone(),
                    to: resize.size.clone(),
                    seen: Metadata::of(&claim),
                };
                match growth.send(cluster, true).await {
                    Ok(()) => recreation.growing.push(growth),
                    Err(error) if error.is_invalid() => return Ok(Err(growth.refusal(set, &claim, &error))),
                    Err(error) => return Err(error.about(&growth.id)),
                }
            }
        }
    }
    Ok(Ok(recreation))
}

/// The claims that we have grown past the set's templates. An update may have ended before it came to the set itself.
pub(crate) async fn overgrown(cluster: &Cluster, write: &Write<'_>) -> Result<Vec<ObjectId>, Interruption> {
    let set = &write.object.id;
    if set.group_kind() != STATEFUL_SET {
        return Ok(Vec::new());
    }
    let is_ours = |claim: &Metadata| {
        claim.name.contains(&set.name) && claim.managers().iter().any(|entry| entry.name == FIELD_MANAGER)
    };
    let (definition, ours) = (write.definition(), read(cluster, set, is_ours).await?);
    let overgrown = ours.into_iter().filter(|(_, claim)| claims::exceeds_template(set, &definition, claim));
    Ok(overgrown.map(|(id, _)| id).collect())
}

/// Those of the claims beside a StatefulSet that `is_wanted` picks.
async fn read(
    cluster: &Cluster,
    set: &ObjectId,
    is_wanted: impl Fn(&Metadata) -> bool,
) -> Result<Vec<(ObjectId, Value)>, Interruption> {
    let found = cluster.select(&collection(set), is_wanted).await;
    let mut claims = Vec::new();
    for Metadata { name, .. } in found.map_err(|error| error.about(format_args!("the claims of {set}")))? {
        let id = ObjectId::new(CLAIM, set.namespace.as_deref(), &name);
        let claim = cluster.get(&collection(set).join(&name)).await.map_err(|error| error.about(&id))?;
        claims.extend(claim.map(|claim| (id, claim)));
    }
    Ok(claims)
}

fn collection(beside: &ObjectId) -> Path {
    Path::core(beside.namespace.as_deref().unwrap_or_default(), "persistentvolumeclaims")
}

impl Growth {
    pub async fn send(&self, cluster: &Cluster, is_dry_run: bool) -> Result<(), ApiError> {
        let path = collection(&self.id).join(&self.id.name);
        let path = if is_dry_run { path.with("dryRun", "All") } else { path };
        let patch = json!({"spec": {"resources": {"requests": {"storage": self.to}}}});
        cluster.merge_patch(path, FIELD_MANAGER, &self.seen, patch).await.map(drop)
    }

    fn refusal(&self, set: &ObjectId, claim: &Value, error: &ApiError) -> Failure {
        let (reason, remedy) = match claim["status"]["phase"].text() {
            "Bound" => (
                error.to_string(),
                "Use a StorageClass with allowVolumeExpansion, within the namespace's quota",
            ),
            _ => ("it has no volume yet".to_owned(), "Let a pod use the claim or delete the empty claim"),
        };
        Failure::new(error.kind(), format!("{set}: {} cannot grow: {reason}", self.id))
            .advise(format!("{remedy}, or keep the size. Nothing has been deleted."))
    }
}
