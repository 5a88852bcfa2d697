//! The one AWS endpoint. It answers DescribeCluster and GetCallerIdentity, and hands the rest to moto.

use std::sync::Arc;

use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::{ACCOUNT_ID, Account, Role, partition_of};
use crate::ControlPlane;
use crate::on_demand::OnDemand;
use crate::processes::Processes;

struct Endpoint {
    account: Arc<Account>,
    control_plane: ControlPlane,
    moto: OnDemand,
}

pub(crate) fn endpoint(
    account: Arc<Account>,
    control_plane: ControlPlane,
    processes: Arc<Processes>,
) -> Router {
    let moto = OnDemand::new(processes, "moto_server", |command, port| {
        command
            .args(["--host", "127.0.0.1", "--port", &port.to_string()])
            .env("AWS_EC2_METADATA_DISABLED", "true");
    });
    let endpoint = Arc::new(Endpoint { account, control_plane, moto });
    Router::new().fallback(async move |request: Parts, body: Bytes| endpoint.answer(request, body).await)
}

impl Endpoint {
    async fn answer(&self, request: Parts, body: Bytes) -> Response {
        let authorization = request
            .headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok())
            .unwrap_or_default();
        let credential = authorization.split_once("Credential=").map_or("", |(_, credential)| credential);
        let [access_key_id, _, region, service, ..] = credential.split('/').collect::<Vec<_>>()[..] else {
            return self.moto.forward(request, body).await;
        };
        let cluster = request
            .uri
            .path()
            .strip_prefix("/clusters/")
            .filter(|name| request.method == Method::GET && !name.contains('/'));
        let asks_identity = || {
            form_urlencoded::parse(&body)
                .any(|(name, value)| name == "Action" && value == "GetCallerIdentity")
        };
        // moto serves a bucket in any region. Here one whose name ends in `.REGION` is in that alone.
        let bucket_region =
            request.uri.path().split('/').nth(1).and_then(|bucket| Some(bucket.rsplit_once('.')?.1));
        match (service, cluster, self.account.role(access_key_id)) {
            (_, _, Some(role)) if role.view().denied_services.contains(&service) => denial(service),
            ("s3", ..) if bucket_region.is_some_and(|home| home != region) => {
                let home = [("x-amz-bucket-region", bucket_region.unwrap_or_default().to_owned())];
                (StatusCode::MOVED_PERMANENTLY, home, "<Error><Code>PermanentRedirect</Code></Error>")
                    .into_response()
            }
            ("eks", Some(name), Some(role)) => self.describe_cluster(name, &role, region),
            ("eks", Some(_), None) => error(
                StatusCode::FORBIDDEN,
                "UnrecognizedClientException",
                "The security token is invalid.".into(),
            ),
            ("ssm", ..) if let Some(answer) = image_parameter(&body) => answer,
            ("sts", _, Some(role)) if asks_identity() => caller_identity(&role, region),
            _ => self.moto.forward(request, body).await,
        }
    }

    fn describe_cluster(&self, name: &str, role: &Role, region: &str) -> Response {
        let (view, (partition, suffix)) = (role.view(), partition_of(region));
        if !view.may_describe_cluster {
            let message = format!(
                "User: {} is not authorized to perform: eks:DescribeCluster",
                role.session_arn(region)
            );
            return error(StatusCode::FORBIDDEN, "AccessDeniedException", message);
        }
        let Some(status) = view.cluster_status.filter(|_| name == self.account.cluster_name) else {
            return error(
                StatusCode::NOT_FOUND,
                "ResourceNotFoundException",
                format!("No cluster found for name: {name}."),
            );
        };
        let cluster = json!({
            "name": name,
            "arn": format!("arn:{partition}:eks:{region}:{ACCOUNT_ID}:cluster/{name}"),
            "status": status,
            "version": self.control_plane.version,
            "endpoint": view.endpoint.as_ref().unwrap_or(&self.control_plane.url),
            "certificateAuthority": {"data": BASE64_STANDARD.encode(&self.control_plane.certificate_authority)},
            "identity": {"oidc": {"issuer": format!("https://oidc.eks.{region}.{suffix}/id/SANDBOX")}},
            "resourcesVpcConfig": {"vpcId": "vpc-0123456789abcdef0", "endpointPublicAccess": true, "publicAccessCidrs": ["0.0.0.0/0"]},
            "accessConfig": {"authenticationMode": "API"},
        });
        Json(json!({"cluster": cluster})).into_response()
    }
}

fn caller_identity(role: &Role, region: &str) -> Response {
    let arn = role.session_arn(region);
    let body = format!(
        "<GetCallerIdentityResponse><GetCallerIdentityResult><Arn>{arn}</Arn><Account>{ACCOUNT_ID}</Account>\
         <UserId>SANDBOX:session</UserId></GetCallerIdentityResult></GetCallerIdentityResponse>"
    );
    ([(header::CONTENT_TYPE, "text/xml")], body).into_response()
}

/// The made-up ID that the sandbox has in a vendor's public parameter.
pub fn public_image(parameter: &str) -> String {
    format!("ami-{:.17}", super::presigned::sha256(parameter))
}

/// moto lacks the vendors' parameters, and lets nobody create them.
fn image_parameter(request: &[u8]) -> Option<Response> {
    let request: serde_json::Value = serde_json::from_slice(request).ok()?;
    let name = request["Name"].as_str().filter(|name| {
        name.starts_with("/aws/service/") && (name.ends_with("/image_id") || name.ends_with("/ami-id"))
    })?;
    Some(
        Json(json!({"Parameter": {"Name": name, "Type": "String", "Value": public_image(name)}}))
            .into_response(),
    )
}

fn denial(service: &str) -> Response {
    let xml = |code| {
        (StatusCode::FORBIDDEN, format!("<Error><Code>{code}</Code><Message>Access Denied</Message></Error>"))
            .into_response()
    };
    match service {
        "s3" => xml("AccessDenied"),
        "ec2" => xml("UnauthorizedOperation"),
        _ => error(StatusCode::BAD_REQUEST, "AccessDeniedException", "Access Denied".into()),
    }
}

fn error(status: StatusCode, code: &'static str, message: String) -> Response {
    (status, [("x-amzn-errortype", code)], Json(json!({"message": message}))).into_response()
}
