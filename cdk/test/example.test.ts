import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Template } from "aws-cdk-lib/assertions";
import { CLUSTER_WARNINGS, inSandbox, lint, offline, run } from "./commands";
import { CHECKOUT, newFolder, readJson } from "./support";

const SCRIPT = `
  "$CFN_EKS" deploy . "$@"
  kubectl get deployment/web --namespace shop --output 'jsonpath={.status.readyReplicas} {..serviceAccountName} {..env[0].value}{"\\n"}'
  kubectl get nodepool/spot ingressclass/public serviceaccount/web --namespace shop --output name
  "$CFN_EKS" delete
  echo "left: [$(kubectl get nodepools,ingressclasses,ingresses --all-namespaces --output name)]"
`;

// The oldest CDK has no Auto Mode.
if (process.env.CDK_VERSION !== "oldest") {
  const folder = newFolder();
  run(process.execPath, [join(__dirname, "../examples/auto-mode.js")], folder, { ...offline(), CDK_OUTDIR: folder });
  const file = join(folder, "Shop.template.json");
  const template = Template.fromJSON(readJson(file) as object);
  const logicalId = (type: string) => Object.keys(template.findResources(type)).join();

  test("the example is on Auto Mode, has no function, and passes the linters", () => {
    template.hasResourceProperties("AWS::EKS::Cluster", { ComputeConfig: { Enabled: true } });
    template.resourceCountIs("AWS::Lambda::Function", 0);
    assert.equal(lint(file, CLUSTER_WARNINGS), "");
  });

  test("the example deploys in the sandbox", () => {
    const values = [`${logicalId("AWS::EKS::Cluster")}=sandbox`, `${logicalId("AWS::S3::Bucket")}=pictures`];
    const output = inSandbox(
      folder,
      SCRIPT,
      values.flatMap((value) => ["-v", value]),
      ["--supply", join(CHECKOUT, "cdk/test/auto-mode")],
    );
    assert.match(output, /Output LoadBalancer = web\.shop\.elb\.invalid/);
    assert.match(output, /^2 web pictures\nnodepool\S*\/spot\ningressclass\S*\/public\nserviceaccount\/web$/m);
    assert.match(output, /^left: \[\]$/m);
  });
}
