import asyncio

from rayrig_common.coroutines import run_coroutine


def test_a_coroutine_runs_also_where_a_loop_already_does():
    async def cell():
        return run_coroutine(asyncio.sleep(0, "inner"))

    assert run_coroutine(cell()) == "inner"
