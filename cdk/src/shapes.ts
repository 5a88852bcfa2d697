// The types that jsii cannot express. It compiles with shapes.jsii.ts in place of this file.

export type List<Item> = readonly Item[];

/** A `ClusterAccess`, an `eks.ICluster` or the like, a name, or the ARN of a cluster in another region. */
export type Cluster = string | { readonly clusterName: string };

export interface KubernetesObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly [field: string]: unknown;
}

/** The second form admits interfaces that have no index signature. */
export type AnyObject = KubernetesObject | Pick<KubernetesObject, "apiVersion" | "kind">;

export type PatchDocument = object | string;
