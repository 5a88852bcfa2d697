// What the drop-in makes of one manifest, chart or patch, and what it refuses.
import assert from "node:assert/strict";
import { test } from "node:test";
import type * as eks from "aws-cdk-lib/aws-eks";
import { Repository } from "aws-cdk-lib/aws-ecr";
import { CfnParameter, Duration, Fn } from "aws-cdk-lib/core";
import type { CfnEksOptions } from "../src";
import { kindNamed } from "../src/drop-in/kinds";
import { chart, enabled, imported, only, settings } from "./drop-in/apps";
import { newCluster, V1 } from "./drop-in/modules";
import { isOurs } from "./drop-in/template";

/** The properties that the one construct of `add` gets. */
function properties(add: (cluster: eks.ICluster) => unknown, options?: CfnEksOptions): Record<string, unknown> {
  const { app, stack } = enabled(options);
  add(imported(V1, stack));
  return only(app, isOurs).Properties ?? {};
}

function patch(props: Partial<eks.KubernetesPatchProps>): (cluster: eks.ICluster) => unknown {
  const all = { resourceName: "deploy/web", applyPatch: { spec: { replicas: 1 } }, restorePatch: {}, ...props };
  return (cluster) => new V1.eks.KubernetesPatch(cluster.stack, "Patch", { cluster, ...all });
}

test("only a chart that says so waits, until the option makes everything wait", () => {
  const adds: [(cluster: eks.ICluster) => unknown, boolean][] = [
    [(it) => it.addManifest("Settings", settings()), false],
    [patch({}), false],
    [(it) => it.addHelmChart("Web", chart), false],
    [(it) => it.addHelmChart("Web", { ...chart, wait: true }), true],
    [(it) => it.addHelmChart("Web", { ...chart, atomic: true }), true],
  ];
  for (const [add, waits] of adds) {
    assert.deepEqual([properties(add).Wait, properties(add, { wait: true }).Wait], [waits, true]);
  }
});

test("a chart's source and options mean what they mean to Helm", () => {
  const cases: [eks.HelmChartOptions, Record<string, unknown>][] = [
    [chart, { Chart: "web", Version: "1.0.0", Crds: "Create", CreateNamespace: true, Namespace: "default" }],
    [{ ...chart, version: "1.10" }, { Version: "1.10.x" }],
    [
      { ...chart, repository: "oci://host/a/b" },
      { Chart: "oci://host/a/b", Repository: undefined, Version: "1.0.0" },
    ],
    [
      { chart: "https://host/web.tgz", version: "2" },
      { Chart: "https://host/web.tgz", Version: undefined },
    ],
    [
      { ...chart, skipCrds: true, createNamespace: false },
      { Crds: "Skip", CreateNamespace: false },
    ],
    [{ ...chart, timeout: Duration.minutes(2) }, { TimeoutSeconds: 120 }],
  ];
  for (const [options, expected] of cases) {
    const actual = properties((cluster) => cluster.addHelmChart("Web", options));
    assert.deepEqual(Object.fromEntries(Object.keys(expected).map((name) => [name, actual[name]])), expected);
  }
});

