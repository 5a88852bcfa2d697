import type { Construct } from "constructs";
import { Checks, fail } from "./checks";
import type { CommonProps } from "./props";
import { KubernetesResource } from "./resource";
import type { AnyObject, List } from "./shapes";

/** At most one of `objects`, `yaml`, `url` and `asset`. With none, it only has `waitFor` or `outputs`. */
export interface ManifestProps extends CommonProps {
  /** Plain objects, which may hold tokens. */
  readonly objects?: List<AnyObject>;
  /** YAML or JSON text with any number of documents, which may hold tokens. */
  readonly yaml?: string;
  /** The `https://`, `s3://`, `oci://`, `git+https://` or `codecommit://` URL of a file, an archive or a tree. */
  readonly url?: string;
  /**
   * Unique in the cluster.
   * @default - the logical ID and a hash of the stack ID
   */
  readonly name?: string;
  /**
   * What to do with an object that someone else has made.
   * @default "Fail"
   */
  readonly onExisting?: "Fail" | "Adopt" | "Patch";
}

/** Kubernetes objects from plain objects, YAML, kustomize or CUE. */
export class Manifest extends KubernetesResource {
  constructor(scope: Construct, id: string, props: ManifestProps) {
    super(scope, id, "Manifest", props, (self, text, assetUrl) => {
      new Checks(self, props)
        .atMostOneOf("objects", "yaml", "url", "asset")
        .anyOf("objects", "yaml", "url", "asset", "waitFor", "outputs")
        .need(["sourceRevision", "sha256"], "url")
        .need(["path", "credentialsSecret"], "url", "asset")
        .need(["patches"], "objects", "yaml", "url", "asset");
      if (props.objects?.length === 0) {
        fail(self, "objects is empty; to delete them all, remove the construct");
      }
      const documents = props.objects?.map((object, index) => text.of(object, `objects[${index}]`));
      return {
        Name: props.name,
        Manifest: props.yaml === undefined ? documents?.join("\n---\n") : text.of(props.yaml, "yaml"),
        Url: props.url ?? assetUrl,
        OnExisting: props.onExisting,
      };
    });
  }
}
