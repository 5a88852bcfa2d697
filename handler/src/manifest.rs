//! The five actions of `AWS::EKS::Manifest`.

use cfn_eks_engine::manifest::{self, Mode, Substitutions};
use cfn_eks_engine::{self as engine, Desired, Failure, FailureKind, RecordKey, Report, Resource, digest};
use cfn_eks_schema::{
    self as schema, DEFAULT_TIMEOUT_SECONDS, Manifest, ManifestIdentifier, ManifestListFilter, PropertyError,
    Substitution,
};
use serde_json::{Map, Value, json};

use crate::eks::Connection;
use crate::invocation::Invocation;
use crate::lifecycle::{self, Change};
use crate::protocol::{Action, Request, Response};

const STATE_NAMESPACE: &str = "kube-system";
const PAGE_SIZE: usize = 100;

pub(crate) async fn handle(invocation: &Invocation<'_>) -> Result<Response, Failure> {
    let none = Map::new();
    let properties = invocation.request.request_data.resource_properties.as_ref().unwrap_or(&none);
    match invocation.request.action {
        Action::Create | Action::Update => {
            apply(invocation, schema::read(properties).map_err(invalid)?).await
        }
        Action::Read => read(invocation, schema::read_known(properties).map_err(invalid)?).await,
        Action::Delete => delete(invocation, schema::read_known(properties).map_err(invalid)?).await,
        Action::List => list(invocation, schema::read_known(properties).map_err(invalid)?).await,
    }
}

async fn apply(invocation: &Invocation<'_>, model: Manifest) -> Result<Response, Failure> {
    let name = name_of(invocation.request, &model)?;
    let model = Manifest { name: Some(name.clone()), ..model.without_attributes() };
    let timeout_seconds = model.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let change = Change { cluster_name: &model.cluster_name, model: json!(model), timeout_seconds };
    let begin = async |connection: &Connection, call: &engine::Call| {
        let render =
            || Ok(manifest::read(&model.manifest, &substitutions(invocation.request, connection, &model))?);
        let desired = Desired {
            properties: json!(model),
            render_inputs: json!(model.render_inputs()),
            render: &render,
            variables: model.variables.iter().flat_map(|variables| variables.values().cloned()).collect(),
            namespace: model.namespace.clone().unwrap_or_else(|| "default".into()),
            create_namespace: model.create_namespace.unwrap_or(true),
            wait: model.wait.unwrap_or(true),
            timeout_seconds,
        };
        resource(connection, &name).begin_apply(call, &desired).await
    };
    lifecycle::change(invocation, change, begin, |report| Some(with_attributes(json!(model), report))).await
}

async fn delete(invocation: &Invocation<'_>, identifier: ManifestIdentifier) -> Result<Response, Failure> {
    let name = identifier.name.as_deref().ok_or_else(nameless)?;
    let change = Change {
        cluster_name: &identifier.cluster_name,
        model: json!(identifier),
        timeout_seconds: DEFAULT_TIMEOUT_SECONDS,
    };
    let begin = async |connection: &Connection, call: &engine::Call| {
        resource(connection, name).begin_delete(call).await
    };
    lifecycle::change(invocation, change, begin, |_| None).await
}

async fn read(invocation: &Invocation<'_>, identifier: ManifestIdentifier) -> Result<Response, Failure> {
    let name = identifier.name.as_deref().ok_or_else(nameless)?;
    let attempt = async |connection: &Connection| resource(connection, name).read().await;
    let (properties, report) = lifecycle::query(invocation, &identifier.cluster_name, attempt).await?;
    let mut model = with_attributes(properties, &report);
    // The identifier goes back as it was asked for, be it a name or an ARN.
    model["ClusterName"] = identifier.cluster_name.into();
    Ok(Response { resource_model: Some(model), ..Response::default() })
}

async fn list(
    invocation: &Invocation<'_>,
    ManifestListFilter { cluster_name }: ManifestListFilter,
) -> Result<Response, Failure> {
    let request = invocation.request;
    let size = request.max_results.unwrap_or(PAGE_SIZE).clamp(1, PAGE_SIZE);
    let attempt = async |connection: &Connection| {
        engine::list_names(&connection.cluster, STATE_NAMESPACE, size, request.next_token.as_deref()).await
    };
    let page = lifecycle::query(invocation, &cluster_name, attempt).await?;
    let identifiers = page
        .names
        .into_iter()
        .map(|name| json!(ManifestIdentifier { cluster_name: cluster_name.clone(), name: Some(name) }));
    Ok(Response {
        resource_models: Some(identifiers.collect()),
        next_token: page.next,
        ..Response::default()
    })
}

fn resource(connection: &Connection, name: &str) -> Resource {
    Resource::new(
        &connection.cluster,
        RecordKey { state_namespace: STATE_NAMESPACE.into(), name: name.into() },
    )
}

/// The name that is given, else the one that an earlier call made up, else a new one.
fn name_of(request: &Request, model: &Manifest) -> Result<String, Failure> {
    let previous = request
        .request_data
        .previous_resource_properties
        .as_ref()
        .filter(|_| request.action == Action::Update);
    let previous: Option<ManifestIdentifier> =
        previous.and_then(|previous| schema::read_known(previous).ok());
    let previous_name = previous.as_ref().and_then(|previous| previous.name.clone());
    let name = model.name.clone().or(previous_name.clone()).unwrap_or_else(|| default_name(request));
    if previous.is_some_and(|previous| previous.cluster_name != model.cluster_name)
        || previous_name.is_some_and(|previous| previous != name)
    {
        return Err(Failure::new(
            FailureKind::NotUpdatable,
            "ClusterName and Name cannot be updated; changing them replaces the resource",
        ));
    }
    Ok(name)
}

fn default_name(request: &Request) -> String {
    let logical_id = request.request_data.logical_resource_id.as_deref().unwrap_or_default();
    let scope = request.stack_id.as_deref().unwrap_or(&request.bearer_token);
    let readable: String = logical_id.chars().filter(char::is_ascii_alphanumeric).take(100).collect();
    let readable = if readable.is_empty() { "Manifest" } else { &readable };
    format!("{readable}-{:.12}", digest(format!("{scope} {logical_id}")))
}

fn substitutions(request: &Request, connection: &Connection, model: &Manifest) -> Substitutions {
    let mode = match (model.substitution, &model.variables) {
        (Some(Substitution::DeclaredOnly), _) => Mode::DeclaredOnly,
        (None, None) => Mode::ClusterOnly,
        _ => Mode::Strict,
    };
    let owner = lifecycle::owner(request);
    let of_stack = [
        ("AWS::AccountId", Some(request.aws_account_id.as_str())),
        ("AWS::Region", Some(request.region.as_str())),
        ("AWS::StackId", owner.stack_id.as_deref()),
        ("AWS::StackName", owner.stack_name()),
    ];
    let mut built_in = connection.built_in_names();
    built_in
        .extend(of_stack.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.to_owned()))));
    Substitutions { mode, variables: model.variables.clone().unwrap_or_default(), built_in }
}

fn with_attributes(mut model: Value, report: &Report) -> Value {
    model["Revision"] = report.revision.to_string().into();
    model["LoadBalancerHostname"] = report.load_balancer_hostname.as_str().into();
    model
}

fn invalid(error: PropertyError) -> Failure {
    Failure::new(FailureKind::Invalid, error.to_string())
}

fn nameless() -> Failure {
    Failure::new(FailureKind::NotFound, "the request has no Name, so it identifies no resource")
}