test("a chart in ECR is granted to the execution role", () => {
  const { app, stack } = enabled();
  const repository = `oci://${Repository.fromRepositoryName(stack, "Charts", "charts/web").repositoryUri}`;
  imported(V1, stack).addHelmChart("Web", { ...chart, repository });
  const policy = JSON.stringify(only(app, (it) => it.Type === "AWS::IAM::RolePolicy"));
  assert.match(policy, /:ecr:us-east-1:123456789012:repository\/charts\/web"/);
  assert.ok(only(app, isOurs).DependsOn?.includes("CfnEksRepositories"));
});

test("a token becomes a variable with its own text, and a dynamic reference stays whole", () => {
  const { Values, Variables } = properties((cluster) => {
    const parameter = (id: string, type: string) => new CfnParameter(cluster.stack, id, { type });
    const arn = parameter("Arn", "String").valueAsString;
    const values = {
      quoted: Fn.sub('say "${AWS::Region}"'),
      password: `a "{{resolve:secretsmanager:${arn}:SecretString:::}}"`,
      count: parameter("Count", "Number").valueAsNumber,
    };
    cluster.addHelmChart("Web", { ...chart, values });
  });
  assert.deepEqual(Values, {
    "Fn::Join": ["", ['{"quoted":"${cdk.0}","password":"a \\"${cdk.1}\\"","count":', { Ref: "Count" }, "}"]],
  });
  assert.deepEqual(Variables, {
    "cdk.0": { "Fn::Sub": 'say "${AWS::Region}"' },
    "cdk.1": { "Fn::Join": ["", ["{{resolve:secretsmanager:", { Ref: "Arn" }, ":SecretString:::}}"]] },
  });
});

test("a manifest is read as kubectl reads it", () => {
  const list = { apiVersion: "v1", kind: "List", items: [settings("a"), { ...settings("b"), data: { old: "" } }] };
  const { Manifest } = properties((cluster) => cluster.addManifest("Settings", list, {}, settings("b")));
  assert.deepEqual(JSON.parse(Manifest as string), [settings("a"), settings("b")]);
});

test("a patch merges a selector, unless it is a JSON patch of the whole", () => {
  const patchType = V1.eks.PatchType.JSON;
  const cases: [Partial<eks.KubernetesPatchProps>, boolean][] = [
    [{ applyPatch: { spec: { nodeSelector: { a: "b" } } } }, true],
    [{ patchType, applyPatch: [{ op: "add", path: "/spec/nodeSelector/a", value: "b" }] }, true],
    [{ patchType, applyPatch: [{ op: "add", path: "/spec/nodeSelector", value: { a: "b" } }] }, false],
  ];
  for (const [props, merges] of cases) {
    const metadata = { name: "web", ...(merges && { annotations: { "cfn-eks/merge-selectors": "true" } }) };
    assert.deepEqual(JSON.parse(properties(patch(props)).Manifest as string), [
      { apiVersion: "apps/v1", kind: "Deployment", metadata, spec: { nodeSelector: { a: "b" } } },
    ]);
  }
});

test("a patch's kind is named as for kubectl", () => {
  for (const [name, expected] of Object.entries({
    deploy: "apps/v1 Deployment",
    "Deployments.apps": "apps/v1 Deployment",
    "deployment.v1.apps": "apps/v1 Deployment",
    storageclasses: "storage.k8s.io/v1 StorageClass",
    networkpolicies: "networking.k8s.io/v1 NetworkPolicy",
    "hpa.v1.autoscaling": "autoscaling/v1 HorizontalPodAutoscaler",
    "Service.v1.serving.knative.dev": "serving.knative.dev/v1 Service",
    "service.serving.knative.dev": undefined,
    "widgets.v1.example.com": undefined,
  })) {
    const found = kindNamed(name);
    assert.equal(found && `${found.apiVersion} ${found.kind}`, expected, name);
  }
});

test("what cannot be carried over fails with the construct's path", () => {
  const { JSON: json, MERGE: merge } = V1.eks.PatchType;
  const secret = { objectType: "secret", objectName: "a", jsonPath: ".data.a" };
  const cases: [(cluster: eks.ICluster) => unknown, string, CfnEksOptions?][] = [
    [(it) => it.addManifest("A"), "Imported/manifest-A: .*no objects"],
    [(it) => it.addManifest("A", { kind: "Job" }), "Imported/manifest-A: .*apiVersion"],
    [(it) => it.addManifest("A", { ...settings(), metadata: { generateName: "a" } }), "manifest-A: .*metadata.name"],
    [(it) => it.addHelmChart("A", { chart: "stable/web" }), "Imported/chart-A: .*must be a URL"],
    [(it) => it.addHelmChart("A", { ...chart, repository: "http://host" }), "chart-A: .*not from http://host"],
    [(it) => it.addHelmChart("A", { ...chart, version: "^1.0.0" }), "chart-A: .*helm list", { migration: "adopt" }],
    [(cluster) => new V1.eks.KubernetesObjectValue(cluster.stack, "A", { cluster, ...secret }), "A: .*Secret"],
    [
      (it) => it.addManifest("A", { ...settings(), kind: "Job", spec: { ttlSecondsAfterFinished: 0 } }),
      "manifest-A: .*run it again",
      { migration: "adopt" },
    ],
    [patch({ resourceName: "widget/a" }), "Patch: .*Kind.version.group/name"],
    [patch({ applyPatch: { spec: { $retainKeys: ["a"] } } }), "Patch: .*directive .retainKeys"],
    [patch({ patchType: merge, applyPatch: { spec: { ports: [] } } }), "Patch: .*whole list ports"],
    [patch({ patchType: json, applyPatch: [{ op: "add", path: "/a/-", value: 1 }] }), "Patch: .*by its position"],
    [patch({ patchType: json, applyPatch: [{ op: "add", path: "/a", value: {} }] }), "Patch: .*whole map"],
    [patch({ patchType: json, applyPatch: [{ op: "move", path: "/a" }] }), "Patch: .*only add"],
    [patch({ applyPatch: { spec: { affinity: null } } }), "Patch: .*the whole of affinity"],
    [patch({ restorePatch: { spec: { paused: true } } }), "Patch: .*restorePatch sets spec.paused"],
  ];
  for (const [add, message, options] of cases) {
    assert.throws(() => properties(add, options), new RegExp(`Shop/.*${message}`));
  }
});

test("the first step already refuses what the second could not carry over", () => {
  const { app, stack } = enabled({ migration: "retain" });
  newCluster(V1, stack).addHelmChart("Web", { ...chart, version: undefined });
  assert.throws(() => app.synth(), /Shop\/Cluster\/chart-Web: .*helm list/);
});
