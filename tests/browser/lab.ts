// The fixtures: the built page under a sub-path, a second host, and a model that the binary trains.

import { AxeBuilder } from "@axe-core/playwright";
import { test as base, expect, type Page } from "@playwright/test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { classify, ROOT, train } from "./ndlab.js";
import { serve, type Site } from "./site.js";

const SUB_PATH = "/courses/crypto/lab/";
/** Of a logit. The same weights differ only by the order of their sums, and the page's four decimals. */
export const EXACT = 0.001;
/** Of a logit, where the link rounds the weights. docs/models.md has the measurements. */
export const ROUNDED = 0.25;
/** The model that the page opens on. */
export const FIRST = "speck32-5r-gohr";
/** For training on a software adapter, which takes half a minute to compile the kernels. */
export const SLOW = { timeout: 120_000 };
export const PAIR = "1234/5678 921e/82d0";

interface World {
  /** The page's address. */
  home: string;
  site: Site;
  elsewhere: Site;
  /** Both hosts serve this folder as /files/. */
  folder: string;
  /** The file /files/trained.safetensors. */
  trained: string;
}

/** The page, as a visitor finds things on it. */
export class Lab {
  readonly alert;
  readonly device;
  readonly facts;
  readonly field;
  /** What the console and the network have shown that should not be there. */
  readonly faults: string[] = [];

  constructor(readonly page: Page) {
    this.alert = page.getByRole("alert");
    this.device = page.locator("#own .foot");
    this.facts = page.getByRole("region", { name: "Model", exact: true }).locator("dl");
    this.field = page.getByRole("textbox", { name: "Pair", exact: true });
  }

  button(name: string) {
    return this.page.getByRole("button", { name, exact: true });
  }

  /** In a new document, even if only the fragment differs. */
  async open(address: string): Promise<void> {
    await this.page.goto("about:blank");
    await this.page.goto(address);
    await this.settled();
  }

  async settled(): Promise<void> {
    await expect(this.page.locator("#own .logit")).toHaveText(/\d/);
    await expect(this.page.locator("#own")).toHaveAttribute("aria-busy", "false");
  }

  menu(name: string) {
    return this.page.getByRole("combobox", { name, exact: true });
  }

  panel(name: string) {
    return this.page.getByRole("region", { name, exact: true });
  }

  async go(view: string): Promise<void> {
    await this.page.getByRole("navigation", { name: "Views" }).getByRole("button", { name: view }).click();
  }

  async copyLink(): Promise<string> {
    await this.page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
    await this.button("Copy a link to this").click();
    await expect(this.page.locator("#share-note")).toContainText("Copied.");
    return this.page.evaluate(() => navigator.clipboard.readText());
  }

  /** Saves what a button hands out, and gives the file's path. */
  async download(button: string): Promise<string> {
    const [download] = await Promise.all([this.page.waitForEvent("download"), this.button(button).click()]);
    return download.path();
  }

  /** Wide in light and at a phone's width in dark: axe-core finds nothing serious, and nothing sticks out. */
  async expectUsableByAll(): Promise<void> {
    for (const [width, colorScheme] of [[340, "dark"], [1280, "light"]] as const) {
      await this.page.setViewportSize({ width, height: 720 });
      await this.page.emulateMedia({ colorScheme });
      const { violations } = await new AxeBuilder({ page: this.page }).analyze();
      const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
      expect(serious.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))).toEqual([]);
      const overflowing = (all: Element[]) => all.filter((e) => e.scrollWidth > e.clientWidth).map((e) => e.className);
      expect(await this.page.locator("html, .panel, .grid").evaluateAll(overflowing)).toEqual([]);
    }
  }

  async type(pair: string): Promise<void> {
    await this.field.fill(pair);
    await this.field.press("Enter");
  }

  async drop(name: string, content: Buffer): Promise<void> {
    const dataTransfer = await this.page.evaluateHandle(
      ({ name, base64 }) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([Uint8Array.from(atob(base64), (c) => c.charCodeAt(0))], name));
        return transfer;
      },
      { name, base64: content.toString("base64") },
    );
    await this.page.dispatchEvent("main", "drop", { dataTransfer });
  }

  async useWebGpu(): Promise<void> {
    await this.menu("Device").selectOption({ label: "WebGPU (software)" });
    await expect(this.device).toHaveText(/^Scored on .*WebGPU/);
  }

  async logit(): Promise<number> {
    await this.settled();
    return Number(await this.page.locator("#own .logit").innerText());
  }

  /** The page shows, for the pair in its field, what `ndlab classify` prints. */
  async expectScoresOf(model: string, tolerance = EXACT): Promise<void> {
    const logit = await this.logit();
    const expected = classify(model, await this.field.inputValue());
    expect(Math.abs(logit - expected.logit)).toBeLessThan(tolerance);
    // The sigmoid's slope is at most a quarter.
    expect(Math.abs(Number(await this.page.locator("#own .score").innerText()) - expected.score)).toBeLessThan(tolerance / 4);
    await expect(this.page.locator("#own strong")).toHaveText(logit > 0 ? "Real" : "Random");
  }

  /** For a test that causes faults on purpose: there is such a fault, and it does not fail the test. */
  excuse(fault: RegExp): void {
    expect(this.faults).toContainEqual(expect.stringMatching(fault));
    this.faults.splice(0, Infinity, ...this.faults.filter((other) => !fault.test(other)));
  }
}

export const test = base.extend<{ lab: Lab }, { world: World }>({
  world: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const folder = mkdtempSync(path.join(tmpdir(), "ndlab-browser-"));
      const trained = path.join(folder, "trained.safetensors");
      train(trained, "--samples", "3e5", "--seed", "7");
      const site = await serve({ [SUB_PATH]: path.join(ROOT, "dist"), "/files/": folder });
      const elsewhere = await serve({ "/files/": folder });
      await use({ home: site.origin + SUB_PATH, site, elsewhere, folder, trained });
      site.close();
      elsewhere.close();
      rmSync(folder, { recursive: true });
    },
    { scope: "worker" },
  ],

  lab: async ({ page, context, world }, use) => {
    const lab = new Lab(page);
    world.site.requests.length = 0;
    world.elsewhere.requests.length = 0;
    page.on("pageerror", (error) => lab.faults.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error") lab.faults.push(message.text());
    });
    context.on("request", (request) => {
      const { origin } = new URL(request.url());
      if (![world.site.origin, world.elsewhere.origin].includes(origin)) lab.faults.push(`a request to ${origin}`);
    });
    await use(lab);
    expect(lab.faults).toEqual([]);
  },
});
