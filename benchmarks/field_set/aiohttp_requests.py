"""Sends requests to an aiohttp server in the same process, after aio-libs/multidict#1117."""

import asyncio

from aiohttp import ClientSession, web

REQUESTS = 5000


async def health(request):
    return web.json_response({"asked_by": request.headers["X-Client"]})


async def main():
    app = web.Application()
    app.router.add_get("/health", health)
    runner = web.AppRunner(app)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    url = f"http://127.0.0.1:{runner.addresses[0][1]}/health"
    async with ClientSession() as session:
        for _request in range(REQUESTS):
            async with session.get(url, headers={"X-Client": "monitor"}) as response:
                await response.json()
    await runner.cleanup()
    print(REQUESTS, "requests were answered")


asyncio.run(main())
