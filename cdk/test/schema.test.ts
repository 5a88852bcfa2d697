import assert from "node:assert/strict";
import { test } from "node:test";
import { CfnOutput, CfnParameter, Duration, Fn } from "aws-cdk-lib/core";
import { Template } from "aws-cdk-lib/assertions";
import { ClusterAccess, HelmRelease, Manifest, type Ami, type HelmReleaseProps, type ManifestProps } from "../src";
import { lint } from "./commands";
import { appOf, CHART, CHECKOUT, newStack, readJson, SCHEMAS } from "./support";

interface Schema {
  properties?: Record<string, Schema>;
  patternProperties?: Record<string, Schema>;
  items?: Schema;
  enum?: string[];
  readOnlyProperties?: string[];
}

/** The path of every scalar, with `*` for a map's keys. */
function leavesOf(schema: Schema, path = ""): [string, Schema][] {
  const children =
    schema.properties ?? (schema.patternProperties && { "*": Object.values(schema.patternProperties)[0] });
  if (children) {
    return Object.entries(children).flatMap(([name, child]) => leavesOf(child ?? {}, `${path}/${name}`));
  }
  return schema.items ? leavesOf(schema.items, path) : [[path, schema]];
}

function pathsIn(value: unknown, path = ""): string[] {
  if (Array.isArray(value)) {
    return value.flatMap((item) => pathsIn(item, path));
  }
  if (typeof value !== "object" || value === null || /^(Ref|Fn::)/.test(Object.keys(value).join())) {
    return [path];
  }
  const isMap = path === "/Variables" || path === "/Lookups";
  return Object.entries(value).flatMap(([name, item]) => pathsIn(item, `${path}/${isMap ? "*" : name}`));
}

/** The compiler refuses a list that lacks a member of the union, or has one too many. */
function all<Union extends string | undefined>(members: Record<NonNullable<Union>, 0>): string[] {
  return Object.keys(members).sort();
}

const COMMON_CHOICES = {
  "/Substitution": all<ManifestProps["substitution"]>({ Strict: 0, DeclaredOnly: 0 }),
  "/UnknownFields": all<ManifestProps["unknownFields"]>({ Fail: 0, Drop: 0 }),
  "/Lookups/*/Ami/Architecture": all<Ami["architecture"]>({ x86_64: 0, arm64: 0 }),
  "/Lookups/*/Ami/Family": all<Ami["family"]>({
    "amazon-2023": 0,
    "amazon-2023-gpu": 0,
    "amazon-2": 0,
    "amazon-2-gpu": 0,
    bottlerocket: 0,
    "bottlerocket-gpu": 0,
    "ubuntu-22.04": 0,
    "ubuntu-24.04": 0,
    "windows-2019-core": 0,
    "windows-2019-full": 0,
    "windows-2022-core": 0,
    "windows-2022-full": 0,
    "windows-2025-core": 0,
    "windows-2025-full": 0,
  }),
};
const CHOICES = {
  Manifest: { ...COMMON_CHOICES, "/OnExisting": all<ManifestProps["onExisting"]>({ Fail: 0, Adopt: 0, Patch: 0 }) },
  HelmRelease: {
    ...COMMON_CHOICES,
    "/OnExisting": all<HelmReleaseProps["onExisting"]>({ Fail: 0, Adopt: 0 }),
    "/Crds": all<HelmReleaseProps["crds"]>({ Update: 0, Create: 0, Skip: 0 }),
  },
};

const stack = newStack();
const cluster = new ClusterAccess(stack, "Access", { cluster: "prod" });
const target = {
  group: "apps",
  version: "v1",
  kind: "Job",
  name: "a",
  namespace: "a",
  labelSelector: "a",
  annotationSelector: "a",
};
const common = {
  cluster,
  name: "shop",
  namespace: "shop",
  createNamespace: false,
  sourceRevision: "v1",
  path: "deploy",
  sha256: "0".repeat(64),
  credentialsSecret: "git",
  variables: { Colour: "red" },
  lookups: {
    Queue: { parameter: "/queue" },
    Login: { secret: "db", jsonKey: "password", versionStage: "AWSCURRENT" },
    Image: {
      ami: { id: "", parameter: "", namePattern: "a*", owner: "amazon", family: "amazon-2023", architecture: "arm64" },
    },
  },
  substitution: "Strict",
  patches: [{ patch: [{ op: "remove", path: "/spec/replicas" }], target }],
  ignoreFields: [{ path: "spec.replicas", target }],
  unknownFields: "Drop",
  restartOnChange: true,
  refresh: "1",
  onExisting: "Adopt",
  wait: false,
  waitFor: [
    { object: "job/a", namespace: "a", condition: "Complete" },
    { object: "pod/a", jsonPath: "{.status.phase}", equals: "Running" },
  ],
  outputs: [{ object: "service/a", namespace: "a", jsonPath: "{.spec.clusterIP}" }],
  timeout: Duration.hours(1),
  failFast: Duration.minutes(1),
} satisfies ManifestProps;
const zones = new CfnParameter(stack, "Zones", { type: "CommaDelimitedList" }).valueAsList;
const constructs = {
  Manifest: new Manifest(stack, "Remote", { ...common, url: "https://example.com/shop.tgz" }),
  HelmRelease: new HelmRelease(stack, "Release", {
    ...common,
    chart: "shop",
    repository: "https://charts.example.com",
    version: "1.0.0",
    values: { zones },
    valuesUrls: ["https://example.com/values.yaml"],
    crds: "Skip",
    skipHooks: true,
    runTests: true,
    maxHistory: 0,
  }),
};
new Manifest(stack, "Inline", {
  cluster,
  objects: [{ apiVersion: "v1", kind: "Namespace", metadata: { name: constructs.Manifest.output } }],
});
new HelmRelease(stack, "Local", { cluster, name: "local", asset: CHART });
new CfnOutput(stack, "Value", { value: Fn.select(0, constructs.HelmRelease.outputValues) });
const template = Template.fromStack(stack);

for (const type of ["Manifest", "HelmRelease"] as const) {
  const schema = readJson(CHECKOUT, SCHEMAS[type]) as Schema;
  const attributes = (schema.readOnlyProperties ?? []).map((pointer) => pointer.replace("/properties/", ""));
  const leaves = leavesOf(schema).filter(([path]) => !attributes.includes(path.slice(1)));

  test(`${type} reaches every property of its schema, and no other`, () => {
    const resources = Object.values(template.findResources(`AWS::EKS::${type}`));
    const reached = new Set(resources.flatMap((resource) => pathsIn(resource.Properties)));
    assert.deepEqual([...reached].sort(), leaves.map(([path]) => path).sort());
  });

  test(`${type} has the choices of its schema`, () => {
    const choices = leaves.flatMap(([path, leaf]) => (leaf.enum ? [[path, leaf.enum.toSorted()]] : []));
    assert.deepEqual(CHOICES[type], Object.fromEntries(choices));
  });

  test(`${type} has every attribute of its schema`, () => {
    const logicalId = (stack.resolve(constructs[type].ref) as { Ref: string }).Ref;
    assert.ok(attributes.length > 0);
    for (const name of attributes) {
      const value: unknown = Reflect.get(constructs[type], name.charAt(0).toLowerCase() + name.slice(1));
      assert.deepEqual(stack.resolve(value), { "Fn::GetAtt": [logicalId, name] });
      assert.equal(Array.isArray(value), schema.properties?.[name]?.items !== undefined, name);
    }
  });
}

test("the template passes the linters", () => {
  assert.equal(lint(appOf(stack).synth().getStackByName(stack.stackName).templateFullPath), "");
});
