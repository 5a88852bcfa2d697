import assert from "node:assert/strict";
import { test, type TestContext } from "node:test";
import { CfnEks, type CfnEksOptions } from "../src";
import { Account } from "./drop-in/account";
import { MODULES, newApp, type Module } from "./drop-in/modules";
import { Sandbox } from "./drop-in/sandbox";
import { addShop, GUESTBOOK, type Edition } from "./drop-in/shop";
import { CHART } from "./support";

/** The load balancer controller's stand-in puts its values into a Secret. */
const PUBLISH_CHARTS = `
  cd "$CFN_EKS_CHARTS" && cp -r "$2" "$HOME/controller"
  printf 'apiVersion: v2\\nname: aws-load-balancer-controller\\nversion: 1.6.2\\n' > "$HOME/controller/Chart.yaml"
  helm package "$HOME/controller" && helm package "$1" --version 1.0.0 && helm repo index .`;
const KINDS = "namespaces,configmaps,secrets,serviceaccounts,services,deployments,daemonsets";
/** What tools note on an object for themselves. */
const BOOKKEEPING = /^(cfn-eks\/|aws\.cdk\.eks\/prune-|kubectl\.kubernetes\.io\/last-applied|deprecated\.daemonset)/;
/** What differs between any two clusters, the records, and a namespace that Helm 4 labels although it exists. */
const OF_THE_CLUSTER =
  /kube-root-ca|default\/kubernetes|^Namespace \/kube-system|extension-apiserver|legacy-service-account|^Secret .*\/(cfn-eks|sh\.helm)/;

interface Live {
  kind: string;
  metadata: { namespace?: string; name: string; uid: string; labels?: object; annotations?: object };
  data?: Record<string, string>;
  spec?: object;
}

class Shop {
  static async open(context: TestContext, module: Module): Promise<Shop> {
    const sandbox = await Sandbox.start();
    context.after(() => sandbox.stop());
    await sandbox.run("sh", ["-ec", PUBLISH_CHARTS, "sh", GUESTBOOK, CHART]);
    return new Shop(new Account(sandbox), module);
  }

  private constructor(
    readonly account: Account,
    private readonly module: Module,
  ) {}

  /** Without options, it goes through CDK's handler. */
  deploy(options: CfnEksOptions | undefined, edition?: Edition): Promise<void> {
    const app = newApp();
    if (options) {
      CfnEks.enable(app, options);
    }
    addShop(app, this.module, this.account.sandbox.variables.CFN_EKS_CHARTS_URL ?? "", edition);
    return this.account.deploy(app.synth());
  }

  async objects(): Promise<Record<string, Partial<Live> & { labels: object; annotations: object }>> {
    const own = (map = {}) => Object.fromEntries(Object.entries(map).filter(([key]) => !BOOKKEEPING.test(key)));
    return this.list(KINDS, ({ metadata: { name, labels, annotations }, data, spec }) => ({
      labels: own(labels),
      annotations: own(annotations),
      data: name === "aws-auth" ? entriesOfAwsAuth(data) : data,
      spec: spec && { ...spec, clusterIP: undefined, clusterIPs: undefined },
    }));
  }

  /** Once every rollout has ended, so that no pod is on its way. */
  async uids(): Promise<Record<string, string>> {
    await this.account.sandbox.run("kubectl", "rollout status deployments,daemonsets -n kube-system".split(" "));
    const uids = await this.list(`${KINDS},replicasets,pods`, (it) =>
      "deletionTimestamp" in it.metadata ? "" : it.metadata.uid,
    );
    // A chart's hooks run with every upgrade.
    return Object.fromEntries(Object.entries(uids).filter(([name, uid]) => uid !== "" && !name.includes("migrate")));
  }

