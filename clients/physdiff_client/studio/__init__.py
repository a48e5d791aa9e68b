"""`physdiff studio`: a page on this machine that generates, cleans up, keeps and downloads motions."""

import webbrowser
from pathlib import Path
from threading import Thread

from physdiff_client.sdk.blocking import PhysDiffClient
from physdiff_client.studio.server import Server

DEFAULT_FOLDER = Path("~/physdiff-takes")


def serve(client: PhysDiffClient, port: int = 0, open_browser: bool = True, takes: Path | None = None) -> None:
    """Serve the page until interrupted. Port 0 is any free one, and `takes` is the folder that keeps the takes."""
    folder = (takes or DEFAULT_FOLDER).expanduser().absolute()
    with Server(client, folder, port) as server:
        print(f"PhysDiff studio on {server.url} (Ctrl-C stops it)\nTakes are kept in {folder}", flush=True)
        if open_browser:  # some browsers do not return until they are closed
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
