//! The annotations that users set on objects, and those that we set.

pub const PREFIX: &str = "cfn-eks/";

/// `keep` or `delete`.
pub const ON_REMOVE: &str = "cfn-eks/on-remove";
/// `false` leaves the object out of the wait.
pub const WAIT: &str = "cfn-eks/wait";
/// `keep` means the same as in [`ON_REMOVE`].
pub const HELM_POLICY: &str = "helm.sh/resource-policy";

/// Our mark: the resources that hold the object, the one whose version is in force last.
pub const HOLDERS: &str = "cfn-eks/holders";
/// Our mark on a namespace that `CreateNamespace` made.
pub const IMPLICIT: &str = "cfn-eks/implicit";

/// Our mark on what a manifest has let go of but kept: who may take it back.
pub const LEFT_BY: &str = "cfn-eks/left-by";
/// Our mark on a hook: its event and the operation that has started it.
pub const HOOK_RUN: &str = "cfn-eks/hook-run";

pub const HELM_HOOK: &str = "helm.sh/hook";
/// With the next one, the mark of a release. `helm upgrade` would strip any other.
pub const HELM_RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const HELM_RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
