"""Writes the MCP registry's server.json for the bundles in a folder: server_json.py FOLDER VERSION

It lists only bundles, which are files of the repository's own release. A name in npm's or Python's
registry could belong to a stranger.
"""

import os
import re
import sys
from pathlib import Path
from urllib.parse import quote

from product import DESCRIPTION, sha256, write_json

SCHEMA = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"


def write(folder: Path, version: str) -> None:
    server = os.environ.get("GITHUB_SERVER_URL")
    repository = os.environ.get("GITHUB_REPOSITORY")
    if not server or not repository:
        print("Skipped server.json: it needs GITHUB_SERVER_URL and GITHUB_REPOSITORY.", file=sys.stderr)
        return
    if not re.fullmatch(r"[a-zA-Z0-9-]+/[a-zA-Z0-9._-]+", repository):
        sys.exit(f"GITHUB_REPOSITORY is {repository!r}. Write it as OWNER/NAME.")
    bundles = sorted(folder.glob(f"thenar-{version}-*.mcpb"))
    if not bundles:
        sys.exit(f"{folder} has no bundle of version {version}. Build one with host/cli/release.")

    address = f"{server}/{repository}"
    packages = [
        {
            "registryType": "mcpb",
            "identifier": f"{address}/releases/download/{quote(f'v{version}/{bundle.name}')}",
            "version": version,
            "fileSha256": sha256(bundle),
            "transport": {"type": "stdio"},
        }
        for bundle in bundles
    ]
    entry = {
        "$schema": SCHEMA,
        "name": f"io.github.{repository}",
        "title": "thenar",
        "description": DESCRIPTION,
        "version": version,
        "repository": {"url": address, "source": "github"},
        "packages": packages,
    }
    write_json(folder / "server.json", entry)
    print(folder / "server.json")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    write(Path(sys.argv[1]), sys.argv[2])
