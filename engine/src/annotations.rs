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

pub const HELM_RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const HELM_RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
