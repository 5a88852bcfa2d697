//! The five actions of `AWS::EKS::HelmRelease`.

use cfn_eks_engine::{
    self as engine, CrdPolicy, Desired, Failure, FailureKind, ReleaseName, ReleaseOptions, ReleaseSummary,
    Report, ResourceName,
};
use cfn_eks_schema::{Crds, DEFAULT_TIMEOUT_SECONDS, HelmRelease, HelmReleaseIdentifier, ListFilter};
use serde_json::{Value, json};

use crate::chart::{ChartSource, Renderer};
use crate::eks::Connection;
use crate::invocation::Invocation;
use crate::lifecycle::{self, Change};
use crate::protocol::{Action, Response};

const DEFAULT_MAX_HISTORY: u32 = 10;

pub(crate) async fn handle(invocation: &Invocation<'_>) -> Result<Response, Failure> {
    match invocation.request.action {
        Action::Create | Action::Update => apply(invocation, invocation.model()?).await,
        Action::Read => read(invocation, invocation.part_of_model()?).await,
        Action::Delete => {
            let identifier: HelmReleaseIdentifier = invocation.part_of_model()?;
            lifecycle::delete(invocation, &identifier.cluster_name, json!(identifier), name_of(&identifier))
                .await
        }
        Action::List => list(invocation, invocation.part_of_model()?).await,
    }
}

async fn apply(invocation: &Invocation<'_>, model: HelmRelease) -> Result<Response, Failure> {
    let identifier = model.identifier();
    if invocation.previous::<HelmReleaseIdentifier>().is_some_and(|previous| previous != identifier) {
        return Err(lifecycle::not_updatable("ClusterName, Namespace and Name"));
    }
    let model = with_namespace(model);
    let release = ReleaseName { namespace: identifier.namespace.clone(), name: identifier.name.clone() };
    let source = ChartSource::new(invocation, &model, &release);
    let desired = desired_by(&model);
    let imported = match invocation.request.rollback {
        // The first update after the import was refused before it could record anything.
        Some(true) => Some(desired_by(&model)),
        _ => invocation.previous().map(|previous| desired_by(&with_namespace(previous))),
    };
    let options = ReleaseOptions {
        crds: match model.crds {
            None | Some(Crds::Update) => CrdPolicy::Update,
            Some(Crds::Create) => CrdPolicy::Create,
            Some(Crds::Skip) => CrdPolicy::Skip,
        },
        skip_hooks: model.skip_hooks.unwrap_or(false),
        max_history: model.max_history.unwrap_or(DEFAULT_MAX_HISTORY),
    };
    let timeout_seconds = model.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS);
    let change = Change { cluster_name: &model.cluster_name, model: json!(model), timeout_seconds };
    let begin = async |connection: &Connection, call: &engine::Call| {
        connection
            .resource(name_of(&identifier))
            .begin_release(
                call,
                &desired,
                imported.as_ref(),
                options,
                &Renderer { source: &source, connection },
            )
            .await
    };
    lifecycle::change(invocation, change, begin, |report| Some(with_attributes(json!(model), report))).await
}

async fn read(invocation: &Invocation<'_>, identifier: HelmReleaseIdentifier) -> Result<Response, Failure> {
    let attempt = async |connection: &Connection| {
        let resource = connection.resource(name_of(&identifier));
        match resource.read().await {
            // Its values are left out: they may hold secrets that the caller never gave.
            Err(failure) if failure.kind == FailureKind::NotFound => {
                let release = resource.read_foreign_release().await?;
                let mut model = json!(identifier);
                model["Chart"] = release.chart.as_str().into();
                model["Version"] = release.chart_version.as_str().into();
                Ok((model, Report { release, ..Report::default() }))
            }
            other => other,
        }
    };
    let (properties, report) = lifecycle::query(invocation, &identifier.cluster_name, attempt).await?;
    Ok(lifecycle::found(with_attributes(properties, &report), &identifier.cluster_name))
}

async fn list(
    invocation: &Invocation<'_>,
    ListFilter { cluster_name }: ListFilter,
) -> Result<Response, Failure> {
    let request = invocation.request;
    let attempt = async |connection: &Connection| {
        engine::list_releases(&connection.cluster, request.page_size(), request.next_token.as_deref()).await
    };
    let page = lifecycle::query(invocation, &cluster_name, attempt).await?;
    Ok(lifecycle::listed(page, |ReleaseName { namespace, name }| {
        json!(HelmReleaseIdentifier { cluster_name: cluster_name.clone(), namespace, name })
    }))
}

/// As it is stored and returned.
fn with_namespace(model: HelmRelease) -> HelmRelease {
    HelmRelease { namespace: Some(model.identifier().namespace), ..model.without_attributes() }
}

fn desired_by(model: &HelmRelease) -> Desired {
    Desired {
        properties: json!(model),
        render_inputs: json!(model.render_inputs()),
        namespace: model.identifier().namespace,
        create_namespace: model.create_namespace.unwrap_or(true),
        wait: model.wait.unwrap_or(true),
    }
}

fn name_of(identifier: &HelmReleaseIdentifier) -> ResourceName {
    ResourceName::Release(ReleaseName {
        namespace: identifier.namespace.clone(),
        name: identifier.name.clone(),
    })
}

fn with_attributes(mut model: Value, report: &Report) -> Value {
    let ReleaseSummary { revision, chart_version, app_version, .. } = &report.release;
    model["Revision"] = if *revision == 0 { String::new() } else { revision.to_string() }.into();
    model["ChartVersion"] = chart_version.as_str().into();
    model["AppVersion"] = app_version.as_str().into();
    model["LoadBalancerHostname"] = report.load_balancer_hostname.as_str().into();
    model
}
