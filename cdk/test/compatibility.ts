// What callers in TypeScript may write, and what they may not. Compiling it is the test.
import type { Stack } from "aws-cdk-lib/core";
import type { ICluster } from "aws-cdk-lib/aws-eks";
import type { IBucket } from "aws-cdk-lib/aws-s3";
import type { Construct } from "constructs";
import type * as api from "../src";
import { ClusterAccess, HelmRelease, KubernetesResource, Manifest } from "../src";

export type Names = [
  api.Ami,
  api.Cluster,
  api.ClusterAccessProps,
  api.CommonProps,
  api.HelmReleaseProps,
  api.IgnoredField,
  api.KubernetesObject,
  api.Lookup,
  api.ManifestProps,
  api.Output,
  api.Patch,
  api.PatchTarget,
  api.Relay,
  api.WaitFor,
];

interface Typed {
  apiVersion: "v1";
  kind: "Secret";
  stringData: Record<string, string>;
}

export interface Extended extends api.KubernetesObject {
  readonly spec: { replicas: number };
}

export class Subclass extends KubernetesResource {
  readonly extra: string = this.attribute("Extra");

  constructor(scope: Construct, id: string, props: api.CommonProps) {
    super(scope, id, "Other", props, (self, text, assetUrl) => ({ A: text.of({}, self.node.id), B: assetUrl?.length }));
    this.resource.addPropertyOverride("C", 1);
  }
}

export function allowed(stack: Stack, eks: ICluster, typed: Typed, extended: Extended): KubernetesResource[] {
  const access = new ClusterAccess(stack, "Access", { cluster: { clusterName: "a" } });
  const found: ClusterAccess[] = ClusterAccess.for(stack, { clusterName: "a" });
  const clusters: api.Cluster[] = ["a", eks, access, { clusterName: "a" }, ...found];
  const constant = {
    objects: [{ apiVersion: "v1", kind: "Service", spec: { ports: [{ port: 80 }] } }],
    patches: [{ patch: [{ op: "remove", path: "/a" }] }, { patch: "a: b" }, { patch: typed }],
    ignoreFields: [{ path: "a" }],
    waitFor: [{ object: "a/b", jsonPath: "{.a}", equals: "b" }],
    outputs: [{ object: "a/b", jsonPath: "{.a}" }],
    variables: { A: "a" },
    lookups: { B: { ami: { family: "bottlerocket-gpu" } } },
    valuesUrls: ["a"],
    values: { a: [1] },
  } as const;
  const frozen: readonly api.KubernetesObject[] = [extended];
  return clusters.flatMap((cluster) => [
    new Manifest(stack, "Constant", { cluster, ...constant }),
    new Manifest(stack, "Frozen", { cluster, objects: frozen }),
    new Manifest(stack, "Inline", { cluster, objects: [typed, { apiVersion: "v1", kind: "A", any: { field: 1 } }] }),
    new HelmRelease(stack, "Constant", { cluster, name: "a", ...constant }),
    new HelmRelease(stack, "Typed", { cluster, name: "a", values: typed }),
    new Subclass(stack, "Subclass", { cluster }),
  ]);
}

export function read({ cluster, objects }: api.ManifestProps): (string | undefined)[] {
  return [typeof cluster === "string" ? cluster : cluster.clusterName, objects?.[0]?.kind];
}

export function refused(bucket: IBucket): Partial<api.ManifestProps & api.HelmReleaseProps>[] {
  return [
    // @ts-expect-error -- It is no cluster.
    { cluster: bucket },
    // @ts-expect-error -- It has no kind.
    { objects: [{ apiVersion: "v1" }] },
    // @ts-expect-error -- They are neither an object nor text.
    { values: 1 },
    // @ts-expect-error -- It is not one of the choices.
    { crds: "Never" },
    // @ts-expect-error -- It is misspelt.
    { waitFor: [{ object: "a/b", conditon: "Ready" }] },
  ];
}
