//! Requests to one API server.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::{Stream, StreamExt, stream};
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, USER_AGENT, WARNING};
use http::{Method, StatusCode};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::common_kinds;
use super::error::ApiError;
use super::journal;
use super::journal::{Event, Journal};
use super::path::Path;
use super::transport::{Direct, Endpoint, Transport};
use crate::base::{Failure, FailureKind, Object, json};
use crate::model::{ApiKind, KindKey, Metadata};

/// More would hide more of the round-trip time, but each answer may have a megabyte or more.
const CONCURRENT_REQUESTS: usize = 32;
/// The bytes that the objects being written may take when parsed. A write holds up to three copies of its object.
const ROOM_FOR_WRITES: u32 = 12 << 20;

/// Records, their traces and Helm's revisions.
const BOOKKEEPING: [&str; 3] = ["/secrets/cfn-eks.", "/events/cfn-eks.", "/secrets/sh.helm.release."];

const JSON: &str = "application/json";
pub(super) const METADATA: &str =
    "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json";
pub(super) const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

/// An answer of which only the metadata is read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Item {
    pub metadata: Metadata,
}

type TokenSource = Rc<dyn Fn() -> Result<String, Failure>>;

/// The client of one API server. Clones share the connections, the token and what has been discovered.
#[derive(Clone)]
pub struct Cluster {
    transport: Arc<dyn Transport>,
    pub(crate) journal: Rc<Journal>,
    token: Rc<RefCell<String>>,
    new_token: TokenSource,
    /// What discovery has found. A kind that was not found is asked about again.
    pub(super) served: Rc<RefCell<HashMap<KindKey, Rc<ApiKind>>>>,
    /// Kinds by the name that a probe has given.
    pub(super) named: Rc<RefCell<HashMap<String, Rc<ApiKind>>>>,
    room: Rc<Semaphore>,
    /// Grows whenever a request begins or ends.
    activity: Rc<Cell<u64>>,
    is_read_only: bool,
}

impl Cluster {
    /// Sends nothing yet. `new_token` is called now, and again after each 401, because the server
    /// may remember that it refused a token.
    pub fn new(
        endpoint: Endpoint,
        new_token: impl Fn() -> Result<String, Failure> + 'static,
    ) -> Result<Self, Failure> {
        Self::through(Arc::new(Direct::new(endpoint)?), new_token)
    }

    /// [`Self::new`] for a server that is reached in another way, such as the relay.
    pub fn through(
        transport: Arc<dyn Transport>,
        new_token: impl Fn() -> Result<String, Failure> + 'static,
    ) -> Result<Self, Failure> {
        Ok(Self {
            transport,
            journal: Rc::default(),
            token: Rc::new(RefCell::new(new_token()?)),
            new_token: Rc::new(new_token),
            served: Rc::new(RefCell::new(common_kinds::all())),
            named: Rc::default(),
            room: Semaphore::new(ROOM_FOR_WRITES as usize).into(),
            activity: Rc::default(),
            is_read_only: false,
        })
    }

    /// `sink` learns what an operation has done when its call ends.
    pub fn logging_to(self, sink: impl Fn(jiff::Timestamp, Event) + 'static) -> Self {
        Self { journal: Journal::new(Box::new(sink)).into(), ..self }
    }

    /// A clone that sends nothing but reads and dry runs, whatever is asked of it.
    pub(crate) fn read_only(&self) -> Self {
        Self { is_read_only: true, ..self.clone() }
    }

    /// It is the same at two moments only if nothing was sent or answered between them.
    pub(crate) fn activity(&self) -> u64 {
        self.activity.get()
    }

