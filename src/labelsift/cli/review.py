"""`labelsift review`."""

from typing import Annotated

import typer

from labelsift.cli import options
from labelsift.cli.console import printable, quoted

app = typer.Typer()


@app.command()
def review(
    audit: options.Audit,
    port: Annotated[
        int,
        typer.Option(
            min=0, max=65535, metavar="N", show_default=False, help="Default: a free one."
        ),
    ] = 0,
    no_browser: Annotated[
        bool, typer.Option("--no-browser", help="Only print the address.")
    ] = False,
) -> None:
    """Settle the finds on a local page that learns as you go."""
    import signal
    import threading
    import webbrowser

    from labelsift.auditing import load_assessment
    from labelsift.review.folder import refresh
    from labelsift.review.inputs import find_inputs
    from labelsift.review.server import ReviewServer

    audited = load_assessment(audit)
    dataset, notice = find_inputs(audited, audit)
    server = ReviewServer(audited, dataset, audit, port, notice)
    if server.notice:
        typer.echo(printable(server.notice), err=True)
    typer.echo(f"Review at {server.url}\nEach decision is saved at once. Press Ctrl-C to stop.")
    if not no_browser:  # a browser in the terminal would wait for a page that is not served yet
        threading.Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
    for ending in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(ending) == signal.SIG_DFL:  # nohup has its own wish
            signal.signal(ending, signal.default_int_handler)
    server.serve()

    if decided := refresh(audit, audited, dataset):
        typer.echo(
            f"\nRows with a decision: {decided:,}. The findings and the report now reflect them."
        )
        name = printable(quoted(audit))
        typer.echo(f"For a corrected copy: labelsift fix {name} --out FILE")
