//! The engine's front door: one resource, and all that can be done with it.

pub(crate) mod status;

use std::cell::Cell;
use std::rc::Rc;

use serde::Deserialize;
use serde_json::Value;

use crate::base::{Budget, Failure, Object};
use crate::cluster::Cluster;
use crate::inspect::drift;
use crate::inspect::drift::{Drift, DriftedField, Values};
use crate::inspect::preview::proposal;
use crate::inspect::preview::proposal::Proposal;
use crate::model::{
    Call, Chart, Desired, NoStacks, RecordKey, ReleaseOptions, ReleaseSummary, Rendered, Report, Rollout,
    Stacks,
};
use crate::planning::wanted::{Wanted, WantedRelease};
use crate::run::begin;
use crate::run::begin::Opening;
use crate::store::{Store, Stored};
use crate::text::manifest::Written;

/// One resource in one cluster.
pub struct Resource {
    store: Store,
    rollout: Rollout,
    expected: Vec<Object>,
}

impl Resource {
    /// Sends nothing yet.
    pub fn new(cluster: &Cluster, key: RecordKey) -> Self {
        Self {
            store: Store { cluster: cluster.clone(), key, stacks: Rc::new(NoStacks) },
            rollout: Rollout::default(),
            expected: Vec::new(),
        }
    }

    /// Lets it ask CloudFormation. Without that it guesses what is a rollback, and trusts the owners in the records.
    pub fn asking(self, stacks: Rc<dyn Stacks>) -> Self {
        Self { store: Store { stacks, ..self.store }, ..self }
    }

    /// Sets how its creates and updates are rolled out.
    pub fn rolling_out(self, rollout: Rollout) -> Self {
        Self { rollout, ..self }
    }

    /// Names the objects that a manifest's update will probably render, so that they are read while the record is.
    pub fn expecting(self, objects: Vec<Written>) -> Self {
        Self { expected: objects.into_iter().map(|written| written.object).collect(), ..self }
    }

    /// One attempt to begin or resume the create or update of a manifest. Until it succeeds, this
    /// call has written no object. `render` is not called if a stored revision will do.
    pub async fn begin_rendered(
        &self,
        call: &Call,
        desired: &Desired,
        render: impl AsyncFnOnce() -> Result<Rendered, Failure>,
    ) -> Result<Opening, Failure> {
        Ok(begin::begin(
            &self.store,
            call,
            Wanted::Manifest {
                desired,
                source: &Cell::new(Some(render)),
                rollout: self.rollout,
                expected: &self.expected,
            },
        )
        .await?)
    }

    /// [`Self::begin_rendered`] for objects that are at hand.
    pub async fn begin_manifest(
        &self,
        call: &Call,
        desired: &Desired,
        variables: &[String],
        read: impl Fn() -> Result<Vec<Written>, Failure>,
    ) -> Result<Opening, Failure> {
        let render =
            async || Ok(Rendered { objects: read()?, inputs: variables.to_vec(), secrets: Vec::new() });
        self.begin_rendered(call, desired, render).await
    }

    /// One attempt to begin or resume the create or update of a release. Until it succeeds, this
    /// call has written no object but CRDs that the cluster lacked. `imported` is what an update starts
    /// from, in case the release has no record yet.
    pub async fn begin_release(
        &self,
        call: &Call,
        desired: &Desired,
        imported: Option<&Desired>,
        options: ReleaseOptions,
        chart: &impl Chart,
    ) -> Result<Opening, Failure> {
        let wanted =
            Wanted::Release(WantedRelease { desired, imported, options, rollout: self.rollout, chart });
        Ok(begin::begin(&self.store, call, wanted).await?)
    }

    /// Claims the name for a create that cannot begin yet, so that it may report its identifier and go on in a later call.
    /// `cluster_name` is the property. Returns false if the name is not to be had.
    pub async fn reserve(&self, call: &Call, cluster_name: &str) -> Result<bool, Failure> {
        Ok(begin::reserve(&self.store, call, cluster_name).await?)
    }

    /// One attempt to begin or resume a delete.
    pub async fn begin_delete(&self, call: &Call) -> Result<Opening, Failure> {
        Ok(begin::begin(&self.store, call, Wanted::Nothing).await?)
    }

    /// What [`Self::begin_rendered`] would begin.
    pub async fn propose_manifest(
        &self,
        call: &Call,
        desired: &Desired,
        render: impl AsyncFnOnce() -> Result<Rendered, Failure>,
    ) -> Result<Proposal, Failure> {
        Ok(proposal::propose(
            &self.store,
            call,
            Wanted::Manifest {
                desired,
                source: &Cell::new(Some(render)),
                rollout: self.rollout,
                expected: &self.expected,
            },
        )
        .await?)
    }

    /// What [`Self::begin_release`] would begin.
    pub async fn propose_release(
        &self,
        call: &Call,
        desired: &Desired,
        options: ReleaseOptions,
        chart: &impl Chart,
    ) -> Result<Proposal, Failure> {
        let wanted =
            Wanted::Release(WantedRelease { desired, imported: None, options, rollout: self.rollout, chart });
        Ok(proposal::propose(&self.store, call, wanted).await?)
    }

    /// What [`Self::begin_delete`] would begin.
    pub async fn propose_delete(&self, call: &Call) -> Result<Proposal, Failure> {
        Ok(proposal::propose(&self.store, call, Wanted::Nothing).await?)
    }

    /// The properties of the current revision, as they were given.
    pub async fn read(&self) -> Result<(Value, Report), Failure> {
        #[derive(Deserialize)]
        struct Properties {
            properties: Value,
        }
        let stored = self.load().await?;
        let current = stored.record.current.as_ref().ok_or_else(|| self.store.not_found())?;
        let Properties { properties } = self.store.revision(&stored, current.number).await?;
        Ok((properties, Report::of(&stored.record)))
    }

    /// A release that has no record, as READ shows it for an import.
    pub async fn read_foreign_release(&self) -> Result<ReleaseSummary, Failure> {
        let storage = self.store.helm()?;
        let history = storage.history().await?;
        let shown = history.deployed().or(history.last()).ok_or_else(|| self.store.not_found())?;
        Ok(storage.read(shown.number).await?.ok_or_else(|| self.store.not_found())?.summary())
    }

    /// Never fails: what has been found when trouble comes or the budget ends is the result.
    pub async fn drift(&self, budget: &Budget) -> Drift {
        drift::find(&self.store.read_only(), budget, Values::Unwanted).await.0
    }

    /// The same, with the values of the drifted fields. If secrets may have gone into the properties, give `public`: a
    /// value is then masked unless the wanted one is written in that.
    pub async fn drift_with_values(
        &self,
        budget: &Budget,
        public: Option<&Value>,
    ) -> (Drift, Vec<DriftedField>) {
        drift::find(&self.store.read_only(), budget, public.map_or(Values::Public, Values::PublicIn)).await
    }

    async fn load(&self) -> Result<Stored, Failure> {
        self.store.load().await?.ok_or_else(|| self.store.not_found())
    }
}