    /// Runs `work` on an object once there is memory for it, so that fewer large objects are in flight than small ones.
    pub(crate) async fn with_room_for<T>(&self, object: &Object, work: impl Future<Output = T>) -> T {
        let needed = u32::try_from(object.memory_when_parsed()).unwrap_or(u32::MAX);
        let _room = self.room.acquire_many(needed.min(ROOM_FOR_WRITES)).await;
        work.await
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

    /// [`Self::create`], answered with the whole object.
    pub(crate) async fn create_whole(&self, collection: &Path, object: &Value) -> Result<Value, ApiError> {
        decode(&self.send(Method::POST, collection, JSON, Some((JSON, encode(object)?))).await?)
    }

    /// [`Self::replace`], answered with the whole object.
    pub(crate) async fn replace_whole(&self, path: &Path, object: &Value) -> Result<Value, ApiError> {
        decode(&self.send(Method::PUT, path, JSON, Some((JSON, encode(object)?))).await?)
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
        self.merge_patch(path, manager, seen, json!({"metadata": change})).await
    }

    /// Merges `patch` into the object, if that is still as it was seen.
    pub(crate) async fn merge_patch(
        &self,
        path: Path,
        manager: &str,
        seen: &Metadata,
        mut patch: Value,
    ) -> Result<Metadata, ApiError> {
        patch["metadata"]["uid"] = seen.uid.as_str().into();
        patch["metadata"]["resourceVersion"] = seen.resource_version.as_str().into();
        let body = Some(("application/merge-patch+json", encode(&patch)?));
        let answer = self.send(Method::PATCH, &path.with("fieldManager", manager), METADATA, body).await?;
        Ok(decode::<Item>(&answer)?.metadata)
    }

    /// Deletes the object if it is still as it was seen. Returns whether it is gone already.
    pub(crate) async fn delete(&self, path: &Path, seen: &Metadata) -> Result<bool, ApiError> {
        self.delete_with(path, seen, "Background").await
    }

    /// The same, but what the object owns stays.
    pub(crate) async fn delete_alone(&self, path: &Path, seen: &Metadata) -> Result<bool, ApiError> {
        self.delete_with(path, seen, "Orphan").await
    }

    async fn delete_with(&self, path: &Path, seen: &Metadata, propagation: &str) -> Result<bool, ApiError> {
        let options = json!({
            "propagationPolicy": propagation,
            "preconditions": {"uid": seen.uid, "resourceVersion": seen.resource_version},
        });
        let answer = found(self.send(Method::DELETE, path, JSON, Some((JSON, encode(&options)?))).await)?;
        let answer: Option<Item> = answer.as_deref().map(decode).transpose()?;
        Ok(answer.is_none_or(|answer| !answer.metadata.is_terminating()))
    }

    pub(super) async fn fetch<T: DeserializeOwned>(&self, path: &Path, accept: &str) -> Result<T, ApiError> {
        decode(&self.send(Method::GET, path, accept, None).await?)
    }

    async fn send(
        &self,
        method: Method,
        path: &Path,
        accept: &str,
        body: Option<(&str, Vec<u8>)>,
    ) -> Result<Vec<u8>, ApiError> {
        let is_write = method != Method::GET && !path.is_dry_run();
        if is_write && self.is_read_only {
            return Err(ApiError::Transport(Failure::new(FailureKind::Corrupt, "a preview writes nothing")));
        }
        let (content_type, body) = body.unwrap_or((JSON, Vec::new()));
        let request = http::Request::builder()
            .method(&method)
            .uri(path.as_str())
            .header(ACCEPT, accept)
            .header(CONTENT_TYPE, content_type)
            .header(USER_AGENT, concat!("cfn-eks/", env!("CARGO_PKG_VERSION")))
            .header(AUTHORIZATION, format!("Bearer {}", self.token.borrow()))
            .body(body)
            .map_err(|_| ApiError::Unintelligible)?;
        self.activity.update(|count| count + 1);
        let answer = self.transport.send(request).await;
        self.activity.update(|count| count + 1);
        let (head, answer) = answer.map_err(ApiError::Transport)?.into_parts();
        let code = head.status;
        for warning in head.headers.get_all(WARNING) {
            let message = || journal::warning_text(&String::from_utf8_lossy(warning.as_bytes()));
            self.journal.note(|| Event::Warning { object: path.subject(), message: message() });
        }
        if code.is_success() && is_write {
            self.note_change(&method, path, code, &answer);
        }
        if code == StatusCode::UNAUTHORIZED
            && let Ok(token) = (self.new_token)()
        {
            self.token.replace(token);
        }
        if code.is_success() { Ok(answer) } else { Err(ApiError::status(code, &answer)) }
    }

    fn note_change(&self, method: &Method, path: &Path, code: StatusCode, answer: &[u8]) {
        let object = match *method {
            Method::POST => path.clone().join(&decode::<Item>(answer).unwrap_or_default().metadata.name),
            _ => path.clone(),
        };
        let verb = match (method, code) {
            (&Method::DELETE, _) => "delete",
            (_, StatusCode::CREATED) => "create",
            _ => "update",
        };
        if !BOOKKEEPING.iter().any(|start| object.as_str().contains(start)) {
            self.journal.note(|| Event::Change { verb, object: object.subject() });
        }
    }
}

/// Runs `request` on each item, several at a time, and yields the results as they come.
pub(crate) fn concurrently<I, F: Future>(
    items: impl IntoIterator<Item = I>,
    request: impl FnMut(I) -> F,
) -> impl Stream<Item = F::Output> {
    stream::iter(items).map(request).buffer_unordered(CONCURRENT_REQUESTS)
}

pub(super) fn found<T>(result: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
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
