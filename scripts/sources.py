"""Fetches the Debian source packages that tests differentiate."""

import shutil
import tarfile
import tempfile
from pathlib import Path

from .shell import CACHE, capture, output_of, say


def apt(folder: Path, *arguments: str) -> None:
    """Runs apt-get with the lists in `folder`, so that the system's stay as they are."""
    settings = {
        "Dir::Etc::SourceList": folder / "sources.list",
        "Dir::Etc::SourceParts": "-",
        "Dir::State::Lists": folder / "lists",
        "Dir::Cache": folder,
    }
    options = [f"-o{name}={value}" for name, value in settings.items()]
    output_of(folder, "apt-get", "-qq", *options, *arguments)


def debian_mirrors() -> list[str]:
    """A `deb-src` line for each mirror of Debian that the system installs from."""
    if not shutil.which("apt-get"):
        return []
    line = "--format=deb-src $(REPO_URI) $(RELEASE) $(COMPONENT)"
    targets = capture("apt-get", "indextargets", line, "Label: Debian", "Identifier: Packages")
    return sorted(set(targets.stdout.splitlines()))


def require_source(package: str) -> Path | None:
    """The folder of the package's upstream files, or None on a system that is not Debian."""
    target = CACHE / "sources" / package
    if target.exists():
        return target
    if not (mirrors := debian_mirrors()):
        return None
    say(f"fetching the source of Debian's {package} into {target}")
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        folder = Path(name)
        (folder / "sources.list").write_text("\n".join(mirrors) + "\n")
        (folder / "lists/partial").mkdir(parents=True)
        apt(folder, "update")
        apt(folder, "source", "--download-only", package)
        with tarfile.open(next(folder.glob("*.orig.tar.*"))) as archive:
            archive.extractall(folder / "files")
        next((folder / "files").iterdir()).rename(target)
    return target
