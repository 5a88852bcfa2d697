import { Annotations, CfnResource, Token } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { fail } from "../checks";
import { ClusterAccess } from "../cluster-access";
import { isCreated, type Cluster } from "./clusters";
import { givenProperties } from "./internals";
import { relayFor } from "./relay";
import { optionsFor, topStackOf } from "./scopes";
import { StackOrder } from "./stack-order";

/** Lets the types into the clusters of one stage. Each `Cluster[]` is the constructs that stand for one cluster. */
export class Accesses {
  private readonly order = new StackOrder();
  private readonly prepared = new Set<Cluster>();
  private readonly added = new Map<Cluster, ClusterAccess>();

  /**
   * What the first step of a migration does. EKS cannot go back to an earlier authentication mode, so a rollback over
   * that change fails, and in that step little else can.
   */
  prepare(clusters: Cluster[], provider?: IConstruct): void {
    if (this.existing(clusters).length === 0 && clusters.some(mayHaveAccess)) {
      // Only for its refusals.
      relayFor(clusters, provider);
    }
    for (const cluster of clusters.filter((it) => mayHaveAccess(it) && !this.prepared.has(it))) {
      this.prepared.add(cluster);
      allowAccessEntries(cluster);
    }
  }

  /** The app's own access, or else one that is added. A role has one entry in a cluster, so all stacks share it. */
  provide(clusters: Cluster[], provider?: IConstruct): ClusterAccess[] {
    this.prepare(clusters, provider);
    const existing = this.existing(clusters);
    const home = existing.length === 0 ? this.homeOf(clusters) : undefined;
    if (home === undefined) {
      return existing;
    }
    const access = new ClusterAccess(home, "CfnEksAccess", { cluster: home, relay: relayFor(clusters, provider) });
    this.warnOfTwins(home);
    this.added.set(home, access);
    return [access];
  }

  private existing(clusters: Cluster[]): ClusterAccess[] {
    return clusters.flatMap((cluster) => this.added.get(cluster) ?? ClusterAccess.for(cluster, cluster));
  }

  /** The construct that creates the cluster, or else an import that the other stacks can wait for. */
  private homeOf(clusters: Cluster[]): Cluster | undefined {
    const created = clusters.find(isCreated);
    const candidates = (created ? [created] : clusters).filter(mayHaveAccess);
    const stacks = new Set(candidates.map(topStackOf));
    const isLate = (it: Cluster) => [...stacks].some((other) => this.order.isAfter(topStackOf(it), other));
    return stacks.size > 1 ? candidates.find((it) => !isLate(it)) : candidates[0];
  }

  private warnOfTwins(home: Cluster): void {
    const twin = [...this.added.keys()].find((other) => mayBeOne(home, other));
    if (twin) {
      Annotations.of(home).addWarningV2(
        "cfn-eks:secondAccess",
        `cfn-eks adds an access here and one for ${twin.node.path}. If they are the same cluster, the second fails to ` +
          "deploy: call CfnEks.enable(stack, { clusterAccess: false }) for the stack that is deployed later.",
      );
    }
  }
}

function mayHaveAccess(cluster: Cluster): boolean {
  return optionsFor(cluster)?.clusterAccess !== false;
}

/** Whether a token or an unknown environment may hide that two constructs stand for one cluster. */
function mayBeOne(one: Cluster, other: Cluster): boolean {
  const mayEqual = (a: string, b: string) => a === b || Token.isUnresolved(a) || Token.isUnresolved(b);
  return (
    !(isCreated(one) && isCreated(other)) &&
    mayEqual(one.clusterName, other.clusterName) &&
    mayEqual(one.stack.account, other.stack.account) &&
    mayEqual(one.stack.region, other.stack.region)
  );
}

/** A cluster of `aws-eks` takes no access entries by default. */
function allowAccessEntries(cluster: Cluster): void {
  const resources = cluster.node.findAll().filter((it) => it instanceof CfnResource);
  const resource = resources.find((it) => it.cfnResourceType === "Custom::AWSCDK-EKS-Cluster");
  if (!resource) {
    return;
  }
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
