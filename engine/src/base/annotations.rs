//! The annotations that users set on objects, and those that we set.

pub const PREFIX: &str = "cfn-eks/";

/// `keep` or `delete`.
pub const ON_REMOVE: &str = "cfn-eks/on-remove";
/// `adopt`, `overwrite` or `patch`, in place of the resource's `OnExisting`.
pub const ON_EXISTING: &str = "cfn-eks/on-existing";
/// The value of [`ON_EXISTING`] that adopts, and goes on to count as no `Adopt` for what was adopted without it.
pub const OVERWRITE: &str = "overwrite";
/// `false` keeps the object when it leaves the manifest.
pub const PRUNE: &str = "cfn-eks/prune";
/// On a patch, JSON in the object's shape: the values that its fields get when it is undone. It is never sent.
pub const RESTORE: &str = "cfn-eks/restore";
/// `true` on a patch: its selectors are merged into the object's, as by `kubectl patch`.
pub const MERGE_SELECTORS: &str = "cfn-eks/merge-selectors";
/// `recreate`.
pub const ON_IMMUTABLE: &str = "cfn-eks/on-immutable";
/// `false` leaves the object out of the wait.
pub const WAIT: &str = "cfn-eks/wait";
/// An integer. Objects go in rising order of it, and each wave is ready before the next.
pub const WAVE: &str = "cfn-eks/wave";
/// `keep` means the same as in [`ON_REMOVE`].
pub const HELM_POLICY: &str = "helm.sh/resource-policy";

/// Our mark: the resources that hold the object, the one whose version is in force last.
pub const HOLDERS: &str = "cfn-eks/holders";
/// Our mark on a namespace that `CreateNamespace` made.
pub const IMPLICIT: &str = "cfn-eks/implicit";

/// Our mark on what a manifest has let go of but kept: who may take it back.
pub const LEFT_BY: &str = "cfn-eks/left-by";
/// Our mark on a claim or a volume that was kept only because something used it.
pub const WAS_IN_USE: &str = "cfn-eks/was-in-use";
/// Our mark on what was kept only because of [`PRUNE`]: the resource whose rollback may take [`LEFT_BY`] off again.
pub const SPARED_BY: &str = "cfn-eks/spared-by";
/// Our mark on a hook: its event and the operation that has started it.
pub const HOOK_RUN: &str = "cfn-eks/hook-run";
/// Our mark on what we have written from a chart's `crds` folders. It names no holder.
pub const FROM_CRDS: &str = "cfn-eks/from-crds";

/// The start of each patch's mark, whose value is the resource.
pub const PATCH_PREFIX: &str = "cfn-eks/patch-";
/// Our mark on `aws-auth`: who wants which entry, and what it was before.
pub const ENTRIES: &str = "cfn-eks/entries";

/// Our mark on a pod template: a keyed digest of what its pods use of the resource's ConfigMaps and Secrets.
pub const SETTINGS_DIGEST: &str = "cfn-eks/settings-digest";
/// Our mark on a webhook configuration that fails open during a rollback: the resource, then the webhooks.
pub const SUSPENDED: &str = "cfn-eks/suspended";

pub const HELM_HOOK: &str = "helm.sh/hook";
/// This and the next one are the mark of a release. `helm upgrade` would strip any other.
pub const HELM_RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const HELM_RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
/// A Deployment and its newest ReplicaSet have the same.
pub const DEPLOYMENT_REVISION: &str = "deployment.kubernetes.io/revision";
pub const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
pub const MANAGED_BY_LABEL: &str = "app.kubernetes.io/managed-by";
/// The start of the label by which a CDK manifest prunes.
pub const CDK_PRUNE_LABEL: &str = "aws.cdk.eks/prune-";
/// How the AWSQS provider finds what it is to delete.
pub const AWSQS_TOKEN: &str = "cfn-client-token";
