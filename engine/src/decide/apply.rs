//! What to do about an object that a revision wants.

use super::lapse::Lapse;
use super::remove;
use super::situation::Situation;
use super::write::Write;
use crate::base::{Blocker, Failure, FailureKind, Object};
use crate::model::{Entry, Metadata, Mode};

#[derive(Debug)]
pub(crate) enum Application<'a> {
    /// It has run and been cleaned up. Creating it would run it again.
    JobHasRun,
    /// The object of this name is being deleted.
    AwaitDeletion(Blocker),
    /// The revision's own CRD defines its kind, and discovery lags behind.
    AwaitKind(Failure),
    Write(Box<Write<'a>>),
    /// A rollback goes on without it, so that the stack does not stick in UPDATE_ROLLBACK_FAILED.
    LeaveAsItIs(Failure),
    Refuse(Failure),
}

pub(crate) fn apply<'a>(
    situation: &Situation,
    entry: &Entry,
    object: &'a Object,
    live: Option<Metadata>,
) -> Application<'a> {
    let comes_back = || situation.mode == Mode::Rollback && !entry.untouched && object.is_suspended_job();
    match &live {
        None if entry.is_finished_job() && !comes_back() => return Application::JobHasRun,
        Some(live) if live.is_terminating() => {
            let deletion = live.pending_deletion(&entry.id);
            return match situation.gives_up_after(Lapse::Long) {
                true => Application::LeaveAsItIs(deletion.into()),
                false => Application::AwaitDeletion(deletion),
            };
        }
        _ => {}
    }
    let is_own_kind =
        || situation.objects.iter().any(|other| other.id.defined_group() == Some(&entry.id.group));
    match (situation.claim(object, live.as_ref()), situation.kinds.exact(&entry.id, &entry.version)) {
        (Ok(claim), Ok(kind)) => {
            let mut write = Write::new(object, kind, live, claim, &situation.autoscalers);
            write.earlier = situation.earlier.get(&entry.id).cloned();
            write.undoes_sparing =
                write.live.as_ref().is_some_and(|live| remove::undoes_sparing(situation, entry, live));
            // The successor of a StatefulSet keeps the count that an autoscaler gave it.
            write.is_autoscaled |= entry.predecessor.as_deref().is_some_and(|predecessor| {
                situation.autoscalers.scale(&entry.id, &write.kind, &Metadata::of(predecessor))
            });
            Application::Write(write.into())
        }
        (Ok(_), Err(failure)) if failure.kind == FailureKind::Missing && is_own_kind() => {
            Application::AwaitKind(failure)
        }
        (Err(failure), _) | (_, Err(failure)) if situation.mode == Mode::Rollback => {
            Application::LeaveAsItIs(failure)
        }
        (Err(failure), _) | (_, Err(failure)) => Application::Refuse(failure),
    }
}

#[cfg(test)]
mod tests {
    use Mode::*;

    use super::*;
    use crate::decide::samples::*;

    #[test]
    fn an_object_is_written_only_if_it_is_absent_or_may_be_ours() {
        let (secret, job) = (object("v1 Secret"), object("batch/v1 Job"));
        let adopting = annotated("v1 Secret", "cfn-eks/on-existing: adopt");
        let (mine, foreign) = (Some(live(&[MINE])), Some(live(&[])));
        for (about, mode, object, settled, live, expected) in [
            ("absent", Create, &secret, false, None, "Write"),
            ("deleted by hand", Update, &secret, true, None, "Write"),
            ("ours", Update, &secret, true, mine.clone(), "Write"),
            ("foreign", Create, &secret, false, foreign.clone(), "Refuse"),
            ("foreign", Update, &secret, true, foreign.clone(), "Refuse"),
            ("foreign", Rollback, &secret, true, foreign.clone(), "LeaveAsItIs"),
            ("foreign, with adopt", Create, &adopting, false, foreign.clone(), "Write"),
            ("ours, and going", Update, &secret, true, mine.clone().map(terminating), "AwaitDeletion"),
            ("foreign, and going", Create, &secret, false, foreign.clone().map(terminating), "AwaitDeletion"),
            ("a new Job", Update, &job, false, None, "Write"),
            ("a Job that was cleaned up", Update, &job, true, None, "JobHasRun"),
            ("a Job that is still there", Update, &job, true, mine.clone(), "Write"),
        ] {
            let situation = situation(mode, std::slice::from_ref(object));
            let verdict = apply(&situation, &Entry { settled, ..entry(object) }, object, live);
            assert_eq!(variant(&verdict), expected, "{mode:?}: {about}");
        }
    }

    #[test]
    fn a_kind_that_is_not_served_is_awaited_only_if_the_revision_defines_it() {
        let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.unserved.example}}";
        let objects = [object("unserved.example/v1 Widget"), read(crd)];
        for (mode, objects, expected) in [
            (Update, &objects[..], "AwaitKind"),
            (Rollback, &objects[..], "AwaitKind"),
            (Update, &objects[..1], "Refuse"),
            (Rollback, &objects[..1], "LeaveAsItIs"),
        ] {
            let verdict = apply(&situation(mode, objects), &entry(&objects[0]), &objects[0], None);
            assert_eq!(variant(&verdict), expected, "{mode:?} with {} objects", objects.len());
        }
    }
}
