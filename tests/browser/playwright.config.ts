import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import path from "node:path";

/** The system's Chromium: the one that CHROMIUM names, or the first on PATH. */
function chromium(): string {
  const folders = (process.env.PATH ?? "").split(path.delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const found = process.env.CHROMIUM ?? names.flatMap((name) => folders.map((f) => path.join(f, name))).find(existsSync);
  if (found === undefined) throw new Error("There is no Chromium on PATH; install it, or set CHROMIUM to its path.");
  return found;
}

const launchOptions = (...args: string[]) => ({ executablePath: chromium(), args: ["--disable-quic", ...args] });

export default defineConfig({
  outputDir: "node_modules/.results",
  reporter: "list",
  forbidOnly: true,
  workers: 2,
  timeout: 240_000,
  expect: { timeout: 45_000 },
  // On Linux, headless Chromium has a WebGPU adapter only with the flag. With no GPU, it is SwiftShader.
  projects: [
    { name: "cpu", testIgnore: "webgpu.spec.ts", use: { launchOptions: launchOptions() } },
    {
      name: "webgpu",
      testMatch: ["scores.spec.ts", "views.spec.ts", "webgpu.spec.ts"],
      use: { launchOptions: launchOptions("--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader") },
    },
  ],
});
