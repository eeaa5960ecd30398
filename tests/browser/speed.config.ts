// For scripts/bench-page.

import { defineConfig } from "@playwright/test";
import tests from "./playwright.config.js";

export default defineConfig({ ...tests, projects: [{ ...tests.projects?.[0], testMatch: "speed.bench.ts" }] });
