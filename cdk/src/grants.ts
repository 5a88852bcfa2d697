import { Aws, Fn, Lazy, Stack } from "aws-cdk-lib/core";
import { CfnRolePolicy } from "aws-cdk-lib/aws-iam";
import type { IConstruct } from "constructs";

const PULL = ["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer", "ecr:ListImages"];

/**
 * Lets the execution role read assets. It covers the bucket, as the CDK's own grants do, so that a changed asset
 * does not have to wait for IAM.
 */
export function grantAssets(scope: IConstruct, bucketArn: string): IConstruct {
  return ExecutionRolePolicy.of(scope, "CfnEksAssets", "cdk-assets", (objects) => [
    { Effect: "Allow", Action: "s3:GetObject", Resource: objects },
  ]).cover(`${bucketArn}/*`);
}

/** Lets the execution role pull from a repository in ECR. */
export function grantRepository(scope: IConstruct, repositoryArn: string): IConstruct {
  return ExecutionRolePolicy.of(scope, "CfnEksRepositories", "cdk-repositories", (repositories) => [
    { Effect: "Allow", Action: PULL, Resource: repositories },
    { Effect: "Allow", Action: "ecr:GetAuthorizationToken", Resource: "*" },
  ]).cover(repositoryArn);
}

type Statements = (resources: unknown) => object[];

/** An inline policy that the constructs of one stack share. */
class ExecutionRolePolicy extends CfnRolePolicy {
  static of(scope: IConstruct, id: string, prefix: string, statements: Statements): ExecutionRolePolicy {
    const stack = Stack.of(scope);
    const existing = stack.node.tryFindChild(id) as ExecutionRolePolicy | undefined;
    return existing ?? new ExecutionRolePolicy(stack, id, prefix, statements);
  }

  private readonly arns: string[] = [];

  private constructor(stack: Stack, id: string, prefix: string, statements: Statements) {
    super(stack, id, {
      roleName: Fn.select(1, Fn.split("/", Fn.importValue("cfn-eks-ExecutionRoleArn"))),
      // All stacks share the role. With a shared name, deleting one would take the others' grant.
      policyName: `${prefix}-${Fn.select(2, Fn.split("/", Aws.STACK_ID))}`,
    });
    const resources = Lazy.any({
      produce: () => {
        // Different tokens can stand for the same ARN.
        const distinct = [...new Map(this.arns.map((arn) => [JSON.stringify(stack.resolve(arn)), arn])).values()];
        return distinct.length === 1 ? distinct[0] : distinct;
      },
    });
    this.policyDocument = { Version: "2012-10-17", Statement: statements(resources) };
  }

  cover(arn: string): this {
    this.arns.push(arn);
    return this;
  }
}
