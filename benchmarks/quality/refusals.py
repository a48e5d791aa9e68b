"""How often a motion prompt is refused as far from what the model knows, and how often an unrelated one is not."""

import argparse
import tomllib
from pathlib import Path

from physdiff_client import InvalidInputError, PhysDiffClient


def is_refused(client: PhysDiffClient, prompt: str) -> bool:
    try:
        client.generate(prompt, seconds=0.1, steps=1, schedule="none")
    except InvalidInputError:
        return True
    return False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="default: the shipped weights")
    options = parser.parse_args()
    lists = tomllib.loads(Path(__file__).with_name("refusal_prompts.toml").read_text())
    print("| List | Prompts | Mistakes | Which |\n" + "|---" * 4 + "|")
    with PhysDiffClient.local(model=options.model) as client:
        for name, kinds in lists.items():
            for kind, lines in kinds.items():
                prompts, unrelated = lines.splitlines(), kind == "unrelated"
                wrong = [prompt for prompt in prompts if is_refused(client, prompt) != unrelated]
                mistakes = f"{len(wrong)} of {len(prompts)} {'accepted' if unrelated else 'refused'}"
                print(f"| {name} | {kind} | {mistakes} | {'; '.join(wrong)} |")


if __name__ == "__main__":
    main()
