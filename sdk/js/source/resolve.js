// Makes Node find modules as the bundler does: "thenar", paths with no extension, and JSON.

const ENDINGS = ["", ".js", ".ts", "/index.js", "/index.ts"];

/** @type {import("node:module").ResolveHook} */
export async function resolve(specifier, context, next) {
  if (specifier === "thenar") return next(new URL("../index.js", import.meta.url).href, context);
  let firstError;
  for (const ending of specifier.startsWith(".") ? ENDINGS : [""]) {
    try {
      const found = await next(specifier + ending, context);
      return found.url.endsWith(".json") ? { ...found, importAttributes: { type: "json" } } : found;
    } catch (error) {
      firstError ??= error;
    }
  }
  throw firstError;
}
