import pytest

from support.corpus import CORPUS

collect_ignore_glob = [] if CORPUS else ["*"]

if CORPUS and not any((CORPUS / part).is_dir() for part in ("captures", "public")):
    pytest.exit(f"{CORPUS} has neither captures/ nor public/", returncode=2)
