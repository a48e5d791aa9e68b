"""`physdiff studio`: a page on this machine that generates, compares, cleans up and downloads motions."""

import webbrowser
from threading import Thread

from physdiff_client.sdk.blocking import PhysDiffClient
from physdiff_client.studio.server import Server


def serve(client: PhysDiffClient, port: int = 0, open_browser: bool = True) -> None:
    """Serve the page until interrupted. Port 0 is any free one."""
    with Server(client, port) as server:
        print(f"PhysDiff studio on {server.url} (Ctrl-C stops it)", flush=True)
        if open_browser:  # some browsers do not return until they are closed
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        server.serve_forever()
