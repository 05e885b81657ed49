#!/usr/bin/env node
// The npm package's `thenar` command. It runs the binary beside it as if that had been run directly.
import { spawn } from "node:child_process";
import { constants } from "node:os";
import { isatty } from "node:tty";
import { fileURLToPath } from "node:url";

const isWindows = process.platform === "win32";
const program = fileURLToPath(new URL(isWindows ? "thenar.exe" : "thenar", import.meta.url));
const args = process.argv.slice(2);

// From version 22.15, Node can give its process to the binary, so that nothing has to be passed on.
if (!isWindows && process.execve) {
  process.execve(program, [program, ...args], process.env);
}

const child = spawn(program, args, { stdio: "inherit" });
const hasTerminal = [0, 1, 2].some((descriptor) => isatty(descriptor));
const signals = isWindows ? ["SIGINT", "SIGBREAK"] : ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"];
for (const signal of signals) {
  process.on(signal, () => {
    // A terminal sends Ctrl+C to both processes, and the binary should get it once.
    const alreadyDelivered = isWindows || (signal === "SIGINT" && hasTerminal);
    if (!alreadyDelivered) child.kill(signal);
  });
}

child.on("error", (error) => {
  console.error(`thenar could not be started: ${error.message}. Install the package for this platform again.`);
  process.exit(127);
});
child.on("exit", (code, signal) => {
  if (signal === null) process.exit(code);
  // The status is for a signal that Node ignores, such as SIGPIPE.
  process.exitCode = 128 + constants.signals[signal];
  process.removeAllListeners(signal);
  process.kill(process.pid, signal);
});
