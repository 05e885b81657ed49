// The globals of Maestro's scripts. The file's value is a function that is given the host's two
// services, and gives the function that evaluates one script.
(function (sendRequest, writeLog) {
  const request = (method) => (url, options = {}) => {
    const headers = Object.entries(options.headers ?? {}).map(([name, value]) => [name, String(value)]);
    const reply = JSON.parse(
      sendRequest(
        JSON.stringify({
          url: String(url),
          method: method ?? options.method ?? "GET",
          headers: Object.fromEntries(headers),
          body: options.body,
        }),
      ),
    );
    if (reply.error) throw new Error(reply.error);
    return reply;
  };
  const log = (...values) => writeLog(values.map(String).join(" ").toWellFormed());
  Object.assign(globalThis, {
    output: {},
    maestro: { platform: "android" },
    json: JSON.parse,
    relativePoint: (x, y) => `${Math.ceil(x * 100)}%,${Math.ceil(y * 100)}%`,
    console: { log, info: log, warn: log, error: log, debug: log },
    http: { get: request("GET"), post: request("POST"), put: request("PUT"), delete: request("DELETE"), request: request() },
  });
  const builtIn = new Set(Object.getOwnPropertyNames(globalThis));
  // A variable that was never set reads as undefined, as in `${NAME || "default"}`.
  Object.setPrototypeOf(globalThis, new Proxy({}, { has: () => true }));
  // It is made at the top level, so that a script sees none of the names above.
  const evaluate = new Function("return eval(arguments[0])");

  return (source, variables, copiedText) => {
    for (const name of Object.getOwnPropertyNames(globalThis)) {
      if (!builtIn.has(name)) delete globalThis[name];
    }
    for (const [name, value] of Object.entries(JSON.parse(variables))) {
      if (!builtIn.has(name)) globalThis[name] = value;
    }
    globalThis.maestro.copiedText = copiedText;
    return String(evaluate(source)).toWellFormed();
  };
});
