// For scripts/bench-page.

import { defineConfig } from "@playwright/test";
import tests from "./playwright.config.js";

export default defineConfig({ ...tests, workers: 1, projects: [{ ...tests.projects?.[0], testMatch: "speed.bench.ts" }] });
