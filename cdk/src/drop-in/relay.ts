import { CfnFunction } from "aws-cdk-lib/aws-lambda";
import type { IConstruct } from "constructs";
import { fail } from "../checks";
import type { Relay } from "../cluster-access";
import { isCreated, type Cluster } from "./clusters";
import { subnetsBehindEndpoint } from "./internals";

/** `clusters` stand for one cluster, and `provider` is the one that CDK would have used. */
export function relayFor(clusters: Cluster[], provider?: IConstruct): Relay | undefined {
  const created = clusters.find(isCreated);
  return created ? relayOfCreated(created) : relayOfImported(clusters, provider);
}

function relayOfCreated(cluster: Cluster): Relay | undefined {
  const subnetIds = subnetsBehindEndpoint(cluster)?.map((subnet) => subnet.subnetId);
  return (
    subnetIds && { subnetIds, securityGroupIds: [cluster.clusterSecurityGroupId], endpoint: cluster.clusterEndpoint }
  );
}

/** An import does not say whether its endpoint is private. The relay goes where CDK's function has been put. */
function relayOfImported(clusters: Cluster[], provider?: IConstruct): Relay | undefined {
  const cluster = clusters.find((it) => it.kubectlPrivateSubnets);
  const handler = provider?.node.tryFindChild("Handler")?.node.defaultChild;
  const placed = handler instanceof CfnFunction ? (handler.vpcConfig as Partial<Relay> | undefined) : undefined;
  const subnetIds = cluster?.kubectlPrivateSubnets?.map((subnet) => subnet.subnetId) ?? placed?.subnetIds;
  const group = cluster?.kubectlSecurityGroup?.securityGroupId;
  const securityGroupIds = group === undefined ? placed?.securityGroupIds : [group];
  if (!subnetIds) {
    return undefined;
  }
  const endpoint = clusters.map(endpointOf).find((it) => it !== undefined);
  if (endpoint === undefined || !securityGroupIds) {
    const missing = endpoint === undefined ? "clusterEndpoint" : "kubectlSecurityGroupId";
    fail(cluster ?? provider ?? (clusters[0] as Cluster), `import the cluster with ${missing}, for cfn-eks's relay`);
  }
  return { subnetIds, securityGroupIds, endpoint };
}

function endpointOf(cluster: Cluster): string | undefined {
  try {
    return cluster.clusterEndpoint;
  } catch {
    // That is how an import says that it was not given one.
    return undefined;
  }
}
