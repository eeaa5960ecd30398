// Prints the page's times. It holds none of them to a bound.

import { expect, type Page } from "@playwright/test";
import { cpSync, writeFileSync } from "node:fs";
import path from "node:path";
import { FIRST, PAIR, test } from "./lab.js";
import { classify, ndlab, ROOT, share, train } from "./ndlab.js";

const median = (values: number[]) => Math.round(values.sort((a, b) => a - b)[values.length >> 1] ?? NaN);

async function seconds(work: () => Promise<unknown>): Promise<string> {
  const start = Date.now();
  await work();
  return ((Date.now() - start) / 1000).toFixed(1);
}

/** Notes when the logit changes, and each task of over 50 ms. */
async function watch(page: Page): Promise<() => Promise<{ changes: number[]; stalls: number[] }>> {
  await page.addInitScript(() => {
    const seen = { changes: [] as number[], stalls: [] as number[] };
    let shown = "–";
    new MutationObserver(() => {
      const text = document.querySelector("#own .logit")?.textContent ?? shown;
      if (text !== shown) seen.changes.push(performance.now());
      shown = text;
    }).observe(document, { subtree: true, childList: true, characterData: true });
    new PerformanceObserver((list) => seen.stalls.push(...list.getEntries().map((task) => task.duration))).observe({ type: "longtask" });
    Object.assign(self, { seen });
  });
  return () => page.evaluate(() => (self as unknown as { seen: { changes: number[]; stalls: number[] } }).seen);
}

test("the first verdict", async ({ browser, world }) => {
  const times = [];
  for (let run = 0; run < 5; run++) {
    const page = await browser.newPage();
    const seen = await watch(page);
    await page.goto(world.home);
    await expect(page.locator("#key-rank .logit")).toHaveText(/\d/);
    times.push((await seen()).changes[0] ?? NaN);
    await page.close();
  }
  console.log(`first verdict, with empty caches: median ${String(median(times))} ms, worst ${String(median([Math.max(...times)]))}`);
});

test("flips, a large file, training and the views", async ({ lab, page, world }) => {
  const seen = await watch(page);
  await lab.open(world.home);
  const flips = [];
  for (let flip = 0; flip < 32; flip++) {
    const start = await lab.button(`C left, bit ${String(flip % 16)}`).evaluate((bit: HTMLElement) => {
      const now = performance.now();
      bit.click();
      return now;
    });
    await page.waitForTimeout(150);
    flips.push(((await seen()).changes.at(-1) ?? NaN) - start);
  }
  console.log(`a flipped bit: median ${String(median(flips))} ms, worst ${String(median([Math.max(...flips)]))}`);

  const file = test.info().outputPath("pairs.csv");
  writeFileSync(file, ndlab(["sample", "--samples", "1e6"]));
  await page.getByLabel("Open a file of pairs").setInputFiles(file);
  console.log(`a million pairs from a file: ${await seconds(() => lab.button("Download the scores").waitFor())} s`);

  await lab.go("Train");
  await lab.button("Start").click();
  const passing = seconds(() => expect(page.locator("#progress")).toContainText(/^Accuracy 0\.9[1-9]/, { timeout: 90_000 }));
  const whole = await seconds(() => lab.panel("Your network").waitFor());
  console.log(`training: over 0.91 after ${await passing} s, tested after ${whole} s`);
  console.log(await page.locator("#progress").innerText(), await lab.panel("Your network").locator("dl").innerText());
  const stalls = async () => `[${(await seen()).stalls.join(", ")}]`;
  console.log(`the main thread's tasks of over 50 ms so far: ${await stalls()}`);
  for (const view of ["The paper", "Models", "Classify"]) {
    await lab.go(view);
    await page.waitForTimeout(1000);
  }
  console.log(`and with the other views: ${await stalls()}`);
});

