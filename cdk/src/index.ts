export * from "./cfn-eks";
export * from "./cluster-access";
export * from "./helm-release";
export * from "./load-balancer-alias";
export * from "./manifest";
export type {
  Ami,
  CommonProps,
  IgnoredField,
  Lookup,
  ObjectReference,
  Output,
  Patch,
  PatchTarget,
  WaitFor,
} from "./props";
export { KubernetesResource } from "./resource";
export * from "./service-account";
export type { Cluster, KubernetesObject } from "./shapes";
