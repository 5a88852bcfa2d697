import type { ICluster } from "aws-cdk-lib/aws-eks";
import { CfnOutput, Resource, Stack, Token } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { givenNameOf } from "./internals";

/** From either module. What the drop-in reads is the same in both, or optional. */
export type Cluster = Resource & ICluster;

/** The clusters of a stage. Several constructs may stand for one cluster. */
export class Clusters {
  readonly all: Cluster[];
  private readonly outputs: CfnOutput[];

  constructor(constructs: IConstruct[]) {
    this.all = constructs.filter((it): it is Cluster => it instanceof Resource && "addCdk8sChart" in it);
    this.outputs = constructs.filter((it) => it instanceof CfnOutput);
  }

  /** Those that a name means in `scope`. */
  named(scope: IConstruct, name: string): Cluster[] {
    const stack = Stack.of(scope);
    const identity = this.identity(stack, name);
    return this.all.filter((cluster) =>
      cluster.stack.environment === stack.environment
        ? this.identity(cluster.stack, cluster.clusterName) === identity
        : isCreated(cluster) && cluster.clusterName === name,
    );
  }

  /** Equal for the spellings of a name that are sure to give the same text. */
  private identity(stack: Stack, name: string): string {
    const created = this.all.find((cluster) => isCreated(cluster) && cluster.clusterName === name);
    if (created) {
      return Token.isUnresolved(givenNameOf(created)) ? name : givenNameOf(created);
    }
    const resolved = stack.resolve(name) as { Ref?: string; "Fn::ImportValue"?: unknown };
    const imported = resolved["Fn::ImportValue"];
    const exporter = typeof imported === "string" ? this.exporterOf(imported) : undefined;
    if (exporter) {
      return this.identity(exporter.stack, exporter.clusterName);
    }
    // The logical ID of a parameter from Systems Manager holds its name.
    return imported !== undefined || resolved.Ref?.startsWith("SsmParameterValue") ? JSON.stringify(resolved) : name;
  }

  private exporterOf(exportName: string): Cluster | undefined {
    const output = this.outputs.find((it) => it.exportName === exportName);
    const resolved = (value: unknown) => JSON.stringify(output?.stack.resolve(value));
    return this.all.find(
      (it) => isCreated(it) && it.stack === output?.stack && resolved(it.clusterName) === resolved(output.value),
    );
  }
}

export function isCreated(cluster: Cluster): boolean {
  return "addFargateProfile" in cluster;
}
