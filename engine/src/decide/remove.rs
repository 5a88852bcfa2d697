//! What becomes of an object when a resource lets go of it.
//!
//! We delete only what our inventory lists and our mark still claims.

use super::ownership;
use super::situation::Situation;
use crate::base::{CLAIM, CRD, NAMESPACE, annotations};
use crate::model::{Adoption, Entry, Holder, Metadata, Mode, holder};

const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-system", "kube-public", "kube-node-lease"];

/// The reason for [`Removal::Spare`].
pub(crate) const NOT_PRUNED: &str = "it is annotated cfn-eks/prune: \"false\"";

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Removal {
    NotOurs,
    /// Others still hold it, or get it back. If our version was in force, that of the last of them comes back.
    HandOver {
        remaining: Vec<Holder>,
        restore: bool,
    },
    /// Take our mark off and leave the object, for this reason.
    Keep(&'static str),
    /// As `Keep`, because it is not to be pruned. A rollback undoes this without a trace.
    Spare,
    /// Put back the marks that it had before it was adopted.
    GiveBack(Adoption),
    /// It stays ours until the resource is deleted.
    Retain,
    /// It may yet be spared for what is in it or uses it.
    Delete,
}

pub(crate) fn remove(situation: &Situation, entry: &Entry, live: &Metadata) -> Removal {
    let Situation { me, mode, .. } = situation;
    let id = &entry.id;
    let mut remaining = holder::listed(situation.taken_up(live).as_ref().unwrap_or(live));
    let restore = remaining.last() == Some(me);
    if !remaining.contains(me) {
        return Removal::NotOurs;
    }
    remaining.retain(|holder| holder != me);
    if remaining.is_empty() && situation.is_undoing() {
        // Their own rollback may come after ours.
        let wants_it_back =
            |holder: &Holder| situation.peers.0.get(holder).is_some_and(|peer| peer.dropped.contains(id));
        remaining.extend(entry.came_from.iter().cloned().map(Holder::Manifest).filter(wants_it_back));
    }
    let is_disposable = live.annotation(annotations::ON_REMOVE) == Some("delete");
    let holds_data = matches!(id.group_kind(), NAMESPACE | CRD | CLAIM);
    // A rollback that is only guessed may be a user's revert.
    let is_pruning = *mode == Mode::Update || (*mode == Mode::Rollback && !situation.stack_rolls_back);
    if !remaining.is_empty() {
        Removal::HandOver { remaining, restore }
    } else if let Some(adoption) = entry.adoption.clone().filter(|_| entry.is_on_loan()) {
        Removal::GiveBack(adoption)
    } else if id.group_kind() == NAMESPACE && SYSTEM_NAMESPACES.contains(&id.name.as_str()) {
        Removal::Keep("the cluster needs it")
    } else if ownership::is_implicit(id, live) {
        Removal::Keep("CreateNamespace made it")
    } else if ownership::is_kept(live) {
        Removal::Keep("it is annotated keep")
    } else if (entry.inherited || live.annotation(annotations::LEFT_BY).is_some())
        && !is_disposable
        && live.annotation(annotations::WAS_IN_USE).is_none()
    {
        // Otherwise the rollback of the resource that took it back would delete it.
        Removal::Keep("it was kept before, and is not annotated delete")
    } else if is_pruning && !entry.retained && live.annotation(annotations::PRUNE) == Some("false") {
        Removal::Spare
    } else if !mode.is_delete() && holds_data && !is_disposable {
        Removal::Retain
    } else if entry.retained && *mode == (Mode::Delete { replaced: true }) {
        // The user has renamed the resource, not deleted it.
        Removal::Keep("it left the manifest before this resource was replaced")
    } else {
        Removal::Delete
    }
}

/// Whether a rollback takes back what its update has spared, which then no longer counts as kept before.
pub(crate) fn undoes_sparing(situation: &Situation, entry: &Entry, live: &Metadata) -> bool {
    situation.mode == Mode::Rollback && entry.dropped && is_spared_by(&situation.me, live)
}

pub(crate) fn is_spared_by(me: &Holder, live: &Metadata) -> bool {
    live.annotation(annotations::SPARED_BY).is_some_and(|mark| me.manifest_mark() == Some(mark))
}

/// Whether a delete is part of a rename: another resource has joined the holders of one of our objects.
pub(crate) fn is_replaced<'a>(me: &Holder, live: impl IntoIterator<Item = &'a Metadata>) -> bool {
    live.into_iter().map(holder::listed).any(|holders| holders.len() > 1 && holders.contains(me))
}

#[cfg(test)]
mod tests {
    use Removal::*;

    use super::*;
    use crate::decide::samples::*;

    const DELETE: Mode = Mode::Delete { replaced: false };
    const DISPOSABLE: (&str, &str) = (annotations::ON_REMOVE, "delete");

