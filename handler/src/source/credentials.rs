//! The credentials that `CredentialsSecret` names.

use cfn_eks_engine::Failure;
use reqwest::{RequestBuilder, Url};
use serde::Deserialize;

use super::{host_and_port, invalid};
use crate::aws;
use crate::invocation::Invocation;

/// Has no `Debug`.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(super) struct Credentials {
    #[serde(skip)]
    pub host: String,
    pub username: Option<String>,
    pub password: Option<String>,
    pub token: Option<String>,
    /// In PEM.
    pub ca: Option<String>,
}

impl Credentials {
    pub async fn load(invocation: &Invocation<'_>, id: &str, source: &Url) -> Result<Self, Failure> {
        let region = id
            .strip_prefix("arn:")
            .and_then(|arn| arn.split(':').nth(2))
            .unwrap_or(&invocation.request.region);
        let request = aws_sdk_secretsmanager::Client::new(&invocation.aws.config(region))
            .get_secret_value()
            .secret_id(id);
        let secret = request.send().await.map_err(|error| {
            aws::failure("secretsmanager:GetSecretValue", &error).within("CredentialsSecret")
        })?;
        let is_complete = |given: &Self| match (&given.username, &given.password, &given.token) {
            (Some(_), Some(_), None) | (None, None, Some(_)) => true,
            (None, None, None) => given.ca.is_some(),
            _ => false,
        };
        let given =
            secret.secret_string().and_then(|json| serde_json::from_str(json).ok()).filter(is_complete);
        let given = given.ok_or_else(|| invalid("CredentialsSecret must be JSON with the strings username and password, or token, and optionally ca"))?;
        Ok(Self { host: host_and_port(source), ..given })
    }

    pub fn are_for(&self, url: &Url) -> bool {
        self.host == host_and_port(url) && self.secrets().next().is_some()
    }

    pub fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request.basic_auth(self.username.as_deref().unwrap_or_default(), self.password.as_ref()),
        }
    }

    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.password.iter().chain(&self.token).map(String::as_str)
    }
}
