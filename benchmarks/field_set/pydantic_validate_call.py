"""Makes an API client with a validated method for each request, after pydantic/pydantic#8239."""

import asyncio
import gc

from pydantic import BaseModel, validate_call

SIGNUPS = 640


class Account(BaseModel):
    name: str
    roles: list[str] = []


class Client:
    def __init__(self, token):
        self.headers = {"Authorization": f"Bearer {token}"}

    @validate_call
    async def create(self, account: Account, timeout: float = 5.0):
        await asyncio.sleep(0)
        return {"name": account.name, "timeout": timeout}


async def main():
    for signup in range(SIGNUPS):
        client = Client(f"{signup:032x}")
        await client.create(Account(name=f"user{signup}", roles=["reader"]))
    gc.collect()
    print("Clients still alive:", sum(type(each) is Client for each in gc.get_objects()))
    await asyncio.sleep(1)


asyncio.run(main())
