import { Aws, CfnStack, Fn, Stack, Stage, Token } from "aws-cdk-lib/core";
import { StringParameter } from "aws-cdk-lib/aws-ssm";
import { Construct, type IConstruct } from "constructs";
import { fail } from "./checks";
import { checkCluster, nameOf, type Cluster } from "./props";

export interface ClusterAccessProps {
  /** A cluster of the stack's account and region, with the authentication mode `API` or `API_AND_CONFIG_MAP`. */
  readonly cluster: Cluster;
  /**
   * The role that the type configuration names for this cluster.
   * @default - the types' execution role
   */
  readonly principalArn?: string;
  /**
   * Confines the role to this namespace, which must be its `StateNamespace`.
   * @default - the whole cluster
   */
  readonly namespace?: string;
  /** A function in the cluster's VPC, for an endpoint that is not open to everyone. */
  readonly relay?: Relay;
}

export interface Relay {
  /** They need no route to the internet. */
  readonly subnetIds: string[];
  /** The cluster's own security group will do. */
  readonly securityGroupIds: string[];
  /** The cluster's `clusterEndpoint`. */
  readonly endpoint: string;
  /**
   * False for a cluster's second relay, which the type configuration then names.
   * @default true
   */
  readonly publish?: boolean;
}

/** Lets the resource types into a cluster. One serves all the stacks that deploy there. */
export class ClusterAccess extends Construct {
  /** Those of the same stage and environment that were given the same cluster. */
  static for(scope: IConstruct, cluster: Cluster): ClusterAccess[] {
    const stage = Stage.of(scope);
    return (stage ?? scope.node.root).node
      .findAll()
      .filter((other) => other instanceof ClusterAccess)
      .filter((access) => access.givenName === nameOf(cluster) && Stage.of(access) === stage)
      .filter((access) => Stack.of(access).environment === Stack.of(scope).environment);
  }

  /** Whatever uses this name is created after the access, and deleted before it. */
  readonly clusterName: string;
  private readonly givenName: string;

  constructor(scope: Construct, id: string, props: ClusterAccessProps) {
    super(scope, id);
    const { relay } = props;
    checkCluster(this, props.cluster);
    this.givenName = nameOf(props.cluster);
    if (this.givenName.startsWith("arn:")) {
      fail(this, "cluster must be a name: make the access in the cluster's own account and region");
    }
    if (relay && (relay.subnetIds.length === 0 || relay.securityGroupIds.length === 0)) {
      fail(this, "a relay needs at least one subnet and one security group");
    }
    // A change set with nested stacks, as `cdk deploy` makes, cannot take the URL from an export.
    const bucket = StringParameter.valueForStringParameter(this, "/cfn-eks/code/bucket");
    const stack = new CfnStack(this, "Resource", {
      templateUrl: `https://s3.${Aws.REGION}.${Aws.URL_SUFFIX}/${bucket}/cfn-eks/cluster-access.yml`,
      parameters: {
        ClusterName: this.givenName,
        ...(props.principalArn !== undefined && { PrincipalArn: props.principalArn }),
        ...(props.namespace !== undefined && { Namespace: props.namespace }),
        ...(relay && {
          SubnetIds: Fn.join(",", relay.subnetIds),
          SecurityGroupIds: Fn.join(",", relay.securityGroupIds),
          Endpoint: relay.endpoint,
          ...(relay.publish === false && { PublishRelay: "false" }),
        }),
      },
    });
    this.clusterName = Token.asString(stack.getAtt("Outputs.ClusterName"));
  }
}
