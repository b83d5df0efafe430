"""Runs Cargo on this folder's workspace, with the settings that docs/rust.md gives."""

import argparse
import os
import re
import shutil
from pathlib import Path

HERE = Path(__file__).parent
MANUAL = HERE.parents[2] / "docs" / "rust.md"


def settings(plugin: Path, omitted: list[str], hurry: bool) -> str:
    text = MANUAL.read_text().partition("```toml\n")[2].partition("```")[0]
    text = text.replace("/path/to/EnzymeMLIRPlugin.so", str(plugin))
    text = text.replace("clang-22", shutil.which("clang") or "clang")
    if hurry:
        text = text.replace("rustflags = [", 'rustflags = ["-Clink-arg=-Wl,--lto-CGO0",')
    for word in omitted:
        text, count = re.subn(rf'"-[^"]*{word}[^"]*",|.* = "{word}"', "", text)
        assert count, f"the settings have no {word}"
    return re.sub(r"rustflags( = \[.*?\n\]\n)", r"rustflags\1rustdocflags\1", text, flags=re.DOTALL)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plugin", type=Path, required=True)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--without", action="append", default=[], help="a setting to leave out")
    parser.add_argument("--hurry", action="store_true", help="do not optimize the machine code")
    parser.add_argument("command", nargs=argparse.REMAINDER)
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    config = args.output / "config.toml"
    config.write_text(settings(args.plugin, args.without, args.hurry))
    os.chdir(HERE)
    options = ["--quiet", "--offline", "--locked", "--config", str(config)]
    environment = {**os.environ, "CARGO_TARGET_DIR": str(args.output), "CARGO_BUILD_JOBS": "1"}
    os.execvpe("cargo", ["cargo", *options, *args.command], environment)


if __name__ == "__main__":
    main()
