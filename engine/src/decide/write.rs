//! One write of one object, as a value.

use std::rc::Rc;

use serde_json::{Value, json};

use super::autoscaling::Autoscalers;
use super::ownership::Claim;
use super::takeover::Takeover;
use super::{autoscaling, body, ignored, nulls, placeholders, restarts, takeover};
use crate::base::{FieldPath, Object, annotations};
use crate::model::{ApiKind, HELM_FIELD_MANAGER, Holder, Metadata, holder};

/// It is made on condition that the object is still as `live` has it.
#[derive(Clone, Debug)]
pub(crate) struct Write<'a> {
    pub object: &'a Object,
    pub kind: Rc<ApiKind>,
    pub live: Option<Metadata>,
    pub claim: Claim,
    pub is_autoscaled: bool,
    /// What we applied last, if the object may have been restored since.
    pub earlier: Option<Rc<Object>>,
    /// An annotation that says what the object is, if no resource holds it.
    pub tag: Option<(&'static str, String)>,
    /// The marks that we left when we let go of the object are to go.
    pub undoes_sparing: bool,
}

impl<'a> Write<'a> {
    pub fn new(
        object: &'a Object,
        kind: Rc<ApiKind>,
        live: Option<Metadata>,
        claim: Claim,
        autoscalers: &Autoscalers,
    ) -> Self {
        let is_autoscaled = live.as_ref().is_some_and(|live| autoscalers.scale(&object.id, &kind, live));
        Self { object, kind, live, claim, is_autoscaled, earlier: None, tag: None, undoes_sparing: false }
    }

    /// The write of what is in a chart's `crds` folders.
    pub fn of_crds_folder(
        object: &'a Object,
        kind: Rc<ApiKind>,
        live: Option<Metadata>,
        release: &Holder,
    ) -> Self {
        Self { tag: Some((annotations::FROM_CRDS, release.to_string())), ..Self::unheld(object, kind, live) }
    }

    pub fn of_hook(object: &'a Object, kind: Rc<ApiKind>, live: Option<Metadata>, run_id: String) -> Self {
        Self { tag: Some((annotations::HOOK_RUN, run_id)), ..Self::unheld(object, kind, live) }
    }

    fn unheld(object: &'a Object, kind: Rc<ApiKind>, live: Option<Metadata>) -> Self {
        let claim = Claim::held_by(Vec::new());
        Self {
            object,
            kind,
            live,
            claim,
            is_autoscaled: false,
            earlier: None,
            tag: None,
            undoes_sparing: false,
        }
    }

