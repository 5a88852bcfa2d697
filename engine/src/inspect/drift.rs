//! Compares a resource's objects with its current revision, for READ.

use futures_util::StreamExt;
use serde::Serialize;
use serde_json::Value;

use super::preview::mask;
use crate::base::{Budget, Failure, FailureKind, FieldSet, Interruption, Object, Redactor, keep_trying};
use crate::cluster::{ApiError, Cluster, concurrently};
use crate::decide;
use crate::decide::autoscaling::Autoscalers;
use crate::decide::difference::FieldChange;
use crate::decide::ownership::Claim;
use crate::decide::write::Write;
use crate::decide::{aws_auth, body, release};
use crate::model::{Entry, Holder, Kinds, Metadata, Outcome, Revision, holder};
use crate::planning::repair;
use crate::store::Store;

const MOST_LINES: usize = 100;

/// How a resource's objects differ from what was deployed.
#[derive(Debug, Default)]
pub struct Drift {
    /// As `Deployment shop/web: spec.replicas`.
    pub lines: Vec<String>,
    /// Why something could not be compared.
    pub gap: Option<Failure>,
}

/// A line of [`Drift`] about a field, with its values. Secrets are masked.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct DriftedField {
    /// As [`Drift::lines`] has it.
    pub line: String,
    /// What was deployed.
    pub wanted: Option<Value>,
    /// `None` if the field has gone.
    pub actual: Option<Value>,
}

/// Whether the values of drifted fields are wanted, and what is known of the secrets among them.
#[derive(Clone, Copy)]
pub(crate) enum Values<'a> {
    Unwanted,
    /// No secret has gone into the properties.
    Public,
    /// Any value may be a secret, unless it is written in this.
    PublicIn(&'a Value),
}

/// What the objects should be.
struct Baseline<'a> {
    cluster: &'a Cluster,
    me: Holder,
    inventory: Vec<Entry>,
    revision: Revision,
    kinds: Kinds,
    autoscalers: Autoscalers,
    /// What the `helm` command has done to the release, as a line of drift.
    change_by_hand: Option<String>,
    /// Whether all that was last applied under our field manager is the current revision.
    is_applied: bool,
}

/// Never fails: what has been found when trouble comes or the budget ends is the result.
pub(crate) async fn find(store: &Store, budget: &Budget, values: Values<'_>) -> (Drift, Vec<DriftedField>) {
    match keep_trying(budget, async || Baseline::read(store).await).await {
        Ok(Some(baseline)) => baseline.compare_all(budget, values).await,
        Ok(None) => Default::default(),
        Err(stop) => {
            let Failure { kind, cause, .. } = stop.into_trouble().into();
            (Drift { lines: Vec::new(), gap: Some(Failure::new(kind, cause)) }, Vec::new())
        }
    }
}

impl<'a> Baseline<'a> {
    async fn read(store: &'a Store) -> Result<Option<Self>, Interruption> {
        let cluster = &store.cluster;
        let Some(stored) = store.load().await? else { return Ok(None) };
        let record = &stored.record;
        // While an operation runs, the objects are meant to differ.
        let (Some(current), Some(outcome)) = (&record.current, &record.operation.outcome) else {
            return Ok(None);
        };
        let revision: Revision = store.revision(&stored, current.number).await?;
        let kinds = cluster.kinds(revision.objects.iter().map(Object::identity)).await?;
        let scalable = revision.objects.iter().filter(|object| kinds.scales(&object.id, &object.version));
        let autoscalers = cluster.autoscalers(scalable.map(|object| &object.id), &[], &[]).await?;
        let change_by_hand = match &record.release {
            Some(ours) => release::change_by_hand(&store.helm()?.history().await?, ours),
            None => None,
        };
        Ok(Some(Self {
            cluster,
            me: Holder::new(&store.key, &record.id),
            is_applied: *outcome == Outcome::Succeeded && change_by_hand.is_none(),
            change_by_hand: change_by_hand.map(|change| format!("Release {}: {change}", store.key.name)),
            inventory: stored.record.inventory,
            revision,
            kinds,
            autoscalers,
        }))
    }

