"""Serve the review page on loopback, to whoever has its token."""

import secrets
import socket
import threading
from pathlib import Path
from typing import Any, Self

from flask import Flask, Response, abort, request
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from labelsift.auditing.assessment import Assessment
from labelsift.auditing.summary import confusions, title
from labelsift.common.errors import InputError
from labelsift.data.dataset import Dataset
from labelsift.review.cards import LARGE, SMALL, thumbnail
from labelsift.review.decisions import Decision, set_aside_notes
from labelsift.review.desk import SHOWN, Desk, Selection
from labelsift.review.markup import STATIC, html, styles
from labelsift.review.report import report_html

_HOST = "127.0.0.1"
_MAX_ROWS = 100
_MAX_CONFUSIONS = 100
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class ReviewServer:
    """Listens from the moment it is made. `notice` is a sentence for the top of the page."""

    def __init__(
        self,
        audit: Assessment,
        dataset: Dataset | None,
        folder: Path,
        port: int = 0,
        notice: str = "",
    ) -> None:
        token = secrets.token_urlsafe(24)
        app = create_app(audit, dataset, folder, token, notice)
        self.notice: str = app.config["NOTICE"]
        """With what there is to say about earlier decisions."""
        try:  # Werkzeug would end the process itself if it could not bind
            listener = socket.create_server((_HOST, port))
        except (OSError, OverflowError) as error:
            message = f"Cannot listen on port {port}. Choose another with --port, or leave it out."
            raise InputError(message) from error
        with listener:
            self._server: BaseWSGIServer = make_server(
                _HOST, port, app, threaded=True, request_handler=_Quiet, fd=listener.fileno()
            )
            self.url = f"http://{_HOST}:{listener.getsockname()[1]}/?token={token}"

    def serve(self) -> None:
        """Until Ctrl-C or `stop`."""
        self._server.serve_forever(poll_interval=0.1)

    def start(self) -> Self:
        """Serve in the background."""
        threading.Thread(target=self.serve, daemon=True).start()
        return self

    def stop(self) -> None:
        self._server.shutdown()

    def __repr__(self) -> str:
        return f"Review page at {self.url}"

    def _repr_html_(self) -> str:
        return html('<a href="{}" target="_blank">Open the review page</a>', self.url)


class _Quiet(WSGIRequestHandler):
    def log_request(self, *details: Any, **named: Any) -> None:
        """Every address holds the token, which belongs in no log."""


def create_app(
    audit: Assessment, dataset: Dataset | None, folder: Path, token: str, notice: str = ""
) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config.update(TRUSTED_HOSTS=[_HOST, "localhost"], MAX_CONTENT_LENGTH=10_000_000)
    desk = Desk(
        audit, dataset, folder, lambda *at: f"/picture/{'/'.join(map(str, at))}?token={token}"
    )
    desk.warm_up()
    classes, rows = audit.labels.classes, len(audit.p_wrong)
    app.config["NOTICE"] = " ".join([notice, *set_aside_notes(folder, audit)]).strip()

    # The token is not kept in a cookie, because browsers send those to every port of a host.
    @app.before_request
    def admit() -> None:
        if not secrets.compare_digest(request.args.get("token", "").encode(), token.encode()):
            abort(403, "Open the whole address that labelsift printed, with its token.")
        if request.origin not in (None, f"{request.scheme}://{request.host}"):
            abort(403, "Requests from other pages are refused.")

    @app.after_request
    def guard(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Cache-Control", "no-store")
        return response

    @app.errorhandler(InputError)
    def refuse(error: InputError) -> tuple[dict, int]:
        return {"error": str(error)}, 400

    @app.get("/")
    def page() -> str:
        template = (STATIC / "page.html").read_text("utf-8")
        return html(template, title=title(audit), token=token, styles=styles("cards", "page"))

    @app.get("/<any('page.js', 'chooser.js'):name>")
    def script(name: str) -> Response:
        return Response((STATIC / name).read_bytes(), mimetype="text/javascript")

    @app.get("/report")
    def report() -> bytes:
        return report_html(desk.standing().audit, dataset).encode(errors="replace")

    @app.get("/picture/<int:column>/<int:row>/<int:side>")
    def picture(column: int, row: int, side: int) -> Response:
        known = column in desk.cards.pictures and row < rows and side in (SMALL, LARGE)
        if not known or dataset is None:
            abort(404)
        encoded = thumbnail(dataset.columns[column].values[row], side) or abort(404)
        return Response(encoded, 200, {"Cache-Control": "private, max-age=3600"}, "image/jpeg")

    @app.get("/api/about")
    def about() -> dict:
        pairs = confusions(desk.standing().audit)[:_MAX_CONFUSIONS]
        return {
            "classes": list(classes),
            "confusions": pairs,
            "pictures": bool(desk.cards.pictures),
            "unlabelled": int((audit.labels.codes < 0).sum()),
            "notice": app.config["NOTICE"],
        }

    @app.post("/api/rows")
    def next_rows() -> dict:
        body = _shaped(request.get_json(), dict)
        if (show := body.get("show", "open")) not in SHOWN:
            raise InputError(f"'show' is one of {', '.join(SHOWN)}.")
        codes = [body.get(name) for name in ("given", "proposed")]
        given, proposed = (None if c is None else _index(c, len(classes)) for c in codes)
        without, shown, first = (
            [_index(row, rows) for row in _shaped(body.get(name, []), list)]
            for name in ("without", "shown", "first")
        )
        count = max(1, _index(body.get("count", 8), _MAX_ROWS + 1))
        grid, spot_checks = bool(body.get("grid")), bool(body.get("spotChecks", True))
        return desk.view(
            Selection(show, given, proposed, without, count, grid, spot_checks, shown, first)
        )

    @app.post("/api/decisions")
    def decide() -> dict:
        decisions = {}
        for item in _shaped(request.get_json(), list):
            code = _shaped(item, dict).get("code")
            label = None if code is None else classes[_index(code, len(classes))]
            decision = Decision(item.get("action"), label, bool(item.get("teaches", True)))
            decisions[_index(item.get("row"), rows)] = decision
        return {"batch": desk.store.record(decisions)}

    @app.post("/api/undo")
    def undo() -> dict:
        desk.store.undo(_index(_shaped(request.get_json(), dict).get("batch"), 2**63))
        return {}

    return app


def _shaped(value: Any, kind: type) -> Any:
    if not isinstance(value, kind):
        raise InputError(f"Expected a JSON {'object' if kind is dict else 'array'}.")
    return value


def _index(value: Any, count: int) -> int:
    if type(value) is not int or not 0 <= value < count:
        raise InputError(f"Expected a whole number from 0 to {count - 1}.")
    return value
