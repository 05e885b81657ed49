"""A Settings task, a declined payment and an approved one. Takes the client's mode, and a URL unless on stdio."""

import asyncio
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitResult


async def main(mode, url=None):
    answers = [ElicitResult(action="decline"), ElicitResult(action="accept", content={"approve": True})]

    async def ask(_context, question):
        assert "Pay now" in question.message and "$24.00" in question.message
        return answers.pop(0)

    server = StdioServerParameters(command=os.environ["THENAR"], args=["mcp"], env=dict(os.environ))
    if url:
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {os.environ['TOKEN']}"}, trust_env=False)
        server = streamable_http_client(url, http_client=http)
    async with Client(server, mode=mode, elicitation_callback=ask) as client:

        async def call(name, **arguments):
            return (await client.call_tool(name, arguments)).structured_content

        assert "settings_navigate" in [tool.name for tool in (await client.list_tools()).tools]
        assert (await call("settings_navigate", path="Network & internet > Internet"))["verified"]
        await call("app_open", app="Shop", from_start=True)
        await call("ui_tap", target="Cart")
        declined = await call("ui_tap", target="Pay now")
        assert declined["error"]["code"] == "APPROVAL_DENIED", declined
        assert (await call("ui_tap", target="Pay now"))["output"]["title"] == "Order placed"
        print(client.protocol_version)


asyncio.run(main(*sys.argv[1:]))
