import assert from "node:assert/strict";
import { execFile, spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { CFN_EKS, offline } from "../commands";

/** Prints the sandbox's variables, and keeps it running until its input is closed. */
const HOLDER = "console.log(JSON.stringify(process.env)); process.stdin.resume()";

export interface Result {
  succeeded: boolean;
  stdout: string;
  /** With standard error. */
  output: string;
}

/** A sandbox that lasts for a whole test. */
export class Sandbox {
  static async start(): Promise<Sandbox> {
    const child = spawn(CFN_EKS, ["sandbox", "--", process.execPath, "-e", HOLDER], {
      env: offline(),
      stdio: ["pipe", "pipe", "inherit"],
    });
    for await (const line of createInterface(child.stdout)) {
      return new Sandbox(child, JSON.parse(line) as Record<string, string>);
    }
    assert.fail("the sandbox has not started");
  }

  private constructor(
    private readonly child: ChildProcess,
    readonly variables: Record<string, string>,
  ) {}

  /** Of the certificate of its chart repository. */
  get authorityFile(): string {
    return join(dirname(this.variables.KUBECONFIG ?? ""), "ca.pem");
  }

  async stop(): Promise<void> {
    this.child.stdin?.end();
    await once(this.child, "exit");
  }

  attempt(program: string, words: string[], variables: Record<string, string> = {}): Promise<Result> {
    const options = { env: { ...this.variables, ...variables }, maxBuffer: 1 << 26, timeout: 600_000 };
    return new Promise((done) => {
      execFile(program === "cfn-eks" ? CFN_EKS : program, words, options, (error, stdout, stderr) => {
        done({ succeeded: error === null, stdout, output: `${stdout}${stderr}${error?.message ?? ""}` });
      });
    });
  }

  async run(program: string, words: string[], variables?: Record<string, string>): Promise<string> {
    const { succeeded, stdout, output } = await this.attempt(program, words, variables);
    assert.ok(succeeded, output);
    return stdout;
  }
}
