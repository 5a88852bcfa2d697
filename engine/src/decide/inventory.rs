//! The inventory that is recorded before anything is written, and the objects that it cannot have.

use std::collections::HashMap;

use super::situation::Situation;
use super::{aws_auth, crds, patch};
use crate::base::{CRD, Failure, FailureKind, JOB, Object, digest};
use crate::model::{Entry, Holder, Metadata, Mode, OnExisting, holder};

/// An entry for each of `objects`, at the same position, and then the other entries that were there.
pub(crate) fn widen(inventory: &[Entry], objects: &[Object]) -> Vec<Entry> {
    let held = || inventory.iter().filter(|entry| !entry.released);
    let mut dropped: HashMap<_, _> = held().map(|entry| (&entry.id, entry)).collect();
    let mut widened: Vec<Entry> = objects
        .iter()
        .map(|object| {
            let digest = digest(object.body.get());
            let known = dropped.remove(&object.id);
            let settled = known.is_some_and(|known| known.settled && known.digest == digest);
            Entry {
                digest,
                wave: object.wave(),
                settled,
                inherited: known.is_some_and(|known| known.inherited),
                untouched: known.is_some_and(|known| known.untouched),
                dropped: known.is_some_and(|known| known.dropped),
                came_from: known.map(|known| known.came_from.clone()).unwrap_or_default(),
                adoption: known.and_then(|known| known.adoption.clone()),
                patch: known.and_then(|known| known.patch.clone()),
                restore: known.and_then(|known| known.restore.clone()),
                predecessor: known.and_then(|known| known.predecessor.clone()),
                ..Entry::new(object.id.clone(), object.version.clone())
            }
        })
        .collect();
    widened.extend(held().filter(|entry| dropped.contains_key(&entry.id)).cloned());
    widened
}

/// How a resource comes to have an object.
#[derive(Debug)]
pub(crate) enum Admission {
    /// It makes it, holds it already, or joins its holders.
    Held,
    /// It takes it from someone else.
    Adopted,
    /// It patches it, or merges into `aws-auth`.
    Partial,
}

/// Notes in the entry of a wanted object how the resource will have it.
/// Fails if it cannot have it. The entry becomes what it safely can even then, because a rollback
/// goes on.
pub(crate) fn admit(
    situation: &Situation,
    entry: &mut Entry,
    object: &Object,
    live: Option<&Metadata>,
) -> Result<Admission, Failure> {
    // What is being deleted is no one's for long.
    let live = live.filter(|live| !live.is_terminating());
    let is_patch = !entry.id.is_aws_auth() && situation.on_existing.for_object(object) == OnExisting::Patch;
    let restore = object.restore().map(Box::new);
    if restore.is_some() && !is_patch {
        return Err(invalid(entry, "is annotated cfn-eks/restore, but is not patched")
            .advise("Take the annotation off, or set OnExisting to Patch. aws-auth is always merged."));
    }
    if entry.id.is_aws_auth() {
        aws_auth::check(&object.body()).map_err(|failure| failure.within(&entry.id.to_string()))?;
        return Ok(Admission::Partial);
    }
    if is_patch {
        entry.restore = restore;
        return admit_patch(&situation.me, entry, live).map(|()| Admission::Partial);
    }
    // A rollback would apply a part of the object as the whole.
    if entry.patch.is_some() && live.is_some_and(|live| live.annotation(&situation.me.patch_mark()).is_some())
    {
        return Err(invalid(entry, "is patched by this resource")
            .advise("First deploy the manifest without it, which undoes the patch."));
    }
    (entry.patch, entry.restore) = (None, None);
    let claim = situation.claim(object, live)?;
    if situation.mode != Mode::Rollback
        && live.is_some_and(|live| !holder::listed(live).contains(&situation.me))
    {
        let others = claim.holders.iter().filter(|holder| **holder != situation.me);
        entry.came_from = others.filter_map(Holder::manifest_mark).map(String::from).collect();
    }
    entry.adoption = claim.adoption.or(entry.adoption.take());
    Ok(if claim.is_adoption { Admission::Adopted } else { Admission::Held })
}

fn admit_patch(me: &Holder, entry: &mut Entry, live: Option<&Metadata>) -> Result<(), Failure> {
    if matches!(me, Holder::Release(_)) {
        return Err(
            invalid(entry, "cannot be patched by a release").advise("Patch it from an AWS::EKS::Manifest.")
        );
    }
    entry.patch.get_or_insert_default();
    match live {
        None => Err(patch::nothing_to_patch(&entry.id)),
        Some(live) if holder::listed(live).contains(me) => {
            Err(invalid(entry, "is this resource's own, so it cannot be patched")
                .advise("To hold some objects and patch others, annotate those cfn-eks/on-existing: patch."))
        }
        Some(_) => Ok(()),
    }
}

