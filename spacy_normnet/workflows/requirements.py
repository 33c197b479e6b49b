"""Write what an exported model needs installed.

This package requires torch, and pip cannot leave one requirement out. So the folder gets a
wheel of the installed package that requires nothing, and a list of what predicting imports.
The wheel's version has the local part "+light", which no public index can serve.
"""

import base64
from hashlib import sha256
from importlib.metadata import distribution, version
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from spacy.util import get_minor_version_range

_PACKAGE = "spacy-normnet"
_ALWAYS = ("spacy", "filelock", "regex", "safetensors", "scipy")
_FOR_ENCODERS = ("onnxruntime", "tokenizers")


def list_requirements(has_encoder: bool) -> list[str]:
    """List the libraries, each from its installed version up to the next minor one."""
    names = (*_ALWAYS, *(_FOR_ENCODERS if has_encoder else ()))
    libraries = [x + get_minor_version_range(version(x)) for x in names]
    return [f"{_PACKAGE}=={_light_version()}", *libraries]


def write_requirements(folder: Path, requirements: list[str]) -> None:
    """Write requirements.txt, and the folder `wheels` in which it finds this package."""
    lines = ["--find-links wheels", *requirements]
    (folder / "requirements.txt").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "wheels").mkdir()
    stem, root = f"spacy_normnet-{_light_version()}", Path(__file__).parents[1]
    files = {
        file.relative_to(root.parent).as_posix(): file.read_bytes()
        for file in sorted(root.rglob("[!.]*"))
        if file.is_file() and file.suffix != ".pyc"
    }
    metadata = {
        "METADATA": f"Metadata-Version: 2.1\nName: {_PACKAGE}\nVersion: {_light_version()}\n"
        "License: MIT\nRequires-Python: >=3.11\n",
        "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "entry_points.txt": distribution(_PACKAGE).read_text("entry_points.txt") or "",
    }
    files |= {f"{stem}.dist-info/{name}": x.encode() for name, x in metadata.items()}
    record = f"{stem}.dist-info/RECORD"
    entries = [f"{name},sha256={_hash(x)},{len(x)}\n" for name, x in files.items()]
    files[record] = "".join([*entries, f"{record},,\n"]).encode()
    with ZipFile(folder / "wheels" / f"{stem}-py3-none-any.whl", "w") as wheel:
        for name, content in files.items():
            wheel.writestr(ZipInfo(name), content, ZIP_DEFLATED)


def _light_version() -> str:
    return f"{version(_PACKAGE).partition('+')[0]}+light"


def _hash(content: bytes) -> str:
    return base64.urlsafe_b64encode(sha256(content).digest()).decode().rstrip("=")
