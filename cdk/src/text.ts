import { Fn, Stack, Token, Tokenization } from "aws-cdk-lib/core";
import type { IConstruct } from "constructs";
import { fail } from "./checks";
import type { CommonProps } from "./props";

const PREFIX = "cdk.";
const SEPARATOR = "<cfn-eks-separator>";
/** JSON allows these as they are, but YAML folds or refuses them. */
const NOT_YAML = /[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** The parser reads this as `${`, but the handler looks for placeholders before it parses. */
const HIDDEN_OPENING = "\\u0024{";

/**
 * Writes the text properties of one resource. Tokens become variables, which the handler fills in after
 * parsing, so that no value can change the structure around it.
 */
export class Text {
  readonly variables: Record<string, string> = {};
  private readonly declared: string[];

  constructor(
    private readonly scope: IConstruct,
    private readonly props: CommonProps,
  ) {
    this.declared = Object.keys({ ...props.variables, ...props.lookups });
    const reserved = this.declared.find((name) => name.startsWith(PREFIX));
    if (reserved !== undefined) {
      fail(scope, `rename ${reserved}: names that start with "${PREFIX}" are kept for tokens`);
    }
  }

  /** `where` names the value in errors. */
  of(value: object | string, where: string): string {
    if (typeof value !== "string") {
      return this.json(value, where);
    }
    // A token that is the whole text holds the document itself.
    const isWhole = Tokenization.reverseString(value).length === 1;
    return isWhole ? value : this.withPlaceholders(value, where, (literal) => literal);
  }

  private json(value: unknown, where: string): string {
    if (typeof value === "string") {
      return `"${this.withPlaceholders(value, where, (literal) => this.escape(literal))}"`;
    }
    if (Token.isUnresolved(value)) {
      if (typeof value === "number") {
        // Unquoted, so that the handler makes a number of it.
        return this.placeholder(Tokenization.stringifyNumber(value), where);
      }
      if (Array.isArray(value)) {
        return listAsJson(value as string[]);
      }
      fail(this.scope, `${where} is a token of unknown type: use Token.asString, Token.asNumber or Token.asList`);
    }
    if (value === null || typeof value === "boolean" || Number.isFinite(value)) {
      return JSON.stringify(value);
    }
    if (Array.isArray(value)) {
      return `[${Array.from(value, (item, index) => this.json(item, `${where}[${index}]`)).join(",")}]`;
    }
    if (!isPlainObject(value)) {
      fail(this.scope, `${where} is not a JSON value`);
    }
    const entries = Object.entries(value).filter(([, item]) => item !== undefined);
    return `{${entries.map(([key, item]) => `${this.json(key, where)}: ${this.json(item, `${where}.${key}`)}`).join(",")}}`;
  }

  private escape(literal: string): string {
    const escaped = asYaml(JSON.stringify(literal).slice(1, -1));
    if (this.props.substitution !== undefined) {
      return escaped;
    }
    return escaped.replace(/\$\{(?=(?:!?([\w.:-]+)\})?)/g, (opening, name: string | undefined) =>
      name !== undefined && (this.declared.includes(name) || name.startsWith("EKS::")) ? opening : HIDDEN_OPENING,
    );
  }

  private withPlaceholders(text: string, where: string, escape: (literal: string) => string): string {
    // The fragments have no iterator, so they are joined into nested pairs.
    const pairs: unknown = Tokenization.reverseString(text)
      .mapTokens({ mapToken: (token) => ({ placeholder: this.placeholder(Token.asString(token), where) }) })
      .join({ join: (left: unknown, right: unknown) => [left, right] });
    const pieces = [pairs].flat(Infinity) as (string | { placeholder: string } | undefined)[];
    return pieces.map((piece) => (typeof piece === "string" ? escape(piece) : piece?.placeholder)).join("");
  }

  private placeholder(token: string, where: string): string {
    const names = Object.keys(this.variables);
    let name = names.find((known) => this.variables[known] === token);
    if (name === undefined) {
      name = `${PREFIX}${names.length}`;
      this.variables[name] = token;
      // Without its variable, the placeholder itself would reach the cluster.
      this.scope.node.addValidation({
        validate: () => (hasValue(Stack.of(this.scope).resolve(token)) ? [] : [`${where} is a token with no value`]),
      });
    }
    return `\${${name}}`;
  }
}

/** Makes JSON text mean the same to the handler, which reads it as YAML with placeholders. */
export function escapeLiteral(json: string): string {
  return asYaml(json).replaceAll("${", HIDDEN_OPENING);
}

function asYaml(json: string): string {
  return json.replace(NOT_YAML, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function hasValue(resolved: unknown): boolean {
  return resolved !== undefined && resolved !== null && (resolved as { Ref?: unknown }).Ref !== "AWS::NoValue";
}

/** By its prototype's depth and not its identity, which differs in Jest's sandbox. */
function isPlainObject(value: unknown): value is object {
  if (typeof value !== "object" || value === null) {
    return false;
  }
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** A list of unknown length cannot be variables, so CloudFormation escapes it, by splitting and joining. */
function listAsJson(list: string[]): string {
  const replace = (text: string, [from, to]: [string, string]) => Fn.join(to, Fn.split(from, text));
  const escapes: [string, string][] = [
    ["\\", "\\\\"],
    ['"', '\\"'],
    ["\n", "\\n"],
    ["\r", "\\r"],
    ["${", HIDDEN_OPENING],
    [SEPARATOR, '","'],
  ];
  return replace(`["${escapes.reduce(replace, Fn.join(SEPARATOR, list))}"]`, ['[""]', "[]"]);
}
