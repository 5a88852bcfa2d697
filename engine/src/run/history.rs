//! The steps that keep Helm's storage as Helm would.

use futures_util::TryStreamExt;
use jiff::Timestamp;

use super::ledger::Ledger;
use super::namespace;
use super::step::Attempt;
use crate::base::{Failure, FailureKind, Interruption};
use crate::cluster::{ApiError, concurrently};
use crate::decide::release;
use crate::model::{
    HelmEvent, HelmOperation, HelmStatus, HelmStep, History, HookEvent, Mode, Release, ReleaseSummary,
};
use crate::store::HelmStorage;

const ABANDONED: &str = "Abandoned: a later operation has passed it";

pub(super) async fn keep(attempt: &mut Attempt<'_>, step: HelmStep) -> Result<(), Interruption> {
    let storage = attempt.store.helm()?;
    let history = storage.history().await?;
    attempt.ledger.confirm().await?;
    match step {
        HelmStep::Open => open(attempt, &storage, &history).await?,
        HelmStep::Close => close(attempt, &storage, &history).await?,
        HelmStep::MarkUninstalling => {
            if let Some(last) = history.last() {
                storage.set_status(last, HelmStatus::Uninstalling, Some("Deletion in progress")).await?;
            }
        }
        HelmStep::LetGo => {
            for item in history.0.iter().filter(|item| item.status.is_pending() && item.operation().is_some())
            {
                storage.set_status(item, HelmStatus::Failed, Some(ABANDONED)).await?;
            }
            // Without its record, the release would look imported to a second delete.
            attempt.store.forbid_delete_by(&attempt.ledger.record().owner).await;
        }
        HelmStep::Purge => {
            // If one that was deployed were left alone, a second delete would run the hooks again.
            let (deployed, others): (Vec<_>, _) =
                history.0.iter().partition(|item| item.status == HelmStatus::Deployed);
            for items in [deployed, others] {
                concurrently(items, |item| storage.delete(item)).try_collect::<()>().await?;
            }
        }
    }
    attempt.done(0);
    Ok(())
}

/// Adds a pending revision, which also keeps the `helm` command from working on the release.
async fn open(
    attempt: &mut Attempt<'_>,
    storage: &HelmStorage<'_>,
    history: &History,
) -> Result<(), Interruption> {
    let operation = attempt.ledger.operation();
    if history.of_operation(&operation.id).is_some() {
        return Ok(());
    }
    if let Some(lock) = release::lock(history, Timestamp::now(), operation.timeout_seconds) {
        return Err(lock.into());
    }
    for item in history.0.iter().filter(|item| item.status.is_pending()) {
        storage.set_status(item, HelmStatus::Failed, Some(ABANDONED)).await?;
    }
    let event = attempt.helm_operation()?.event;
    let first_deployed = match history.recent().first().filter(|_| event != HelmEvent::Install) {
        Some(item) => storage.read(item.number).await?.map(|earlier| earlier.info("first_deployed")),
        None => None,
    };
    let status = match event {
        HelmEvent::Install => HelmStatus::PendingInstall,
        HelmEvent::Rollback => HelmStatus::PendingRollback,
        HelmEvent::Upgrade | HelmEvent::Delete => HelmStatus::PendingUpgrade,
    };
    let mut pending = attempt.helm_revision()?.release.clone();
    pending.set_info("first_deployed", first_deployed.unwrap_or_else(|| Timestamp::now().to_string().into()));
    pending.set_info("last_deployed", Timestamp::now());
    pending.set_info("status", status);
    pending.set_info("description", format!("{} by CloudFormation in progress", event.title()));

    let secret = storage.new_secret(history.next_number(), pending.clone(), &operation.id)?;
    let mut created = storage.create(&secret).await;
    if let Err(error) = &created
        && namespace::create_for_release(storage.cluster, operation.implicit_namespace.as_deref(), error)
            .await?
    {
        created = storage.create(&secret).await;
    }
    // A quota may have had room for the update's revision, and for no other.
    if created.as_ref().is_err_and(ApiError::is_invalid)
        && operation.mode == Mode::Rollback
        && let Some(abandoned) = storage.history().await?.last().filter(|last| last.operation().is_some())
    {
        storage.overwrite(abandoned, pending, &operation.id).await?;
        let number = abandoned.number;
        attempt.ledger.note(format!(
            "The server refused another Secret, so this has replaced Helm's revision {number}"
        ));
        return Ok(());
    }
    created.map_err(|error| storage.about(error))
}

async fn close(
    attempt: &Attempt<'_>,
    storage: &HelmStorage<'_>,
    history: &History,
) -> Result<(), Interruption> {
    let operation = attempt.ledger.operation();
    let helm = attempt.helm_revision()?;
    let Some(ours) = history.last().filter(|last| last.operation() == Some(&operation.id)) else {
        let cause = format!("a helm command has changed {} during this operation", storage.release);
        return Err(Failure::new(FailureKind::NotStabilized, cause).advise("Try again.").into());
    };
    let HelmOperation { event, runs_tests, .. } = attempt.helm_operation()?;
    let deploy = |release: &mut Release| {
        release.set_info("status", HelmStatus::Deployed);
        release.set_info("description", format!("{} complete", event.title()));
        if !helm.skip_hooks {
            release.note_hooks_run(&[HookEvent::Pre(event), HookEvent::Post(event)], operation.started);
        }
        if runs_tests {
            release.note_hooks_run(&[HookEvent::Test], operation.started);
        }
    };
    if ours.status != HelmStatus::Deployed {
        storage.change(ours, deploy).await?;
    }
    let (surplus, superseded) = release::outdated(history, helm.max_history);
    for item in surplus {
        storage.delete(item).await?;
    }
    for item in superseded {
        storage.set_status(item, HelmStatus::Superseded, None).await?;
    }
    Ok(())
}

/// If this is lost, the next operation passes the pending revision all the same.
pub(super) async fn fail_revision(ledger: &Ledger, failure: &Failure) -> Result<(), Interruption> {
    let storage = ledger.store().helm()?;
    let history = storage.history().await?;
    match history.of_operation(&ledger.operation().id).filter(|ours| ours.status.is_pending()) {
        Some(ours) => storage.set_status(ours, HelmStatus::Failed, Some(&failure.message())).await,
        None => Ok(()),
    }
}

/// What READ says of the release once the operation has succeeded.
pub(super) async fn summary(attempt: &Attempt<'_>) -> Result<Option<ReleaseSummary>, Interruption> {
    let record = attempt.ledger.record();
    if record.operation.helm.is_none() {
        return Ok(record.release.clone());
    }
    let history = attempt.store.helm()?.history().await?;
    let ours = history.of_operation(&record.operation.id);
    Ok(Some(ReleaseSummary {
        revision: ours.map_or(0, |ours| ours.number),
        secret_uid: ours.map(|ours| ours.uid().to_owned()).unwrap_or_default(),
        ..attempt.helm_revision()?.release.summary()
    }))
}
