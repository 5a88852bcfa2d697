//! `AWS::EKS::Manifest`.

use cfn_eks_engine::{
    self as engine, Call, Failure, FailureKind, Opening, Owner, Page, Proposal, Report, ResourceName,
    Rollout, digest,
};
use cfn_eks_schema::{Extended, Manifest, ManifestIdentifier};
use serde_json::{Value, json};

use super::attributes::without_drift_comment;
use super::handler::Handler;
use super::input::{Input, not_updatable};
use super::wanted::{self, Address, Wanted};
use crate::aws::AwsContext;
use crate::base::invalid;
use crate::eks::Connection;
use crate::render::{FieldPolicy, ManifestSource, Origin};

pub(super) struct ManifestHandler {
    wanted: Wanted,
    rollout: Rollout,
    source: ManifestSource,
}

impl Handler for ManifestHandler {
    type Identifier = ManifestIdentifier;

    fn new(aws: &AwsContext, input: &Input) -> Result<Self, Failure> {
        let given: Extended<Manifest> = input.model()?;
        let name = name_of(input, &given.model)?;
        let stored = given.map(|model| as_stored(model, &name)).without_own_attributes();
        let common = stored.model.common();
        let render_inputs = json!(stored.clone().map(|model| model.render_inputs()).own_render_inputs());
        let wanted = Wanted::new(ResourceName::Manifest(name), common, json!(stored), render_inputs)?;
        check_source(&stored.model)?;
        let fields = FieldPolicy::new(&stored.fields, common.namespace)?;
        Ok(Self {
            wanted,
            rollout: wanted::rollout(&stored.rollout),
            source: ManifestSource::new(aws, &input.owner, stored.model, fields),
        })
    }

    fn wanted(&self) -> &Wanted {
        &self.wanted
    }

    async fn begin(&self, connection: &Connection, call: &Call) -> Result<Opening, Failure> {
        let mut resource = connection.resource(self.wanted.address.name.clone()).rolling_out(self.rollout);
        if call.action == engine::Action::Update && !call.recorded {
            resource = resource.expecting(self.source.objects_at_hand(connection).await);
        }
        let opening = resource
            .begin_rendered(call, &self.wanted.desired, async || self.source.render(connection).await);
        opening.await.map_err(|failure| self.source.redact_secrets(failure))
    }

    async fn propose(&self, connection: &Connection, call: &Call) -> Result<Proposal, Failure> {
        let resource = connection.resource(self.wanted.address.name.clone()).rolling_out(self.rollout);
        let proposal = resource
            .propose_manifest(call, &self.wanted.desired, async || self.source.render(connection).await);
        proposal.await.map_err(|failure| self.source.redact_secrets(failure))
    }

    fn address(identifier: &ManifestIdentifier) -> Result<Address, Failure> {
        let name = identifier.name.clone().ok_or_else(|| {
            Failure::new(FailureKind::NotFound, "the request has no Name, so it identifies no resource")
        })?;
        Ok(Address { cluster_name: identifier.cluster_name.clone(), name: ResourceName::Manifest(name) })
    }

    async fn list(
        connection: &Connection,
        cluster_name: &str,
        size: usize,
        from: Option<&str>,
    ) -> Result<Page<ManifestIdentifier>, Failure> {
        let page =
            engine::list_manifests(&connection.cluster, connection.access.state_namespace(), size, from)
                .await?;
        let identifier =
            |name| ManifestIdentifier { cluster_name: cluster_name.to_owned(), name: Some(name) };
        Ok(Page { items: page.items.into_iter().map(identifier).collect(), next: page.next })
    }

    fn add_own_attributes(model: &mut Value, report: &Report) {
        model["Revision"] = report.revision.to_string().into();
    }
}

/// The model with its name, and without what READ has added.
fn as_stored(model: Manifest, name: &str) -> Manifest {
    let model = model.without_attributes();
    Manifest {
        name: Some(name.to_owned()),
        manifest: model.manifest.map(without_drift_comment),
        url: model.url.map(without_drift_comment),
        ..model
    }
}

fn check_source(model: &Manifest) -> Result<(), Failure> {
    let common = model.common();
    let url_settings = [common.source_revision, common.path, common.sha256, common.credentials_secret];
    match Origin::of(model)? {
        Origin::Inline(_) | Origin::Nothing if url_settings.iter().any(Option::is_some) => {
            Err(invalid("SourceRevision, Path, Sha256 and CredentialsSecret need a Url"))
        }
        Origin::Nothing if common.wait_for.is_empty() && common.outputs.is_empty() => {
            Err(invalid("the property Manifest is required, unless there is a Url, a WaitFor or Outputs"))
        }
        _ => Ok(()),
    }
}

/// The name that is given, else the one that an earlier call made up, else a new one.
fn name_of(input: &Input, model: &Manifest) -> Result<String, Failure> {
    let previous: Option<ManifestIdentifier> = input.previous();
    let previous_name = previous.as_ref().and_then(|previous| previous.name.clone());
    let name = model
        .name
        .clone()
        .or(previous_name.clone())
        .unwrap_or_else(|| default_name(&input.owner, input.token));
    if previous.is_some_and(|previous| previous.cluster_name != model.cluster_name)
        || previous_name.is_some_and(|previous| previous != name)
    {
        return Err(not_updatable("ClusterName and Name"));
    }
    Ok(name)
}

/// The name of a manifest that gives none. Outside a stack, the bearer token keeps it unique.
pub fn default_name(owner: &Owner, bearer_token: &str) -> String {
    let logical_id = owner.logical_id.as_deref().unwrap_or_default();
    let scope = owner.stack_id.as_deref().unwrap_or(bearer_token);
    let readable: String = logical_id.chars().filter(char::is_ascii_alphanumeric).take(100).collect();
    let readable = if readable.is_empty() { "Manifest" } else { &readable };
    format!("{readable}-{:.12}", digest(format!("{scope} {logical_id}")))
}
