//! The one entry for every create, update, delete and preview, of both types.

use futures_util::FutureExt;
use futures_util::future::{join, try_join};
use jiff::Timestamp;

use super::chart::{ChartState, Rendering};
use super::draft::{Draft, Foreseen, Planned, Prerequisite};
use super::wanted::{ManifestSource, Wanted, WantedRelease};
use super::{ahead, objects, release, rollback, uninstall};
use crate::base::{Failure, FailureKind, Interruption};
use crate::decide;
use crate::decide::restarts::RestartKey;
use crate::decide::standing::{NameHolder, NameVerdict, Standing};
use crate::decide::{standing, steps};
use crate::model::{Action, Adoption, Call, Desired, History, OnExisting, Record, Rollout};
use crate::store::{Store, Stored};

const RECOVERY_NOTE: &str = "The resource's record was missing, so it has taken up its objects by their marks. One that has just left the manifest stays";

pub(crate) struct Planner<'a> {
    /// It refuses every write.
    store: Store,
    call: &'a Call,
    wanted: Wanted<'a>,
    is_preview: bool,
    chart: ChartState,
    is_adoption_noted: bool,
    is_import_assumed: bool,
    is_key_assumed: bool,
    overlooks_obstacles: bool,
}

impl<'a> Planner<'a> {
    pub fn new(store: &Store, call: &'a Call, wanted: Wanted<'a>) -> Self {
        Self {
            store: store.read_only(),
            call,
            wanted,
            is_preview: false,
            chart: ChartState::default(),
            is_adoption_noted: false,
            is_import_assumed: false,
            is_key_assumed: false,
            overlooks_obstacles: false,
        }
    }

    pub fn for_preview(store: &Store, call: &'a Call, wanted: Wanted<'a>) -> Self {
        Self { is_preview: true, ..Self::new(store, call, wanted) }
    }

    /// Plans from what the cluster says now.
    pub async fn plan(&mut self) -> Result<Planned, Interruption> {
        let (expected, namespace) = match self.wanted {
            Wanted::Manifest { expected, desired, .. } => (expected, desired.namespace.as_str()),
            _ => (&[][..], ""),
        };
        let (stored, foreseen) =
            join(self.store.load(), ahead::of_update(&self.store.cluster, expected, namespace)).await;
        let stored = stored?;
        // The objects may have been read first, so an operation that is still at work may have taken one since.
        let has_ended = stored.as_ref().is_some_and(|stored| stored.record.operation.outcome.is_some());
        let foreseen = if has_ended { foreseen } else { Foreseen::new() };
        if stored.is_none() && self.call.action == Action::Create && !self.call.recorded {
            return self.plan_beside_tombstone().await;
        }
        let tombstone = if stored.is_none() { self.store.tombstone().await? } else { Vec::new() };
        let standing = decide::standing(self.call, stored.as_ref().map(|stored| &stored.record), tombstone);
        match (standing, stored) {
            (Standing::New { earlier }, base) => self.plan_new(base, earlier, foreseen).await,
            (Standing::Resume, Some(stored)) => Ok(Planned::Resume(stored.into())),
            (Standing::AlreadyDeleted, _) => Ok(Planned::AlreadyDeleted),
            (Standing::Superseded | Standing::Resume, _) => Err(Interruption::Superseded),
        }
    }

    /// The tombstone must be read after the record. But a create's plan only copies it, and need not wait for it.
    async fn plan_beside_tombstone(&mut self) -> Result<Planned, Interruption> {
        let (store, call) = (self.store.clone(), self.call);
        let earlier = async {
            match decide::standing(call, None, store.tombstone().await?) {
                Standing::New { earlier } => Ok(earlier),
                _ => Err(Interruption::Superseded),
            }
        };
        let planned = self.plan_new(None, Vec::new(), Foreseen::new()).map(Ok);
        let (earlier, mut planned) = try_join(earlier, planned).await?;
        if let Ok(Planned::Ready(draft)) = &mut planned {
            draft.record.superseded = earlier;
        }
        planned
    }

    async fn plan_new(
        &mut self,
        base: Option<Stored>,
        earlier: Vec<String>,
        foreseen: Foreseen,
    ) -> Result<Planned, Interruption> {
        let draft = match self.draft(base, earlier).await? {
            Ok(draft) => Draft { foreseen, ..draft },
            Err(taken) => return Ok(Planned::NameTaken(taken)),
        };
        match self.wanted {
            // Boxed, or the callers' futures would be nested deeper than the compiler follows.
            Wanted::Manifest { desired, source, rollout, .. } => {
                self.plan_manifest(draft, desired, source, rollout).boxed_local().await
            }
            Wanted::Release(wanted) => self.plan_release(draft, wanted).boxed_local().await,
            Wanted::Nothing => self.plan_delete(draft).boxed_local().await,
        }
    }

