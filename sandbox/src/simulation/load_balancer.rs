//! Gives LoadBalancer Services and Ingresses an address, and holds them with a finalizer until it
//! has taken the address back.

use kube::api::{Patch, PatchParams};
use serde_json::{Value, json};

use super::{Kind, is_terminating, items, name, namespace};
use crate::Error;

const FINALIZER: &str = "service.kubernetes.io/load-balancer-cleanup";

pub(super) async fn provide(kind: Kind, object: Value) -> Result<(), Error> {
    let is_wanted = (kind.resource.kind == "Ingress" || object["spec"]["type"] == "LoadBalancer")
        && !is_terminating(&object);
    let mut finalizers = items(&object["metadata"]["finalizers"]).to_vec();
    if finalizers.contains(&FINALIZER.into()) != is_wanted {
        finalizers.retain(|finalizer| finalizer != FINALIZER);
        finalizers.extend(is_wanted.then(|| FINALIZER.into()));
        let patch = json!({"metadata": {"resourceVersion": object["metadata"]["resourceVersion"], "finalizers": finalizers}});
        kind.api(namespace(&object))
            .patch(name(&object), &PatchParams::default(), &Patch::Merge(patch))
            .await?;
    } else if is_wanted && object["status"]["loadBalancer"]["ingress"].is_null() {
        let hostname = format!("{}.{}.elb.invalid", name(&object), namespace(&object));
        kind.set_status(&object, json!({"loadBalancer": {"ingress": [{"hostname": hostname}]}})).await?;
    }
    Ok(())
}
