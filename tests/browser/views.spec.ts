// Every view, with WebGPU and without.

import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import { SLOW, test } from "./lab.js";
import { ndlab } from "./ndlab.js";

const hasWebGpu = () => test.info().project.name === "webgpu";

test("classifying", async ({ lab, page, world }) => {
  await lab.open(world.home);
  if (hasWebGpu()) await lab.useWebGpu();
  await lab.drop("pairs.csv", Buffer.from(ndlab(["sample", "--samples", "200"])));
  await expect(page.locator("#key-rank .logit")).toHaveText(/\d/);
  await expect(lab.panel("A file of pairs")).toContainText("ROC curve");
  await lab.copyLink();
  await page.getByText("Make one from a key and a plaintext").click();
  await lab.expectUsableByAll();
});

test("training gives a model to classify with, download and train again natively", async ({ lab, page, world }) => {
  await page.goto(`${world.home}#v=1&view=train&samples=${hasWebGpu() ? "1e4" : "2e5"}&model=speck32-5r`);
  await expect(lab.panel("Accuracy")).toContainText("published: 0.929");
  await page.getByLabel("Rounds").fill("23");
  await page.getByLabel("Rounds").press("Enter");
  await lab.menu("Inputs").selectOption("paper");
  await expect(page.locator(".field-problem")).toContainText("22");
  await page.getByLabel("Rounds").fill("3");
  await page.getByLabel("Rounds").press("Enter");
  if (hasWebGpu()) await lab.menu("Device").selectOption({ label: "WebGPU (software)" });
  await expect(page.locator("#command")).toContainText("--rounds 3 --diff 0x0040/0000 --inputs paper");
  await expect(page.locator("#progress")).toBeEmpty();

  await lab.button("Start").click();
  await expect(page.locator("#progress")).toContainText(hasWebGpu() ? "WebGPU" : "CPU", SLOW);
  await expect(lab.panel("Your network")).toContainText(/Accuracy\s*(0\.9|1\.0)/, SLOW);
  await lab.expectUsableByAll();
  const file = await lab.download("Download");
  const command = (await page.locator("#command").innerText()).replace("1e7", "1e4").split(" ").slice(1);
  const native = `${file}.native`;
  ndlab([...command, "--device", "cpu", "--test", "1000", "-o", native]);
  const [ours, theirs] = [file, native].map((model) => JSON.parse(ndlab(["info", model, "--json"])) as Record<string, unknown>);
  expect([ours?.setting, ours?.architecture]).toEqual([theirs?.setting, theirs?.architecture]);
  await lab.button("Classify with it").click();
  await expect(lab.facts).toContainText("my-speck32-3r");
  await lab.expectScoresOf(file);
});

test("training pauses, goes on and stops", async ({ lab, page, world }) => {
  test.skip(hasWebGpu(), "this trains on the CPU");
  await page.goto(`${world.home}#v=1&view=train&samples=5e7&model=speck32-5r`);
  await lab.button("Start").click();
  const progress = page.locator("#progress");
  await expect(progress).toContainText("of 50,000,000");
  await lab.button("Pause").click();
  // The spell in hand still ends.
  await page.waitForTimeout(3000);
  const paused = await progress.innerText();
  await lab.go("Models");
  await lab.go("Train");
  await expect(progress).toHaveText(paused);
  await lab.button("Go on").click();
  await expect(progress).not.toHaveText(paused);
  await lab.button("Stop").click();
  await expect(lab.button("Start")).toBeVisible();
  // One for the verdict, and one for short work.
  await expect.poll(() => page.workers().length).toBe(2);
});

test("a result of the paper is stored, and runs at a click to the native figures", async ({ lab, page, world }) => {
  await page.goto(`${world.home}#v=1&view=paper&result=table5&model=speck32-5r`);
  const result = lab.panel("Result");
  await expect(result).toContainText(/stored native run.*ndlab reproduce table5.*At full size/s);
  await lab.expectUsableByAll();

  await page.getByRole("button", { name: "how carries spread" }).click();
  await lab.button("Run it here").click();
  await expect(result).toContainText(/Computed in this browser.*A quick run/s);
  const chart = readFileSync(await lab.download("Chart 1"), "utf8");
  const texts = (svg: string) => [...svg.matchAll(/>([^<]*)<\/text>/g)].map((match) => match[1]).join();
  const root = (svg: string) => new DOMParser().parseFromString(svg, "image/svg+xml").querySelectorAll("svg, parsererror").length;
  expect(await page.evaluate(root, chart)).toBe(1);
  expect(texts(ndlab(["reproduce", "figures", "--quick", "--device", "cpu", "--format", "html"]))).toContain(texts(chart));

  await page.getByRole("button", { name: "Other learners" }).click();
  await lab.button("Run it here").click();
  await lab.button("Stop table9").click();
  await expect(lab.button("Run it here")).toBeVisible();
  await expect(result).toContainText("stored native run");
});

