//! What a proposal would do to objects that are only in part ours.

use serde_json::Value;

use super::change::{Change, Effect};
use super::earlier::EarlierWrite;
use super::examiner::Examiner;
use crate::base::{FailureKind, FieldSet, Interruption, Object, ObjectId};
use crate::decide::{aws_auth, body, rejected};
use crate::model::{Entry, Metadata};
use crate::planning::patch;

/// Stands for the manager of a patch that is not deployed yet.
const EARLIER_PATCH: &str = "cfn-eks-preview";

/// Without `wanted`, our part is undone.
pub(super) async fn change(
    examiner: &Examiner<'_>,
    entry: &Entry,
    wanted: Option<&Object>,
) -> Result<Option<Change>, Interruption> {
    let id = &entry.id;
    let result = if id.is_aws_auth() {
        merge_aws_auth(examiner, id, wanted).await
    } else {
        change_patch(examiner, entry, wanted).await
    };
    match result {
        // Something earlier in the deployment may make what is missing.
        Err(Interruption::Failed(why))
            if why.kind != FailureKind::Missing
                && rejected::may_leave_partial(examiner.situation.mode, wanted.is_none(), why.kind) =>
        {
            Ok(Some(Change::new(id, Effect::Keep, "the server refuses to undo the patch")))
        }
        other => other,
    }
}

async fn merge_aws_auth(
    examiner: &Examiner<'_>,
    id: &ObjectId,
    wanted: Option<&Object>,
) -> Result<Option<Change>, Interruption> {
    let cluster = &examiner.store.cluster;
    let kind = cluster.kind_of((id, "v1")).await?;
    let mut live = cluster.object(&kind, id).await?.unwrap_or_else(|| body::skeleton(&kind, &id.name));
    for EarlierWrite { holder, object, .. } in examiner.earlier.writes(id) {
        aws_auth::merge(&mut live, &holder.to_string(), Some(&object.body()))?;
    }
    let mut merged = live.clone();
    let kept =
        aws_auth::merge(&mut merged, &examiner.situation.me.to_string(), wanted.map(Object::body).as_ref())?;
    let note = kept.join(". ");
    Ok(match Change::between(id, Effect::Patch, live, merged) {
        Some(change) => Some(Change { note, ..change }),
        None => (!note.is_empty()).then(|| Change::new(id, Effect::Keep, note)),
    })
}

async fn change_patch(
    examiner: &Examiner<'_>,
    entry: &Entry,
    wanted: Option<&Object>,
) -> Result<Option<Change>, Interruption> {
    let store = examiner.store;
    let id = &entry.id;
    let Some(kind) = patch::kind(&store.cluster, entry, wanted).await? else { return Ok(None) };
    let Some(write) = patch::next_write(store, &examiner.situation.me, entry, &kind, wanted).await? else {
        return Ok(None);
    };
    let dry_run = kind.path(id).with("dryRun", "All");
    let (mut result, _) =
        write.send(&store.cluster, dry_run.clone()).await.map_err(|error| error.about_writing(id))?;
    // A dry run cannot take these from their managers first.
    write.patch.removals(&write.live, &write.others).iter().for_each(|path| path.remove(&mut result));
    if wanted.is_none() {
        for EarlierWrite { object, .. } in examiner.earlier.writes(id) {
            let theirs = store
                .cluster
                .apply(dry_run.clone(), EARLIER_PATCH, body::parts_of_patch(object, &write.live).0)
                .await;
            keep_fields(
                &FieldSet::applied_by(EARLIER_PATCH, &theirs.unwrap_or_default()),
                &write.live,
                &mut result,
            );
        }
    }
    let [before, after] = [&write.live, &result].map(Metadata::of);
    Ok(Change::between(id, Effect::Patch, write.live, result).map(|change| match wanted {
        Some(_) => change.overriding(&before, &after, &write.patch.manager, None),
        None => change,
    }))
}

/// What an earlier resource of the deployment sets is not undone, so it shows no change here.
fn keep_fields(fields: &FieldSet, live: &Value, result: &mut Value) {
    for path in fields.0.iter().filter(|path| !fields.has_parts_of(path)) {
        if let Some(value) = path.find(live)
            && let Some(slot) = path.make(result)
        {
            slot.clone_from(value);
        }
    }
}
