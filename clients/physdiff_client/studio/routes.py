"""What the page can ask for with a form, by name. Each call returns the last event of its reply."""

from collections.abc import Callable

from physdiff import limits
from physdiff_client.sdk.blocking import PhysDiffClient
from physdiff_client.studio import naming, previews
from physdiff_client.studio.fields import Fields
from physdiff_client.studio.jobs import LONGEST_NAME, Event, Jobs, Tell
from physdiff_client.studio.takes import Takes

Route = Callable[[Fields, Tell], Event]


def table(client: PhysDiffClient, takes: Takes) -> dict[str, Route]:
    jobs, folder = Jobs(client, takes), takes.folder

    def rename(form: Fields, _: Tell) -> Event:
        if not (name := naming.on_one_line(form.text("name"))):
            raise form.error("name", "is empty")
        limits.check_text("name", name, LONGEST_NAME)
        folder.change(form.text("id"), name=name)
        return takes.listing()

    def star(form: Fields, _: Tell) -> Event:
        folder.change(form.text("id"), starred=form.ticked("starred"))
        return takes.listing()

    def for_each_take(move: Callable[[str], None]) -> Route:
        def route(form: Fields, _: Tell) -> Event:
            for row in form.rows("takes"):
                move(row.text("id"))
            return takes.listing()

        return route

    return {
        "generate": jobs.generate,
        "vary": jobs.vary,
        "clean": jobs.clean,
        "compare": jobs.compare,
        "labels": lambda *_: {"labels": client.actions()},
        "motions": lambda form, _: previews.motions(takes, form),
        "clip": lambda form, _: previews.of_clip(takes, form),
        "character": lambda form, _: previews.of_character(takes, form),
        "takes": lambda *_: takes.listing(),
        "take": lambda form, _: takes.shown(form.text("id"), form.ticked("compared")),
        "rename": rename,
        "star": star,
        "delete": for_each_take(folder.delete),
        "restore": for_each_take(folder.restore),
    }
