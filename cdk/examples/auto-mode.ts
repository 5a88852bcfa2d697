// A shop on EKS Auto Mode: a cluster, spot nodes, a web server that reads a bucket, and its name in Route 53.
import { App, CfnOutput, Stack } from "aws-cdk-lib";
import { Cluster, KubernetesVersion } from "aws-cdk-lib/aws-eks-v2";
import { ARecord, PublicHostedZone, RecordTarget } from "aws-cdk-lib/aws-route53";
import { Bucket } from "aws-cdk-lib/aws-s3";
// In your app, this is "cfn-eks".
import { ClusterAccess, LoadBalancerAlias, Manifest, ServiceAccount } from "../src";

const stack = new Stack(new App(), "Shop");

// Auto Mode is the default, and brings Karpenter, load balancing and Pod Identity.
const cluster = new Cluster(stack, "Cluster", { version: KubernetesVersion.V1_34 });
new ClusterAccess(stack, "Access", { cluster });

const platform = new Manifest(stack, "Platform", {
  cluster,
  objects: [
    {
      apiVersion: "karpenter.sh/v1",
      kind: "NodePool",
      metadata: { name: "spot" },
      spec: {
        limits: { cpu: "16" },
        template: {
          spec: {
            nodeClassRef: { group: "eks.amazonaws.com", kind: "NodeClass", name: "default" },
            requirements: [{ key: "karpenter.sh/capacity-type", operator: "In", values: ["spot"] }],
          },
        },
        // Above the built-in pools.
        weight: 10,
      },
    },
    {
      apiVersion: "eks.amazonaws.com/v1",
      kind: "IngressClassParams",
      metadata: { name: "public" },
      spec: { scheme: "internet-facing" },
    },
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "IngressClass",
      metadata: { name: "public" },
      spec: {
        controller: "eks.amazonaws.com/alb",
        parameters: { apiGroup: "eks.amazonaws.com", kind: "IngressClassParams", name: "public" },
      },
    },
  ],
});

const pictures = new Bucket(stack, "Pictures");
const account = new ServiceAccount(stack, "Account", { cluster, namespace: "shop", name: "web" });
pictures.grantRead(account);

const labels = { app: "web" };
const web = new Manifest(stack, "Web", {
  cluster,
  namespace: account.serviceAccountNamespace,
  objects: [
    {
      apiVersion: "apps/v1",
      kind: "Deployment",
      metadata: { name: "web" },
      spec: {
        replicas: 2,
        selector: { matchLabels: labels },
        template: {
          metadata: { labels },
          spec: {
            serviceAccountName: account.serviceAccountName,
            containers: [
              {
                name: "web",
                image: "nginx:1.27",
                env: [{ name: "BUCKET", value: pictures.bucketName }],
                resources: { requests: { cpu: "100m", memory: "64Mi" } },
              },
            ],
          },
        },
      },
    },
    { apiVersion: "v1", kind: "Service", metadata: { name: "web" }, spec: { selector: labels, ports: [{ port: 80 }] } },
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "Ingress",
      metadata: { name: "web", annotations: { "alb.ingress.kubernetes.io/target-type": "ip" } },
      spec: { ingressClassName: "public", defaultBackend: { service: { name: "web", port: { number: 80 } } } },
    },
  ],
});
// The load balancer needs the routes of the VPC until it is deleted.
web.node.addDependency(platform, cluster.vpc);

const zone = new PublicHostedZone(stack, "Zone", { zoneName: "shop.example.com" });
new ARecord(stack, "Address", { zone, target: RecordTarget.fromAlias(new LoadBalancerAlias(web)) });
new CfnOutput(stack, "LoadBalancer", { value: web.loadBalancerHostname });
