"""The HTTP application: the routes, their error replies, and the guard in front."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from aisle_bridge.http.guard import RequestGuard, body_name, is_loopback
from aisle_bridge.http.host import host_routes
from aisle_bridge.http.messages import BridgeResponse, ErrorReply, error_reply
from aisle_bridge.http.operator import operator_routes
from aisle_bridge.http.runtime import BridgeRuntime
from aisle_bridge.http.sidecar import sidecar_routes
from aisle_bridge.intents.refusals import BridgeError, Refusal, explain
from aisle_bridge.intents.sessions import SessionRefusal


def make_app(runtime: BridgeRuntime) -> RequestGuard:
    # No documentation pages: they would load scripts from elsewhere, and the guard refuses their calls.
    app = FastAPI(title="aisle_bridge", version="1", docs_url=None, redoc_url=None, redirect_slashes=False)
    either = {"model": ErrorReply | BridgeResponse, "description": "The request was not carried out."}
    app.include_router(sidecar_routes(runtime.bridge), responses={"default": either})
    for router in (host_routes(runtime.bridge), operator_routes(runtime.bridge), runtime.routes()):
        app.include_router(router, responses={"default": either | {"model": ErrorReply}})

    @app.exception_handler(RequestValidationError)
    async def undecodable(request: Request, error: RequestValidationError) -> Response:
        path = request.scope["path"]
        stage = "parse" if request.method == "POST" and error.body is None else "decode"
        return error_reply(400, f"{stage}-{body_name(path)}", path, explain(error))

    @app.exception_handler(HTTPException)
    async def unroutable(request: Request, error: HTTPException) -> Response:
        path = request.scope["path"]
        if error.status_code == 405 and path.startswith("/api/"):
            reply = error_reply(405, "method-not-allowed", path, f"This route does not take {request.method}.")
            reply.headers.update(error.headers or {})
            return reply
        if error.status_code in (404, 405):
            return error_reply(404, "not-found", path, f"There is no route for this {request.method}.")
        return error_reply(error.status_code, f"parse-{body_name(path)}", path, error.detail)

    @app.exception_handler(BridgeError)
    async def failed(request: Request, error: BridgeError) -> Response:
        status, receipt = 400 if isinstance(error, Refusal) else 500, None
        if isinstance(error, SessionRefusal):
            receipt = error.receipt
        return error_reply(status, error.code, request.scope["path"], str(error), receipt=receipt)

    return RequestGuard(app, runtime.bridge, remote=not is_loopback(runtime.host))
