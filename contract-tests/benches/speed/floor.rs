//! The bare requests: one for each ConfigMap, over connections that are open already.

use std::path::Path;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use http::Request;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::Value;

const CONNECTIONS: usize = 16;

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    DryRun,
    Apply,
    Delete,
}

pub fn send(kubeconfig: &Path, namespace: &str, objects: &[Value], verb: Verb) -> Duration {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
        let kubeconfig = Kubeconfig::read_from(kubeconfig).unwrap();
        let mut config =
            kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
        config.proxy_url = None;
        let client = kube::Client::try_from(config).unwrap();
        let all = async |requests: Vec<Request<Vec<u8>>>| {
            let answers = stream::iter(requests).map(|request| client.request_text(request));
            answers.buffer_unordered(CONNECTIONS).try_collect::<Vec<_>>().await.unwrap();
        };
        all(vec![Request::get("/version").body(Vec::new()).unwrap(); CONNECTIONS]).await;
        let request = |object: &Value| {
            let path = format!(
                "/api/v1/namespaces/{namespace}/configmaps/{}",
                object["metadata"]["name"].as_str().unwrap()
            );
            if verb == Verb::Delete {
                return Request::delete(path).body(Vec::new()).unwrap();
            }
            let dry_run = if verb == Verb::DryRun { "&dryRun=All" } else { "" };
            let apply = Request::patch(format!("{path}?fieldManager=bench&force=true{dry_run}"));
            apply
                .header("content-type", "application/apply-patch+yaml")
                .body(object.to_string().into_bytes())
                .unwrap()
        };
        let (requests, began) = (objects.iter().map(request).collect(), Instant::now());
        all(requests).await;
        began.elapsed()
    })
}