test("every result has its stored run, and every built-in model is listed", async ({ lab, page, world }) => {
  test.skip(hasWebGpu(), "this computes nothing");
  await page.goto(`${world.home}#v=1&view=paper&model=speck32-5r`);
  const { results } = JSON.parse(ndlab(["reproduce", "--json"])) as { results: { id: string; title: string }[] };
  for (const { id, title } of results) {
    await lab.panel("Results").getByRole("button", { name: title }).first().click();
    await expect(lab.panel("Result"), id).toContainText("At full size");
  }

  await lab.go("Models");
  const { models } = JSON.parse(ndlab(["info", "--json"])) as { models: string[] };
  await expect(lab.panel("Models on this site").getByRole("rowheader")).toHaveText(models);
  await lab.expectUsableByAll();
  await page.getByRole("row", { name: "simon32-9r" }).getByRole("button").click();
  await expect(lab.facts).toContainText("simon32/64, 9 rounds");
  await lab.expectScoresOf("simon32-9r");
  if (hasWebGpu()) await lab.useWebGpu();
  await lab.button("Test it here").click();
  await expect(lab.facts).toContainText(/Tested here\s*0\.6[4-8]\d\d on .* pairs a second/s);
});

test("a cipher is edited, checked, pinned and screened, and stays out of the address", async ({ lab, page, world }) => {
  test.skip(hasWebGpu(), "this screens on the CPU");
  await page.goto(`${world.home}#v=1&view=screen&model=speck32-5r-gohr`);
  const [editor, result] = [page.getByLabel("Cipher file"), lab.panel("Screening")];
  await expect(editor).toHaveValue(/^cipher: speck32\/64/);
  await lab.menu("Start from").selectOption("gimli");
  await expect(editor).toHaveValue(/^cipher: gimli/);

  const round = "round:\nx = ((x >>> 7) + y) ^ k\ny = (y <<< 2) ^ x\n";
  const own = `cipher: secret\nword bits: 16\nblock: x y\nkey: k\nrounds: 20\n${round}`;
  await editor.fill(own.replace("^ x", "^ <b>z"));
  await lab.button("Check").click();
  await expect(result).toContainText(/your cipher:8:.*\^ <b>z/s);
  await editor.fill(own);
  await lab.button("Pin a vector").click();
  await expect(result).toContainText("pinned vector");
  await page.reload();
  await expect(editor).toHaveValue(/^cipher: secret.*pinned:/s);
  page.once("dialog", (dialog) => void dialog.dismiss());
  await lab.menu("Start from").selectOption("tea");
  expect(ndlab(["cipher", "check", await lab.download("Download")])).toContain("secret (from a file, with a pinned vector");

  await lab.menu("Time").selectOption("10");
  await lab.button("Screen it").click();
  await expect(result).toContainText(/last round with a detectable bias is [5-8] of 20.*Controls/s, SLOW);
  await lab.expectUsableByAll();
  await lab.button("Classify with its network").click();
  await expect(lab.facts).toContainText("my-secret-");
  expect(page.url()).not.toContain("word");
});

test("the right key rises in a ranking, and an attack recovers the key that the binary does", async ({ lab, page, world }) => {
  test.skip(hasWebGpu(), "this attacks on the CPU");
  await page.goto(`${world.home}#v=1&view=attack&model=speck32-5r-gohr`);
  const [ranking, attack] = [lab.panel("The last round key"), lab.panel("The whole key")];
  await lab.button("Rank the keys").click();
  await lab.menu("Rounds").selectOption("9");
  await lab.button("Attack").click();
  await expect(ranking).toContainText(/After [4-9] pairs the right key.*rank \d+ of 65536/, SLOW);
  await ranking.getByRole("button", { name: "Stop" }).click();
  const secret = /Recovered the key (\S+)\./.exec(ndlab(["attack", "--rounds", "9", "--device", "cpu"]))?.[1] ?? "none";
  await expect(attack).toContainText(`Recovered the key ${secret}.`, SLOW);
  await lab.expectUsableByAll();
  await attack.getByLabel("Challenge").fill("one");
  await lab.button("Attack").click();
  await expect(attack).toContainText("A challenge is a whole number");
});
