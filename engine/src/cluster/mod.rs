//! Requests to one API server.

mod catalog;
mod discovery;
mod error;
mod metadata;
mod path;

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_util::{Stream, StreamExt, stream};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT};
use http::{Method, StatusCode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub(crate) use self::discovery::{ApiKind, Kinds};
pub(crate) use self::error::ApiError;
pub(crate) use self::metadata::{FieldManager, Item, Metadata};
pub(crate) use self::path::Path;
use crate::failure::{Failure, FailureKind};
use crate::json;

/// Each takes a connection of its own, because kube speaks HTTP/1.1.
const CONCURRENT_REQUESTS: usize = 16;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

const JSON: &str = "application/json";
const METADATA: &str = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub struct Endpoint {
    pub url: String,
    /// In DER.
    pub certificate_authorities: Vec<Vec<u8>>,
}

type TokenSource = Rc<dyn Fn() -> Result<String, Failure>>;

/// Clones share the connections, the token and what has been discovered.
#[derive(Clone)]
pub struct Cluster {
    client: kube::Client,
    url: Rc<str>,
    token: Rc<RefCell<String>>,
    new_token: TokenSource,
    served: Rc<discovery::Cache>,
    named: Rc<catalog::Cache>,
}

impl Cluster {
    /// Sends nothing yet. `new_token` is called now, and again after each 401, because the server
    /// may remember that it refused a token.
    pub fn new(
        endpoint: Endpoint,
        new_token: impl Fn() -> Result<String, Failure> + 'static,
    ) -> Result<Self, Failure> {
        let unusable = |error: &dyn std::error::Error| {
            Failure::new(
                FailureKind::Corrupt,
                format!("the cluster endpoint {} is unusable: {error}", endpoint.url),
            )
        };
        let mut config = kube::Config::new(endpoint.url.parse().map_err(|error| unusable(&error))?);
        config.root_cert = Some(endpoint.certificate_authorities.clone());
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        // kube's own retries last for minutes. Ours stay within the call.
        config.default_retry = false;
        Ok(Self {
            client: kube::Client::try_from(config).map_err(|error| unusable(&error))?,
            url: endpoint.url.into(),
            token: Rc::new(RefCell::new(new_token()?)),
            new_token: Rc::new(new_token),
            served: Rc::default(),
            named: Rc::default(),
        })
    }

    pub(crate) async fn get<T: DeserializeOwned>(&self, path: &Path) -> Result<Option<T>, ApiError> {
        found(self.fetch(path, JSON).await)
    }

    pub(crate) async fn get_text(&self, path: &Path) -> Result<String, ApiError> {
        Ok(String::from_utf8_lossy(&self.send(Method::GET, path, "*/*", None).await?).into())
    }

    pub(crate) async fn create<T: DeserializeOwned>(
        &self,
        collection: &Path,
        object: &impl Serialize,
    ) -> Result<T, ApiError> {
        decode(&self.send(Method::POST, collection, METADATA, Some((JSON, encode(object)?))).await?)
    }

    pub(crate) async fn replace<T: DeserializeOwned>(
        &self,
        path: &Path,
        object: &impl Serialize,
    ) -> Result<T, ApiError> {
        decode(&self.send(Method::PUT, path, METADATA, Some((JSON, encode(object)?))).await?)
    }

    /// Forced server-side apply. Takes the object by value so that its tree is freed before the
    /// request waits.
    pub(crate) async fn apply<T: DeserializeOwned>(
        &self,
        path: Path,
        manager: &str,
        object: Value,
    ) -> Result<T, ApiError> {
        let path = path.with("fieldManager", manager).with("force", "true").with("fieldValidation", "Strict");
        let body = json::to_yaml_safe(&object).into_bytes();
        drop(object);
        decode(&self.send(Method::PATCH, &path, JSON, Some(("application/apply-patch+yaml", body))).await?)
    }

    /// Merges `change` into the metadata, if the object is still as it was seen.
    pub(crate) async fn patch_metadata(
        &self,
        path: Path,
        manager: &str,
        seen: &Metadata,
        change: Value,
    ) -> Result<Metadata, ApiError> {
        let mut patch = json!({"metadata": change});
        patch["metadata"]["uid"] = seen.uid.as_str().into();
        patch["metadata"]["resourceVersion"] = seen.resource_version.as_str().into();
        let body = Some(("application/merge-patch+json", encode(&patch)?));
        Ok(decode::<Item>(
            &self.send(Method::PATCH, &path.with("fieldManager", manager), METADATA, body).await?,
        )?
        .metadata)
    }

    /// Deletes the object if it is still as it was seen. Returns whether it is gone already.
    pub(crate) async fn delete(&self, path: &Path, seen: &Metadata) -> Result<bool, ApiError> {
        let options = json!({
            "propagationPolicy": "Background",
            "preconditions": {"uid": seen.uid, "resourceVersion": seen.resource_version},
        });
        let answer = found(self.send(Method::DELETE, path, JSON, Some((JSON, encode(&options)?))).await)?;
        let answer: Option<Item> = answer.as_deref().map(decode).transpose()?;
        Ok(answer.is_none_or(|answer| !answer.metadata.is_terminating()))
    }

    async fn fetch<T: DeserializeOwned>(&self, path: &Path, accept: &str) -> Result<T, ApiError> {
        decode(&self.send(Method::GET, path, accept, None).await?)
    }

    async fn send(
        &self,
        method: Method,
        path: &Path,
        accept: &str,
        body: Option<(&str, Vec<u8>)>,
    ) -> Result<Vec<u8>, ApiError> {
        let (content_type, body) = body.unwrap_or((JSON, Vec::new()));
        let request = http::Request::builder()
            .method(method)
            .uri(path.as_str())
            .header(ACCEPT, accept)
            .header(CONTENT_TYPE, content_type)
            .header(USER_AGENT, concat!("cfn-eks/", env!("CARGO_PKG_VERSION")))
            .header(AUTHORIZATION, format!("Bearer {}", self.token.borrow()))
            .body(body.into())
            .map_err(|_| ApiError::Unintelligible)?;
        let broken = |error| ApiError::transport(&self.url, &error);
        let response = self.client.send(request).await.map_err(broken)?;
        let code = response.status();
        let answer = response.into_body().collect_bytes().await.map_err(broken)?;
        if code == StatusCode::UNAUTHORIZED
            && let Ok(token) = (self.new_token)()
        {
            self.token.replace(token);
        }
        if code.is_success() { Ok(answer.into()) } else { Err(ApiError::status(code, &answer)) }
    }
}

/// Runs `request` on each item, several at a time, and yields the results as they come.
pub(crate) fn concurrently<I, F: Future>(
    items: impl IntoIterator<Item = I>,
    request: impl FnMut(I) -> F,
) -> impl Stream<Item = F::Output> {
    stream::iter(items).map(request).buffer_unordered(CONCURRENT_REQUESTS)
}

fn found<T>(result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
    match result {
        Err(error) if error.is(StatusCode::NOT_FOUND) => Ok(None),
        other => other.map(Some),
    }
}

fn encode(body: &impl Serialize) -> Result<Vec<u8>, ApiError> {
    serde_json::to_vec(body).map_err(|_| ApiError::Unintelligible)
}

/// serde's own error is dropped, because it can quote the body, which can be a Secret.
fn decode<T: DeserializeOwned>(answer: &[u8]) -> Result<T, ApiError> {
    json::parse(answer).map_err(|_| ApiError::Unintelligible)
}
