// A plain static host on loopback, which knows nothing of ndlab.

import { once } from "node:events";
import { readFile } from "node:fs/promises";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import path from "node:path";

const TYPES: Record<string, string> = {
  ".css": "text/css",
  ".html": "text/html",
  ".js": "text/javascript",
  ".mjs": "text/javascript",
  ".svg": "image/svg+xml",
  ".wasm": "application/wasm",
};

export interface Site {
  origin: string;
  /** The path of every request so far. */
  requests: string[];
  /** From a path to the address that it redirects to. */
  redirects: Map<string, string>;
  close(): void;
}

/** Serves each folder under its prefix, which starts and ends with a slash. */
export async function serve(folders: Record<string, string>): Promise<Site> {
  const requests: string[] = [];
  const redirects = new Map<string, string>();
  const server = createServer((request, response) => {
    const { pathname } = new URL(request.url ?? "", "http://localhost");
    requests.push(pathname);
    const location = redirects.get(pathname);
    const mount = Object.entries(folders).find(([prefix]) => pathname.startsWith(prefix));
    if (location !== undefined) return void response.writeHead(302, { location }).end();
    if (mount === undefined) return void response.writeHead(404).end();
    const file = path.join(mount[1], pathname.slice(mount[0].length) || "index.html");
    const type = TYPES[path.extname(file)] ?? "application/octet-stream";
    readFile(file).then(
      (body) => response.writeHead(200, { "content-type": type, "access-control-allow-origin": "*" }).end(body),
      () => response.writeHead(404).end(),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close().closeAllConnections();
  };
  return { origin: `http://127.0.0.1:${String((server.address() as AddressInfo).port)}`, requests, redirects, close };
}
