// Using the page.

import { expect } from "@playwright/test";
import { PAIR, ROUNDED, test } from "./lab.js";

test("it opens on a classified pair, from its own folder alone and without the WebGPU worker", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await lab.expectScoresOf("speck32-5r");
  await expect(page.locator("#truth")).toContainText("drawn real");
  await expect(lab.facts).toContainText(/5 rounds.*0\.93\d\d on [\d,]+ test pairs/s);
  await expect(page.getByRole("option", { name: "WebGPU (not available)" })).toBeDisabled();
  const folder = new URL(world.home).pathname;
  expect(world.site.requests.filter((request) => !request.startsWith(folder) || request.includes("webgpu"))).toEqual([]);
});

test("a pair is read in any notation and echoed in one", async ({ lab, page, world }) => {
  await lab.open(world.home);
  for (const text of ["0x12345678 0x921E82D0", "1234 5678 921e 82d0", "(4660, 22136), (0x921e, 0x82d0)"]) {
    await lab.type(text);
    await expect(lab.field).toHaveValue(PAIR);
  }
  await lab.expectScoresOf("speck32-5r");
  await expect(page.getByRole("group", { name: "Difference" }).locator(".hex")).toHaveText(["802a", "d4a8"]);

  await lab.type("12345/5678 921e/82d0");
  await expect(lab.field).toHaveAccessibleDescription(/12345/);
  await lab.button("Draw a random pair").click();
  await expect(lab.field).toHaveAttribute("aria-invalid", "false");
  await expect(page.locator("#truth")).toContainText("drawn random");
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
  await lab.expectScoresOf("speck32-5r");

  for (const key of ["ArrowDown", "ArrowRight", "Space", "ArrowDown", "End", "ArrowRight", "Enter"]) {
    await page.keyboard.press(key);
  }
  await expect(lab.field).toHaveValue("9234/1678 921f/82d0");
  await lab.expectScoresOf("speck32-5r");
  await page.keyboard.press("Shift+Tab");
  await expect(lab.button("Draw a random pair")).toBeFocused();
});

test("another model keeps the visitor's pair", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await lab.type(PAIR);
  await lab.button("speck32-6r").click();
  await lab.expectScoresOf("speck32-6r");
  await page.getByLabel("Open a file").setInputFiles(world.trained);
  await lab.expectScoresOf(world.trained);
  await expect(lab.field).toHaveValue(PAIR);
});

test("a copied link opens the same state", async ({ lab, page, context, world }) => {
  await context.grantPermissions(["clipboard-read", "clipboard-write"]);
  const copy = async () => {
    await lab.button("Copy a link to this").click();
    await expect(page.locator("#share-note")).toContainText("Copied.");
    return page.evaluate(() => navigator.clipboard.readText());
  };
  await lab.open(world.home);
  await lab.type(PAIR);
  const byName = await copy();
  await page.getByLabel("Open a file").setInputFiles(world.trained);
  await lab.settled();
  const whole = await copy();

  await lab.open(whole);
  await expect(lab.field).toHaveValue(PAIR);
  await lab.expectScoresOf(world.trained, ROUNDED);
  expect(await copy()).toBe(whole);

  // Only the fragment changes, as when a link is pasted over an open page.
  await lab.button("Draw a real pair").click();
  await page.goto(byName);
  await expect(lab.field).toHaveValue(PAIR);
  await lab.expectScoresOf("speck32-5r");
});

test("it fits a phone", async ({ lab, page, world }) => {
  await page.setViewportSize({ width: 340, height: 700 });
  await lab.open(world.home);
  const overflowing = (elements: Element[]) => elements.filter((e) => e.scrollWidth > e.clientWidth).length;
  expect(await page.locator("html, .panel, .grid").evaluateAll(overflowing)).toBe(0);
});
