"""How often a motion prompt is refused, and how often an unknown move or unrelated text is not."""

import argparse
import tomllib
from pathlib import Path

from benchmarks import connecting
from physdiff_client import InvalidInputError, PhysDiffClient


def is_refused(client: PhysDiffClient, prompt: str) -> bool:
    try:
        client.generate(prompt, seconds=0.1, steps=1, schedule="none")
    except InvalidInputError as error:
        return error.field != "seconds"
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    connecting.add_options(parser)
    options = parser.parse_args()
    lists = tomllib.loads(Path(__file__).with_name("refusal_prompts.toml").read_text())
    print("| List | Prompts | Mistakes | Which |\n" + "|---" * 4 + "|")
    with connecting.client(options) as client:
        for name, kinds in lists.items():
            for kind, lines in kinds.items():
                prompts, bad = lines.splitlines(), kind in ("unknown", "foreign", "unrelated")
                wrong = [prompt for prompt in prompts if is_refused(client, prompt) != bad]
                mistakes = f"{len(wrong)} of {len(prompts)} {'accepted' if bad else 'refused'}"
                print(f"| {name} | {kind} | {mistakes} | {'; '.join(wrong)} |")


if __name__ == "__main__":
    main()
