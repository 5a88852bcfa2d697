import assert from "node:assert/strict";
import { test } from "node:test";
import { CfnParameter, Fn, Token, type Stack } from "aws-cdk-lib/core";
import { Match, Template } from "aws-cdk-lib/assertions";
import { AccountRootPrincipal, PolicyStatement } from "aws-cdk-lib/aws-iam";
import { Bucket } from "aws-cdk-lib/aws-s3";
import { ClusterAccess, Manifest, ServiceAccount, type ServiceAccountProps } from "../src";
import { inSandbox, lint } from "./commands";
import { appOf, newStack, readJson } from "./support";

const ISSUER = "oidc.example/id/A1";
const PROVIDER = `arn:aws:iam::123456789012:oidc-provider/${ISSUER}`;
const WEB_IDENTITY = {
  Action: "sts:AssumeRoleWithWebIdentity",
  Condition: {
    StringEquals: { [`${ISSUER}:aud`]: "sts.amazonaws.com", [`${ISSUER}:sub`]: "system:serviceaccount:shop:web" },
  },
  Effect: "Allow",
  Principal: { Federated: PROVIDER },
};

function account(stack: Stack, props: Partial<ServiceAccountProps> = {}): ServiceAccount {
  return new ServiceAccount(stack, "Web", { cluster: "sandbox", namespace: "shop", name: "web", ...props });
}

function only(stack: Stack, type: string): { id: string; Properties: Record<string, unknown>; DependsOn?: string[] } {
  const [found, ...others] = Object.entries(Template.fromStack(stack).findResources(type));
  assert.ok(found && others.length === 0, type);
  return { id: found[0], Properties: {}, ...found[1] };
}

test("by default, Pod Identity ties the account to its role before the account has a name", () => {
  const stack = newStack();
  const web = account(stack);
  const role = only(stack, "AWS::IAM::Role");
  const association = only(stack, "AWS::EKS::PodIdentityAssociation");
  const manifest = only(stack, "AWS::EKS::Manifest");
  assert.deepEqual(role.Properties.AssumeRolePolicyDocument, {
    Version: "2012-10-17",
    Statement: [
      {
        Action: ["sts:AssumeRole", "sts:TagSession"],
        Effect: "Allow",
        Principal: { Service: "pods.eks.amazonaws.com" },
      },
    ],
  });
  assert.deepEqual(association.Properties, {
    ClusterName: "sandbox",
    Namespace: "shop",
    ServiceAccount: "web",
    RoleArn: { "Fn::GetAtt": [role.id, "Arn"] },
  });
  assert.deepEqual(manifest.DependsOn, [association.id]);
  assert.deepEqual(stack.resolve(web.serviceAccountName), { "Fn::GetAtt": [manifest.id, "Output"] });
});

test("with IRSA, the role trusts only this account", () => {
  const stack = newStack();
  account(stack, { oidcProviderArn: PROVIDER });
  assert.deepEqual(only(stack, "AWS::IAM::Role").Properties.AssumeRolePolicyDocument, {
    Version: "2012-10-17",
    Statement: [WEB_IDENTITY],
  });
  Template.fromStack(stack).resourceCountIs("AWS::EKS::PodIdentityAssociation", 0);
});

test("a grant goes to the account's role", () => {
  const stack = newStack();
  Bucket.fromBucketName(stack, "Pictures", "pictures").grantRead(account(stack));
  Template.fromStack(stack).hasResourceProperties("AWS::IAM::Policy", {
    Roles: [{ Ref: only(stack, "AWS::IAM::Role").id }],
    PolicyDocument: { Statement: [Match.objectLike({ Action: Match.arrayWith(["s3:GetObject*"]) })] },
  });
});

test("a provider that is a token needs no function, and both kinds of account deploy", () => {
  const stack = newStack();
  const cluster = new ClusterAccess(stack, "Access", { cluster: "sandbox" });
  const oidcProviderArn = new CfnParameter(stack, "Provider", { default: PROVIDER }).valueAsString;
  const web = account(stack, { cluster, oidcProviderArn, labels: { a: "b" }, annotations: { c: "${d}" } });
  web.role.assumeRolePolicy?.addStatements(
    new PolicyStatement({ actions: ["sts:AssumeRole"], principals: [new AccountRootPrincipal()] }),
  );
  const worker = new ServiceAccount(stack, "Worker", { cluster, namespace: "shop", name: "worker" });
  // The sandbox evaluates the trust policy only as the property of a resource that it deploys.
  const trust = (web.role.node.defaultChild as unknown as { assumeRolePolicyDocument: object })
    .assumeRolePolicyDocument;
  new Manifest(stack, "Seen", {
    cluster,
    namespace: "shop",
    objects: [
      {
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name: "seen" },
        data: {
          trust: Token.asString(trust),
          names: Fn.join(",", [web.serviceAccountName, worker.serviceAccountName]),
        },
      },
    ],
  });

  const { directory, stacks } = appOf(stack).synth();
  assert.equal(lint(stacks[0]?.templateFullPath ?? ""), "");
  Template.fromStack(stack).resourceCountIs("AWS::Lambda::Function", 0);
  const [roleId] = (stack.resolve(web.role.roleArn) as { "Fn::GetAtt": [string] })["Fn::GetAtt"];
  const roleArn = "arn:aws:iam::123456789012:role/web";
  inSandbox(
    directory,
    `"$CFN_EKS" deploy . "$@"
     kubectl get configmap/seen serviceaccount/web serviceaccount/worker --namespace shop --output json > live.json`,
    ["-v", `${roleId}.Arn=${roleArn}`],
  );

  type Strings = Partial<Record<string, string>>;
  const { items } = readJson(directory, "live.json") as {
    items: { data?: Strings; metadata: { labels?: Strings; annotations?: Strings } }[];
  };
  const [seen, ...accounts] = items;
  assert.equal(seen?.data?.names, "web,worker");
  assert.deepEqual(JSON.parse(seen.data.trust ?? ""), {
    Version: "2012-10-17",
    Statement: [
      WEB_IDENTITY,
      { Action: "sts:AssumeRole", Effect: "Allow", Principal: { AWS: "arn:aws:iam::123456789012:root" } },
    ],
  });
  assert.deepEqual(
    accounts.map(({ metadata: { labels, annotations } }) => [
      labels?.a,
      annotations?.c,
      annotations?.["eks.amazonaws.com/role-arn"],
    ]),
    [
      ["b", "${d}", roleArn],
      [undefined, undefined, undefined],
    ],
  );
});

const MISTAKES: [string, Partial<ServiceAccountProps>][] = [
  ["name must be", { name: "Web" }],
  ["namespace must be", { namespace: "a.b" }],
  ["oidcProviderArn must be", { oidcProviderArn: `https://${ISSUER}` }],
  ["remove the annotation", { annotations: { "eks.amazonaws.com/role-arn": "arn:role" } }],
  ["Pod Identity needs the name", { cluster: "arn:aws:eks:eu-west-1:123456789012:cluster/a" }],
  ["cluster must be a name, or have a clusterName", { cluster: {} as never }],
];
for (const [message, props] of MISTAKES) {
  test(`a service account fails with "${message}"`, () => {
    assert.throws(() => account(newStack(), props), { message: new RegExp(`^Shop/Web: ${message}`) });
  });
}
