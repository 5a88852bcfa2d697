import { Fn, Stack, Token } from "aws-cdk-lib/core";
import { CfnPodIdentityAssociation } from "aws-cdk-lib/aws-eks";
import {
  Role,
  ServicePrincipal,
  WebIdentityPrincipal,
  type CfnRole,
  type IGrantable,
  type IPrincipal,
} from "aws-cdk-lib/aws-iam";
import { Construct } from "constructs";
import { fail } from "./checks";
import { Manifest } from "./manifest";
import { checkCluster, nameOf, type Cluster } from "./props";

const ROLE_ANNOTATION = "eks.amazonaws.com/role-arn";
const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME = new RegExp(`^(?=.{1,253}$)${LABEL}(\\.${LABEL})*$`);
const NAMESPACE = new RegExp(`^(?=.{1,63}$)${LABEL}$`);
const PROVIDER_ARN = /^arn:[\w-]+:iam::\d{12}:oidc-provider\/./;

export interface ServiceAccountProps {
  /** A `ClusterAccess`, an `eks.ICluster` or the like, or a name. With IRSA, also the ARN of a cluster elsewhere. */
  readonly cluster: Cluster;
  readonly name: string;
  /** @default "default" */
  readonly namespace?: string;
  /** @default true */
  readonly createNamespace?: boolean;
  /**
   * The cluster's OpenID Connect provider in IAM. Giving it chooses IRSA.
   * @default - Pod Identity, which needs Auto Mode or the add-on `eks-pod-identity-agent`
   */
  readonly oidcProviderArn?: string;
  readonly labels?: Readonly<Record<string, string>>;
  readonly annotations?: Readonly<Record<string, string>>;
  /**
   * What to do with an account of this name that someone else has made.
   * @default "Fail"
   */
  readonly onExisting?: "Fail" | "Adopt" | "Patch";
  /**
   * The first segment of the types' registered names.
   * @default - the context value `cfn-eks:organisation`, or else the stack uses the `CfnEks` macro
   */
  readonly organisation?: string;
}

/** A service account whose pods have an IAM role, through Pod Identity or IRSA. */
export class ServiceAccount extends Construct implements IGrantable {
  readonly role: Role;
  readonly grantPrincipal: IPrincipal;
  /** Whatever uses this name is created after the account is tied to its role: earlier pods get no credentials. */
  readonly serviceAccountName: string;
  readonly serviceAccountNamespace: string;

  constructor(scope: Construct, id: string, props: ServiceAccountProps) {
    super(scope, id);
    this.check(props);
    const { cluster, name, namespace = "default", oidcProviderArn, labels } = props;
    const isIrsa = oidcProviderArn !== undefined;
    this.role = isIrsa
      ? this.webIdentityRole(oidcProviderArn, `system:serviceaccount:${namespace}:${name}`)
      : new Role(this, "Role", { assumedBy: new ServicePrincipal("pods.eks.amazonaws.com").withSessionTags() });
    const annotations = isIrsa ? { ...props.annotations, [ROLE_ANNOTATION]: this.role.roleArn } : props.annotations;
    const manifest = new Manifest(this, "Manifest", {
      cluster,
      namespace,
      createNamespace: props.createNamespace,
      onExisting: props.onExisting,
      organisation: props.organisation,
      objects: [{ apiVersion: "v1", kind: "ServiceAccount", metadata: { name, labels, annotations } }],
      outputs: [{ object: `serviceaccount/${name}`, jsonPath: "{.metadata.name}" }],
    });
    if (!isIrsa) {
      manifest.node.addDependency(
        new CfnPodIdentityAssociation(this, "Association", {
          clusterName: nameOf(cluster),
          namespace,
          serviceAccount: name,
          roleArn: this.role.roleArn,
        }),
      );
    }
    this.grantPrincipal = this.role;
    this.serviceAccountName = manifest.output;
    this.serviceAccountNamespace = namespace;
  }

  private webIdentityRole(providerArn: string, subject: string): Role {
    const issuer = Fn.select(1, Fn.split(":oidc-provider/", providerArn));
    const role = new Role(this, "Role", {
      assumedBy: new WebIdentityPrincipal(providerArn, {
        StringEquals: { [`${issuer}:aud`]: "sts.amazonaws.com", [`${issuer}:sub`]: subject },
      }),
    });
    if (Token.isUnresolved(issuer)) {
      // A template cannot compute a key, but a role also takes its trust policy as text.
      (role.node.defaultChild as CfnRole).assumeRolePolicyDocument = Token.asAny(
        Stack.of(this).toJsonString(role.assumeRolePolicy),
      );
    }
    return role;
  }

  private check(props: ServiceAccountProps): void {
    const breaks = (rule: RegExp, text?: string) => text !== undefined && !Token.isUnresolved(text) && !rule.test(text);
    checkCluster(this, props.cluster);
    if (breaks(NAME, props.name)) {
      fail(this, 'name must be at most 253 lower-case letters and digits, with "-" or "." between them');
    }
    if (breaks(NAMESPACE, props.namespace)) {
      fail(this, 'namespace must be at most 63 lower-case letters and digits, with "-" between them');
    }
    if (breaks(PROVIDER_ARN, props.oidcProviderArn)) {
      fail(this, "oidcProviderArn must be like arn:aws:iam::123456789012:oidc-provider/ISSUER");
    }
    if (props.annotations?.[ROLE_ANNOTATION] !== undefined) {
      fail(this, `remove the annotation ${ROLE_ANNOTATION}: the account has a role of its own`);
    }
    if (props.oidcProviderArn === undefined && nameOf(props.cluster).startsWith("arn:")) {
      fail(this, "Pod Identity needs the name of a cluster in this account and region: or give oidcProviderArn");
    }
  }
}
