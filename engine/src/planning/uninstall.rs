//! The plan of a release's delete.

use futures_util::future::{OptionFuture, join};
use serde::Deserialize;

use super::draft::Draft;
use super::{ahead, objects, release};
use crate::base::Interruption;
use crate::decide;
use crate::decide::release::ReleaseState;
use crate::decide::steps;
use crate::model::{HelmEvent, HelmOperation, HelmStep, History, Record};
use crate::store::{HelmStorage, Store};

/// An adopted release stays installed.
pub(super) fn plan_letting_go(store: &Store, draft: &mut Draft) {
    let operation = &mut draft.record.operation;
    operation.notes.insert(format!("Kept the release {}: it was adopted", store.key.name));
    operation.plan = vec![steps::helm(HelmStep::LetGo)];
}

pub(super) async fn plan(
    store: &Store,
    history: &History,
    draft: &mut Draft,
    reads_ahead: bool,
) -> Result<(), Interruption> {
    let storage = store.helm()?;
    release::add_helms_objects(store, history, draft).await?;
    if let Some(chart) = foreign_chart(&storage, history, &draft.record).await? {
        let note =
            format!("Kept {}: someone has installed the chart {chart} under that name", storage.release);
        draft.record.operation.notes.insert(note);
        return Ok(());
    }
    objects::plan_removal(&mut draft.record);

    let state = decide::release::state(history, draft.record.release.as_ref());
    let with_hooks = async {
        match state.delete_hooks_from() {
            Some(number) if !skips_hooks(store, draft).await? => storage.read(number).await,
            _ => Ok(None),
        }
    };
    let observed = OptionFuture::from(reads_ahead.then(|| ahead::of_delete(store, &draft.record)));
    let (with_hooks, observed) = join(with_hooks, observed).await;
    if let Some(release) = with_hooks? {
        match release.hooks(HelmEvent::Delete) {
            Ok(hooks) => draft.hooks = hooks,
            Err(_) => {
                draft
                    .record
                    .operation
                    .notes
                    .insert("Skipped the delete hooks, of which one cannot be read".into());
            }
        }
    }
    // Hooks would come between the reading and its use.
    draft.observed = observed.filter(|_| draft.hooks.is_empty()).unwrap_or_default();
    let is_resumed = matches!(state, ReleaseState::Uninstalling { .. });
    let operation = &mut draft.record.operation;
    operation.plan = steps::to_uninstall(std::mem::take(&mut operation.plan), &draft.hooks, is_resumed);
    // Helm numbers from 1, so there is nothing to read under 0.
    let uninstalls = Some(state.delete_hooks_from().unwrap_or(0));
    operation.helm = Some(HelmOperation { event: HelmEvent::Delete, uninstalls, runs_tests: false });
    Ok(())
}

/// The chart of a release that has nothing to do with ours but its name: someone has uninstalled
/// ours and installed that.
async fn foreign_chart(
    storage: &HelmStorage<'_>,
    history: &History,
    record: &Record,
) -> Result<Option<String>, Interruption> {
    let (Some(ours), Some(last)) = (&record.release, history.last()) else { return Ok(None) };
    if !decide::release::has_lost_our_revisions(history, ours) {
        return Ok(None);
    }
    let chart = storage.read(last.number).await?.map(|release| release.summary().chart);
    Ok(chart.filter(|chart| *chart != ours.chart))
}

async fn skips_hooks(store: &Store, draft: &Draft) -> Result<bool, Interruption> {
    #[derive(Deserialize)]
    struct Options {
        helm: serde_json::Value,
    }
    let (Some(base), Some(current)) = (&draft.base, &draft.record.current) else { return Ok(false) };
    Ok(store.revision::<Options>(base, current.number).await?.helm["skipHooks"] == true)
}
