import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { Aws, CfnParameter, Duration, Fn, Lazy, RemovalPolicy, Stack, Stage, Token } from "aws-cdk-lib/core";
import { Template } from "aws-cdk-lib/assertions";
import { Cluster } from "aws-cdk-lib/aws-eks";
import { ARecord, PublicHostedZone, RecordTarget } from "aws-cdk-lib/aws-route53";
import {
  ClusterAccess,
  HelmRelease,
  LoadBalancerAlias,
  Manifest,
  type HelmReleaseProps,
  type KubernetesResource,
  type ManifestProps,
} from "../src";
import { grantRepository } from "../src/grants";
import { appOf, CHART, CHECKOUT, newStack } from "./support";

interface Synthesized {
  Type: string;
  Properties: Record<string, unknown>;
  DependsOn?: string[];
  DeletionPolicy?: string;
}

const cluster = "prod";
const url = "https://example.com/shop.yaml";
const configMap = (data: unknown) => [{ apiVersion: "v1", kind: "ConfigMap", data }];

function synthesized(construct: KubernetesResource): Synthesized {
  const { Ref } = construct.stack.resolve(construct.ref) as { Ref: string };
  const { Resources } = Template.fromStack(construct.stack).toJSON() as { Resources: Record<string, Synthesized> };
  assert.ok(Resources[Ref]);
  return Resources[Ref];
}

function manifest(props: Partial<ManifestProps>, stack = newStack()): Synthesized {
  return synthesized(new Manifest(stack, "Web", { cluster, ...props }));
}

function release(props: Partial<HelmReleaseProps>, stack = newStack()): Synthesized {
  return synthesized(new HelmRelease(stack, "Web", { cluster, name: "web", ...props }));
}

test("the organisation comes from the prop, else the context, else the macro", () => {
  const context = { "cfn-eks:organisation": "Acme" };
  for (const [stack, organisation, ...expected] of [
    [newStack(context), "Other", "Other::EKS::Manifest", undefined],
    [newStack(context), undefined, "Acme::EKS::Manifest", undefined],
    [newStack(), undefined, "AWS::EKS::Manifest", "CfnEks"],
  ] as const) {
    assert.deepEqual(
      [manifest({ url, organisation }, stack).Type, Template.fromStack(stack).toJSON().Transform],
      expected,
    );
  }
});

test("tokens become variables, once each, and only a number's is unquoted", () => {
  const stack = newStack();
  const port = new CfnParameter(stack, "Port", { type: "Number" }).valueAsNumber;
  const values = { region: Aws.REGION, [Aws.REGION]: [`in ${Aws.REGION}`, port], unset: undefined, none: null };
  assert.deepEqual(release({ chart: url, values }, stack).Properties, {
    ClusterName: cluster,
    Name: "web",
    Chart: url,
    Values: '{"region": "${cdk.0}","${cdk.0}": ["in ${cdk.0}",${cdk.1}],"none": null}',
    Variables: { "cdk.0": { Ref: "AWS::Region" }, "cdk.1": { Ref: "Port" } },
    Substitution: "DeclaredOnly",
  });
});

test("a token in text becomes a variable, unless it is the whole text", () => {
  assert.equal(manifest({ yaml: `a: "${Aws.REGION}"` }).Properties.Manifest, 'a: "${cdk.0}"');
  assert.deepEqual(manifest({ yaml: Fn.importValue("all") }).Properties.Manifest, { "Fn::ImportValue": "all" });
});

test("the user's variables keep the strict default, and a given substitution sees every placeholder", () => {
  assert.equal(manifest({ yaml: `a: ${Aws.REGION}`, variables: { A: "b" } }).Properties.Substitution, undefined);
  const { Values, Substitution } = release({
    chart: url,
    values: { a: "${Typo}", b: Aws.REGION },
    substitution: "Strict",
  }).Properties;
  assert.deepEqual([Values, Substitution], ['{"a": "${Typo}","b": "${cdk.0}"}', "Strict"]);
});

test("a resource follows the access to its cluster, also one that is defined later", () => {
  const stack = newStack();
  const eks = Cluster.fromClusterAttributes(stack, "Cluster", { clusterName: Fn.importValue("cluster") });
  const early = new Manifest(stack, "Early", { cluster: eks, url });
  const access = new ClusterAccess(stack, "Access", { cluster: eks });
  const direct = new Manifest(stack, "Direct", { cluster: access, url });
  const elsewhere = new Manifest(stack, "Elsewhere", { cluster, url });
  const [id] = Object.keys(Template.fromStack(stack).findResources("AWS::CloudFormation::Stack"));
  assert.deepEqual(synthesized(early).DependsOn, [id]);
  assert.deepEqual(synthesized(direct).Properties.ClusterName, { "Fn::GetAtt": [id, "Outputs.ClusterName"] });
  assert.equal(synthesized(elsewhere).DependsOn, undefined);
});

