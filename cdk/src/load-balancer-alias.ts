import type { AliasRecordTargetConfig, IAliasRecordTarget, IHostedZone, IRecordSet } from "aws-cdk-lib/aws-route53";

/** A `Manifest` or a `HelmRelease`. */
export interface ILoadBalancerAddress {
  readonly loadBalancerHostname: string;
  readonly loadBalancerHostedZoneId: string;
}

/** Points an alias record of Route 53 at the load balancer of a resource's Service, Ingress or Gateway. */
export class LoadBalancerAlias implements IAliasRecordTarget {
  constructor(private readonly resource: ILoadBalancerAddress) {}

  // eslint-disable-next-line @typescript-eslint/no-unused-vars -- jsii wants the interface's whole signature.
  bind(_record: IRecordSet, _zone?: IHostedZone): AliasRecordTargetConfig {
    return { dnsName: this.resource.loadBalancerHostname, hostedZoneId: this.resource.loadBalancerHostedZoneId };
  }
}
