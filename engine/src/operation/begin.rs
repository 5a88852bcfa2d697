//! Finds a call's operation in the record, or plans it and puts it there before anything is written.

use std::collections::BTreeSet;

use super::{Call, Desired, Opening, Operation, Resource, record_changed, superseded};
use crate::digest::digest;
use crate::failure::{Failure, FailureKind};
use crate::ownership::Holder;
use crate::record::{Action, OperationState, Record, Revision, RevisionInfo, Stored};
use crate::{plan, redact};

enum Standing {
    /// An earlier call has begun the operation.
    Begun(Opening),
    /// With the record so far, if any, and the operations that have had the name before.
    New(Option<Box<Stored>>, Vec<String>),
}

impl Resource {
    /// One attempt to begin or resume a create or an update. Until it succeeds, this call has
    /// written no object.
    pub async fn begin_apply(&self, call: &Call, desired: &Desired<'_>) -> Result<Opening, Failure> {
        let (base, earlier) = match self.standing(call).await? {
            Standing::Begun(opening) => return Ok(opening),
            Standing::New(base, earlier) => (base, earlier),
        };
        let base = base.as_deref();
        match base.map(|base| &base.record) {
            Some(record) if call.action == Action::Create && !is_own_failed_create(call, record) => {
                return Err(self.name_taken(record));
            }
            None if call.action == Action::Update => return Err(self.not_found()),
            _ => {}
        }
        let mut record = successor(call, base, earlier, desired.timeout_seconds);
        let revision = self.choose_revision(base, &mut record, desired).await?;
        let holder = Holder::new(&self.store.key, &record.id);
        let seen = self.check_ownership(&holder, &call.owner, &revision.objects).await?;

        let restoring = record.operation.restoring;
        let options = plan::Options { dry_run: call.action == Action::Update, wait: desired.wait, restoring };
        record.inventory = plan::widen(&record.inventory, &revision.objects);
        record.operation.plan = plan::to_apply(&record.inventory, &revision.objects, options);
        record.operation.implicit_namespace = desired.create_namespace.then(|| desired.namespace.clone());
        record.owner = call.owner.clone();

        let added = (!restoring).then_some(&revision);
        let stored = self.store.save(base, record, added).await?.ok_or_else(record_changed)?;
        let operation = Operation {
            objects: revision.objects.into(),
            seen,
            ..Operation::new(self.store.clone(), stored)
        };
        Ok(Opening::Recorded(Box::new(operation)))
    }

    /// One attempt to begin or resume a delete.
    pub async fn begin_delete(&self, call: &Call) -> Result<Opening, Failure> {
        let (base, earlier) = match self.standing(call).await? {
            Standing::Begun(opening) => return Ok(opening),
            Standing::New(base, earlier) => (base.ok_or_else(|| self.not_found())?, earlier),
        };
        let timeout_seconds = base.record.operation.timeout_seconds;
        let mut record = successor(call, Some(&base), earlier, timeout_seconds);
        record.inventory = plan::widen(&record.inventory, &[]);
        record.operation.plan = plan::to_remove(&record.inventory, 0);
        let stored = self.store.save(Some(&base), record, None).await?.ok_or_else(record_changed)?;
        Ok(self.resume(stored))
    }

    async fn standing(&self, call: &Call) -> Result<Standing, Failure> {
        let id = &call.operation_id;
        match self.store.load().await? {
            Some(stored) if stored.record.operation.id == *id => Ok(Standing::Begun(self.resume(stored))),
            Some(stored)
                if call.recorded || stored.record.id == *id || stored.record.superseded.contains(id) =>
            {
                Err(superseded())
            }
            Some(stored) => {
                let earlier = stored.record.operations();
                Ok(Standing::New(Some(Box::new(stored)), earlier))
            }
            None => {
                let earlier = self.store.tombstone().await?;
                match call.action {
                    Action::Delete if call.recorded || earlier.last() == Some(id) => {
                        Ok(Standing::Begun(Opening::Deleted))
                    }
                    Action::Create if call.recorded || earlier.contains(id) => Err(superseded()),
                    _ => Ok(Standing::New(None, earlier)),
                }
            }
        }
    }

    fn resume(&self, stored: Stored) -> Opening {
        Opening::Recorded(Box::new(Operation::new(self.store.clone(), stored)))
    }

    /// Makes the wanted revision the current one of `record`, and returns its content.
    async fn choose_revision(
        &self,
        base: Option<&Stored>,
        record: &mut Record,
        desired: &Desired<'_>,
    ) -> Result<Revision, Failure> {
        let properties_digest = digest(desired.properties.to_string());
        let render_digest = digest(desired.render_inputs.to_string());

        let restored = record
            .revisions()
            .find(|known| known.succeeded && known.properties_digest == properties_digest)
            .cloned();
        if let (Some(base), Some(restored)) = (base, restored) {
            // The revision that is left is forgotten, so that a second try renders afresh.
            record.previous.take_if(|previous| *previous == restored);
            record.operation.restoring = true;
            return self.store.revision(base, record.current.insert(restored).number).await;
        }

        let same_render = record.current.as_ref().filter(|current| current.render_digest == render_digest);
        let properties = desired.properties.clone();
        let revision = match base.zip(same_render) {
            Some((base, current)) => {
                Revision { properties, ..self.store.revision(base, current.number).await? }
            }
            None => {
                let objects = self.place((desired.render)()?, &desired.namespace).await?;
                Revision {
                    properties,
                    secret_parts: redact::secret_parts(&objects, &desired.variables),
                    objects,
                }
            }
        };
        record.last_revision_number += 1;
        let new = RevisionInfo {
            number: record.last_revision_number,
            properties_digest,
            render_digest,
            succeeded: false,
        };
        if let Some(left) = record.current.replace(new).filter(|left| left.succeeded) {
            record.previous = Some(left);
        }
        Ok(revision)
    }

    fn name_taken(&self, record: &Record) -> Failure {
        let name = &self.store.key.name;
        Failure::new(
            FailureKind::Taken,
            format!("the name {name} is taken in this cluster by {}", record.owner.describe(name)),
        )
        .advise("Choose another Name, or import the existing resource.")
    }
}

/// A create that died before it could report its name must not block the same resource's next try.
fn is_own_failed_create(call: &Call, record: &Record) -> bool {
    call.owner.same_stack(&record.owner)
        && call.owner == record.owner
        && !record.revisions().any(|revision| revision.succeeded)
}

/// The record with the call's operation in charge, and no plan yet.
fn successor(call: &Call, base: Option<&Stored>, superseded: Vec<String>, timeout_seconds: u32) -> Record {
    let operation = OperationState {
        id: call.operation_id.clone(),
        action: call.action,
        started: call.started,
        timeout_seconds,
        restoring: false,
        implicit_namespace: None,
        plan: Vec::new(),
        notes: BTreeSet::new(),
        outcome: None,
    };
    match base {
        Some(base) => Record { operation, superseded, ..base.record.clone() },
        None => Record {
            id: call.operation_id.clone(),
            owner: call.owner.clone(),
            operation,
            superseded,
            inventory: Vec::new(),
            current: None,
            previous: None,
            last_revision_number: 0,
            load_balancer_hostname: String::new(),
        },
    }
}
