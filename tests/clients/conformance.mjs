// Runs the MCP conformance scenarios that apply. Takes the server's HOST:PORT.
//
// The others need tools named test_*, or features that thenar does not offer: resources, prompts, logging,
// completion, sampling, and the tasks and skills extensions.

import { spawn } from "node:child_process";
import { once } from "node:events";
import http from "node:http";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const SCENARIOS = {
  "2025-11-25": [
    "server-initialize",
    "server-session-lifecycle",
    "ping",
    "tools-list",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
  ],
  "2026-07-28": ["tools-list", "server-sse-multiple-streams", "dns-rebinding-protection", "http-header-validation", "caching", "server-stateless"],
};

// Checks inside those scenarios that need a test_* tool, prompts or resources.
const NOT_APPLICABLE = /(prompts|resources|templates)-list-caching-hints|rejects-undeclared-capability|missing-capability-http/;

// The suite cannot send a token, so a proxy adds it. Only the proxy's own name is changed to the server's.
const server = process.argv[2];
const proxy = http.createServer((request, response) => {
  const headers = { ...request.headers, authorization: `Bearer ${process.env.TOKEN}` };
  for (const name of ["host", "origin"].filter((name) => name in headers)) {
    headers[name] = headers[name].replace(own, server);
  }
  const onward = http.request(`http://${server}${request.url}`, { method: request.method, headers }, (answer) => {
    response.writeHead(answer.statusCode, answer.headers).flushHeaders();
    answer.pipe(response);
  });
  request.pipe(onward.on("error", () => response.destroy()));
});
await once(proxy.listen(0, "127.0.0.1"), "listening");
const own = `127.0.0.1:${proxy.address().port}`;

const suite = fileURLToPath(new URL("node_modules/.bin/conformance", import.meta.url));
let failures = 0;
for (const [revision, scenarios] of Object.entries(SCENARIOS)) {
  for (const scenario of scenarios) {
    const options = ["server", "--url", `http://${own}/mcp`, "--scenario", scenario, "--spec-version", revision];
    const report = await text(spawn(suite, options, { stdio: ["ignore", "pipe", "inherit"] }).stdout);
    console.log(report);
    const failed = report.split("\n").filter((line) => line.includes("FAILURE") && !NOT_APPLICABLE.test(line));
    failures += /Passed: [1-9]/.test(report) ? failed.length : 1;
  }
}
process.exit(failures);
