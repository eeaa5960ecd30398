// When WebGPU is used, and what happens when it fails.

import { expect, type Page } from "@playwright/test";
import path from "node:path";
import { FIRST, SLOW, test } from "./lab.js";
import { train } from "./ndlab.js";

/** The little of WebGPU that these tests touch, which TypeScript's own library lacks. */
declare const GPUAdapterInfo: { prototype: object };
declare const GPUDevice: { prototype: { destroy(): void; createCommandEncoder: (options: unknown) => unknown } };

/** Has the page take the software adapter for a real one. */
async function pretendHardware(page: Page): Promise<void> {
  await page.addInitScript(() => {
    if ("GPUAdapterInfo" in self) Object.defineProperty(GPUAdapterInfo.prototype, "isFallbackAdapter", { value: false });
  });
}

/** At its next use. */
async function loseGpu(page: Page): Promise<void> {
  const lose = () => {
    if (self.name !== "webgpu-worker") return;
    const { createCommandEncoder } = GPUDevice.prototype;
    GPUDevice.prototype.createCommandEncoder = function (options) {
      this.destroy();
      return createCommandEncoder.call(this, options);
    };
  };
  await Promise.all(page.workers().map((worker) => worker.evaluate(lose)));
}

test("a software adapter is used only when it is chosen", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await expect(page.getByRole("option", { name: "WebGPU (software)" })).toBeEnabled();
  await lab.button("Draw a real pair").click();
  await lab.settled();
  await expect(lab.device).toHaveText(/^Scored on CPU/);
  expect(world.site.requests.join()).not.toContain("webgpu");

  await lab.useWebGpu();
  await lab.button("C right, bit 3").click();
  await lab.expectScoresOf(FIRST);
  await lab.menu("Device").selectOption("CPU");
  await expect(lab.device).toHaveText(/^Scored on CPU/);
});

test("the CPU answers while WebGPU loads", async ({ lab, page, context, world }) => {
  await context.route("**/webgpu-worker_bg.wasm", async (route) => {
    await expect(lab.device).toContainText("while WebGPU loads");
    await lab.button("Draw a random pair").click();
    await lab.expectScoresOf(FIRST);
    await route.continue();
  });
  await lab.open(world.home);
  await lab.useWebGpu();
  await expect(page.locator("#own .truth")).toContainText("it is random");
  await lab.expectScoresOf(FIRST);
});

test("a hardware adapter is the default for training, and loads only when that starts", async ({ lab, page, world }) => {
  await pretendHardware(page);
  await lab.open(world.home);
  await lab.go("Train");
  await expect(lab.menu("Device")).toHaveValue("webgpu");
  expect(world.site.requests.join()).not.toContain("webgpu");
});

test("a GPU that is lost in training gives a message, and the CPU trains", async ({ lab, page, world }) => {
  await page.goto(`${world.home}#v=1&view=train&rounds=3&depth=0&samples=5e4&model=speck32-5r`);
  await lab.menu("Device").selectOption({ label: "WebGPU (software)" });
  await lab.button("Start").click();
  await expect(lab.button("Pause")).toBeVisible();
  await loseGpu(page);
  await expect(lab.alert).toContainText("Training on WebGPU failed", SLOW);
  await lab.button("Start").click();
  await expect(lab.panel("Your network")).toBeVisible();
});

test("a shape that the kernels lack runs through Burn", async ({ lab, page, world }) => {
  const file = path.join(world.folder, "wide.safetensors");
  train(file, "--filters", "4", "--head", "4096,8", "--samples", "2e4");
  await lab.open(world.home);
  await lab.useWebGpu();
  await page.getByLabel("Open a model file").setInputFiles(file);
  await expect(lab.device).toContainText("through Burn");
  await lab.expectScoresOf(file);
});

test("a lost GPU gives a message, and can be chosen again", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await lab.useWebGpu();
  await loseGpu(page);
  for (const kind of ["random", "real"]) {
    await lab.button(`Draw a ${kind} pair`).click();
    await lab.expectScoresOf(FIRST);
  }
  await expect(lab.alert).toContainText("WebGPU failed, and the CPU has taken over");
  await expect(lab.device).toHaveText(/^Scored on CPU/);
  await lab.useWebGpu();
  await lab.expectScoresOf(FIRST);
});

test("a WebGPU worker that cannot be downloaded leaves the CPU in use", async ({ lab, context, world }) => {
  await context.route("**/webgpu-worker_bg.wasm", (route) => route.abort());
  await lab.open(world.home);
  await lab.menu("Device").selectOption({ label: "WebGPU (software)" });
  await expect(lab.alert).toContainText("WebGPU failed");
  await expect(lab.menu("Device")).toHaveValue("cpu");
  await lab.expectScoresOf(FIRST);
});
