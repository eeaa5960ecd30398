// However a model reaches the page, it gives the scores of `ndlab classify`. These run on each device.

import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import path from "node:path";
import { EXACT, FIRST, type Lab, PAIR, ROUNDED, test } from "./lab.js";
import { share, train } from "./ndlab.js";

async function compare(lab: Lab, model: string, tolerance = EXACT): Promise<void> {
  const onWebGpu = test.info().project.name === "webgpu";
  if (onWebGpu) await lab.useWebGpu();
  await lab.expectScoresOf(model, tolerance);
  for (const kind of ["real", "random", "real", "random"]) {
    await lab.button(`Draw a ${kind} pair`).click();
    await lab.expectScoresOf(model, tolerance);
  }
  await expect(lab.device).toHaveText(onWebGpu ? /^Scored on .*WebGPU/ : /^Scored on CPU/);
  await expect(lab.alert).toBeEmpty();
}

test("a link with a built-in name and a pair", async ({ lab, world }) => {
  await lab.open(share("speck32-6r", world.home, "--pair", PAIR));
  await expect(lab.field).toHaveValue(PAIR);
  await compare(lab, "speck32-6r");
});

test("a link with an address on the page's own host", async ({ lab, world }) => {
  await lab.open(share(world.trained, world.home, "--url", "../../../files/trained.safetensors"));
  await compare(lab, world.trained);
});

test("a link with an address on another host, which is asked about first", async ({ lab, page, world }) => {
  const link = share(world.trained, world.home, "--url", `${world.elsewhere.origin}/files/trained.safetensors`);
  await lab.open(link);
  await expect(page.locator("#question")).toContainText(`another host, ${new URL(world.elsewhere.origin).host}.`);
  await lab.button("Do not fetch").click();
  await lab.expectScoresOf(FIRST);

  await lab.open(link);
  expect(world.elsewhere.requests).toEqual([]);
  await lab.button("Fetch the model").click();
  await expect(lab.facts).toContainText(world.elsewhere.origin);
  await compare(lab, world.trained);
});

test("a link with the whole model, which says that it is rounded", async ({ lab, world }) => {
  await lab.open(share(world.trained, world.home));
  await expect(lab.facts).toContainText("not measured since the rounding");
  await compare(lab, world.trained, ROUNDED);
  expect(world.site.requests.filter((request) => request.includes(FIRST))).toEqual([]);
});

test("a dropped file, of another cipher, input and depth", async ({ lab, world }) => {
  const file = path.join(world.folder, "simon.safetensors");
  train(file, "--cipher", "simon32/64", "--rounds", "6", "--inputs", "xor", "--depth", "2", "--samples", "5e4");
  await lab.open(world.home);
  await lab.drop("simon.safetensors", readFileSync(file));
  await expect(lab.facts).toContainText("simon32/64");
  await compare(lab, file);
});
