"""A scripted model behind each API, and each server's own rules. It prints its address.

The first segment of the path names the server. Every request is checked against the types of the
provider's own SDK, and so is every reply. It says nothing about how any model would do.
"""

import json
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anthropic.types
import ollama._types
import openai.types.chat
import openai.types.responses
from google.genai import types as google
from pydantic import TypeAdapter

KEY = "key-that-must-not-show"
SIGNATURE = "c2lnbmVk"
DETAILS = [{"type": "reasoning.encrypted", "data": SIGNATURE}]
TYPES = {
    "chat": TypeAdapter(openai.types.chat.completion_create_params.CompletionCreateParamsNonStreaming),
    "responses": TypeAdapter(openai.types.responses.response_create_params.ResponseCreateParamsNonStreaming),
    "anthropic": TypeAdapter(anthropic.types.message_create_params.MessageCreateParamsNonStreaming),
}


class Refusal(Exception):
    """Its arguments are a status and a body."""


def require(holds, message):
    if not holds:
        raise Refusal(400, {"error": {"message": message}})


def drain(value):
    """Pydantic checks an iterable only as it is read."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | Iterator):
        for item in value:
            drain(item)


def check(api, request):
    drain(TYPES[api].validate_python(request, extra="forbid"))


def script(tools, results):
    """The calls to make after so many results."""
    if "echo" in tools:
        return [("echo", {"word": "thenar"})] if results == 0 else []
    if results == 0:
        return [("app_open", {"app": "Notes"}), ("ui_screenshot", {})]
    return [("finish", {})]


def chat(server, request, headers, is_cut):
    require(headers["Authorization"] == f"Bearer {KEY}", "no key")
    if server == "mistral" and "max_completion_tokens" in request:
        detail = [{"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"]}]
        raise Refusal(422, {"object": "error", "message": {"detail": detail}})
    if server == "openai":
        require("max_tokens" not in request, "Unsupported parameter: 'max_tokens'")
        require(request.get("reasoning_effort") == "none", "Function tools with reasoning_effort are not supported")
    reasoning = {"deepseek": {"reasoning_content": "Hm."}, "openrouter": {"reasoning_details": DETAILS}}.get(server, {})
    roles = [message["role"] for message in request["messages"]]
    require(server != "mistral" or roles[-2:] != ["tool", "user"], "Unexpected role 'user' after role 'tool'")
    for message in request["messages"]:
        if message["role"] == "assistant":
            for field, value in reasoning.items():
                require(message.pop(field, None) == value, f"{field} must be passed back")
    check("chat", request)
    calls = script([tool["function"]["name"] for tool in request.get("tools", [])], roles.count("tool"))
    calls = [
        {"id": f"c{len(roles):04}{n:04}", "type": "function", "function": {"name": name, "arguments": json.dumps(args)}}
        for n, (name, args) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": "Next.", "tool_calls": calls, **reasoning}
    reply = {
        "id": "a",
        "object": "chat.completion",
        "created": 1,
        "model": "m",
        "choices": [{"index": 0, "message": message, "finish_reason": "length" if is_cut else "tool_calls"}],
        "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110},
    }
    openai.types.chat.ChatCompletion.model_validate(reply)
    return reply


def responses(request, headers, is_cut):
    require(headers["Authorization"] == f"Bearer {KEY}", "no key")
    check("responses", request)
    require(request["store"] is False and "reasoning.encrypted_content" in request["include"], "it would be stored")
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": SIGNATURE}
    kinds = [item.get("type") for item in request["input"]]
    if "function_call" in kinds:
        require(reasoning in request["input"][: kinds.index("function_call")], "a call lacks its reasoning item")
    calls = script([tool["name"] for tool in request.get("tools", [])], kinds.count("function_call_output"))
    text = {"type": "output_text", "text": "Next.", "annotations": []}
    output = [reasoning, {"type": "message", "id": "m", "role": "assistant", "status": "completed", "content": [text]}]
    output += [
        {"type": "function_call", "call_id": f"call_{len(kinds)}_{name}", "name": name, "arguments": json.dumps(args)}
        for name, args in calls
    ]
    TypeAdapter(list[openai.types.responses.ResponseOutputItem]).validate_python(output)
    return {
        "status": "incomplete" if is_cut else "completed",
        "incomplete_details": {"reason": "max_output_tokens"} if is_cut else None,
        "output": output,
        "usage": {"input_tokens": 100, "output_tokens": 10},
    }


def messages(request, headers, is_cut):
    require(headers["x-api-key"] == KEY and headers["anthropic-version"], "no key or version")
    check("anthropic", request)
    require("cache_control" in request["tools"][-1] and "cache_control" in request["system"][-1], "nothing is cached")
    thinking = {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}
    open_calls, results = [], 0
    for place, message in enumerate(request["messages"]):
        blocks = message["content"]
        require(message["role"] == ["user", "assistant"][place % 2], "roles must alternate")
        require([block.get("tool_use_id") for block in blocks[: len(open_calls)]] == open_calls, "results come first")
        require(all(block.get("text") != "" for block in blocks), "text blocks must not be empty")
        results += len(open_calls)
        open_calls = [block["id"] for block in blocks if block["type"] == "tool_use"]
        require(not open_calls or blocks[0] == thinking, "thinking must be passed back first")
    calls = script([tool["name"] for tool in request["tools"]], results)
    content = [
        {"type": "tool_use", "id": f"toolu_{results}_{name}", "name": name, "input": args} for name, args in calls
    ]
    reply = {
        "id": "a",
        "type": "message",
        "role": "assistant",
        "model": "m",
        "content": [thinking, *content],
        "stop_reason": "max_tokens" if is_cut else "tool_use",
        "usage": {"input_tokens": 20, "cache_read_input_tokens": 80, "output_tokens": 10},
    }
    anthropic.types.Message.model_validate(reply)
    return reply


def gemini(request, headers, is_cut):
    require(headers["x-goog-api-key"] == KEY, "no key")
    require(set(request) <= {"contents", "systemInstruction", "tools", "generationConfig"}, "unknown field")
    google.GenerationConfig.model_validate(request["generationConfig"])
    google.Content.model_validate(request["systemInstruction"])
    tools = [tool.name for tool in google.Tool.model_validate(request["tools"][0]).function_declarations]
    open_calls, results = [], 0
    for content in request["contents"]:
        parts = google.Content.model_validate_json(json.dumps(content)).parts
        answered = [
            (part.function_response.id, part.function_response.name) for part in parts if part.function_response
        ]
        require(answered == open_calls, "each call needs its response in the next turn")
        results += len(answered)
        calls = [part for part in parts if part.function_call]
        require(not calls or calls[0].thought_signature == b"signed", "a call lacks its thought_signature")
        open_calls = [(part.function_call.id, part.function_call.name) for part in calls]
    parts = [{"functionCall": {"name": name, "args": args}} for name, args in script(tools, results)] or [{"text": "."}]
    parts[0]["thoughtSignature"] = SIGNATURE
    reply = {
        "candidates": [
            {"content": {"role": "model", "parts": parts}, "finishReason": "MAX_TOKENS" if is_cut else "STOP"}
        ],
        "usageMetadata": {"promptTokenCount": 100, "candidatesTokenCount": 4, "thoughtsTokenCount": 6},
    }
    google.GenerateContentResponse.model_validate_json(json.dumps(reply))
    return reply


def ollama_chat(request, is_cut):
    for message in request["messages"]:
        # The SDK takes a picture in a wrapper, and sends it as bare Base64.
        pictures = [ollama.Image(value=picture) for picture in message.get("images", [])]
        require([picture.model_dump() for picture in pictures] == message.get("images", []), "a picture is wrong")
        message["images"] = pictures
    ollama._types.ChatRequest.model_validate(request, extra="ignore")
    options = ollama._types.Options.model_validate(request["options"], extra="forbid")
    require(request["stream"] is False, "it would stream")
    require(len(json.dumps(request["tools"])) / 4 + options.num_predict < (options.num_ctx or 4096), "it would not fit")
    for message in request["messages"]:
        ollama._types.Message.model_validate(message, extra="forbid")
        require("tool_calls" not in message or message["thinking"] == "Hm.", "thinking was lost")
    results = sum(message["role"] == "tool" for message in request["messages"])
    calls = script([tool["function"]["name"] for tool in request["tools"]], results)
    calls = [{"function": {"name": name, "arguments": args}} for name, args in calls]
    reply = {
        "message": {"role": "assistant", "content": "", "thinking": "Hm.", "tool_calls": calls},
        "done_reason": "length" if is_cut else "stop",
        "prompt_eval_count": 100,
        "eval_count": 10,
    }
    ollama._types.ChatResponse.model_validate(reply)
    return reply


class Server(BaseHTTPRequestHandler):
    def answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass

    def do_GET(self):
        has_key = KEY in str(self.headers) and ("anthropic" not in self.path or self.headers["x-api-key"])
        self.answer(200 if has_key and self.path.endswith(("/v1/models", "/v1beta/models", "/api/tags")) else 401, {})

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        request, is_cut = json.loads(body), "think too long" in body
        _, server, path = self.path.split("/", 2)
        try:
            require('"const"' not in body and '"$schema"' not in body, "unknown name in a schema")
            require("media_type=" not in body or "iVBORw0KGgo" in body, "the screenshot did not come")
            reply = {
                "v1/chat/completions": lambda: chat(server, request, self.headers, is_cut),
                "v1/responses": lambda: responses(request, self.headers, is_cut),
                "v1/messages": lambda: messages(request, self.headers, is_cut),
                "v1beta/models/m:generateContent": lambda: gemini(request, self.headers, is_cut),
                "api/chat": lambda: ollama_chat(request, is_cut),
            }[path]()
            self.answer(200, reply)
        except Refusal as refusal:
            self.answer(*refusal.args)
        except (ValueError, KeyError) as fault:
            self.answer(418, {"error": repr(fault)})


listener = ThreadingHTTPServer(("127.0.0.1", 0), Server)
print(f"http://127.0.0.1:{listener.server_port}", flush=True)
listener.serve_forever()
