// When CloudFormation removes one of CDK's custom resources, its handler deletes the objects by name, whoever holds
// them by then. Synthesis cannot know what is deployed, so the templates make CloudFormation refuse a skipped step.

import { CfnParameter, CfnResource, Token, type Stack } from "aws-cdk-lib/core";
import { Construct } from "constructs";
import type { CfnEksOptions } from "../cfn-eks";
import { fail } from "../checks";
import type { Cluster } from "./clusters";
import { extendLogicalId } from "./internals";
import type { KubectlResource } from "./kubectl-resource";
import { topStackOf } from "./scopes";

const RECEIPT_ID = "CfnEksRetained";
const PLACEHOLDERS_ID = "CfnEksFormerIds";
const guarded = new WeakSet<Stack>();

/** The `retain` step leaves a parameter in Systems Manager. */
export function leaveReceipt({ resource }: KubectlResource): void {
  receiptOf(resource.stack, () => "retained").node.addDependency(resource);
}

/** The `adopt` step reads it, so no change set can be made without it. It is kept for as long as that step is. */
export function demandReceipt({ resource: { stack } }: KubectlResource): void {
  receiptOf(stack, (name) => {
    const description = 'Is missing until this stack has been deployed with migration: "retain"';
    const type = "AWS::SSM::Parameter::Value<String>";
    return new CfnParameter(stack, "CfnEksDeployRetainFirst", { type, default: name, description }).valueAsString;
  });
}

function receiptOf(stack: Stack, value: (name: string) => string): Construct {
  const known = stack.node.tryFindChild(RECEIPT_ID);
  if (known instanceof Construct) {
    return known;
  }
  const { stackName } = topStackOf(stack);
  if (Token.isUnresolved(stackName)) {
    fail(stack, "a migration needs a stackName without tokens");
  }
  const nested = stack.nested ? `/${stack.node.addr}` : "";
  const name = `/cfn-eks/migrations/${stackName}${nested}/deploy-with-migration-retain-first`;
  const properties = { Name: name, Type: "String", Value: value(name) };
  return new CfnResource(stack, RECEIPT_ID, { type: "AWS::SSM::Parameter", properties });
}

/**
 * CloudFormation refuses an update in which a logical ID changes its type. So a resource that does nothing takes the
 * old ID, and only the `adopt` step, which lacks that ID, leads from CDK's template to this one or back. One for the
 * stack is enough, besides those whose create would not fail on what exists.
 */
export function occupyLogicalId({ resource, takesWhatExists }: KubectlResource): void {
  if (takesWhatExists || !guarded.has(resource.stack)) {
    guarded.add(resource.stack);
    addPlaceholder(resource.stack, resource.stack.resolve(resource.logicalId) as string);
  }
}

/**
 * The `adopt` step cannot hold the IDs of the resources that it replaces. So that the line cannot be taken out after
 * it, the first step frees the ID of a cluster's barrier, which only orders other resources.
 */
export function guardBarrier(cluster: Cluster, { migration }: CfnEksOptions): void {
  const barrier = cluster.node.tryFindChild("KubectlReadyBarrier");
  if (barrier instanceof CfnResource) {
    const logicalId = cluster.stack.resolve(barrier.logicalId) as string;
    extendLogicalId(barrier, "CfnEks");
    // A running cluster that has never had a provider needs no steps.
    if (migration !== "retain" && (cluster.kubectlProvider ?? cluster.kubectlRole)) {
      addPlaceholder(cluster.stack, logicalId);
    }
  }
}

function addPlaceholder(stack: Stack, logicalId: string): void {
  const known = stack.node.tryFindChild(PLACEHOLDERS_ID);
  const scope = known instanceof Construct ? known : new Construct(stack, PLACEHOLDERS_ID);
  new CfnResource(scope, logicalId, { type: "AWS::CloudFormation::WaitConditionHandle" }).overrideLogicalId(logicalId);
}