    async fn compare_all(&self, budget: &Budget, values: Values<'_>) -> (Drift, Vec<DriftedField>) {
        let objects = &self.revision.objects;
        let mut redactor = Redactor::default();
        self.revision.add_secrets_to(&mut redactor);
        let mut lines = Vec::from_iter(self.change_by_hand.clone());
        let mut gap = None;
        let mut drifted = Vec::new();
        let secretive = match values {
            Values::PublicIn(public) => Some((mask::suspects([&self.revision.properties], [public]), public)),
            _ => None,
        };
        let secretive = secretive.as_ref().map(|(suspects, public)| (suspects, *public));

        let pairs = objects.iter().zip(&self.inventory).take_while(|_| !budget.has_ended());
        let mut results = std::pin::pin!(concurrently(pairs, async |(object, entry)| {
            let compare =
                async { keep_trying(&budget.briefly(), async || self.compare(object, entry).await).await };
            (object, self.cluster.with_room_for(object, compare).await)
        }));
        let mut compared = 0;
        while let Some((object, result)) = results.next().await {
            compared += 1;
            let name = || redactor.redact_looked_up(&object.id.to_string());
            match result {
                Ok(fields) => {
                    for mut field in fields {
                        let line = format!("{}: {}", name(), redactor.redact_long(&field.path));
                        if !matches!(values, Values::Unwanted) && field.after.is_some() {
                            mask::drifted(&redactor, secretive, &object.id, &mut field);
                            drifted.push(DriftedField {
                                line: line.clone(),
                                wanted: field.after,
                                actual: field.before,
                            });
                        }
                        lines.push(line);
                    }
                }
                Err(stop) => gap = gap.or(Some(Failure::from(stop.into_trouble()))),
            }
        }
        if compared < objects.len() {
            let cause = format!("the time ran out after {compared} of {} objects", objects.len());
            gap = Some(Failure::new(FailureKind::Waiting, cause));
        }

        lines.sort();
        if lines.len() > MOST_LINES {
            let more = lines.split_off(MOST_LINES).len();
            lines.push(format!("and {more} more"));
        }
        drifted.sort_by(|a, b| a.line.cmp(&b.line));
        drifted.truncate(MOST_LINES);
        (Drift { lines, gap: gap.map(|gap| Failure::new(gap.kind, redactor.redact(&gap.cause))) }, drifted)
    }

    /// The fields that differ, or what else is amiss.
    async fn compare(&self, object: &Object, entry: &Entry) -> Result<Vec<FieldChange>, Interruption> {
        let id = &object.id;
        let live = match self.kinds.any_version(id, &object.version) {
            Some(kind) => self.cluster.object(&kind, id).await?,
            None => None,
        };
        let Some(live) = live.filter(|live| live["metadata"]["deletionTimestamp"].is_null()) else {
            return Ok(if entry.is_finished_job() { Vec::new() } else { vec![remark("deleted".into())] });
        };
        let wanted = body::without_namespace(object);
        if id.is_aws_auth() {
            return Ok(aws_auth::drift(&live, &wanted)?.into_iter().map(remark).collect());
        }
        let kind = self.kinds.exact(id, &object.version)?;
        if entry.patch.is_some() {
            let manager = self.me.patch_manager();
            let (wanted, removed) = body::parts_of_patch(object, &live);
            let dry_run =
                self.cluster.apply(kind.path(id).with("dryRun", "All"), &manager, wanted.clone()).await;
            let mut changed = self.changed_fields(entry, &manager, &wanted, &live, dry_run)?;
            // An earlier release has set such a key to the empty string, and still manages it.
            let applied = FieldSet::applied_by(&manager, &live);
            let back = removed.iter().filter(|key| key.find(&live).is_some() && !applied.contains(key));
            changed.extend(back.map(|key| remark(key.to_string())));
            return Ok(changed);
        }
        let metadata = Metadata::of(&live);
        let holders = holder::listed(&metadata);
        if !holders.contains(&self.me) {
            return Ok(vec![remark("no longer marked as this resource's".into())]);
        }
        let manager = self.me.field_manager();
        let write = Write::new(object, kind, Some(metadata), Claim::held_by(holders), &self.autoscalers);
        // If we are not the last holder, the version of a later one is in force.
        if write.claim.holders.last() != Some(&self.me)
            || decide::drift::is_untouched(&write.definition(), &live, manager)
        {
            return Ok(Vec::new());
        }
        let dry_run = match write.dry_run(self.cluster).await {
            Err(error) => repair::after(self.cluster, &write, error)
                .await
                .map(|replacement| replacement.into_applied(manager)),
            applied => applied,
        };
        self.changed_fields(entry, manager, &write.body(Some(&live)), &live, dry_run)
    }

    fn changed_fields(
        &self,
        entry: &Entry,
        manager: &str,
        wanted: &Value,
        live: &Value,
        dry_run: Result<Value, ApiError>,
    ) -> Result<Vec<FieldChange>, Interruption> {
        let is_applied = self.is_applied && !entry.unrestored;
        let intact = if is_applied { FieldSet::applied_by(manager, live) } else { FieldSet::default() };
        match dry_run {
            Ok(result) => Ok(decide::drift::changed(live, &result, manager, &intact)),
            Err(error) if entry.unrestored || error.is(http::StatusCode::UNPROCESSABLE_ENTITY) => {
                Ok(decide::drift::changed_in_text(wanted, live, &intact))
            }
            Err(error) => Err(error.about_writing(&entry.id)),
        }
    }
}

/// Drift that has no values to show.
fn remark(path: String) -> FieldChange {
    FieldChange { path, before: None, after: None }
}
