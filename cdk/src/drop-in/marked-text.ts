import { escapeLiteral } from "../text";

const TEXT_MARK = /<cfn-eks-text-(\d+)>/;
/** With the quotes that let it pass as JSON. They are escaped where JSON is nested in a string. */
const JSON_MARK = /\\?"<cfn-eks-json-(\d+)>\\?"/;
const DYNAMIC_REFERENCE = /\{\{resolve:.*?\}\}/g;

/**
 * Lets the properties of one resource be read as plain text and JSON. What only CloudFormation knows is replaced by
 * marks, and put back when the result is written.
 */
export class MarkedText {
  private readonly marked: unknown[] = [];
  private readonly variables = new Map<number, string>();

  static hasMarks(text: string): boolean {
    return TEXT_MARK.test(text);
  }

  /** A property that CloudFormation makes a string of. */
  text(property: unknown): string {
    return piecesOf(property)
      .map((piece) => (typeof piece === "object" ? this.mark("text", piece) : String(piece)))
      .join("");
  }

  /** What gives that text in a template. */
  expression(text: string): unknown {
    return join(this.split(text, TEXT_MARK));
  }

  /** A property that `Stack.toJsonString` has written. */
  json(property: unknown): unknown {
    let isInString = false;
    const pieces = piecesOf(property).map((piece) => {
      if (typeof piece === "object") {
        return isInString ? this.mark("text", unescaped(piece)) : `"${this.mark("json", piece)}"`;
      }
      const quotes = String(piece).replace(/\\./g, "").split('"').length - 1;
      isInString = isInString !== (quotes % 2 === 1);
      return String(piece);
    });
    // CloudFormation must see a dynamic reference whole, also if there is a token inside.
    const whole = (reference: string) => this.mark("text", this.expression(reference));
    return JSON.parse(pieces.join(""), (_, value: unknown) =>
      typeof value === "string" ? value.replace(DYNAMIC_REFERENCE, whole) : value,
    );
  }

  /** A `Manifest` or `Values`. Text from CloudFormation goes through a variable, so that it stays one string. */
  write(value: unknown): unknown {
    const text = escapeLiteral(JSON.stringify(value)).replace(new RegExp(TEXT_MARK, "g"), (_, index: string) => {
      const name = this.variables.get(Number(index)) ?? `cdk.${this.variables.size}`;
      this.variables.set(Number(index), name);
      return `\${${name}}`;
    });
    return join(this.split(text, JSON_MARK));
  }

  /** The properties for the variables that `write` has used. */
  substitution(): { Variables?: Record<string, unknown>; Substitution?: string } {
    const variables = [...this.variables].map(([index, name]) => [name, this.marked[index]] as const);
    return variables.length > 0 ? { Variables: Object.fromEntries(variables), Substitution: "DeclaredOnly" } : {};
  }

  private mark(kind: "text" | "json", expression: unknown): string {
    const known = this.marked.findIndex((other) => JSON.stringify(other) === JSON.stringify(expression));
    return `<cfn-eks-${kind}-${known >= 0 ? known : this.marked.push(expression) - 1}>`;
  }

  private split(text: string, mark: RegExp): unknown[] {
    return text.split(mark).map((piece, position) => (position % 2 === 0 ? piece : this.marked[Number(piece)]));
  }
}

type Piece = string | number | object;

function piecesOf(property: unknown): Piece[] {
  const [delimiter, pieces] = (property as { "Fn::Join"?: unknown[] })["Fn::Join"] ?? [];
  return delimiter === "" && Array.isArray(pieces) ? pieces.flatMap(piecesOf) : [property as Piece];
}

function join(pieces: unknown[]): unknown {
  const filled = pieces.filter((piece) => piece !== "");
  return filled.length > 1 ? { "Fn::Join": ["", filled] } : (filled[0] ?? "");
}

/** CDK escapes the literals inside a function whose result it pastes into a JSON string. */
function unescaped(expression: object): unknown {
  return JSON.parse(JSON.stringify(expression), (_, value: unknown) =>
    typeof value === "string" ? (JSON.parse(`"${value}"`) as string) : value,
  );
}
