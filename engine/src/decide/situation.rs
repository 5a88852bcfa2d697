//! What the verdicts on one object know besides that object.

use std::collections::HashMap;
use std::rc::Rc;

use jiff::Timestamp;

use super::autoscaling::Autoscalers;
use super::lapse::Lapse;
use super::ownership::Claim;
use super::{crds, ownership};
use crate::base::{Failure, Object, ObjectId, annotations};
use crate::model::{
    Deployment, Holder, Kinds, Metadata, Mode, OnExisting, Owner, Peer, Peers, Record, RecordKey, holder,
};

pub(crate) struct Situation<'a> {
    pub me: Holder,
    pub owner: Owner,
    pub mode: Mode,
    /// The stack is known to be rolling back.
    pub stack_rolls_back: bool,
    pub undone_since: Option<Timestamp>,
    pub lapse: Lapse,
    /// The record stands in for a lost one.
    pub is_recovered: bool,
    pub on_existing: OnExisting,
    /// All the objects of the wanted revision.
    pub objects: &'a [Object],
    pub kinds: Kinds,
    pub peers: Peers,
    pub autoscalers: Autoscalers,
    /// What we applied last to the objects that may have been restored since.
    pub earlier: HashMap<ObjectId, Rc<Object>>,
}

impl<'a> Situation<'a> {
    /// The situation of the operation in charge of `record`. No peer and no autoscaler is known yet.
    pub fn new(key: &RecordKey, record: &Record, objects: &'a [Object], kinds: Kinds) -> Self {
        Self {
            me: Holder::new(key, &record.id),
            owner: record.owner.clone(),
            mode: record.operation.mode,
            stack_rolls_back: record.operation.stack_rolls_back,
            undone_since: record.operation.undone_since,
            lapse: Lapse::default(),
            is_recovered: record.recovered,
            on_existing: record.operation.on_existing,
            objects,
            kinds,
            peers: Peers::default(),
            autoscalers: Autoscalers::default(),
            earlier: HashMap::new(),
        }
    }

    pub fn claim(&self, object: &Object, live: Option<&Metadata>) -> Result<Claim, Failure> {
        if crds::may_move_to_templates(&self.me, self.mode, live) {
            return Ok(Claim::held_by(vec![self.me.clone()]));
        }
        if let Some(claim) = live.and_then(|live| self.claim_back(&object.id, live)) {
            return Ok(claim);
        }
        let on_existing = self.on_existing.for_object(object);
        let taken_up = live.and_then(|live| self.taken_up(live));
        let mut claim = ownership::claim(
            &self.me,
            &self.owner,
            &object.id,
            taken_up.as_ref().or(live),
            &self.peers,
            on_existing,
        )?;
        if let Some(adoption) = claim.adoption.as_mut().filter(|_| claim.is_adoption) {
            adoption.overwritten = object.overwrites();
        }
        // Only the lost record knew whether it was adopted.
        if taken_up.is_some() && on_existing == OnExisting::Adopt {
            claim.adoption.get_or_insert_default().overwritten |= object.overwrites();
        }
        Ok(claim)
    }

    /// Whether the operation undoes a create or an update.
    pub fn is_undoing(&self) -> bool {
        self.mode == Mode::Rollback || self.stack_rolls_back
    }

    /// Whether a rollback stops waiting, so that it ends. One that is only guessed may be a user's revert, which must not
    /// pass for a success.
    pub fn gives_up_after(&self, lapse: Lapse) -> bool {
        self.mode == Mode::Rollback && self.stack_rolls_back && self.lapse >= lapse
    }

    /// Whether the stack that we roll back with is sure to undo what `peer` has deployed. That may come after our
    /// rollback: a stack deletes its new resources last.
    pub fn is_undone_too(&self, peer: &Peer) -> bool {
        let is_of_this_update = |deployment: Deployment| {
            !deployment.has_succeeded || self.undone_since.is_some_and(|since| deployment.started >= since)
        };
        self.gives_up_after(Lapse::Fresh)
            && peer.owner.same_stack(&self.owner)
            && peer.deployment.is_some_and(is_of_this_update)
    }

    /// The metadata with our mark in place of that of the lost record, if it has one.
    pub fn taken_up(&self, live: &Metadata) -> Option<Metadata> {
        let marks = live.annotation(annotations::HOLDERS).filter(|_| self.is_recovered)?;
        let ours = self.me.manifest_mark()?;
        let renamed: Vec<&str> =
            marks.split(',').map(|mark| if self.me.is_namesake(mark) { ours } else { mark }).collect();
        let renamed = Some(renamed.join(",")).filter(|renamed| renamed != marks)?;
        let mut live = live.clone();
        live.annotations.insert(annotations::HOLDERS.into(), renamed);
        Some(live)
    }

    /// A rollback takes back what another resource of the stack has adopted from us, or has made again after we pruned it.
    fn claim_back(&self, id: &ObjectId, live: &Metadata) -> Option<Claim> {
        let mut takers = self.peers.holding(id, live);
        takers.retain(|peer| self.mode == Mode::Rollback && peer.owner.same_stack(&self.owner));
        let mut adoptions = takers
            .iter()
            .filter_map(|peer| Some(peer.inventory.get(id)?.adoption.as_ref()?.former_holders()));
        let can_join =
            holder::listed(live).iter().chain([&self.me]).all(|holder| holder.manifest_mark().is_some());
        let is_made_again = !can_join
            && takers.iter().any(|peer| self.is_undone_too(peer) && peer.inventory[id].adoption.is_none());
        let mut holders = adoptions
            .find(|former| former.contains(&self.me))
            .or(is_made_again.then(|| vec![self.me.clone()]))?;
        holders.sort_by_key(|holder| *holder == self.me);
        Some(Claim { holders, is_adoption: true, adoption: None })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::samples::*;

    #[test]
    fn a_peer_is_undone_too_if_it_has_failed_or_has_begun_after_our_update() {
        let at = |second| Timestamp::from_second(second).unwrap();
        for (stack, stack_rolls_back, deployment, expected) in [
            ("ours", true, Some((1, false)), true),
            ("ours", true, Some((3, true)), true),
            ("ours", true, Some((1, true)), false),
            ("ours", true, None, false),
            ("ours", false, Some((3, false)), false),
            ("another", true, Some((3, false)), false),
        ] {
            let situation =
                Situation { stack_rolls_back, undone_since: Some(at(2)), ..situation(Mode::Rollback, &[]) };
            let mut peer = peer(stack, entry(&object("v1 Secret")), false).0.into_values().next().unwrap();
            peer.deployment =
                deployment.map(|(second, has_succeeded)| Deployment { started: at(second), has_succeeded });
            assert_eq!(situation.is_undone_too(&peer), expected, "{stack} {deployment:?}");
        }
    }
}
