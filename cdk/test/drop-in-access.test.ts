// How the drop-in gets into a cluster.
import assert from "node:assert/strict";
import { test } from "node:test";
import type * as eks from "aws-cdk-lib/aws-eks";
import { Vpc } from "aws-cdk-lib/aws-ec2";
import { Queue } from "aws-cdk-lib/aws-sqs";
import { CfnOutput, Fn, Stack } from "aws-cdk-lib/core";
import { CfnEks, ClusterAccess, type CfnEksOptions } from "../src";
import { chart, enabled, imported, only, resources, settings } from "./drop-in/apps";
import { env, MODULES, newCluster, V1 } from "./drop-in/modules";
import { isOurs, resourcesOf, type Resource, type Template } from "./drop-in/template";

const isAccess = (it: Resource) => JSON.stringify(it.Properties ?? {}).includes("cluster-access.yml");

for (const module of MODULES) {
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
