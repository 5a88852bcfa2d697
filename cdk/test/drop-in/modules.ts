/** The two EKS modules behind one type. What the tests use of them is the same in both. */
import * as cdk from "aws-cdk-lib";
import * as eks from "aws-cdk-lib/aws-eks";
import { Code, LayerVersion } from "aws-cdk-lib/aws-lambda";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { App, Stack } from "aws-cdk-lib/core";
import type { Construct } from "constructs";
import { newFolder } from "../support";

export const env = { account: "123456789012", region: "us-east-1" };

export interface Module {
  name: string;
  eks: typeof eks;
  /** The props that give a cluster CDK's kubectl provider. */
  withProvider(scope: Construct): object;
}

function kubectlLayer(scope: Construct): LayerVersion {
  const code = Code.fromBucket(Bucket.fromBucketName(scope, "Layers", "layers"), "kubectl.zip");
  return new LayerVersion(scope, "KubectlLayer", { code });
}

export const V1: Module = { name: "aws-eks", eks, withProvider: (scope) => ({ kubectlLayer: kubectlLayer(scope) }) };
export const V2: Module = {
  name: "aws-eks-v2",
  eks: cdk.aws_eks_v2 as unknown as typeof eks,
  withProvider: (scope) => ({ kubectlProviderOptions: { kubectlLayer: kubectlLayer(scope) } }),
};
export const MODULES = process.env.CDK_VERSION === "oldest" ? [V1] : [V1, V2];

export function newApp(context: Record<string, unknown> = {}): App {
  return new App({ outdir: newFolder(), context: { "@aws-cdk/core:validateAgainstDefaultRules": true, ...context } });
}

export function newCluster(module: Module, stack: Stack, props: object = module.withProvider(stack)): eks.Cluster {
  const all = { version: module.eks.KubernetesVersion.of("1.34"), ...props };
  return new module.eks.Cluster(stack, "Cluster", all as eks.ClusterProps);
}
