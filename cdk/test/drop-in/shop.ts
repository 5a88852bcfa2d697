/** An ordinary CDK app with every construct that needs the kubectl function. Nothing here knows of the drop-in. */
import { join } from "node:path";
import type * as eks from "aws-cdk-lib/aws-eks";
import { AccountRootPrincipal, Role } from "aws-cdk-lib/aws-iam";
import { Asset } from "aws-cdk-lib/aws-s3-assets";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { Aspects, CfnResource, Duration, Stack, type App } from "aws-cdk-lib/core";
import * as cdk8s from "cdk8s";
import { CHART, CHECKOUT } from "../support";
import { env, newCluster, V1, type Module } from "./modules";

export const GUESTBOOK = join(CHECKOUT, "examples/charts/guestbook");
const AWKWARD = 'it\'s "quoted": {a, [b]} # \\n \\\n\t${HOME} ${EKS::Nothing} ${cdk.0} é \u0085';

export interface Edition {
  /** The second edition drops an object from two manifests, a role from aws-auth, and the patches. */
  isSecond?: boolean;
  /** Adds a manifest that the cluster refuses, after all the others of its stack. */
  isBroken?: boolean;
}

const configMap = (name: string, data: object = { a: "b" }) => ({
  apiVersion: "v1",
  kind: "ConfigMap",
  metadata: { name, namespace: "shop" },
  data,
});

/** `repository` has the charts of `publishCharts`. */
export function addShop(app: App, module: Module, repository: string, { isSecond, isBroken }: Edition = {}): void {
  const { AlbControllerVersion, CoreDnsComputeType, KubernetesManifest, KubernetesObjectValue } = module.eks;
  const platform = new Stack(app, "Platform", { env });
  const cluster = newCluster(module, platform, {
    ...module.withProvider(platform),
    albController: { version: AlbControllerVersion.V2_6_2 },
    coreDnsComputeType: isSecond ? undefined : CoreDnsComputeType.FARGATE,
  });
  useMirror(platform, repository);
  if (module === V1) {
    const role = new Role(platform, "Intern", { assumedBy: new AccountRootPrincipal() });
    cluster.awsAuth.addAccount("210987654321");
    if (!isSecond) {
      cluster.awsAuth.addRoleMapping(role, { groups: ["interns"] });
    }
  }

  const namespace = new KubernetesManifest(platform, "Namespace", {
    cluster,
    overwrite: true,
    manifest: [{ apiVersion: "v1", kind: "Namespace", metadata: { name: "shop" } }, configMap("overwritten")],
  });
  const address = new KubernetesObjectValue(platform, "Address", {
    cluster,
    objectType: "service",
    objectName: "web",
    objectNamespace: "shop",
    jsonPath: ".spec.ports[0].port",
  });
  const inShop = [
    cluster.addServiceAccount("Irsa", { name: "irsa", namespace: "shop" }),
    cluster.addManifest(
      "Web",
      ...web(new Queue(platform, "Orders").queueUrl),
      ...(isSecond ? [] : [configMap("pruned")]),
    ),
    new KubernetesManifest(platform, "Unpruned", {
      cluster,
      prune: false,
      skipValidation: true,
      manifest: [{ ...configMap("listed"), unknown: true }, ...(isSecond ? [] : [configMap("unlisted")])],
    }),
    cluster.addCdk8sChart("Generated", generated()),
  ];
  inShop.forEach(({ node }) => {
    node.addDependency(namespace);
  });
  address.node.addDependency(...inShop);
  if ("IdentityType" in module.eks) {
    cluster.addServiceAccount("Pods", { name: "pods", identityType: module.eks.IdentityType.POD_IDENTITY });
  }
  const guestbook = cluster.addHelmChart("Guestbook", {
    chart: "guestbook",
    version: "1.0.0",
    repository,
    namespace: "guests",
    atomic: true,
    timeout: Duration.minutes(2),
  });
  const patches = isSecond ? [] : addPatches(module, cluster);
  if (isBroken) {
    const broken = cluster.addManifest("Broken", configMap("Not_a_name"));
    broken.node.addDependency(address, guestbook, ...patches, ...cluster.node.children.filter((it) => it !== broken));
  }

  const team = new Stack(app, "Team", { env });
  new module.eks.HelmChart(team, "Echo", {
    cluster,
    release: "echo",
    namespace: "shop",
    createNamespace: false,
    chartAsset: new Asset(team, "Chart", { path: CHART }),
    values: { port: address.value, text: AWKWARD, none: null, plain: [true, 1.5, "no", "1.10"] },
  });
}

/** The image cannot be pulled, so a deployment that waited for it would fail. */
function web(queueUrl: string): object[] {
  const labels = { app: "web" };
  const metadata = () => ({ name: "web", namespace: "shop" });
  const pods = (image: string) => ({
    selector: { matchLabels: labels },
    template: { metadata: { labels }, spec: { containers: [{ name: "web", image }] } },
  });
  return [
    configMap("settings", { queue: `<${queueUrl}>`, text: AWKWARD, digits: "007" }),
    { apiVersion: "apps/v1", kind: "Deployment", metadata: metadata(), spec: pods("web:1") },
    { apiVersion: "apps/v1", kind: "Deployment", metadata: { ...metadata(), name: "late" }, spec: pods("web:missing") },
    { apiVersion: "v1", kind: "Service", metadata: metadata(), spec: { selector: labels, ports: [{ port: 8080 }] } },
  ];
}

function generated(): cdk8s.Chart {
  const chart = new cdk8s.Chart(new cdk8s.App(), "Generated");
  new cdk8s.ApiObject(chart, "Settings", configMap("generated"));
  return chart;
}

function addPatches(module: Module, cluster: eks.Cluster): eks.KubernetesPatch[] {
  const variable = (value: string) => ({
    spec: { template: { spec: { containers: [{ name: "aws-node", env: [{ name: "WARM_ENI_TARGET", value }] }] } } },
  });
  const path = "/data/extra";
  return [
    new module.eks.KubernetesPatch(cluster.stack, "Warm", {
      cluster,
      resourceName: "ds/aws-node",
      resourceNamespace: "kube-system",
      applyPatch: variable("5"),
      restorePatch: variable("2"),
    }),
    new module.eks.KubernetesPatch(cluster.stack, "Extra", {
      cluster,
      resourceName: "configmap/coredns",
      resourceNamespace: "kube-system",
      patchType: module.eks.PatchType.JSON,
      applyPatch: [{ op: "add", path, value: "yes" }],
      restorePatch: [{ op: "remove", path }],
    }),
  ];
}

/** As teams do that may not reach AWS's repository. */
function useMirror(stack: Stack, repository: string): void {
  Aspects.of(stack).add({
    visit: (it) => {
      if (CfnResource.isCfnResource(it) && it.cfnResourceType === "Custom::AWSCDK-EKS-HelmChart") {
        it.addPropertyOverride("Repository", repository);
      }
    },
  });
}
