//! Finds a call's operation in the record, or has it planned and puts it there before any object is written.

use super::ledger::Ledger;
use super::operation::Operation;
use super::{crds, obstacles, rehearsal};
use crate::base::Interruption;
use crate::decide;
use crate::decide::revision::RevisionSource;
use crate::decide::standing;
use crate::decide::standing::Standing;
use crate::model::{Call, Holder, Record};
use crate::planning::draft::{Draft, Planned, Prerequisite};
use crate::planning::planner::Planner;
use crate::planning::wanted::Wanted;
use crate::store::Store;

/// What a call finds when it begins.
pub enum Opening {
    /// The operation is in the record, and has the name.
    Recorded(Box<Operation>),
    /// This very operation has deleted the resource.
    Deleted,
}

pub(crate) async fn begin(store: &Store, call: &Call, wanted: Wanted<'_>) -> Result<Opening, Interruption> {
    let mut planner = Planner::new(store, call, wanted);
    let operation = loop {
        match planner.plan().await? {
            Planned::Resume(stored) => break Operation::resumed(Ledger::new(store, *stored)),
            Planned::AlreadyDeleted => return Ok(Opening::Deleted),
            Planned::NameTaken(failure) => {
                store.forbid_delete_by(&call.owner).await;
                return Err(failure.into());
            }
            Planned::Blocked(interruption) => return Err(interruption),
            Planned::First(prerequisite) => {
                perform(store, call, &prerequisite).await?;
                planner.performed(&prerequisite);
            }
            Planned::Ready(draft) => break commit(store, *draft).await?,
        }
    };
    Ok(Opening::Recorded(operation.into()))
}

/// Claims the name for a create that has not been planned yet. Returns false if it is not to be had.
pub(crate) async fn reserve(store: &Store, call: &Call, cluster_name: &str) -> Result<bool, Interruption> {
    if let Some(stored) = store.load().await? {
        return Ok(standing::is_claimed(call, &stored.record));
    }
    let Standing::New { earlier } = decide::standing(call, None, store.tombstone().await?) else {
        return Ok(false);
    };
    Ledger::open(store, None, standing::reservation(call, cluster_name, earlier), None).await?;
    Ok(true)
}

async fn perform(store: &Store, call: &Call, prerequisite: &Prerequisite) -> Result<(), Interruption> {
    match prerequisite {
        Prerequisite::NoteAdoption => store.forbid_delete_by(&call.owner).await,
        Prerequisite::RecordImport(record, revision) => {
            let reservation = store.load().await?.filter(|stored| stored.record.reserved_for.is_some());
            Ledger::open(store, reservation.as_ref(), Record::clone(record), Some(revision)).await?;
        }
        Prerequisite::CreateRestartKey => store.create_restart_key().await?,
        Prerequisite::CreateCrds(absent) => {
            // A release is its own holder whatever its record is.
            crds::create(&store.cluster, &Holder::new(&store.key, ""), absent).await?;
        }
    }
    Ok(())
}

/// Of two calls that have got this far, only the one whose write wins applies its render.
async fn commit(store: &Store, mut draft: Draft) -> Result<Operation, Interruption> {
    if let Some(objection) = draft.objections.first() {
        return Err(objection.clone().into());
    }
    obstacles::clear(store, &mut draft).await?;
    rehearsal::before_the_record(store, &mut draft).await;
    let Draft { base, retained, record, revision, source, observed, .. } = draft;
    if let Some(retained) = retained
        && !(store.is_current(&retained).await? && store.erase(&retained).await?)
    {
        return Err(Interruption::RecordChanged);
    }
    if base.is_none() && !record.superseded.is_empty() {
        store.forget_deleter(&record).await;
    }
    let added = revision.as_ref().filter(|_| !matches!(source, RevisionSource::Restore(_)));
    match Ledger::open(store, base.as_ref(), record.clone(), added).await {
        Ok(ledger) => Ok(Operation::begun(ledger, revision, observed)),
        Err(trouble) => {
            obstacles::disarm(store, &record, &revision.unwrap_or_default(), &trouble).await;
            Err(trouble)
        }
    }
}
