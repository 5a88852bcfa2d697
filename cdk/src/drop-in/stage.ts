import { Aspects, type Stage } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { Accesses } from "./access";
import { Clusters, isCreated, type Cluster } from "./clusters";
import { keepExportsTo } from "./exports";
import { demandReceipt, guardBarrier, leaveReceipt, occupyLogicalId } from "./guards";
import { KubectlResource } from "./kubectl-resource";
import { isObsolete, isProvider, removeProviders, servesOtherStacks, type Provider } from "./providers";
import { constructsOf, optionsFor, topStackOf } from "./scopes";

/** For when a stage's synthesis begins, so that the app's aspects see what is added and not what is removed. */
export function convertStage(stage: Stage): void {
  const conversion = new StageConversion(stage);
  conversion.convertPresent();
  Aspects.of(stage).add({
    visit: (construct) => {
      conversion.convertLatecomer(construct);
    },
  });
  // Older versions of CDK take the aspects through the tree only once.
  const missed = () => constructsOf(stage).flatMap((it) => conversion.unconverted(it) ?? []);
  stage.node.addValidation({
    validate: () => missed().map((it) => `${it.owner.node.path}: an aspect has added this too late for cfn-eks`),
  });
}

class StageConversion {
  private readonly accesses = new Accesses();
  private readonly converted = new Set<IConstruct>();
  private readonly providers: Provider[];
  private clusters: Clusters;

  constructor(private readonly stage: Stage) {
    this.providers = constructsOf(stage).filter(isProvider);
    this.clusters = new Clusters(constructsOf(stage));
  }

  convertPresent(): void {
    const constructs = constructsOf(this.stage);
    const resources = constructs.flatMap((it) => KubectlResource.of(it) ?? []);
    for (const cluster of this.clusters.all.filter(isCreated)) {
      this.convertCluster(cluster);
    }
    for (const resource of resources) {
      this.convert(resource);
    }

    const usersOf = ({ serviceToken }: Provider) => resources.filter((it) => it.serviceToken === serviceToken);
    const obsolete = this.providers.filter((provider) => isObsolete(provider, usersOf(provider)));
    // One that serves other stacks goes only with the last step.
    obsolete
      .filter((it) => optionsFor(it)?.migration === "adopt" || servesOtherStacks(it, usersOf(it)))
      .forEach(keepExportsTo);
    // An imported cluster may have a layer and no provider.
    const layers = this.clusters.all.filter(optionsFor).flatMap((it) => it.kubectlLayer ?? []);
    removeProviders(this.stage, obsolete, layers);
  }

  convertLatecomer(construct: IConstruct): void {
    const latecomer = this.unconverted(construct);
    if (latecomer) {
      this.clusters = new Clusters(constructsOf(this.stage));
      this.convert(latecomer);
    }
  }

  unconverted(construct: IConstruct): KubectlResource | undefined {
    const resource = this.converted.has(construct) ? undefined : KubectlResource.of(construct);
    return resource?.options && resource;
  }

  /** Its access must not come and go with the resources of other stacks, which are deleted after this one is updated. */
  private convertCluster(cluster: Cluster): void {
    const options = optionsFor(cluster);
    if (!options) {
      return;
    }
    guardBarrier(cluster, options);
    const same = this.clusters.named(cluster, cluster.clusterName);
    if (options.migration === "retain") {
      this.accesses.prepare(same);
    } else {
      this.accesses.provide(same);
    }
  }

  private convert(kubectl: KubectlResource): void {
    const { options, resource } = kubectl;
    if (!options) {
      return;
    }
    this.converted.add(resource);
    // A cluster outside the scopes of `enable` follows the options of what uses it.
    const isCovered = (cluster: Cluster) => optionsFor(cluster) !== undefined || options.clusterAccess !== false;
    const clusters = this.clusters.named(resource, kubectl.clusterName).filter(isCovered);
    const provider = this.providers.find((it) => it.serviceToken === kubectl.serviceToken);
    if (options.migration === "retain") {
      this.accesses.prepare(clusters, provider);
      kubectl.retain();
      leaveReceipt(kubectl);
      return;
    }
    if (options.migration === "adopt") {
      demandReceipt(kubectl);
      kubectl.keepExports(this.stage);
    } else {
      occupyLogicalId(kubectl);
    }
    kubectl.replace(options);
    for (const access of this.accesses.provide(clusters, provider)) {
      resource.node.addDependency(access);
      // Nothing else would keep the other stack from being deleted first, or from dropping the access.
      if (topStackOf(access) !== topStackOf(resource) && !clusters.some(isCreated)) {
        kubectl.takeClusterName(access.clusterName);
      }
    }
  }
}