/// A Job has run if its revision once succeeded, or if it ran before a rename. `is_installed` is false
/// for a release that someone has uninstalled, whose Jobs must run again.
pub(crate) fn job_has_run(situation: &Situation, entry: &Entry, is_installed: bool) -> bool {
    entry.id.group_kind() == JOB
        && ((situation.mode == Mode::Rollback && is_installed)
            || situation.peers.have_settled(&situation.owner, entry))
}

/// Whether an object that is new to a release's inventory has come from a `crds` folder, or was kept by an
/// earlier release of its name. Helm's mark does not tell that release from this one.
pub(crate) fn is_inherited(situation: &Situation, entry: &Entry, live: Option<&Metadata>) -> bool {
    let Some(live) = live.filter(|live| !live.is_terminating()) else { return false };
    // A CRD leaves the inventory only for a `crds` folder, so that is where a rollback takes it back from.
    let was_kept =
        entry.adoption.is_none() && (situation.mode != Mode::Rollback || entry.id.group_kind() == CRD);
    matches!(situation.me, Holder::Release(_)) && (was_kept || crds::is_from_folder_of(&situation.me, live))
}

fn invalid(entry: &Entry, predicate: &str) -> Failure {
    Failure::new(FailureKind::Invalid, format!("{} {predicate}", entry.id))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::decide::samples::*;
    use crate::model::{OnExisting::*, ReleaseName};

    #[test]
    fn an_object_is_held_adopted_or_patched_and_never_goes_between_whole_and_part() {
        let object = object("v1 Secret");
        let patched = live(&[("cfn-eks/patch-created", ME)]);
        for (on_existing, was_patch, live, expected) in [
            (Fail, false, None, "Held"),
            (Fail, false, Some(live(&[MINE])), "Held"),
            (Fail, false, Some(terminating(live(&[]))), "Held"),
            (Fail, false, Some(live(&[])), "belongs to someone else"),
            (Adopt, false, Some(live(&[])), "Adopted"),
            (Adopt, false, Some(live(&[MINE])), "Held"),
            (Patch, false, Some(live(&[])), "Partial"),
            (Patch, false, None, "a patch creates nothing"),
            (Patch, false, Some(live(&[MINE])), "so it cannot be patched"),
            (Adopt, true, Some(patched), "is patched by this resource"),
            (Fail, true, None, "Held"),
        ] {
            let situation = Situation { on_existing, ..situation(Mode::Update, &[]) };
            let mut entry = Entry { patch: was_patch.then(Vec::new), ..entry(&object) };
            let found = match admit(&situation, &mut entry, &object, live.as_ref()) {
                Err(refusal) => refusal.cause,
                Ok(admission) => {
                    assert_eq!(entry.is_partial(), matches!(admission, Admission::Partial));
                    assert_eq!(entry.is_on_loan(), matches!(admission, Admission::Adopted));
                    variant(&admission)
                }
            };
            assert!(found.ends_with(expected), "{on_existing:?}, was a patch: {was_patch}: {found}");
        }
    }

    #[test]
    fn a_job_has_run_in_a_rollback_or_before_a_rename() {
        let job = Entry { digest: "same".into(), ..entry(&object("batch/v1 Job")) };
        let ran = |stack, digest: &str| {
            peer(stack, Entry { settled: true, digest: digest.into(), ..job.clone() }, false)
        };
        for (mode, is_installed, peers, expected) in [
            (Mode::Rollback, true, Default::default(), true),
            (Mode::Rollback, false, Default::default(), false),
            (Mode::Update, true, Default::default(), false),
            (Mode::Create, true, ran("ours", "same"), true),
            (Mode::Create, true, ran("ours", "changed"), false),
            (Mode::Create, true, ran("theirs", "same"), false),
        ] {
            let situation = Situation { peers, ..situation(mode, &[]) };
            assert_eq!(job_has_run(&situation, &job, is_installed), expected, "{mode:?} {is_installed}");
        }
    }

    #[test]
    fn only_a_release_inherits_and_only_what_is_there_to_stay() {
        let release = Holder::Release(ReleaseName { namespace: "shop".into(), name: "web".into() });
        for (me, mode, live, expected) in [
            (&release, Mode::Create, Some(live(&[])), true),
            (&release, Mode::Create, None, false),
            (&release, Mode::Create, Some(terminating(live(&[]))), false),
            (&release, Mode::Rollback, Some(live(&[])), false),
            (&Holder::Manifest(ME.into()), Mode::Create, Some(live(&[])), false),
        ] {
            let situation = Situation { me: me.clone(), ..situation(mode, &[]) };
            let found = is_inherited(&situation, &entry(&object("v1 Secret")), live.as_ref());
            assert_eq!(found, expected, "{me} {mode:?} {live:?}");
        }
    }
}
