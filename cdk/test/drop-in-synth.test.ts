import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import type * as eks from "aws-cdk-lib/aws-eks";
import { Vpc } from "aws-cdk-lib/aws-ec2";
import { Repository } from "aws-cdk-lib/aws-ecr";
import { AccountRootPrincipal, ManagedPolicy, Role } from "aws-cdk-lib/aws-iam";
import { Code, Function as LambdaFunction, Runtime, type ILayerVersion } from "aws-cdk-lib/aws-lambda";
import { Queue } from "aws-cdk-lib/aws-sqs";
import {
  Aspects,
  CfnOutput,
  CfnParameter,
  Duration,
  Fn,
  NestedStack,
  Stack,
  Stage,
  type App,
  type CfnResource,
} from "aws-cdk-lib/core";
import { CfnEks, ClusterAccess, type CfnEksOptions } from "../src";
import { kindNamed } from "../src/drop-in/kinds";
import { lint } from "./commands";
import { env, MODULES, newApp, newCluster, V1, V2, type Module } from "./drop-in/modules";
import { addShop } from "./drop-in/shop";
import { isKubectl, isOurs, resourcesOf, usesOf, type Resource, type Template } from "./drop-in/template";
import { readJson } from "./support";

const settings = (name = "settings") => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name } });
const chart = { chart: "web", repository: "https://charts.example.com", version: "1.0.0" };
const isAccess = (it: Resource) => JSON.stringify(it.Properties ?? {}).includes("cluster-access.yml");

function templateFiles(app: App): string[] {
  const { directory } = app.synth();
  const names = readdirSync(directory, { recursive: true, encoding: "utf8" });
  return names.filter((name) => name.endsWith(".template.json")).map((name) => join(directory, name));
}

/** Of all the app's templates, nested ones too. */
function resources(app: App, isWanted: (resource: Resource) => boolean = () => true): [string, Resource][] {
  return templateFiles(app).flatMap((file) => resourcesOf(readJson(file) as Template, isWanted));
}

function only(app: App, isWanted: (resource: Resource) => boolean): Resource {
  const found = resources(app, isWanted);
  assert.equal(found.length, 1);
  return (found[0] as [string, Resource])[1];
}

/** The cluster of `aws-eks` has a function of its own, which is not for kubectl. */
function kubectlParts(app: App): string[] {
  const isPart = ([id, it]: [string, Resource]) =>
    isKubectl(it) ||
    /KubectlLayer|AwsCliLayer|KubectlProvider|ClusterAdminRoleAccess/.test(id) ||
    JSON.stringify(it).includes("kubectl resource provider");
  return resources(app)
    .filter(isPart)
    .map(([id]) => id);
}

function enabled(options?: CfnEksOptions): { app: App; stack: Stack } {
  const app = newApp();
  CfnEks.enable(app, options);
  return { app, stack: new Stack(app, "Shop", { env }) };
}

function imported(module: Module, stack: Stack, attributes: Partial<eks.ClusterAttributes> = {}): eks.ICluster {
  return module.eks.Cluster.fromClusterAttributes(stack, "Imported", { clusterName: "prod", ...attributes });
}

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

