// Classifying.

import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { EXACT, FIRST, PAIR, test } from "./lab.js";
import { classify, ndlab, ROOT, share } from "./ndlab.js";

test("it opens on a classified pair, from its own folder alone and without the WebGPU worker", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await lab.expectScoresOf(FIRST);
  await expect(page.locator("#own .truth")).toContainText("it is real");
  await expect(lab.facts).toContainText(/5 rounds.*0\.92\d\d on [\d,]+ test pairs/s);
  await expect(page.getByRole("option", { name: "WebGPU (not available)" })).toBeDisabled();
  const folder = new URL(world.home).pathname;
  expect(world.site.requests.filter((request) => !request.startsWith(folder) || request.includes("webgpu"))).toEqual([]);
});

test("the first verdict takes at most 1 MB", async ({ lab, world }) => {
  await lab.open(world.home);
  const first = world.site.requests.slice(0, world.site.requests.findIndex((request) => request.includes("lab-worker")) >>> 0);
  const files = [...new Set(first)].map((request) => request.slice(new URL(world.home).pathname.length) || "index.html");
  expect(files).toContain(`models/${FIRST}.safetensors`);
  const sizes = files.map((file) => gzipSync(readFileSync(path.join(ROOT, "dist", file))).length);
  expect(sizes.reduce((sum, size) => sum + size)).toBeLessThanOrEqual(1_000_000);
});

test("a pair is read in any notation and echoed in one", async ({ lab, page, world }) => {
  await lab.open(world.home);
  for (const text of ["0x12345678 0x921E82D0", "1234 5678 921e 82d0", "(4660, 22136), (0x921e, 0x82d0)"]) {
    await lab.type(text);
    await expect(lab.field).toHaveValue(PAIR);
  }
  await lab.expectScoresOf(FIRST);
  await expect(page.getByRole("group", { name: "Difference" }).locator(".hex")).toHaveText(["802a", "d4a8"]);

  await lab.type("12345/5678 921e/82d0");
  await expect(lab.field).toHaveAccessibleDescription(/12345/);
  await lab.button("Draw a random pair").click();
  await expect(lab.field).toHaveAttribute("aria-invalid", "false");
  await expect(page.locator("#own .truth")).toContainText("it is random");
});

test("bits flip by click and by keyboard", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await lab.type(PAIR);
  const inputs = page.getByRole("group", { name: "Input words" }).locator(".hex");
  const before = await inputs.allInnerTexts();
  await lab.button("C left, bit 15").click();
  await expect(lab.field).toHaveValue("9234/5678 921e/82d0");
  await expect(lab.button("C left, bit 15")).toHaveAttribute("aria-pressed", "true");
  await expect(inputs).not.toHaveText(before);
  await lab.expectScoresOf(FIRST);

  for (const key of ["ArrowDown", "ArrowRight", "Space", "ArrowDown", "End", "ArrowRight", "Enter"]) {
    await page.keyboard.press(key);
  }
  await expect(lab.field).toHaveValue("9234/1678 921f/82d0");
  await lab.expectScoresOf(FIRST);
  await page.keyboard.press("Shift+Tab");
  await expect(page.getByText("Make one from a key and a plaintext")).toBeFocused();
});

test("a bit of the difference or of an input word flips too", async ({ lab, world }) => {
  await lab.open(share("speck32-5r", world.home, "--pair", PAIR));
  await lab.button("Δ right, bit 0").click();
  await expect(lab.field).toHaveValue("1234/5678 921e/82d1");
  await lab.settled();
  await expect(lab.button("dY, bit 3")).toHaveAttribute("aria-pressed", "false");
  await lab.button("dY, bit 3").click();
  await expect(lab.button("dY, bit 3")).toHaveAttribute("aria-pressed", "true");
  await lab.expectScoresOf("speck32-5r");
});

test("another model keeps the visitor's pair", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await lab.type(PAIR);
  await lab.menu("Model").selectOption("speck32-6r");
  await lab.expectScoresOf("speck32-6r");
  await page.getByLabel("Open a model file").setInputFiles(world.trained);
  await lab.expectScoresOf(world.trained);
  await expect(lab.field).toHaveValue(PAIR);
});

test("a key and a plaintext make a pair, whose rounds are shown with the truncated differential", async ({ lab, page, world }) => {
  const [key, plaintext] = ["1918/1110/0908/0100", "6574/694c"];
  await lab.open(world.home);
  await page.getByText("Make one from a key and a plaintext").click();
  await page.getByLabel("Key", { exact: true }).fill(key);
  await page.getByLabel("Plaintext", { exact: true }).fill(plaintext);
  await lab.button("Make a real pair").click();
  const [first, second] = [plaintext, "6534/694c"].map(
    (block) => JSON.parse(ndlab(["encrypt", "--rounds", "5", "--key", key, "--json", block])) as { ciphertext: string },
  );
  await expect(lab.field).toHaveValue(`${first?.ciphertext ?? ""} ${second?.ciphertext ?? ""}`);
  const rounds = lab.panel("Round by round");
  await expect(rounds.locator(".hex")).toHaveText(["0040/0000", "8000/8000", /./, /./, /./, /./]);
  await expect(rounds).toContainText(/in round 3 \(8[78]% of real pairs follow\)/);
  await expect(rounds.locator(".framed")).toHaveCount(36);

  await lab.button("C left, bit 3").click();
  await expect(page.locator("#own .truth")).toContainText("it is random");
  await lab.type(PAIR);
  await expect(rounds).toContainText("needs the pair's key");
});

