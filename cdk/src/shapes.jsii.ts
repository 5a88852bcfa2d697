// What the types of shapes.ts are in languages other than TypeScript.
import type { IConstruct } from "constructs";

export type List<Item> = Item[];

/** Not `ICluster`: there are two, and older versions of the CDK have only one. */
export type Cluster = string | IConstruct;

/** As JSON, since a struct would lose the keys that it does not declare. */
export type AnyObject = object;

export type KubernetesObject = object;

export type PatchDocument = object | object[] | string;