test("another stack follows the access only in the same stage and environment", () => {
  const platform = newStack();
  new ClusterAccess(platform, "Access", { cluster });
  const [app, env] = [appOf(platform), { account: platform.account, region: platform.region }];
  const stacks = [
    new Stack(app, "Same", { env }),
    new Stack(app, "Abroad", { env: { ...env, region: "eu-west-1" } }),
    new Stack(new Stage(app, "Stage"), "Staged", { env }),
  ];
  stacks.forEach((stack) => new Manifest(stack, "Web", { cluster, url }));
  app.synth();
  assert.deepEqual(
    stacks.map((stack) => stack.dependencies.map(({ stackName }) => stackName)),
    [["Shop"], [], []],
  );
});

test("the access passes every parameter of its template", () => {
  const stack = newStack();
  const relay = { subnetIds: ["subnet-1", "subnet-2"], securityGroupIds: ["sg-1"], endpoint: "https://eks.example" };
  new ClusterAccess(stack, "Access", {
    cluster,
    principalArn: "arn:role",
    namespace: "shop",
    relay: { ...relay, publish: false },
  });
  const Parameters = {
    ClusterName: cluster,
    PrincipalArn: "arn:role",
    Namespace: "shop",
    SubnetIds: "subnet-1,subnet-2",
    SecurityGroupIds: "sg-1",
    Endpoint: "https://eks.example",
    PublishRelay: "false",
  };
  const [bucket] = Object.keys(Template.fromStack(stack).findParameters("*", { Default: "/cfn-eks/code/bucket" }));
  const host = ["https://s3.", { Ref: "AWS::Region" }, ".", { Ref: "AWS::URLSuffix" }];
  const TemplateURL = { "Fn::Join": ["", [...host, "/", { Ref: bucket }, "/cfn-eks/cluster-access.yml"]] };
  assert.deepEqual(Object.values(Template.fromStack(stack).findResources("AWS::CloudFormation::Stack")), [
    {
      Type: "AWS::CloudFormation::Stack",
      Properties: { TemplateURL, Parameters },
    },
  ]);
  const declared = /^Parameters:\n(?: .*\n)+/m.exec(readFileSync(join(CHECKOUT, "deploy/cluster-access.yml"), "utf8"));
  assert.deepEqual(declared?.[0].match(/(?<=^ {2})\w+/gm)?.sort(), Object.keys(Parameters).sort());
});

test("the assets of a stack share one grant, which has a name of that stack's own", () => {
  const stack = newStack();
  const users = [
    new Manifest(stack, "A", { cluster, asset: CHART }),
    new HelmRelease(stack, "B", { cluster, name: "b", asset: { path: CHART } }),
  ];
  assert.deepEqual(
    users.map((user) => synthesized(user).DependsOn),
    [["CfnEksAssets"], ["CfnEksAssets"]],
  );
  const bucket = ":s3:::cdk-hnb659fds-assets-123456789012-us-east-1/*";
  assert.deepEqual(Template.fromStack(stack).findResources("AWS::IAM::RolePolicy").CfnEksAssets?.Properties, {
    RoleName: { "Fn::Select": [1, { "Fn::Split": ["/", { "Fn::ImportValue": "cfn-eks-ExecutionRoleArn" }] }] },
    PolicyName: {
      "Fn::Join": ["", ["cdk-assets-", { "Fn::Select": [2, { "Fn::Split": ["/", { Ref: "AWS::StackId" }] }] }]],
    },
    PolicyDocument: {
      Version: "2012-10-17",
      Statement: [
        {
          Effect: "Allow",
          Action: "s3:GetObject",
          Resource: { "Fn::Join": ["", ["arn:", { Ref: "AWS::Partition" }, bucket]] },
        },
      ],
    },
  });
});

test("there is no grant without an asset, or if it is turned off", () => {
  for (const [stack, props] of [
    [newStack(), { url }],
    [newStack(), { asset: CHART, grantAssets: false }],
    [newStack({ "cfn-eks:grantAssets": "false" }), { asset: CHART }],
  ] as const) {
    manifest(props, stack);
    assert.deepEqual(Template.fromStack(stack).findResources("AWS::IAM::RolePolicy"), {});
  }
});