    /// The prerequisite has been written, so the next plan must see what it has changed.
    pub fn performed(&mut self, prerequisite: &Prerequisite) {
        match prerequisite {
            Prerequisite::NoteAdoption => self.is_adoption_noted = true,
            // The next plan finds these.
            Prerequisite::RecordImport(..) | Prerequisite::CreateRestartKey => {}
            Prerequisite::CreateCrds(crds) => self.chart.crds_created(crds),
        }
    }

    /// The next plan goes on as if the prerequisite had been written.
    pub fn assume(&mut self, prerequisite: &Prerequisite) {
        match prerequisite {
            Prerequisite::NoteAdoption => self.is_adoption_noted = true,
            Prerequisite::RecordImport(..) => self.is_import_assumed = true,
            Prerequisite::CreateRestartKey => self.is_key_assumed = true,
            Prerequisite::CreateCrds(crds) => self.chart.crds_assumed(crds),
        }
    }

    /// The next plan goes on past a name that is taken, unknown or locked.
    pub fn overlook_obstacles(&mut self) {
        self.overlooks_obstacles = true;
    }

    /// An update from a stack stands in for a lost record, and a create that adopts a retained resource starts as if
    /// that had none. The inner error says why the name is taken.
    async fn draft(
        &self,
        base: Option<Stored>,
        earlier: Vec<String>,
    ) -> Result<Result<Draft, Failure>, Interruption> {
        let Call { action, owner, .. } = self.call;
        if base.is_none() && *action == Action::Update && owner.stack_id.is_some() {
            let mut draft = Draft::new(self.call, None, earlier);
            draft.record.recovered = !self.store.was_deleted_by(owner).await?;
            return Ok(Ok(draft));
        }
        // A reservation says nothing of the objects and the release that may exist.
        let gives_way = |record: &Record| match action {
            Action::Create => standing::is_claimed(self.call, record),
            Action::Update => self.store.key.release().is_some(),
            Action::Delete => false,
        };
        if base.as_ref().is_some_and(|base| base.record.reserved_for.is_some() && gives_way(&base.record)) {
            let mut draft = Draft { retained: base, ..Draft::new(self.call, None, earlier) };
            draft.record.recovered = *action == Action::Update;
            return Ok(Ok(draft));
        }
        let on_existing = self.wanted.desired().map(|desired| desired.on_existing).unwrap_or_default();
        let may_adopt = |base: &&Stored| standing::may_be_retained(self.call, on_existing, &base.record);
        let Some(stored) = base.as_ref().filter(may_adopt).filter(|_| !self.overlooks_obstacles) else {
            return Ok(Ok(Draft::new(self.call, base, earlier)));
        };
        let name = &self.store.key.name;
        Ok(match self.store.current_owner(stored).await? {
            Ok(None) => Ok(Draft { retained: base, ..Draft::new(self.call, None, earlier) }),
            Ok(Some(owner)) => Err(standing::taken_by(name, &owner)),
            Err(why) => Err(standing::taken_by(name, &stored.record.owner).advise(format!(
                "Adopt takes it only if CloudFormation confirms that no stack has it ({why}). Import it, or run `cfn-eks forget` first."
            ))),
        })
    }

    async fn plan_manifest(
        &self,
        mut draft: Draft,
        desired: &Desired,
        source: &dyn ManifestSource,
        rollout: Rollout,
    ) -> Result<Planned, Interruption> {
        if let Some(obstacle) = self.obstacle(&draft, None) {
            return Ok(obstacle);
        }
        if draft.base.is_none() && draft.record.recovered {
            draft.record.operation.notes.insert(RECOVERY_NOTE.into());
        }
        let stored =
            objects::choose_revision(&self.store, self.call, &mut draft, desired, self.is_preview).await?;
        let key = match self.restart_key(rollout, stored.is_none()).await? {
            Ok(key) => key,
            Err(prerequisite) => return Ok(Planned::First(prerequisite)),
        };
        let mut revision = match stored {
            Some(stored) => stored,
            None => objects::of_manifest(&self.store, &mut draft, desired, source.render().await?).await?,
        };
        if let Some(key) = &key {
            objects::mark_for_restarts(&self.store, desired, &mut revision.objects, key).await?;
        }
        objects::plan_apply(&self.store, self.call, &mut draft, desired, rollout, revision).await?;
        Ok(ready(draft))
    }

