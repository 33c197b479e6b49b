"""Take MultiLexNorm's training and dev files out of the downloaded archive."""

import re
from zipfile import ZipFile

from .plan import Plan

_MEMBER = re.compile(r".*/original_languages/([a-z]+/(?:train|dev)\.norm)")


def unpack(plan: Plan) -> None:
    if (plan.data / "multilexnorm.zip").exists():
        with ZipFile(plan.data / "multilexnorm.zip") as archive:
            for match in filter(None, map(_MEMBER.fullmatch, archive.namelist())):
                target = plan.data / "multilexnorm" / match[1]
                target.parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(archive.read(match[0]))
