//! The node's log endpoint. A container's log is its `args`, one to a line.

use axum::Router;
use axum::extract::{Path, RawQuery};
use axum::http::StatusCode;
use axum::routing::get;
use kube::Client;
use serde_json::{Value, json};

use super::{Kind, items};

pub(super) fn routes(client: Client) -> Router {
    let log = async move |Path((namespace, pod, name)): Path<(String, String, String)>,
                          RawQuery(query): RawQuery| {
        let pod = json!(
            Kind::core(&client, "Pod").api(&namespace).get(&pod).await.map_err(|_| StatusCode::NOT_FOUND)?
        );
        let container = items(&pod["spec"]["containers"])
            .iter()
            .find(|container| container["name"] == *name)
            .ok_or(StatusCode::NOT_FOUND)?;
        let lines: Vec<&str> =
            items(&container["args"]).iter().filter_map(Value::as_str).flat_map(str::lines).collect();
        let query = query.unwrap_or_default();
        let tail = form_urlencoded::parse(query.as_bytes())
            .find(|(key, _)| key == "tailLines")
            .and_then(|(_, count)| count.parse().ok());
        let skipped = lines.len().saturating_sub(tail.unwrap_or(usize::MAX));
        Ok::<String, StatusCode>(lines[skipped..].iter().flat_map(|line| [line, "\n"]).collect())
    };
    Router::new().route("/containerLogs/{namespace}/{pod}/{container}", get(log))
}