    async fn plan_release(
        &mut self,
        mut draft: Draft,
        wanted: WantedRelease<'_>,
    ) -> Result<Planned, Interruption> {
        let store = &self.store;
        let desired = wanted.desired;
        let history = store.helm()?.history().await?;
        let is_unrecorded = draft.base.is_none() && history.last().is_some();
        if is_unrecorded && self.call.action == Action::Create && desired.on_existing == OnExisting::Adopt {
            if !self.is_adoption_noted {
                return Ok(Planned::First(Prerequisite::NoteAdoption));
            }
            draft.record.adoption = Some(Adoption::default());
        }
        if let Some(obstacle) = self.obstacle(&draft, Some(&history)) {
            return Ok(obstacle);
        }
        release::add_helms_objects(store, &history, &mut draft).await?;
        if is_unrecorded
            && !self.is_import_assumed
            && let Some(import) = release::import(store, self.call, &history, &draft, wanted).await?
        {
            return Ok(Planned::First(import));
        }

        let state = decide::release::state(&history, draft.record.release.as_ref());
        let stored = objects::choose_revision(store, self.call, &mut draft, desired, self.is_preview).await?;
        let key = match self.restart_key(wanted.rollout, stored.is_none()).await? {
            Ok(key) => key,
            Err(prerequisite) => return Ok(Planned::First(prerequisite)),
        };
        let mut revision = match stored {
            Some(stored) => stored,
            None => match self.chart.render(store, &mut draft, wanted, state.upgrade_from()).await? {
                Rendering::Done(revision) => *revision,
                Rendering::NeedsCrds(absent) => return Ok(Planned::First(Prerequisite::CreateCrds(absent))),
            },
        };
        if let Some(key) = &key {
            objects::mark_for_restarts(store, desired, &mut revision.objects, key).await?;
        }
        let event = release::event(state, &history, &mut draft);
        objects::plan_apply(store, self.call, &mut draft, desired, wanted.rollout, revision).await?;
        if let Some(event) = event {
            release::add_helm_steps(store, event, wanted.rollout, &mut draft).await?;
        }
        Ok(ready(draft))
    }

    /// The key to mark the workloads with, if they are to be marked, or else what must come first. Stored ones are marked
    /// already.
    async fn restart_key(
        &self,
        rollout: Rollout,
        renders: bool,
    ) -> Result<Result<Option<RestartKey>, Prerequisite>, Interruption> {
        if !(rollout.restarts_on_change && renders) {
            return Ok(Ok(None));
        }
        let key = self.store.restart_key().await?.or(self.is_key_assumed.then_some(RestartKey::NotYet));
        Ok(key.map(Some).ok_or(Prerequisite::CreateRestartKey))
    }

    async fn plan_delete(&self, mut draft: Draft) -> Result<Planned, Interruption> {
        let store = &self.store;
        let is_owner = draft.base_record().is_some_and(|base| base.owner == self.call.owner);
        if !is_owner && store.forbids_delete_by(&self.call.owner).await? {
            let cause = format!("{} was refused to this resource, so it is left alone", store.key.name);
            return Ok(Planned::Blocked(Failure::new(FailureKind::NotFound, cause).into()));
        }
        if draft.base_record().is_some_and(|base| base.reserved_for.is_some()) {
            // A release of this name is someone else's, also for a second try at this delete.
            draft.record.reserved_for = draft.base_record().and_then(|base| base.reserved_for.clone());
            return Ok(ready(draft));
        }
        if self.call.owner.stack_id.is_some() {
            // Stack refactoring may have moved it. What it keeps is left to the stack that has it now.
            draft.record.owner = self.call.owner.clone();
        }
        if draft.record.adoption.as_ref().is_some_and(|adoption| !adoption.confirmed) {
            uninstall::plan_letting_go(store, &mut draft);
            return Ok(ready(draft));
        }
        let history = match store.key.release() {
            Some(_) => Some(store.helm()?.history().await?),
            None => None,
        };
        if let Some(obstacle) = self.obstacle(&draft, history.as_ref()) {
            return Ok(obstacle);
        }
        rollback::settle_delete(store, self.call, &mut draft).await;
        let reads_ahead = !self.is_preview;
        match history {
            Some(history) => uninstall::plan(store, &history, &mut draft, reads_ahead).await?,
            None => {
                objects::plan_removal(&mut draft.record);
                objects::note_replacement(store, &mut draft.record).await?;
                if reads_ahead {
                    draft.observed = ahead::of_delete(store, &draft.record).await;
                }
            }
        }
        Ok(ready(draft))
    }

    /// What stops the operation before anything is rendered. A manifest has no `history`.
    fn obstacle(&self, draft: &Draft, history: Option<&History>) -> Option<Planned> {
        if self.overlooks_obstacles {
            return None;
        }
        let holder = match (draft.base_record(), history.and_then(History::last)) {
            (Some(record), _) => NameHolder::Resource(record),
            (None, Some(_)) => NameHolder::OtherTool { is_being_adopted: draft.record.adoption.is_some() },
            (None, None) if draft.record.recovered => NameHolder::Lost,
            (None, None) => NameHolder::Nobody,
        };
        match standing::name_verdict(self.call, &self.store.key.name, holder) {
            NameVerdict::Taken(failure) => Some(Planned::NameTaken(failure)),
            NameVerdict::NotFound => Some(Planned::Blocked(self.store.not_found().into())),
            NameVerdict::Granted => {
                let lock = decide::release::lock(
                    history?,
                    Timestamp::now(),
                    draft.record.operation.timeout_seconds,
                )?;
                Some(Planned::Blocked(lock.into()))
            }
        }
    }
}

/// The probes go in last, because their step is set among all the others.
fn ready(mut draft: Draft) -> Planned {
    let operation = &mut draft.record.operation;
    steps::add_probes(&mut operation.plan, operation.mode, operation.probes.len());
    Planned::Ready(draft.into())
}
