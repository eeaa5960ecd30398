// The real binary.

import { execFileSync } from "node:child_process";
import path from "node:path";

export const ROOT = path.resolve(import.meta.dirname, "../..");
const BINARY = path.resolve(ROOT, process.env.CARGO_TARGET_DIR ?? "target", "release/ndlab");

export interface Scored {
  score: number;
  logit: number;
}

export function ndlab(args: string[], input = ""): string {
  return execFileSync(BINARY, args, { input, encoding: "utf8", maxBuffer: 1 << 28, stdio: "pipe" }).trim();
}

export function train(file: string, ...options: string[]): void {
  ndlab(["train", "--device", "cpu", "--test", "1e4", "-o", file, ...options]);
}

export function classify(model: string, pair: string): Scored {
  return JSON.parse(ndlab(["classify", model, "--device", "cpu", "--json"], pair)) as Scored;
}

/** The link to `model` on the page at `page`. */
export function share(model: string, page: string, ...options: string[]): string {
  return ndlab(["share", model, "--page", page, ...options]);
}
