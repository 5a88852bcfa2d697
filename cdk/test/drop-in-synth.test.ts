// How the drop-in replaces the kubectl provider in a whole app, at each step of a migration.
import assert from "node:assert/strict";
import { test } from "node:test";
import type * as eks from "aws-cdk-lib/aws-eks";
import { AccountRootPrincipal, ManagedPolicy, Role } from "aws-cdk-lib/aws-iam";
import { Code, Function as LambdaFunction, Runtime, type ILayerVersion } from "aws-cdk-lib/aws-lambda";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { Aspects, CfnOutput, NestedStack, Stack, Stage, type App, type CfnResource } from "aws-cdk-lib/core";
import { CfnEks, type CfnEksOptions } from "../src";
import { lint } from "./commands";
import { chart, enabled, imported, only, resources, settings } from "./drop-in/apps";
import { env, MODULES, newApp, newCluster, V1, V2 } from "./drop-in/modules";
import { addShop } from "./drop-in/shop";
import { isKubectl, isOurs, usesOf, type Resource, type Template } from "./drop-in/template";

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
