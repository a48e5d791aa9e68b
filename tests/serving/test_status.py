import asyncio
import pickle

import grpc
import pytest

from physdiff import command
from physdiff.errors import InvalidInputError
from physdiff.serving.status import error_from_status, status_from_error


def across_grpc(error):
    """What a caller gets, and the status's own text."""

    async def refuse(request, context):
        await context.abort(*status_from_error(error))

    async def call():
        server = grpc.aio.server()
        handlers = {"Refuse": grpc.unary_unary_rpc_method_handler(refuse)}
        server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler("test", handlers)])
        target = f"127.0.0.1:{server.add_insecure_port('127.0.0.1:0')}"
        await server.start()
        async with grpc.aio.insecure_channel(target, [("grpc.enable_http_proxy", 0)]) as channel:
            with pytest.raises(grpc.RpcError) as failure:
                await channel.unary_unary("/test/Refuse")(b"")
        await server.stop(None)
        return error_from_status(failure.value, target), failure.value.details()

    return asyncio.run(call())


def test_details_cross_grpc_and_each_interface_words_them():
    sent = InvalidInputError("is unknown", "prompt", choices=["walk", "wave"], remedy="insist").inside("requests", 0)
    got, text = across_grpc(sent)
    assert vars(got) == vars(sent) == vars(pickle.loads(pickle.dumps(sent)))
    assert (str(got), got.field, got.index) == ("requests[0].prompt: is unknown", "requests.prompt", 0)
    assert text == f"{got}; try one of: walk, wave; to try it anyway, set insist"
    assert got.worded(command.REMEDIES) == f"{got}; try one of: walk, wave; to try it anyway, use --insist"
    assert got.__notes__ == ["try one of: walk, wave; to try it anyway, pass insist=True"]


def test_an_inner_index_stays_in_the_text():
    error = InvalidInputError("is empty", "segments.prompt", 1).inside("requests", 3)
    assert (str(error), error.index) == ("requests[3].segments[1].prompt: is empty", 3)


def test_huge_details_are_cut_and_do_not_lose_the_status():
    got, _ = across_grpc(InvalidInputError("歩" * 9000, "歩" * 9000, choices=["歩" * 9000] * 900))
    assert isinstance(got, InvalidInputError) and got.choices and got.index is None