    #[test]
    fn only_what_is_ours_alone_and_unprotected_is_deleted() {
        let [secret, claim, namespace] =
            ["v1 Secret", "v1 PersistentVolumeClaim", "v1 Namespace"].map(|kind| entry(&object(kind)));
        let system = entry(&read("{apiVersion: v1, kind: Namespace, metadata: {name: default}}"));
        let adopted = |confirmed| Entry {
            adoption: Some(Adoption { confirmed, ..Adoption::default() }),
            ..secret.clone()
        };
        let inherited = Entry { inherited: true, ..secret.clone() };
        let retained = Entry { retained: true, ..claim.clone() };
        let (ours_last, ours_first) = (format!("{OTHER},{ME}"), format!("{ME},{OTHER}"));
        let hand_over = |restore| HandOver { remaining: vec![Holder::Manifest(OTHER.into())], restore };
        let renamed = Mode::Delete { replaced: true };
        let kept_before = || Keep("it was kept before, and is not annotated delete");
        for (mode, entry, marks, expected) in [
            (Mode::Update, &secret, &[MINE][..], Delete),
            (DELETE, &secret, &[], NotOurs),
            (DELETE, &secret, &[THEIRS], NotOurs),
            (DELETE, &secret, &[(annotations::HOLDERS, &ours_last)], hand_over(true)),
            (DELETE, &secret, &[(annotations::HOLDERS, &ours_first)], hand_over(false)),
            (DELETE, &adopted(false), &[MINE, DISPOSABLE], GiveBack(Adoption::default())),
            (DELETE, &adopted(true), &[MINE], Delete),
            (DELETE, &system, &[MINE, DISPOSABLE], Keep("the cluster needs it")),
            (DELETE, &namespace, &[MINE, (annotations::IMPLICIT, "true")], Keep("CreateNamespace made it")),
            (DELETE, &secret, &[MINE, (annotations::ON_REMOVE, "keep")], Keep("it is annotated keep")),
            (DELETE, &secret, &[MINE, (annotations::HELM_POLICY, " Keep")], Keep("it is annotated keep")),
            (DELETE, &secret, &[MINE, (annotations::LEFT_BY, "us")], kept_before()),
            (DELETE, &inherited, &[MINE], kept_before()),
            (DELETE, &inherited, &[MINE, DISPOSABLE], Delete),
            (Mode::Update, &claim, &[MINE], Retain),
            (Mode::Rollback, &namespace, &[MINE], Retain),
            (Mode::Update, &namespace, &[MINE, DISPOSABLE], Delete),
            (DELETE, &claim, &[MINE], Delete),
            (DELETE, &retained, &[MINE], Delete),
            (renamed, &retained, &[MINE], Keep("it left the manifest before this resource was replaced")),
            (renamed, &claim, &[MINE], Delete),
        ] {
            let found = remove(&situation(mode, &[]), entry, &live(marks));
            assert_eq!(found, expected, "{mode:?} {} {marks:?}", entry.id);
        }
    }

    #[test]
    fn what_has_come_from_a_peer_goes_back_if_that_has_dropped_it_and_the_stack_rolls_back() {
        let secret = Entry { came_from: vec![OTHER.into()], ..entry(&object("v1 Secret")) };
        for (mode, stack_rolls_back, dropped, expected) in [
            (Mode::Rollback, false, true, "HandOver"),
            (Mode::Rollback, true, false, "Delete"),
            (DELETE, true, true, "HandOver"),
            (DELETE, false, true, "Delete"),
            (Mode::Update, false, true, "Delete"),
        ] {
            let peers = peer("ours", Entry { dropped, ..secret.clone() }, false);
            let situation = Situation { stack_rolls_back, peers, ..situation(mode, &[]) };
            assert_eq!(variant(&remove(&situation, &secret, &live(&[MINE]))), expected, "{mode:?} {dropped}");
        }
    }

    #[test]
    fn the_mark_of_a_lost_record_counts_only_for_its_stand_in() {
        let secret = entry(&object("v1 Secret"));
        for (is_recovered, mark, expected) in [
            (true, "state/me/lost", Delete),
            (false, "state/me/lost", NotOurs),
            (true, "state/other/lost", NotOurs),
        ] {
            let situation = Situation { is_recovered, ..situation(DELETE, &[]) };
            assert_eq!(
                remove(&situation, &secret, &live(&[(annotations::HOLDERS, mark)])),
                expected,
                "{mark}"
            );
        }
    }

    #[test]
    fn a_resource_is_replaced_if_another_shares_one_of_its_objects() {
        for (holders, expected) in
            [(ME.to_owned(), false), (format!("{ME},{OTHER}"), true), (format!("third,{OTHER}"), false)]
        {
            let objects = [live(&[MINE]), live(&[(annotations::HOLDERS, &holders)])];
            assert_eq!(is_replaced(&Holder::Manifest(ME.into()), &objects), expected, "{holders}");
        }
    }

    #[test]
    fn what_is_not_to_be_pruned_is_spared_by_an_update_alone() {
        let [secret, claim] = ["v1 Secret", "v1 PersistentVolumeClaim"].map(|kind| entry(&object(kind)));
        let retained = Entry { retained: true, ..claim.clone() };
        for (mode, stack_rolls_back, entry, prune, expected) in [
            (Mode::Update, false, &secret, "false", Spare),
            (Mode::Update, false, &secret, "true", Delete),
            (Mode::Update, false, &claim, "false", Spare),
            (Mode::Update, false, &retained, "false", Retain),
            (Mode::Rollback, true, &secret, "false", Delete),
            (Mode::Rollback, false, &secret, "false", Spare),
            (DELETE, false, &secret, "false", Delete),
        ] {
            let situation = Situation { stack_rolls_back, ..situation(mode, &[]) };
            let found = remove(&situation, entry, &live(&[MINE, (annotations::PRUNE, prune)]));
            assert_eq!(found, expected, "{mode:?} {} {prune}", entry.id);
        }
    }

    #[test]
    fn only_the_rollback_of_the_update_that_has_spared_an_object_undoes_that() {
        for (mode, dropped, mark, expected) in [
            (Mode::Rollback, true, ME, true),
            (Mode::Rollback, false, ME, false),
            (Mode::Rollback, true, OTHER, false),
            (Mode::Update, true, ME, false),
        ] {
            let entry = Entry { dropped, ..entry(&object("v1 Secret")) };
            let found =
                undoes_sparing(&situation(mode, &[]), &entry, &live(&[(annotations::SPARED_BY, mark)]));
            assert_eq!(found, expected, "{mode:?} {dropped} {mark}");
        }
    }
}
