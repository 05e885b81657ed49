// A Settings task, a declined payment and an approved one. Takes the client's mode, and a URL unless on stdio.

import assert from "node:assert/strict";

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [mode, url] = process.argv.slice(2);
const answers = [{ action: "decline" }, { action: "accept", content: { approve: true } }];
const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } };
const client = new Client({ name: "test", version: "1" }, options);
client.setRequestHandler("elicitation/create", ({ params }) => {
  assert.match(params.message, /Pay now[^]*\$24\.00/);
  return answers.shift();
});
const requestInit = { headers: { Authorization: `Bearer ${process.env.TOKEN}` } };
await client.connect(
  url
    ? new StreamableHTTPClientTransport(new URL(url), { requestInit })
    : new StdioClientTransport({ command: process.env.THENAR, args: ["mcp"], env: process.env }),
);
const call = async (name, input) => (await client.callTool({ name, arguments: input })).structuredContent;

assert.ok((await client.listTools()).tools.some((tool) => tool.name === "settings_navigate"));
assert.ok((await call("settings_navigate", { path: "Network & internet > Internet" })).verified);
await call("app_open", { app: "Shop", from_start: true });
await call("ui_tap", { target: "Cart" });
assert.equal((await call("ui_tap", { target: "Pay now" })).error.code, "APPROVAL_DENIED");
assert.equal((await call("ui_tap", { target: "Pay now" })).output.title, "Order placed");
console.log(client.getNegotiatedProtocolVersion());
await client.close();
