export interface Kind {
  readonly apiVersion: string;
  readonly kind: string;
}

/** By API version: each kind, and then its short names. */
const KINDS: Record<string, string[]> = {
  v1: [
    "ConfigMap cm",
    "Endpoints ep",
    "LimitRange limits",
    "Namespace ns",
    "Node no",
    "PersistentVolume pv",
    "PersistentVolumeClaim pvc",
    "Pod po",
    "ResourceQuota quota",
    "Secret",
    "Service svc",
    "ServiceAccount sa",
  ],
  "admissionregistration.k8s.io/v1": ["MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"],
  "apiextensions.k8s.io/v1": ["CustomResourceDefinition crd crds"],
  "apiregistration.k8s.io/v1": ["APIService"],
  "apps/v1": ["DaemonSet ds", "Deployment deploy", "ReplicaSet rs", "StatefulSet sts"],
  "autoscaling/v2": ["HorizontalPodAutoscaler hpa"],
  "batch/v1": ["CronJob cj", "Job"],
  "crd.k8s.amazonaws.com/v1alpha1": ["ENIConfig"],
  "eks.amazonaws.com/v1": ["NodeClass"],
  "karpenter.k8s.aws/v1": ["EC2NodeClass ec2nc"],
  "karpenter.sh/v1": ["NodePool"],
  "networking.k8s.io/v1": ["Ingress ing", "IngressClass", "NetworkPolicy netpol"],
  "node.k8s.io/v1": ["RuntimeClass"],
  "policy/v1": ["PodDisruptionBudget pdb"],
  "rbac.authorization.k8s.io/v1": ["ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"],
  "scheduling.k8s.io/v1": ["PriorityClass pc"],
  "storage.k8s.io/v1": ["CSIDriver", "StorageClass sc"],
};

/** The kind that kubectl means by `deploy`, `deployments.apps` or `Deployment.v1.apps`, if that needs no cluster. */
export function kindNamed(type: string): Kind | undefined {
  const [, name = "", version, group] = /^([^.]*)(?:\.(v\d\w*))?(?:\.(.*))?$/.exec(type) ?? [];
  for (const [apiVersion, lines] of Object.entries(KINDS)) {
    const knownGroup = apiVersion.replace(/\/?[^/]*$/, "");
    for (const [kind = "", ...shortNames] of lines.map((line) => line.split(" "))) {
      const singular = kind.toLowerCase();
      const plural = singular.replace(/y$/, "ie").replace(/s$/, "se") + "s";
      if ((group ?? knownGroup) === knownGroup && [singular, plural, ...shortNames].includes(name.toLowerCase())) {
        return { apiVersion: version === undefined ? apiVersion : apiVersion.replace(/[^/]*$/, version), kind };
      }
    }
  }
  return version && group && /^[A-Z]/.test(name) ? { apiVersion: `${group}/${version}`, kind: name } : undefined;
}
