// How `jco componentize` bundles a skill with this SDK.

import { SourceMap } from "node:module";
import { join, relative, resolve } from "node:path";

/** Gives stack traces the author's files and lines instead of the bundle's. */
const lines = {
  name: "thenar-lines",
  generateBundle(_options, bundle) {
    for (const [name, chunk] of Object.entries(bundle)) {
      if (chunk.type !== "chunk") {
        delete bundle[name];
        continue;
      }
      const map = new SourceMap(JSON.parse(chunk.map.toString()));
      const places = chunk.code.split("\n").map((line, index) => {
        const { originalSource = "", originalLine } = map.findEntry(index, line.length);
        return originalSource.startsWith(".") ? "" : `${originalSource}:${originalLine + 1}`;
      });
      chunk.code += `\nglobalThis.thenarLines = ${JSON.stringify(places)};\n`;
    }
  },
};

export default {
  external: [/^thenar:/],
  resolve: { alias: { thenar: join(import.meta.dirname, "index.js") } },
  output: {
    sourcemap: "hidden",
    sourcemapPathTransform: (source, map) => relative(process.cwd(), resolve(map, "..", source)),
  },
  plugins: [lines],
};
