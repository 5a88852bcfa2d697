import { CfnFunction } from "aws-cdk-lib/aws-lambda";
import { Annotations, CfnResource } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { fail } from "../checks";
import { ClusterAccess, type Relay } from "../cluster-access";
import { isCreated, type Cluster } from "./clusters";
import { givenProperties, subnetsBehindEndpoint } from "./internals";

const withAccessEntries = new WeakSet<Cluster>();

/** A cluster of `aws-eks` takes no access entries by default. */
export function allowAccessEntries(cluster: Cluster): void {
  const resource = cluster.node
    .findAll()
    .find(
      (it): it is CfnResource => CfnResource.isCfnResource(it) && it.cfnResourceType === "Custom::AWSCDK-EKS-Cluster",
    );
  if (!resource || withAccessEntries.has(cluster)) {
    return;
  }
  withAccessEntries.add(cluster);
  const { accessConfig } = givenProperties(resource).Config as { accessConfig?: { authenticationMode?: string } };
  if (accessConfig?.authenticationMode === "CONFIG_MAP") {
    fail(cluster, "cfn-eks logs in through an access entry: set authenticationMode to API_AND_CONFIG_MAP");
  }
  if (accessConfig?.authenticationMode === undefined) {
    resource.addPropertyOverride("Config.accessConfig.authenticationMode", "API_AND_CONFIG_MAP");
    Annotations.of(cluster).addInfo(
      "cfn-eks sets authenticationMode to API_AND_CONFIG_MAP, which EKS cannot undo. aws-auth keeps working.",
    );
  }
}

/**
 * The app's own `ClusterAccess` for a cluster, or else a new one. A role has one entry in a cluster, so all the
 * constructs that stand for it share that. `provider` is the one that CDK would have used.
 */
export function accessTo(first: Cluster, others: Cluster[], provider?: IConstruct): ClusterAccess[] {
  const existing = [first, ...others].flatMap((cluster) => ClusterAccess.for(cluster, cluster.clusterName));
  if (existing.length > 0) {
    return existing;
  }
  const relay = isCreated(first) ? relayOfCreated(first) : relayOfImported([first, ...others], provider);
  return [new ClusterAccess(first, "CfnEksAccess", { cluster: first.clusterName, relay })];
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
