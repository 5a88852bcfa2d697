import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { CfnOutput, CfnParameter, Duration, Lazy } from "aws-cdk-lib/core";
import { Queue, type CfnQueue } from "aws-cdk-lib/aws-sqs";
import { ClusterAccess, HelmRelease, Manifest } from "../src";
import { inSandbox } from "./commands";
import { appOf, CHART, CHECKOUT, newStack, readJson } from "./support";

const AWKWARD = 'it\'s "quoted": {a, [b]} # \\n \\\n\t${HOME} ${cdk.0} é 😀';
const LITERAL = '${HOME} ${!A} ${AWS::Region} ${A:-"b"} ${ \\${x} no';
const CONTROLS = "\u0001\u007f\u0085\u2028";
const ITEMS = ['a "b"', "c\\", "d\ne\rf", "${cdk.0}", "007"];

/** Deploys the cloud assembly, compares it, saves the live objects, and deletes. */
const SCRIPT = `
  "$CFN_EKS" deploy . "$@"
  "$CFN_EKS" diff . "$@"
  kubectl get configmaps,secrets,deployments --namespace shop --output json > live.json
  "$CFN_EKS" delete
  kubectl get secrets,deployments --namespace shop --output json > left.json
`;

interface Live {
  items: {
    kind: string;
    metadata: { name: string; annotations?: Record<string, string> };
    data?: Record<string, string>;
    spec?: { replicas: number };
  }[];
}

test("a synthesized stack deploys in the sandbox with its values intact", () => {
  const stack = newStack({ "cfn-eks:organisation": "Acme" });
  const parameter = (name: string, type = "String") => new CfnParameter(stack, name, { type });
  const [text, digits] = [parameter("Text").valueAsString, parameter("Digits").valueAsString];
  const count = parameter("Count", "Number").valueAsNumber;
  const list = parameter("Items", "CommaDelimitedList").valueAsList;
  const empty = parameter("Empty", "CommaDelimitedList").valueAsList;
  const queue = new Queue(stack, "Orders");
  const cluster = new ClusterAccess(stack, "Access", { cluster: "sandbox" });
  const common = { cluster, namespace: "shop", timeout: Duration.minutes(1) };

  const settings = new Manifest(stack, "Settings", {
    ...common,
    objects: [
      {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "tokens" },
        data: { text, digits, queue: queue.queueUrl, [digits]: `<${text}>:${count}` },
      },
      {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "literals" },
        data: { literal: LITERAL, controls: CONTROLS, cluster: "${EKS::ClusterName}", empty: "" },
      },
    ],
    outputs: [{ object: "configmap/tokens", jsonPath: "{.data.digits}" }],
  });
  new Manifest(stack, "Yaml", {
    ...common,
    yaml: `{apiVersion: v1, kind: ConfigMap, metadata: {name: yaml}, data: {text: ${text}, script: 'echo \${HOME}'}}`,
  });
  new Manifest(stack, "Web", {
    ...common,
    asset: join(CHECKOUT, "examples/kustomize"),
    path: "overlays/dev",
    variables: { DatabasePassword: text },
    patches: [
      {
        patch: {
          apiVersion: "apps/v1",
          kind: "Deployment",
          metadata: { name: "web", annotations: { text, literal: LITERAL } },
          spec: { replicas: count },
        },
      },
    ],
  });
  const release = new HelmRelease(stack, "Echo", {
    ...common,
    organisation: "Other",
    name: "echo",
    asset: CHART,
    variables: { Colour: "red" },
    values: {
      text,
      count,
      list,
      empty,
      none: Lazy.list({ produce: () => [] }),
      output: settings.output,
      literal: LITERAL,
      declared: "${Colour} ${!Colour}",
      plain: [true, 1.5, "no", "1.10"],
    },
  });
  new CfnOutput(stack, "Version", { value: release.chartVersion });

  const folder = appOf(stack).synth().directory;
  const parameters = {
    Text: AWKWARD,
    Digits: "42",
    Count: "2",
    Items: ITEMS.join(),
    Empty: "",
  };
  const values = {
    [stack.getLogicalId(queue.node.defaultChild as CfnQueue)]: "https://sqs.example/orders",
  };
  const options = (flag: string, pairs: object) => Object.entries(pairs).flatMap((pair) => [flag, pair.join("=")]);
  const output = inSandbox(folder, SCRIPT, [...options("-p", parameters), ...options("-v", values)]);

  const { items } = readJson(folder, "live.json") as Live;
  const live = (kind: string, prefix: string) =>
    items.find((item) => item.kind === kind && item.metadata.name.startsWith(prefix));
  const decoded = (base64 = "") => Buffer.from(base64, "base64").toString();
  assert.deepEqual(live("ConfigMap", "tokens")?.data, {
    text: AWKWARD,
    digits: "42",
    queue: "https://sqs.example/orders",
    42: `<${AWKWARD}>:2`,
  });
  assert.deepEqual(live("ConfigMap", "literals")?.data, {
    literal: LITERAL,
    controls: CONTROLS,
    cluster: "sandbox",
    empty: "",
  });
  assert.deepEqual(live("ConfigMap", "yaml")?.data, { text: AWKWARD, script: "echo ${HOME}" });
  assert.equal(decoded(live("Secret", "database-")?.data?.password), AWKWARD);
  const web = live("Deployment", "web");
  assert.deepEqual(
    [web?.spec?.replicas, web?.metadata.annotations?.text, web?.metadata.annotations?.literal],
    [2, AWKWARD, LITERAL],
  );
  assert.deepEqual(JSON.parse(decoded(live("Secret", "echo")?.data?.values)), {
    text: AWKWARD,
    count: 2,
    list: ITEMS,
    empty: [],
    none: [],
    output: "42",
    literal: LITERAL,
    declared: "red ${Colour}",
    plain: [true, 1.5, "no", "1.10"],
  });
  assert.match(output, /Output Version = 1\.2\.3/);
  assert.deepEqual((readJson(folder, "left.json") as Live).items, []);
});