test("the repositories of a stack share another grant, which names each once", () => {
  const stack = newStack();
  const arn = (name: string) => `arn:aws:ecr:us-east-1:123456789012:repository/${name}`;
  ["a", "b", "a"].forEach((name) => grantRepository(stack, arn(name)));
  Template.fromStack(stack).hasResourceProperties("AWS::IAM::RolePolicy", {
    PolicyDocument: {
      Statement: [{ Resource: [arn("a"), arn("b")] }, { Action: "ecr:GetAuthorizationToken", Resource: "*" }],
    },
  });
});

test("an alias record points at a resource's load balancer", () => {
  const stack = newStack();
  const web = new Manifest(stack, "Web", { cluster, url });
  const zone = new PublicHostedZone(stack, "Zone", { zoneName: "example.com" });
  new ARecord(stack, "Address", { zone, target: RecordTarget.fromAlias(new LoadBalancerAlias(web)) });
  const { Ref } = stack.resolve(web.ref) as { Ref: string };
  Template.fromStack(stack).hasResourceProperties("AWS::Route53::RecordSet", {
    AliasTarget: {
      DNSName: { "Fn::GetAtt": [Ref, "LoadBalancerHostname"] },
      HostedZoneId: { "Fn::GetAtt": [Ref, "LoadBalancerHostedZoneId"] },
    },
  });
});

test("a resource can be retained", () => {
  const web = new Manifest(newStack(), "Web", { cluster, url });
  web.applyRemovalPolicy(RemovalPolicy.RETAIN);
  assert.equal(synthesized(web).DeletionPolicy, "Retain");
});

const MISTAKES: [string, () => unknown][] = [
  ["give one of objects, yaml, url, asset, waitFor, outputs", () => manifest({})],
  ["give only one of yaml, url", () => manifest({ yaml: "a", url })],
  ["objects is empty", () => manifest({ objects: [] })],
  ["path needs url or asset", () => manifest({ yaml: "a", path: "b" })],
  ["sha256 needs url", () => manifest({ asset: CHART, sha256: "0" })],
  ["give only one of chart, asset", () => release({ chart: url, asset: CHART })],
  ["version needs chart", () => release({ asset: CHART, version: "1.0.0" })],
  [
    "lookups.A: give only one of parameter, secret",
    () => manifest({ url, lookups: { A: { parameter: "a", secret: "b" } } }),
  ],
  ["lookups.A.ami: namePattern needs owner", () => manifest({ url, lookups: { A: { ami: { namePattern: "a" } } } })],
  [
    "A is in both variables and lookups",
    () => manifest({ url, variables: { A: "a" }, lookups: { A: { secret: "b" } } }),
  ],
  ["rename cdk.0", () => manifest({ url, variables: { "cdk.0": "a" } })],
  [
    "waitFor[0]: equals needs jsonPath",
    () => manifest({ waitFor: [{ object: "a/b", condition: "Ready", equals: "a" }] }),
  ],
  [
    "waitFor[0]: give only one of equals, equalTo",
    () => manifest({ waitFor: [{ object: "a/b", jsonPath: "{.a}", equals: "a", equalTo: "b" }] }),
  ],
  ["cluster must be a name, or have a clusterName", () => manifest({ url, cluster: {} as never })],
  ["timeout must be from 1 second to 12 hours", () => manifest({ url, timeout: Duration.hours(13) })],
  ["failFast must be at most 12 hours", () => manifest({ url, failFast: Duration.hours(13) })],
  ["the organisation must be", () => manifest({ url, organisation: "Acme::EKS" })],
  ["objects[0].data.a is a token of unknown type", () => manifest({ objects: configMap({ a: Token.asAny("a") }) })],
  ["objects[0].data[0] is not a JSON value", () => manifest({ objects: configMap([new Map()]) })],
  ["objects[0].data is not a JSON value", () => manifest({ objects: configMap(NaN) })],
  [
    "objects[0].data is a token with no value",
    () => manifest({ objects: configMap(Lazy.string({ produce: () => undefined })) }),
  ],
  ["values.a is a token with no value", () => release({ chart: url, values: { a: Aws.NO_VALUE } })],
  [
    "cluster must be a name",
    () => new ClusterAccess(newStack(), "Web", { cluster: "arn:aws:eks:eu-west-1:123456789012:cluster/a" }),
  ],
  [
    "a relay needs",
    () =>
      new ClusterAccess(newStack(), "Web", {
        cluster,
        relay: { subnetIds: [], securityGroupIds: ["a"], endpoint: url },
      }),
  ],
];
for (const [message, make] of MISTAKES) {
  test(`synthesis fails with "${message}"`, () => {
    assert.throws(make, (error: Error) => error.message.includes("Shop/Web") && error.message.includes(message));
  });
}
