"""Drives the virtual phone with mobile-mcp's plain-adb mode. Takes its script and the phone's serial."""

import asyncio
import os
import re
import sys

from mcp import Client, StdioServerParameters

ENVIRONMENT = {**os.environ, "MOBILEMCP_LEGACY_ROBOT": "1", "MOBILEMCP_DISABLE_TELEMETRY": "1"}


async def main(script, serial):
    async with Client(StdioServerParameters(command="node", args=[script], env=ENVIRONMENT), mode="legacy") as client:

        async def call(name, **arguments):
            result = await client.call_tool(f"mobile_{name}", {"device": serial, **arguments})
            assert not result.is_error, result
            return result.content[-1]

        async def tap(label):
            listing = (await call("list_elements_on_screen")).text
            x, y = re.search(rf"{label}.*?at=(\d+),(\d+)", listing).groups()
            await call("click_on_screen_at_coordinates", x=int(x) + 5, y=int(y) + 5)

        await call("launch_app", packageName="com.example.notes")
        await tap("New note")
        await tap("Title")
        await call("type_keys", text="eggs & milk", submit=False)
        assert "eggs & milk" in (await call("list_elements_on_screen")).text
        assert (await call("take_screenshot")).type == "image"


asyncio.run(main(*sys.argv[1:]))
