//! What the planner is asked for.

use std::cell::Cell;

use futures_util::FutureExt;
use futures_util::future::LocalBoxFuture;

use crate::base::{Failure, FailureKind, FieldRules, Object};
use crate::model::{Chart, Desired, ReleaseOptions, Rendered, Rollout};

#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    Manifest {
        desired: &'a Desired,
        /// Not rendered if a stored revision will do.
        source: &'a dyn ManifestSource,
        rollout: Rollout,
        /// What an update will probably want, if that is known without any request.
        expected: &'a [Object],
    },
    Release(WantedRelease<'a>),
    /// A delete.
    Nothing,
}

impl<'a> Wanted<'a> {
    pub fn desired(self) -> Option<&'a Desired> {
        match self {
            Self::Manifest { desired, .. } | Self::Release(WantedRelease { desired, .. }) => Some(desired),
            Self::Nothing => None,
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct WantedRelease<'a> {
    pub desired: &'a Desired,
    /// What an update starts from, in case the release has no record yet.
    pub imported: Option<&'a Desired>,
    pub options: ReleaseOptions,
    pub rollout: Rollout,
    pub chart: &'a dyn AnyChart,
}

pub(crate) trait ManifestSource {
    fn render(&self) -> LocalBoxFuture<'_, Result<Rendered, Failure>>;
}

/// An operation may be planned several times, but only its last plan renders the manifest, so this is called once.
impl<Render: AsyncFnOnce() -> Result<Rendered, Failure>> ManifestSource for Cell<Option<Render>> {
    fn render(&self) -> LocalBoxFuture<'_, Result<Rendered, Failure>> {
        let render =
            self.take().ok_or_else(|| Failure::new(FailureKind::Corrupt, "a manifest was rendered twice"));
        async move { render?().await }.boxed_local()
    }
}

/// [`Chart`] as a trait object, so that the planner is one type for all that it can be asked.
pub(crate) trait AnyChart {
    fn definitions(&self) -> LocalBoxFuture<'_, Result<String, Failure>>;
    fn render(&self, upgrade_from: Option<u32>) -> LocalBoxFuture<'_, Result<String, Failure>>;
    fn inputs(&self) -> Vec<String>;
    fn secrets(&self) -> Vec<String>;
    fn field_rules(&self, object: &Object) -> FieldRules;
    fn drops_unknown_fields(&self) -> bool;
    fn redact(&self, failure: Failure) -> Failure;
}

impl<T: Chart> AnyChart for T {
    fn definitions(&self) -> LocalBoxFuture<'_, Result<String, Failure>> {
        Chart::definitions(self).boxed_local()
    }

    fn render(&self, upgrade_from: Option<u32>) -> LocalBoxFuture<'_, Result<String, Failure>> {
        Chart::render(self, upgrade_from).boxed_local()
    }

    fn inputs(&self) -> Vec<String> {
        Chart::inputs(self)
    }

    fn secrets(&self) -> Vec<String> {
        Chart::secrets(self)
    }

    fn field_rules(&self, object: &Object) -> FieldRules {
        FieldRules { ignored: self.ignored_fields(object), drops_unknown: Chart::drops_unknown_fields(self) }
    }

    fn drops_unknown_fields(&self) -> bool {
        Chart::drops_unknown_fields(self)
    }

    fn redact(&self, failure: Failure) -> Failure {
        Chart::redact(self, failure)
    }
}
