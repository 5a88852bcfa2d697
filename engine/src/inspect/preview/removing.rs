//! What would become of the whole objects that a proposal lets go of.

use std::collections::HashMap;

use super::change::{Change, Effect};
use super::examiner::Examiner;
use crate::base::{CRD, Interruption, NAMESPACE, VOLUME};
use crate::decide;
use crate::decide::remove;
use crate::decide::remove::Removal;
use crate::decide::situation::Situation;
use crate::model::{Entry, Holder, Kinds, Metadata, Mode, Task};
use crate::planning::batch::Handovers;
use crate::planning::repair;
use crate::planning::repair::Rehearsal;

pub(super) struct Removals {
    /// The verdicts by position. An object that does not exist has none.
    verdicts: HashMap<usize, Removal>,
    handovers: Handovers,
}

impl Removals {
    /// Decides on the objects as the earlier resources of the deployment will leave them.
    pub async fn decide(
        examiner @ Examiner { store, draft, .. }: &Examiner<'_>,
    ) -> Result<Self, Interruption> {
        let inventory = &draft.record.inventory;
        let leaving = examiner.entries(Task::Remove).map(|(position, entry)| (position, entry.identity()));
        let mut existing = store.cluster.observe(&examiner.situation.kinds, leaving).await?;
        existing
            .iter_mut()
            .for_each(|(position, live)| examiner.earlier.mark(&inventory[*position].id, live));

        let mut situation = Situation::new(&store.key, &draft.record, draft.objects(), Kinds::default());
        // The planner has seen today's marks, and not those that the earlier resources will leave.
        if let Mode::Delete { replaced } = &mut situation.mode {
            *replaced = remove::is_replaced(&situation.me, existing.values());
        }
        let decide = |(position, live): (&usize, _)| {
            (*position, decide::remove(&situation, &inventory[*position], live))
        };
        let verdicts: HashMap<_, _> = existing.iter().map(decide).collect();
        let removals = verdicts.iter().map(|(position, removal)| (&inventory[*position].id, removal));
        let handovers = Handovers::read(store, &draft.record, draft.objects(), removals).await?;
        Ok(Self { verdicts, handovers })
    }

    pub async fn change(
        &self,
        examiner: &Examiner<'_>,
        position: usize,
        entry: &Entry,
    ) -> Result<Option<Change>, Interruption> {
        let (effect, note) = match self.verdicts.get(&position) {
            None | Some(Removal::NotOurs | Removal::HandOver { restore: false, .. }) => return Ok(None),
            Some(Removal::HandOver { remaining, .. }) => {
                return self.handover(examiner, entry, remaining).await;
            }
            Some(Removal::Retain) if entry.retained => return Ok(None),
            Some(Removal::Retain) => (Effect::Keep, "until the resource is deleted"),
            Some(Removal::Keep(reason)) => (Effect::Keep, *reason),
            Some(Removal::Spare) => (Effect::Keep, remove::NOT_PRUNED),
            Some(Removal::GiveBack(_)) => (Effect::Keep, "it was adopted"),
            // Their occupants depend on the steps and the resources that go before.
            Some(Removal::Delete) => match entry.id.group_kind() {
                NAMESPACE => (
                    Effect::Delete,
                    "with all that is in it, unless any of that is kept or another resource's",
                ),
                CRD => (Effect::Delete, "unless objects of its kind remain"),
                VOLUME => (Effect::Delete, "unless a claim that stays uses it"),
                _ => (Effect::Delete, ""),
            },
        };
        Ok(Some(Change::new(&entry.id, effect, note)))
    }

    async fn handover(
        &self,
        examiner: &Examiner<'_>,
        Entry { id, version, .. }: &Entry,
        remaining: &[Holder],
    ) -> Result<Option<Change>, Interruption> {
        let cluster = &examiner.store.cluster;
        let Some(kind) = examiner.situation.kinds.any_version(id, version) else { return Ok(None) };
        let Some(live) = cluster.object(&kind, id).await? else { return Ok(None) };
        let Some(write) = self.handovers.write(id, Metadata::of(&live), remaining) else { return Ok(None) };
        let result = match repair::rehearse(cluster, &write).await {
            Ok(Rehearsal::Apply(result)) => result,
            Ok(Rehearsal::Replace(replacement)) => replacement.result,
            Err(error) if error.is_invalid() => return Ok(None),
            Err(error) => return Err(error.about(id)),
        };
        let note = "the version of another resource that holds it comes back".to_owned();
        Ok(Change::between(id, Effect::Update, live, result).map(|change| Change { note, ..change }))
    }
}