test("the three verdicts are the command line's, and come with their reasons", async ({ lab, page, world }) => {
  const table = path.join(world.folder, "key-rank.safetensors");
  ndlab(["table", "--mask", "0xff8f/ff8f", "--test", "1000", "-o", table]);
  await lab.open(world.home);
  await lab.type(PAIR);
  for (const [card, model] of [["#key-rank", table], ["#modt", "speck32-5r-modt"]] as const) {
    const logit = async () => Number(await page.locator(`${card} .logit`).innerText());
    await expect.poll(logit).toBeCloseTo(classify(model, PAIR).logit, 2);
  }
  await expect(lab.panel("Input words")).toContainText(/largest shares of the logit: \S+ bit \d+/);
  await expect(lab.panel("Masks that decided").getByRole("listitem")).toHaveCount(4);

  await lab.menu("Model").selectOption("speck32-5r-modt");
  await expect(lab.facts).toContainText("M-ODT of");
  await lab.expectScoresOf("speck32-5r-modt");
});

test("an M-ODT model is built for a setting that has none", async ({ lab, page, world }) => {
  await lab.open(share("simon32-8r", world.home));
  await expect(page.locator("#key-rank")).toContainText("no mask for this cipher");
  await lab.button("Build a small one for this setting").click();
  await expect(page.locator("#modt")).toContainText(/accuracy 0\.(79|8)/);
});

test("more pairs make a weak model sure", async ({ lab, page, world }) => {
  await lab.open(share("speck32-7r", world.home));
  await page.getByRole("slider").press("End");
  const verdict = lab.panel("More pairs").getByRole("status");
  await expect(verdict).toHaveText(/^64 pairs: real, score (0\.9|1)/);
  await lab.button("Draw a random pair").click();
  await expect(verdict).toHaveText(/^64 pairs: random, score 0\.0/);
  await expect(page).toHaveURL(/&pairs=64&/);
});

test("a dropped file gets a histogram, a ROC curve and the scores of `ndlab classify`", async ({ lab, world }) => {
  const pairs = ndlab(["sample", "--samples", "3000"]);
  await lab.open(world.home);
  await lab.drop("pairs.csv", Buffer.from(`\ufeffMy pairs\r\n${pairs.replaceAll("\n", "\r\n")}`, "utf16le"));
  const panel = lab.panel("A file of pairs");
  await expect(panel).toContainText(/Accuracy\s*0\.9[234]\d\d on 3,000/);
  await expect(panel.getByRole("img")).toHaveCount(2);
  await expect(panel.getByRole("img", { name: /^ROC curve, area 0\.9[678]/ })).toBeVisible();

  const rows = (csv: string) => csv.trim().split("\n").map((row) => row.split(","));
  const found = rows(readFileSync(await lab.download("Download the scores"), "utf8"));
  const expected = rows(ndlab(["classify", FIRST, "--device", "cpu"], pairs));
  expect([found[0], found.map(([pair]) => pair)]).toEqual([expected[0], expected.map(([pair]) => pair)]);
  const errors = found.map((row, index) => Math.abs(Number(row[2]) - Number(expected[index]?.[2]))).slice(1);
  expect(Math.max(...errors)).toBeLessThan(EXACT);
});

test("a dropped npz file is scored with its labels", async ({ lab, world }) => {
  const file = test.info().outputPath("pairs.npz");
  ndlab(["sample", "--samples", "3000", "--output", file]);
  await lab.open(world.home);
  await lab.drop("pairs.npz", readFileSync(file));
  await expect(lab.panel("A file of pairs")).toContainText(/Accuracy\s*0\.9[234]\d\d on 3,000/);
});

test("a dropped file of Keras or PyTorch is imported on the setting given, and tested", async ({ lab, page, world }) => {
  await lab.open(world.home);
  for (const name of ["gohr.keras", "paper-legacy.pth"]) {
    const [file, model] = [path.join(ROOT, "tests/fixtures/import", name), test.info().outputPath(`${name}.safetensors`)];
    ndlab(["import", file, "--rounds", "6", "--test", "10", "--device", "cpu", "--output", model]);
    await lab.drop(name, readFileSync(file));
    await page.getByRole("textbox", { name: "Rounds" }).fill("99");
    await lab.button("Import and test").click();
    await expect(lab.panel("Import a network").getByRole("alert")).toContainText("99");
    await expect(page.locator(".verdict[aria-busy=true]")).toHaveCount(0);
    if (name === "gohr.keras") await lab.expectUsableByAll();
    await page.getByRole("textbox", { name: "Rounds" }).fill("6");
    await lab.button("Import and test").click();
    await expect(lab.facts).toContainText(name.replace(/\w+$/, "safetensors"));
    await expect(lab.facts).toContainText(/6 rounds.*on [\d,]+ test pairs/s);
    await lab.expectScoresOf(model);
  }
});