test("a large network, and the other views", async ({ lab, page, world }) => {
  const timed = async (name: string, start: Promise<unknown>, region: string, done: RegExp) => {
    const shown = lab.panel(region).filter({ hasText: done });
    console.log(`${name}: ${await seconds(() => start.then(() => shown.waitFor({ timeout: 60_000 })))} s`);
  };
  const [model, pairs] = [test.info().outputPath("wide.safetensors"), test.info().outputPath("wide.npz")];
  const setting = ["--cipher", "speck128/128", "--rounds", "6", "--diff", "0x80/0"];
  train(model, ...setting, "--filters", "64", "--kernel", "7", "--samples", "1e4");
  ndlab(["sample", ...setting, "--samples", "1e4", "--output", pairs]);
  await lab.open(world.home);
  await timed("opening it", page.getByLabel("Open a model file").setInputFiles(model), "Model", /64 filters/);
  console.log(`its verdict, with the bits: ${await seconds(() => lab.settled())} s`);
  await timed("10^4 of its pairs", page.getByLabel("Open a file of pairs").setInputFiles(pairs), "A file of pairs", /called real/);

  await page.getByLabel("Open a model file").setInputFiles(path.join(ROOT, "tests/fixtures/import/gohr.keras"));
  await page.getByRole("textbox", { name: "Rounds" }).fill("5");
  await timed("an import, with its test", lab.button("Import and test").click(), "Model", /imported/);

  await lab.go("Your cipher");
  await lab.menu("Start from").selectOption("speck128/128");
  await expect(page.getByLabel("Cipher file")).toHaveValue(/^cipher: speck128/);
  await lab.menu("Time").selectOption("10");
  await timed("screening SPECK-128 for 10 s", lab.button("Screen it").click(), "Screening", /Controls/);

  await lab.go("The paper");
  await page.getByRole("button", { name: "how carries spread" }).click();
  await timed("the paper's figures", lab.button("Run it here").click(), "Result", /Computed in this browser/);

  await lab.go("Key recovery");
  await lab.menu("Rounds").selectOption("9");
  await timed("the attack on 9 rounds", lab.button("Attack").click(), "The whole key", /Recovered the key/);
  await timed("ranking all keys, for each 8 pairs", lab.button("Rank the keys").click(), "The last round key", /After 8 pairs/);
});

/** The little of ONNX Runtime that this touches. */
interface Runtime {
  env: { wasm: { numThreads: number }; versions: { web: string } };
  Tensor: new (type: string, data: Float32Array, shape: number[]) => object;
  InferenceSession: { create(url: string): Promise<{ run(feeds: object): Promise<Record<string, { data: Float32Array }>> }> };
}

test("inference on one thread, beside ONNX Runtime Web", async ({ lab, page, world }) => {
  cpSync(process.env.PEER ?? "", path.join(world.folder, "peer"), { recursive: true });
  await lab.open(share(FIRST, world.home));
  await expect(page.locator("#key-rank .logit")).toHaveText(/\d/);
  const words = PAIR.split(/[/ ]/).map((word) => parseInt(word, 16));
  // In turns of three seconds each, so that a busy host slows both alike.
  for (const [layout, pairs] of [["plain", 64], ["plain", 1024], ["tall", 64], ["tall", 512], ["plain", 1024], ["tall", 512]] as const) {
    await lab.button("Test it here").click();
    await page.waitForTimeout(3500);
    await expect(lab.panel("Model")).not.toContainText("Testing");
    console.log("ndlab, making the pairs too:", /[\d,]+ pairs a second/.exec(await lab.facts.innerText())?.[0]);
    const { rate, logit, version } = await page.evaluate(
      async ({ layout, pairs, words }) => {
        const address = "/files/peer/node_modules/onnxruntime-web/dist/ort.wasm.min.mjs";
        const ort = (await import(address)) as Runtime;
        ort.env.wasm.numThreads = 1;
        const session = await ort.InferenceSession.create(`/files/peer/${layout}.onnx`);
        const word = (at: number) => words[Math.floor(at / (layout === "tall" ? 16 * pairs : 16)) % 4] ?? 0;
        const data = Float32Array.from({ length: 64 * pairs }, (_, at) => (word(at) >> (15 - (at % 16))) & 1);
        const bits = new ort.Tensor("float32", data, layout === "tall" ? [1, 4, pairs, 16] : [pairs, 4, 16]);
        const rates = [];
        for (let spell = 0; spell < 2; spell++) {
          const start = performance.now();
          let done = 0;
          for (; performance.now() - start < (spell === 0 ? 300 : 3000); done += pairs) await session.run({ bits });
          rates.push((1000 * done) / (performance.now() - start));
        }
        const logit = Object.values(await session.run({ bits }))[0]?.data[0] ?? NaN;
        return { rate: rates[1] ?? NaN, logit, version: ort.env.versions.web };
      },
      { layout, pairs, words },
    );
    expect(logit).toBeCloseTo(classify(FIRST, PAIR).logit, 2);
    console.log(`ONNX Runtime Web ${version}, ${layout}, ${String(pairs)} pairs a call: ${rate.toFixed(0)} pairs a second`);
  }
});
