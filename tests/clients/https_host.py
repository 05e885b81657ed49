"""Serves the working folder over HTTPS on loopback, with git's smart protocol and a registry's token service.

It needs tls.crt and tls.key, and prints its address. Anyone may pull. The password "sesame" and the identity token
"identity" may push too, and any other login is refused, as on Docker Hub.
"""

import base64
import http.server
import json
import pathlib
import ssl
import subprocess
import time
import urllib.parse


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def token(scopes, allowed):
    access = []
    for scope in " ".join(scopes).split():
        kind, name, actions = scope.split(":")
        access.append({"type": kind, "name": name, "actions": [one for one in actions.split(",") if one in allowed]})
    certificate = base64.b64encode(ssl.PEM_cert_to_DER_cert(pathlib.Path("tls.crt").read_text())).decode()
    header = {"typ": "JWT", "alg": "RS256", "x5c": [certificate]}
    claims = {"iss": "test", "aud": "test", "exp": int(time.time()) + 600, "access": access}
    signed = ".".join(encoded(json.dumps(part).encode()) for part in [header, claims])
    signature = subprocess.check_output(["openssl", "dgst", "-sha256", "-sign", "tls.key"], input=signed.encode())
    return f"{signed}.{encoded(signature)}"


class Handler(http.server.SimpleHTTPRequestHandler):
    def reply(self, kind, body):
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def grant(self, field, scopes, allowed):
        if not allowed:
            return self.send_error(401)
        return self.reply("application/json", json.dumps({field: token(scopes, allowed)}).encode())

    def upload_pack(self, *flags, request=b""):
        return subprocess.check_output(["git", "upload-pack", "--stateless-rpc", *flags, "shop"], input=request)

    def do_GET(self):
        path, _, query = self.path.partition("?")
        if path == "/token":
            login = self.headers.get("authorization")
            is_right = login and base64.b64decode(login.split()[1]) == b"keeper:sesame"
            allowed = ["pull", "push"] if is_right else [] if login else ["pull"]
            return self.grant("token", urllib.parse.parse_qs(query).get("scope", []), allowed)
        if path == "/owner/repo/info/refs":
            body = b"001e# service=git-upload-pack\n0000" + self.upload_pack("--advertise-refs")
            return self.reply("application/x-git-upload-pack-advertisement", body)
        return super().do_GET()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path != "/token":
            return self.reply("application/x-git-upload-pack-result", self.upload_pack(request=body))
        form = urllib.parse.parse_qs(body.decode())
        is_right = form["grant_type"] == ["refresh_token"] and form["refresh_token"] == ["identity"]
        is_whole = form["service"] == ["test"] and "client_id" in form
        return self.grant("access_token", form.get("scope", []), ["pull", "push"] if is_right and is_whole else [])


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("tls.crt", "tls.key")
server.socket = context.wrap_socket(server.socket, server_side=True)
print(f"https://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
