// Whatever goes wrong gives a message, and leaves the page usable.

import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import { FIRST, type Lab, test } from "./lab.js";
import { share } from "./ndlab.js";

async function expectUsableAfter(lab: Lab, message: string): Promise<void> {
  await expect(lab.alert).toContainText(message);
  await lab.button("Draw a random pair").click();
  await lab.expectScoresOf(FIRST);
}

test("bad links", async ({ lab, world }) => {
  const whole = share(world.trained, world.home);
  const middle = Math.floor(whole.length / 2);
  const links: [string, string][] = [
    [whole.slice(0, -100), "cut or altered"],
    [whole.slice(0, middle) + (whole[middle] === "A" ? "B" : "A") + whole.slice(middle + 1), "cut or altered"],
    [whole + "A".repeat(1_000_000), "the limit is"],
    [`${world.home}#v=2&model=speck32-5r`, "version 2"],
    [`${world.home}#v=1&model=speck32-50r`, "the built-in ones are"],
    [`${world.home}#v=1&view=nowhere&model=speck32-5r`, "no view"],
    [`${world.home}#v=1&kept=${"0".repeat(64)}`, "kept in another browser"],
    [`${world.home}#v=1&pair=12345/0+0/0&model=${FIRST}`, "the link's pair"],
    [share(world.trained, world.home, "--url", "models/speck32-6r.safetensors"), "has SHA-256"],
    [share(world.trained, world.home, "--url", "models/gone.safetensors"), "status 404"],
  ];
  for (const [link, message] of links) {
    await lab.open(link);
    await expectUsableAfter(lab, message);
  }
  lab.excuse(/404/);
});

test("an address on this host does not lead to another unasked", async ({ lab, world }) => {
  world.site.redirects.set("/moved", `${world.elsewhere.origin}/files/trained.safetensors`);
  await lab.open(share(world.trained, world.home, "--url", "/moved"));
  await expectUsableAfter(lab, "could not be fetched");
  expect(world.elsewhere.requests).toEqual([]);
  lab.excuse(/trained\.safetensors|Failed to load/);
});

test("bad files", async ({ lab, world }) => {
  const file = readFileSync(world.trained);
  await lab.open(world.home);
  await lab.drop("cut.safetensors", file.subarray(0, -4));
  await expectUsableAfter(lab, "Cannot open cut.safetensors: the file is cut");
  await lab.drop("altered.safetensors", Buffer.concat([file.subarray(0, -4), Buffer.alloc(4)]));
  await expectUsableAfter(lab, "altered or damaged");
  await lab.drop("notes.txt", Buffer.from("These are my notes."));
  await expectUsableAfter(lab, "Cannot score notes.txt: it holds no pairs");
  await lab.drop("pairs.txt", Buffer.from("1234/5678 921e/82d0\n1234/5678 921e/82g0"));
  await expectUsableAfter(lab, "Cannot score pairs.txt: line 2");
  await lab.button("Dismiss").click();
  await expect(lab.alert).toBeEmpty();
});

test("text from a link or a file stays text", async ({ lab, page, world }) => {
  const markup = "<mark>x</mark>";
  await lab.open(`${world.home}#v=1&model=${encodeURIComponent(markup)}`);
  await expect(lab.alert).toContainText(markup);
  await lab.drop(markup, readFileSync(world.trained));
  await expect(lab.facts).toContainText(markup);
  await lab.go("Models");
  await expect(lab.panel("Your models")).toContainText(markup);
  await expect(page.locator("mark")).toHaveCount(0);
  await page.goto(`${world.home}#v=1&view=train&cipher=${encodeURIComponent(markup)}&model=speck32-5r`);
  await expect(page.locator(".field-problem")).toContainText(markup);
  await expect(page.locator("mark")).toHaveCount(0);
});

test("a slow download does not override a later choice", async ({ lab, page, world }) => {
  await lab.open(world.home);
  await page.route("**/speck32-6r.safetensors", async (route) => {
    await lab.drop("mine.safetensors", readFileSync(world.trained));
    await expect(lab.facts).toContainText("mine.safetensors");
    await route.continue();
  });
  const finished = page.waitForEvent("requestfinished");
  await lab.menu("Model").selectOption("speck32-6r");
  await finished;
  await lab.button("Draw a real pair").click();
  await lab.expectScoresOf(world.trained);
});

test("a worker that panics is replaced", async ({ lab, page, world }) => {
  await lab.open(world.home);
  // The engine counts on a pair having its words, so this request makes it panic.
  await page.workers()[0]?.evaluate(() => {
    const data = [JSON.stringify({ Study: { pair: [1], key: null } }), null];
    dispatchEvent(new MessageEvent("message", { data }));
  });
  await lab.button("Draw a real pair").click();
  await expectUsableAfter(lab, "a new one has taken over: panicked");
});

test("a worker that cannot be downloaded is tried again", async ({ lab, page, context, world }) => {
  await context.route("**/cpu-worker_bg.wasm", (route) => route.abort());
  await page.goto(world.home);
  await expect(lab.alert).toContainText("Cannot open speck32-5r");
  await context.unrouteAll();
  await expectUsableAfter(lab, "Cannot open speck32-5r");
});

test("downloads that fail leave the first verdict, and are tried again", async ({ lab, page, context, world }) => {
  await context.route(/lab-worker_bg|index\.json/, (route) => route.abort());
  await lab.open(world.home);
  await expect(page.locator("#key-rank")).toContainText("None here");
  await lab.go("Models");
  await expect(lab.alert).toContainText("Cannot load the list of models");
  await context.unrouteAll();
  await lab.go("Classify");
  await expect(page.locator("#key-rank .logit")).toHaveText(/\d/);
  await lab.go("Models");
  await expect(page.getByRole("row", { name: "speck32-7r-gohr" })).toBeVisible();
  lab.excuse(/Failed to load/);
});
