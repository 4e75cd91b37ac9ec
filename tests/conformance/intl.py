"""Compares `Intl` in stepbox with that of a native Node, for common locales and options."""

import argparse
import json
import subprocess
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import runner

LOCALES = (
    "en-US en-GB en-CA en-AU en-IN de-DE de-AT de-CH fr-FR fr-CA fr-CH es es-MX pt-BR pt-PT it nl sv-SE da nb fi pl "
    "cs ru uk tr ja ko zh-CN zh-TW hi id vi th ar-EG he fa"
)
STEP = runner.STEPS / "intl.js"
DRIVER = "console.log(JSON.stringify((await import(process.argv[1])).main(process.argv[2])))"


def native(node: Path, locale: str) -> dict[str, dict[str, Any]]:
    command = [str(node), "--input-type=module", "--eval", DRIVER, STEP.as_uri(), locale]
    groups: dict[str, dict[str, Any]] = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    return groups


def main() -> None:
    flags = argparse.ArgumentParser(description=__doc__)
    flags.add_argument("stepbox", type=Path, help="the stepbox binary")
    flags.add_argument("node", type=Path, help="the node binary")
    flags.add_argument("--locales", default=LOCALES, help="separated by spaces")
    flags.add_argument("--floor", type=int, default=1, help="fail if fewer checks agree")
    options = flags.parse_args()

    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for locale in options.locales.split():
        record = runner.run(options.stepbox, STEP, {"locale": locale}, "--fuel", "2e10", "--timeout", "5m")
        if record["error"]:
            raise SystemExit(f"{locale}: {runner.describe(record['error'])}")
        for group, checks in native(options.node, locale).items():
            for label, expected in checks.items():
                got = record["result"][group][label]
                verdict = "same" if got == expected else "refused" if got == {"thrown": "unsupported"} else "different"
                counts[group][verdict] += 1
                if verdict != "same":
                    print(json.dumps([verdict, group, locale, label, got, expected], ensure_ascii=False))

    print()
    for group, count in counts.items():
        print(f"{group:28} {count['same']:5} same {count['different']:5} different {count['refused']:5} refused")
    total = sum(counts.values(), Counter[str]())
    runner.conclude(total["same"], total["different"] + total["refused"], 0, options.floor)


if __name__ == "__main__":
    main()
