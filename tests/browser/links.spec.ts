// Links, the browser's history, and what lasts through a reload.

import { expect } from "@playwright/test";
import path from "node:path";
import { FIRST, PAIR, ROUNDED, test } from "./lab.js";
import { ndlab, ROOT, share } from "./ndlab.js";

test("a copied link opens the same state, and is the command line's", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await lab.type(PAIR);
  await lab.settled();
  const byName = await lab.copyLink();
  expect([byName, page.url()]).toEqual([share(FIRST, world.home, "--pair", PAIR), byName]);
  await page.getByLabel("Open a model file").setInputFiles(world.trained);
  await expect(lab.facts).toContainText("trained.safetensors");
  await lab.settled();
  const whole = await lab.copyLink();
  const cost = /Its [\d,]+ characters hold the whole model, rounded\. On \d+ test samples.* from 0\.\d+ to 0\.\d+/;
  await expect(page.locator("#share-note")).toContainText(cost);
  expect(whole).toBe(share(world.trained, world.home, "--pair", PAIR));

  await lab.open(whole);
  await expect(lab.field).toHaveValue(PAIR);
  await lab.expectScoresOf(world.trained, ROUNDED);
  expect(await lab.copyLink()).toBe(whole);

  // Only the fragment changes, as when a link is pasted over an open page.
  await lab.button("Draw a real pair").click();
  await lab.settled();
  await page.goto(byName);
  await expect(lab.field).toHaveValue(PAIR);
  await lab.expectScoresOf(FIRST);
});

test("Back undoes views, models and pairs, but not single bits", async ({ lab, page, world }) => {
  await lab.open(world.home);
  const first = await lab.field.inputValue();
  await lab.type(PAIR);
  await expect(page).toHaveURL(/pair=1234/);
  await lab.button("C left, bit 15").click();
  await expect(page).toHaveURL(/pair=9234/);
  await lab.menu("Model").selectOption("speck32-6r-gohr");
  await expect(page).toHaveURL(/speck32-6r$/);
  await lab.go("The paper");
  await page.getByRole("button", { name: "The real-differences experiment" }).click();
  await expect(page).toHaveURL(/result=table2/);

  await page.goBack();
  await expect(lab.panel("Result")).toContainText("ndlab reproduce table1");
  await page.goBack();
  await lab.expectScoresOf("speck32-6r-gohr");
  await page.goBack();
  await expect(lab.menu("Model")).toHaveValue(FIRST);
  await expect(lab.field).toHaveValue(/^9234/);
  await page.goBack();
  await expect(lab.field).toHaveValue(first);
  await expect(page.locator("#own .truth")).toContainText("it is real");
  await page.goForward();
  await expect(lab.field).toHaveValue(/^9234/);
});

test("a lecturer's link hides controls, and loads nothing for them", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await expect(page.locator("#key-rank .logit")).toHaveText(/\d/);
  await lab.copyLink();
  for (const box of await page.getByRole("checkbox").all()) await box.check();
  await expect(page.getByRole("textbox", { name: "Link" })).toHaveValue(/hide=tabs,share,.*,settings&/);
  const link = await page.getByRole("textbox", { name: "Link" }).inputValue();
  world.site.requests.length = 0;
  await lab.open(link);
  await lab.button("Draw a random pair").click();
  await lab.settled();
  await expect(page.locator("nav, input, select, #modt, .rounds, .truth:not(:empty)")).toHaveCount(0);
  expect(world.site.requests.join()).not.toContain("lab-worker");
});

test("the visitor's models last through a reload, until they are removed", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await page.getByLabel("Open a model file").setInputFiles(world.trained);
  await expect(page).toHaveURL(/kept=/);
  await page.reload();
  await lab.expectScoresOf(world.trained);
  await lab.go("Models");
  expect(ndlab(["info", await lab.download("Download")])).toBe(ndlab(["info", world.trained]));
  await lab.button("Remove").click();
  await lab.button("Remove for good").click();
  await expect(lab.panel("Your models")).toContainText("None yet");
  await page.reload();
  await expect(lab.alert).toContainText("was removed");
});

test("an exported site opens and lists its models", async ({ lab, page, world }) => {
  const printed = ndlab(["export-site", path.join(world.folder, "site"), world.trained, "--dir", path.join(ROOT, "dist")]);
  const home = `${world.site.origin}/files/site/`;
  await lab.open(home + (printed.split(" ")[0] ?? ""));
  await lab.expectScoresOf(world.trained);
  await lab.open(`${home}index.html`);
  await lab.go("Models");
  await page.getByRole("row", { name: "trained.safetensors" }).getByRole("button").click();
  await expect(lab.facts).toContainText("files/");
  await lab.expectScoresOf(world.trained);
});
