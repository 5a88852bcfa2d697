import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Template } from "aws-cdk-lib/assertions";
import { CLUSTER_WARNINGS, inSandbox, lint, offline, run } from "../commands";
import { CHECKOUT, newFolder, readJson } from "../support";
import { built } from "./built";

const { peerDependencies } = readJson(CHECKOUT, "cdk/package.json") as { peerDependencies: Record<string, string> };
const OLDEST = Object.entries(peerDependencies).map(([name, range]) => name + range.replace("^", "=="));
const NEWEST = ["aws-cdk-lib==2.275.0", "constructs==10.8.1"];
/** One home, where jsii unpacks each version of the CDK once. */
const SHARED = offline();

/** Gives the Python of a new environment that has the wheel. */
function install(peers: string[]): string {
  const folder = newFolder();
  run("python3", ["-m", "venv", folder]);
  // With the user's own settings for pip.
  run(join(folder, "bin/pip"), ["install", "--quiet", "--no-compile", built(".whl"), ...peers], folder, process.env);
  return join(folder, "bin/python");
}

function synthesize(python: string, app: string): string {
  const folder = newFolder();
  run(python, [join(CHECKOUT, "cdk/test/python", app)], folder, { ...SHARED, CDK_OUTDIR: folder });
  return folder;
}

/** Gives the data of the apps' ConfigMap, and the values that their chart got. */
function deploy(folder: string, namespace: string, args: string[] = []): unknown[] {
  const script = `
    "$CFN_EKS" deploy . "$@"
    kubectl get configmap/settings --namespace ${namespace} --output 'jsonpath={.data}' > data.json
    kubectl get secret/echo --namespace ${namespace} --output 'jsonpath={.data.values}' | base64 -d > values.json
  `;
  inSandbox(folder, script, args);
  return [readJson(folder, "data.json"), readJson(folder, "values.json")];
}

const newest = install(NEWEST);

for (const [age, python] of Object.entries({ newest, oldest: install(OLDEST) })) {
  test(`Python deploys our constructs with the ${age} peers`, () => {
    const folder = synthesize(python, "own_constructs.py");
    const file = join(folder, "Shop.template.json");
    assert.equal(lint(file), "");
    const template = Template.fromJSON(readJson(file) as object);
    template.resourceCountIs("AWS::IAM::Policy", 1);
    template.hasResourceProperties("AWS::Route53::RecordSet", { AliasTarget: {} });
    template.hasResourceProperties("AWS::EKS::Manifest", { WaitFor: [{ Equals: "LoadBalancer" }] });
    assert.deepEqual(deploy(folder, "shop"), [
      { snake_case: "red", camelCase: "us-east-1", account: "web", listed: "yes", merged: "yes" },
      { port: "80", deep_list: [{ a_b: [1, 1.5, false, null] }] },
    ]);
  });
}

test("Python deploys an ordinary app with the drop-in", () => {
  const folder = synthesize(newest, "drop_in.py");
  const file = join(folder, "Plain.template.json");
  assert.equal(lint(file, CLUSTER_WARNINGS), "");
  const template = Template.fromJSON(readJson(file) as object);
  template.resourceCountIs("AWS::Lambda::Function", 0);
  const cluster = Object.keys(template.findResources("AWS::EKS::Cluster")).join();
  assert.deepEqual(deploy(folder, "default", ["-v", `${cluster}=sandbox`]), [
    { cluster_name: "sandbox" },
    { replicas: 2, region: "us-east-1" },
  ]);
});