  private async list<Value>(kinds: string, map: (object: Live) => Value): Promise<Record<string, Value>> {
    const listed = await this.account.sandbox.run("kubectl", ["get", kinds, "--all-namespaces", "--output=json"]);
    const named = (JSON.parse(listed) as { items: Live[] }).items.map(
      (it) => [`${it.kind} ${it.metadata.namespace ?? ""}/${it.metadata.name}`, map(it)] as const,
    );
    return Object.fromEntries(named.filter(([name]) => !OF_THE_CLUSTER.test(name)));
  }
}

/** CDK writes its lists as JSON, and the handler as YAML. */
function entriesOfAwsAuth(data: Record<string, string> = {}): Record<string, string> {
  const words = (list: string) => [...list.matchAll(/\w[\w:/.{}-]*[\w}]/g)].map(([word]) => word.replace(/\}+$/, ""));
  const lists = Object.entries(data).map(([name, list]) => [name, words(list).sort().join(" ")] as const);
  return Object.fromEntries(lists.filter(([, list]) => list !== ""));
}

for (const module of MODULES) {
  test(`${module.name}: an app gets the same objects as from CDK's handler, new or migrated`, async (context) => {
    const open = () => Shop.open(context, module);
    const [theirs, ours, moved] = await Promise.all([open(), open(), open()]);
    await Promise.all([theirs.deploy(undefined), ours.deploy({}), moved.deploy(undefined)]);
    const first = await theirs.objects();

    await context.test("a new stack has the same objects", async () => {
      assert.match(first["ConfigMap shop/settings"]?.data?.queue ?? "", /^<.*Orders.*>$/);
      assert.deepEqual(await ours.objects(), first);
    });

    const uids = await moved.uids();
    assert.ok(Object.keys(uids).some((name) => name.startsWith("Pod shop/web-")));
    const isUntouched = async () => {
      assert.deepEqual(await moved.uids(), uids);
      assert.deepEqual(await moved.objects(), first);
    };

    await context.test("a skipped step is refused before anything happens", async () => {
      await assert.rejects(moved.deploy({}), /Update of resource type is not permitted/);
      await assert.rejects(moved.deploy({ migration: "adopt" }), /Unable to fetch .*migration-retain-first/);
      await moved.deploy({ migration: "retain" });
      await assert.rejects(moved.deploy({}), /Update of resource type is not permitted/);
      await isUntouched();
    });

    await context.test("a failed adoption rolls back, and leaves every object and pod", async () => {
      const failure =
        /Guestbook\w+ +CREATE_COMPLETE[^]*Not_a_name[^]*Guestbook\w+ +DELETE_COMPLETE[^]*ROLLBACK_COMPLETE/;
      await assert.rejects(moved.deploy({ migration: "adopt" }, { isBroken: true }), failure);
      await isUntouched();
    });

    await context.test("the last two steps keep every object and pod", async () => {
      await moved.deploy({ migration: "adopt" });
      await isUntouched();
      await assert.rejects(moved.deploy(undefined), /Update of resource type is not permitted/);
      await moved.deploy({});
      await isUntouched();
      await assert.rejects(moved.deploy(undefined), /Update of resource type is not permitted/);
    });

    await context.test("an update prunes, keeps, revokes and restores the same", async () => {
      const edition = { isSecond: true };
      await Promise.all([theirs.deploy(undefined, edition), ours.deploy({}, edition), moved.deploy({}, edition)]);
      const second = await theirs.objects();
      assert.deepEqual(
        ["pruned", "unlisted"].map((name) => `ConfigMap shop/${name}` in second),
        [false, true],
      );
      assert.deepEqual(await ours.objects(), second);
      assert.deepEqual(await moved.objects(), second);
    });

    await context.test("a migrated stack deletes what a new one does", async () => {
      await Promise.all([ours.account.destroy(), moved.account.destroy()]);
      const left = Object.keys(await ours.objects());
      assert.deepEqual(
        left.filter((name) => /shop\/(web|listed|overwritten|echo)|guestbook/.test(name)),
        [],
      );
      assert.deepEqual(Object.keys(await moved.objects()), left);
    });
  });
}
