// Attaches to Node's inspector as an editor does, and prints an expression's value at the first pause.
const [address, expression] = process.argv.slice(2);
const socket = new WebSocket(address);
const send = (id, method, params) => socket.send(JSON.stringify({ id, method, params }));

socket.onopen = () => {
  send(1, "Debugger.enable");
  send(2, "Runtime.runIfWaitingForDebugger");
};
socket.onmessage = ({ data }) => {
  const { id, method, params, result } = JSON.parse(data);
  if (method === "Debugger.paused") {
    send(3, "Debugger.evaluateOnCallFrame", { callFrameId: params.callFrames[0].callFrameId, expression });
  } else if (id === 3) {
    console.log(result.result.value ?? result.result.description);
    send(4, "Debugger.resume");
  }
};
