import { Stack, Validations, type CfnResource } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { fail } from "./checks";

/** The registered name of a type. With no organisation, here or in the context, the stack gets the macro. */
export function typeName(resource: IConstruct, type: string, organisation?: string): string {
  const chosen: unknown = organisation ?? resource.node.tryGetContext("cfn-eks:organisation");
  if (chosen === undefined) {
    Stack.of(resource).addTransform("CfnEks");
    return `AWS::EKS::${type}`;
  }
  if (typeof chosen !== "string" || !/^[A-Za-z0-9]{2,64}$/.test(chosen)) {
    fail(resource, "the organisation must be 2 to 64 letters and digits, and no token");
  }
  return `${chosen}::EKS::${type}`;
}

/** Keeps the CDK's own validation from refusing an `AWS::` name that it does not know. */
export function acknowledgeMacro(resource: CfnResource, type = resource.cfnResourceType): void {
  // Older versions of the CDK have no such validation.
  const validations = Validations as { of(scope: IConstruct): Partial<Validations> } | undefined;
  if (type.startsWith("AWS::")) {
    validations?.of(resource).acknowledge?.({
      id: "CloudFormation-Validate::F3006",
      reason: "The CfnEks macro renames this type",
    });
  }
}