    /// The field manager of the last holder, whose version this is.
    pub fn manager(&self) -> &'static str {
        self.claim.holders.last().map_or(HELM_FIELD_MANAGER, Holder::field_manager)
    }

    pub fn takeover(&self) -> Takeover<'_> {
        Takeover {
            manager: self.manager(),
            is_adoption: self.claim.is_adoption,
            undoes_sparing: self.undoes_sparing,
            wanted: self.object,
            earlier: self.earlier.as_deref(),
        }
    }

    /// What to tell the user if it wins back fields that were ours before a restore.
    pub fn recovery(&self) -> Option<String> {
        let is_recovery = self.live.as_ref().is_some_and(|live| self.takeover().is_recovery(live));
        is_recovery.then(|| {
            "repaired by recovering its fields after a restore or a loss of managedFields".to_owned()
        })
    }

    /// What we applied last, if that alone still says which fields are ours.
    pub fn unrecorded(&self) -> Option<&Object> {
        let live = self.live.as_ref().filter(|_| !self.claim.is_adoption)?;
        self.earlier.as_deref().filter(|_| takeover::has_lost(live, self.manager()))
    }

    /// The definition as client-side tools read it.
    pub fn definition(&self) -> Value {
        let mut body = body::without_namespace(self.object);
        nulls::remove(&self.object.id, &mut body);
        body
    }

    /// Whether [`Self::body`] depends on values of the live object.
    pub fn needs_live_object(&self) -> bool {
        let Some(live) = &self.live else { return false };
        let has_own_placeholder = || {
            let definition = self.definition();
            let owners = self.takeover().owners(live);
            let paths = ignored::locate(&self.placeholders(&definition), &definition, &Value::Null, &owners);
            paths.iter().any(|path| !ignored::is_theirs(path, &owners))
        };
        self.is_autoscaled
            || !self.object.rules.ignored.is_empty()
            || (placeholders::may_be_in(self.object) && has_own_placeholder())
    }

    /// What is sent: the definition with our marks, and without a change to what is left to others.
    pub fn body(&self, live: Option<&Value>) -> Value {
        let mut body = self.definition();
        let patterns = self.ignored_patterns(&body);
        placeholders::remove_blocking(&self.object.id, &mut body);
        if !patterns.is_empty()
            && let Some(metadata) = live.map(Metadata::of).or_else(|| self.live.clone())
        {
            let live = live.unwrap_or(&Value::Null);
            let owners = self.takeover().owners(&metadata);
            let digest = restarts::digest_in(&body).cloned();
            ignored::leave(&ignored::locate(&patterns, &body, live, &owners), &mut body, live, &owners);
            // It is ours, even where the annotations around it are left to others.
            digest.into_iter().for_each(|digest| restarts::mark(&mut body, digest));
        }
        if let Some(live) = live.filter(|_| self.is_autoscaled) {
            autoscaling::keep_replicas(&mut body, live, self.manager());
        }
        if let Some((key, value)) = &self.tag {
            body::add_metadata(&mut body, "annotations", json!({*key: value}));
        }
        if let Some(last) = self.claim.holders.last() {
            if let Holder::Release(_) = last {
                body::add_metadata(&mut body, "labels", json!({annotations::MANAGED_BY_LABEL: "Helm"}));
            }
            body::add_metadata(&mut body, "annotations", json!(holder::annotations_for(&self.claim.holders)));
        }
        body
    }

    /// The fields of the `live` object that no write of ours may change.
    pub fn left_to_others(&self, live: &Value) -> Vec<FieldPath> {
        let definition = self.definition();
        let owners = self.takeover().owners(&Metadata::of(live));
        let mut paths = ignored::locate(&self.ignored_patterns(&definition), &definition, live, &owners);
        paths.extend(self.is_autoscaled.then(|| FieldPath::of(&["spec", "replicas"])));
        paths
    }

    fn ignored_patterns(&self, definition: &Value) -> Vec<String> {
        [self.placeholders(definition), self.object.rules.ignored.clone()].concat()
    }

    fn placeholders(&self, definition: &Value) -> Vec<String> {
        let mut managers = self.live.iter().flat_map(|live| &live.managed_fields);
        let has_foreign_bundle = managers.any(|entry| {
            !entry.is_applier(self.manager()) && entry.has("caBundle") && !self.takeover().takes_from(entry)
        });
        placeholders::of(&self.object.id, definition, has_foreign_bundle)
    }
}

#[cfg(test)]
mod tests {
    use crate::decide::samples::*;

    #[test]
    fn the_live_object_is_read_only_for_a_value_that_the_write_must_repeat() {
        let role = defined("rbac.authorization.k8s.io/v1 ClusterRole", "aggregationRule: {a: b}, rules: []");
        let plain = defined("v1 ConfigMap", "data: {a: b}");
        let mut ignoring = plain.clone();
        ignoring.rules.ignored = vec!["data.a".into()];
        for (object, manager, expected) in [
            (&plain, Some(("cfn-eks", "data>a")), false),
            (&ignoring, None, false),
            (&ignoring, Some(("cfn-eks", "data>a")), true),
            (&role, Some(("cfn-eks", "rules")), true),
            (&role, Some(("aggregator", "rules")), false),
        ] {
            let live = manager.map(|manager| with_managers(object.body(), &[manager]));
            assert_eq!(
                write(object, live.as_ref()).needs_live_object(),
                expected,
                "{} {manager:?}",
                object.id
            );
        }
    }
}
