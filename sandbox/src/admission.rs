//! An admission webhook, since no container runs in the cluster.

use axum::routing::post;
use axum::{Json, Router};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::pki::Authority;
use crate::{Error, server};

pub(crate) async fn mutating_webhook(authority: &Authority, patch: &Value) -> Result<Value, Error> {
    let patch = BASE64_STANDARD.encode(patch.to_string());
    let review = async move |Json(review): Json<Value>| {
        let response = json!({"uid": review["request"]["uid"], "allowed": true, "patchType": "JSONPatch", "patch": patch});
        Json(json!({"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}))
    };
    let server = server::serve_tls(Router::new().route("/", post(review)), authority, &[]).await?;
    Ok(json!({"url": server.detach(), "caBundle": BASE64_STANDARD.encode(authority.pem())}))
}
