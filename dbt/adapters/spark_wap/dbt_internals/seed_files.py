"""Reads the seeds that dbt is about to decode, so that a bad one is named."""

from pathlib import Path
from typing import Any

from dbt.wap.write.seeds.encoding import read_text

_LARGEST_SEED_THAT_DBT_DECODES = 1024 * 1024


def check_encodings(config: Any) -> None:
    """dbt decodes each seed while it parses, and would end in a traceback that names no file."""
    from dbt.parser.read_files import generate_dbt_ignore_spec

    root = Path(config.project_root)
    ignored = generate_dbt_ignore_spec(config.project_root)
    for folder in config.seed_paths:
        for path in sorted((root / folder).rglob("[!.#~]*.csv")):
            shown_as = str(Path(folder, path.relative_to(root / folder)))
            is_read = path.is_file() and path.stat().st_size <= _LARGEST_SEED_THAT_DBT_DECODES
            if is_read and not (ignored and ignored.match_file(shown_as)):
                read_text(path, shown_as)