for (const module of MODULES) {
  const shop = (options: CfnEksOptions | undefined, isLast = false) => {
    const app = newApp();
    const enable = () => options && (CfnEks.enable(app, options), true);
    if (!isLast) {
      enable();
    }
    addShop(app, module, "https://charts.example.com");
    if (isLast) {
      enable();
    }
    return app;
  };

  test(`${module.name}: nothing of the kubectl function is left, wherever the line stands`, () => {
    const [plain, first, last] = [shop(undefined), shop({}), shop({}, true)];
    assert.ok(kubectlParts(plain).length > 14);
    assert.deepEqual([kubectlParts(first), kubectlParts(last)], [[], []]);
    assert.equal(resources(first, isOurs).length, resources(plain, isKubectl).length);
    assert.deepEqual(resources(last, isOurs), resources(first, isOurs));
  });

  test(`${module.name}: the templates of every step are valid`, () => {
    const steps: CfnEksOptions[] = [{ migration: "retain" }, { migration: "adopt" }, {}];
    for (const { templateFullPath } of steps.flatMap((options) => shop(options).synth().stacks)) {
      // CDK itself writes a DependsOn beside a reference, the zones of a VPC, and the runtimes of its day.
      assert.equal(lint(templateFullPath, ["W3005", "W3010", "W2531"]), "");
    }
  });

  test(`${module.name}: retain changes nothing that CDK's handler would be called for`, () => {
    const retained = resources(shop({ migration: "retain" }), isKubectl);
    const policies = { DeletionPolicy: "Retain", UpdateReplacePolicy: "Retain" };
    const expected = resources(shop(undefined), isKubectl).map(([id, resource]) => [id, { ...resource, ...policies }]);
    assert.equal(JSON.stringify(retained).replace(/(Barrier\w+)CfnEks/g, "$1"), JSON.stringify(expected));
  });

  test(`${module.name}: adopt drops a provider that only its own stack has used`, () => {
    const { app, stack } = enabled({ migration: "adopt" });
    newCluster(module, stack).addManifest("Settings", settings());
    assert.deepEqual(kubectlParts(app), []);
  });

  test(`${module.name}: a cluster gets one access, with a relay unless its endpoint is open`, () => {
    const { EndpointAccess } = module.eks;
    for (const [endpointAccess, hasRelay] of [
      [EndpointAccess.PUBLIC_AND_PRIVATE, false],
      [EndpointAccess.PUBLIC_AND_PRIVATE.onlyFrom("192.0.2.0/24"), true],
      [EndpointAccess.PRIVATE, true],
    ] as const) {
      const { app, stack } = enabled();
      const cluster = newCluster(module, stack, { ...module.withProvider(stack), endpointAccess });
      cluster.addManifest("Settings", settings());
      const team = new Stack(app, "Team", { env });
      imported(module, team, { clusterName: cluster.clusterName }).addHelmChart("Web", chart);
      const given = Object.keys(only(app, isAccess).Properties?.Parameters as object);
      assert.deepEqual(given, ["ClusterName", ...(hasRelay ? ["SubnetIds", "SecurityGroupIds", "Endpoint"] : [])]);
      const [accessId] = resources(app, isAccess).map(([id]) => id);
      const inShop = resourcesOf(app.synth().getStackByName("Shop").template as Template, isOurs);
      assert.ok(inShop.length > 0 && inShop.every(([, it]) => it.DependsOn?.includes(accessId ?? "")));
    }
  });

  test(`${module.name}: the imports of one cluster share an access, in the stack that is deployed first`, () => {
    const byExport = (stack: Stack) => {
      new CfnOutput(stack, "Name", { value: newCluster(module, stack).clusterName, exportName: "cluster" });
      return Fn.importValue("cluster");
    };
    const byName = (stack: Stack) => (
      newCluster(module, stack, { ...module.withProvider(stack), clusterName: "a" }),
      "a"
    );
    for (const [nameFor, home] of [
      [(stack: Stack) => (new Queue(stack, "Orders"), "prod"), "Second"],
      [byExport, "Shop"],
      [byName, "Shop"],
    ] as const) {
      const { app, stack } = enabled();
      const clusterName = nameFor(stack);
      const [first, second] = [new Stack(app, "First", { env }), new Stack(app, "Second", { env })];
      new CfnOutput(first, "Queue", { value: new Queue(second, "Orders").queueUrl });
      [first, second].forEach((it) => imported(module, it, { clusterName }).addManifest("Settings", settings()));
      const homes = app.synth().stacks.filter((it) => resourcesOf(it.template as Template, isAccess).length > 0);
      assert.deepEqual(
        homes.map((it) => it.stackName),
        [home],
      );
      // The first stack must not lose an access that only an import has brought.
      const [[, inFirst] = []] = resourcesOf(app.synth().getStackByName("First").template as Template, isOurs);
      assert.equal(JSON.stringify(inFirst?.Properties?.ClusterName).includes("CfnEksAccess"), home === "Second");
    }
  });

  test(`${module.name}: stages and nested stacks are converted, and other scopes are not`, () => {
    const app = newApp();
    const [stage, other] = [new Stage(app, "Prod", { env }), new Stack(app, "Other", { env })];
    CfnEks.enable(stage, { organisation: "Acme" });
    const stack = new Stack(stage, "Shop");
    const cluster = newCluster(module, stack);
    new module.eks.HelmChart(new NestedStack(stack, "Inner"), "Web", { cluster, ...chart });
    newCluster(module, other).addHelmChart("Web", chart);
    const types = resources(app, (it) => it.Type.includes("Helm")).map(([, it]) => it.Type);
    assert.deepEqual(types.sort(), ["Acme::EKS::HelmRelease", "Custom::AWSCDK-EKS-HelmChart"]);
  });

  test(`${module.name}: what the app itself uses of the provider is kept, or named`, () => {
    const withOutput = (options: CfnEksOptions) => {
      const { app, stack } = enabled(options);
      newCluster(module, stack).addManifest("Settings", settings());
      const provider = stack.node.findAll().find((it) => it instanceof module.eks.KubectlProvider);
      new CfnOutput(stack, "Token", { value: provider?.serviceToken ?? "" });
      return app;
    };
    assert.throws(() => withOutput({}).synth(), /Shop\/Token: refers to CDK's kubectl provider.*keepKubectlProvider/);
    assert.notDeepEqual(kubectlParts(withOutput({ keepKubectlProvider: true })), []);

    const { app, stack } = enabled();
    newCluster(module, stack).addManifest("Settings", settings());
    const layers = [stack.node.findChild("KubectlLayer") as ILayerVersion];
    new LambdaFunction(stack, "Own", {
      runtime: Runtime.PYTHON_3_12,
      handler: "a.b",
      code: Code.fromInline("a"),
      layers,
    });
    assert.match(kubectlParts(app).join(), /^KubectlLayer\w+$/);
  });
}

if (MODULES.includes(V2)) {
  test("a cluster of aws-eks-v2 needs no provider, also for what its constructor adds", () => {
    const { app, stack } = enabled();
    const version = V2.eks.KubernetesVersion.of("1.34");
    const albController = { version: V2.eks.AlbControllerVersion.V2_6_2 };
    new V2.eks.FargateCluster(stack, "Cluster", { version, albController } as eks.FargateClusterProps);
    const waitsForFargate = resources(app, isOurs).map(([, it]) =>
      it.DependsOn?.join().includes("KubectlReadyBarrier"),
    );
    assert.deepEqual(waitsForFargate, [true, true, true]);
    const plain = new Stack(newApp(), "Plain");
    assert.throws(() => newCluster(V2, plain, {}).addManifest("Settings", settings()), /Provider is not defined/);
  });
}

test("a created cluster keeps its access when nothing uses it, and an inner call overrides only its own options", () => {
  const { app, stack } = enabled({ organisation: "Acme" });
  newCluster(V1, stack, { ...V1.withProvider(stack), authenticationMode: "API" });
  const team = new Stack(app, "Team", { env });
  CfnEks.enable(team, { clusterAccess: false });
  imported(V1, team).addManifest("Settings", settings());
  assert.match(JSON.stringify(only(app, isAccess).Properties?.Parameters), /"Ref":"Cluster/);
  assert.equal(only(app, isOurs).Type, "Acme::EKS::Manifest");
});

test("two accesses that may be for one cluster get a warning", () => {
  for (const [clusterName, warns] of [
    ["other", false],
    [Fn.importValue("name"), true],
  ] as const) {
    const { app, stack } = enabled();
    const team = new Stack(app, "Team", { env });
    imported(V1, stack).addManifest("Settings", settings());
    imported(V1, team, { clusterName }).addManifest("Settings", settings());
    const { messages } = app.synth().getStackByName("Team");
    assert.equal(JSON.stringify(messages).includes("one for Shop/Imported"), warns);
  }
});

test("no step drops an export that another stack's provider or resource still imports", () => {
  const templates = (options?: CfnEksOptions) => {
    const app = newApp();
    if (options) {
      CfnEks.enable(app, options);
    }
    const [shared, shop, team] = ["Shared", "Shop", "Team"].map((id) => new Stack(app, id, { env })) as [
      Stack,
      Stack,
      Stack,
    ];
    new Queue(shared, "Orders");
    const cluster = newCluster(V1, shop, V1.withProvider(shared));
    const { clusterName, kubectlLayer, kubectlRole } = cluster;
    const attributes = { clusterName, kubectlLayer, kubectlRoleArn: kubectlRole?.roleArn };
    imported(V1, team, attributes).addManifest("Settings", settings());
    new V1.eks.HelmChart(team, "Web", { cluster, ...chart });
    new CfnOutput(team, "Address", { value: cluster.getServiceLoadBalancerAddress("web") });
    cluster.getServiceLoadBalancerAddress("unused");
    return app.synth().stacks.map((it) => it.template as Template);
  };
  const steps = [templates(), templates({ migration: "retain" }), templates({ migration: "adopt" }), templates({})];
  const exported = (step: Template[] = []) => usesOf("Export", step).map((it) => (it as { Name: string }).Name);
  assert.ok(exported(steps[0]).length >= 5);
  steps.slice(0, -1).forEach((step, index) => {
    const inUse = exported(step).filter((name) => usesOf("Fn::ImportValue", step).includes(name));
    assert.deepEqual(
      inUse.filter((name) => !exported(steps[index + 1]).includes(name)),
      [],
    );
    assert.doesNotMatch(exported(steps[index + 1]).join(), /unused/);
  });
});

test("looking for references does not hide what an aspect adds to a lazy value", () => {
  const { app, stack } = enabled();
  const team = new Stack(app, "Team", { env });
  const role = new Role(stack, "Role", { assumedBy: new AccountRootPrincipal() });
  role.addManagedPolicy(ManagedPolicy.fromAwsManagedPolicyName("Early"));
  [stack, team].forEach((it) => imported(V1, it).addManifest("Settings", settings()));
  const late = ManagedPolicy.fromAwsManagedPolicyName("Late");
  Aspects.of(role).add({
    visit: () => {
      role.addManagedPolicy(late);
    },
  });
  assert.match(JSON.stringify(only(app, (it) => it.Type === "AWS::IAM::Role")), /policy\/Late/);
});

test("a cluster of aws-eks is given access entries in the first step, unless it says otherwise", () => {
  const modeOf = (props: object, options?: CfnEksOptions) => {
    const { app, stack } = enabled(options);
    newCluster(V1, stack, { ...V1.withProvider(stack), ...props }).addManifest("Settings", settings());
    return JSON.stringify(only(app, (it) => it.Type === "Custom::AWSCDK-EKS-Cluster")).match(/Mode":"(\w+)/)?.[1];
  };
  assert.equal(modeOf({}), "API_AND_CONFIG_MAP");
  assert.equal(modeOf({}, { migration: "retain" }), "API_AND_CONFIG_MAP");
  assert.equal(modeOf({ authenticationMode: "API" }), "API");
  assert.throws(() => modeOf({ authenticationMode: "CONFIG_MAP" }), /Shop\/Cluster: .*API_AND_CONFIG_MAP/);
});

test("an import's relay goes where its kubectl function went, and an access can be given or left out", () => {
  const accesses = (attributes: Partial<eks.ClusterAttributes>, options?: CfnEksOptions, hasOwn = false) => {
    const { app, stack } = enabled(options);
    const cluster = imported(V1, stack, attributes);
    cluster.addManifest("Settings", settings());
    if (hasOwn) {
      new ClusterAccess(stack, "Own", { cluster, namespace: "shop" });
    }
    return resources(app, isAccess).map(([, it]) => it.Properties?.Parameters);
  };
  const inVpc = { kubectlPrivateSubnetIds: ["subnet-1", "subnet-2"], kubectlSecurityGroupId: "sg-1" };
  assert.deepEqual(accesses({ ...inVpc, clusterEndpoint: "https://prod.example" }), [
    { ClusterName: "prod", SubnetIds: "subnet-1,subnet-2", SecurityGroupIds: "sg-1", Endpoint: "https://prod.example" },
  ]);
  assert.throws(() => accesses(inVpc), /Shop\/Imported: import the cluster with clusterEndpoint/);
  const withRole = { ...inVpc, kubectlRoleArn: "arn:aws:iam::123456789012:role/kubectl" };
  const vpc = (stack: Stack) =>
    Vpc.fromVpcAttributes(stack, "Vpc", { vpcId: "vpc-1", availabilityZones: ["us-east-1a"] });
  const first = enabled({ migration: "retain" });
  imported(V1, first.stack, { ...withRole, vpc: vpc(first.stack) }).addManifest("Settings", settings());
  assert.throws(() => first.app.synth(), /import the cluster with clusterEndpoint/);
  assert.deepEqual(accesses(inVpc, {}, true), [{ ClusterName: "prod", Namespace: "shop" }]);
  assert.deepEqual(accesses({}, { clusterAccess: false }), []);
});

test("dependencies in both directions, policies and overrides carry over, also from an aspect", () => {
  const { app, stack } = enabled({ clusterAccess: false });
  const [before, after] = [new Queue(stack, "Before"), new Queue(stack, "After")];
  const cluster = imported(V1, stack);
  Aspects.of(before).add({
    visit: (it) => {
      if (it === before) {
        const manifest = cluster.addManifest("Settings", settings());
        manifest.node.addDependency(before);
        after.node.addDependency(manifest);
        const resource = manifest.node.defaultChild as CfnResource;
        resource.addOverride("DeletionPolicy", "Retain");
        resource.addPropertyOverride("RestartOnChange", true);
      }
    },
  });
  const [[id, ours] = []] = resources(app, isOurs);
  assert.match(ours?.DependsOn?.join() ?? "", /^Before\w+$/);
  assert.deepEqual([ours?.DeletionPolicy, ours?.Properties?.RestartOnChange], ["Retain", true]);
  assert.deepEqual(only(app, (it) => it.Type === "AWS::SQS::Queue" && "DependsOn" in it).DependsOn, [id]);
});

test("a resource that an aspect adds where aspects have been is converted or named, and never left", () => {
  const { app, stack } = enabled();
  const cluster = imported(V1, stack);
  const last = new Queue(stack, "Last");
  Aspects.of(last).add({ visit: (it) => it === last && cluster.addManifest("Late", settings()) });
  if (process.env.CDK_VERSION === "oldest") {
    assert.throws(() => app.synth(), /Shop\/Imported\/manifest-Late: an aspect has added this/);
  } else {
    assert.deepEqual([resources(app, isOurs).length, kubectlParts(app)], [1, []]);
  }
});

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

test("a misspelt step, a second call and a scope inside a stack are refused", () => {
  const { app, stack } = enabled();
  const cases: [Parameters<typeof CfnEks.enable>, RegExp][] = [
    [[stack, { migration: "Retain" as "retain" }], /must be "retain" or "adopt"/],
    [[app], /already/],
    [[new Queue(stack, "Orders")], /Shop\/Orders: .*an app, a stage or a stack/],
  ];
  for (const [given, message] of cases) {
    assert.throws(() => {
      CfnEks.enable(...given);
    }, message);
  }
});
