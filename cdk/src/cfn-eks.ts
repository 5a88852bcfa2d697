import type { IConstruct } from "constructs";
import { fail } from "./checks";
import { installHooks } from "./drop-in/hooks";
import { remember } from "./drop-in/scopes";

export interface CfnEksOptions {
  /**
   * For a stack that CDK's kubectl function has deployed. Deploy with `"retain"`, then with `"adopt"`, and then
   * without this option.
   * @default - the stack is new, or has been through both steps
   */
  readonly migration?: "retain" | "adopt";
  /**
   * Whether every manifest, chart and patch waits until its objects are ready.
   * @default - only a chart with `wait` or `atomic` does
   */
  readonly wait?: boolean;
  /**
   * The first segment of the types' registered names.
   * @default - the context value `cfn-eks:organisation`, or else the stack uses the `CfnEks` macro
   */
  readonly organisation?: string;
  /**
   * Whether to let the types into each cluster. Turn it off if another app or stage has done that.
   * @default true
   */
  readonly clusterAccess?: boolean;
  /**
   * Whether a stack lets the execution role read its chart assets, and its charts in ECR.
   * @default - the context value `cfn-eks:grantAssets`, or else true
   */
  readonly grantAssets?: boolean;
  /**
   * Whether CDK's kubectl function stays, for other apps that still use it.
   * @default false
   */
  readonly keepKubectlProvider?: boolean;
}

/** The drop-in for CDK's kubectl function. */
// eslint-disable-next-line @typescript-eslint/no-extraneous-class -- jsii exports no free functions.
export class CfnEks {
  /**
   * Deploys the Kubernetes constructs of `aws-eks` and `aws-eks-v2` through the cfn-eks types.
   * @param scope An app, a stage or a stack. Its options override those of a call for a scope around it.
   */
  static enable(scope: IConstruct, options: CfnEksOptions = {}): void {
    // Other languages and context values are not checked by the compiler, and a misspelt step must not be skipped.
    const migration: unknown = options.migration;
    if (migration !== undefined && migration !== "retain" && migration !== "adopt") {
      fail(scope, `migration must be "retain" or "adopt", and not ${JSON.stringify(migration)}`);
    }
    remember(scope, options);
    installHooks();
  }

  private constructor() {
    // There are no instances.
  }
}
