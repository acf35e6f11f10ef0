"""dbt decodes each seed while it parses, and one that is not UTF-8 would end in a traceback that names no file."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from dbt.wap.core.errors import WapError
from dbt.wap.write.seeds.encoding import read_text


def check_encodings(config: Any) -> None:
    """Such a seed fails when it is loaded, beside any other bad ones. `dbt parse` loads none, so it lists them."""
    from dbt.parser import read_files, search

    if not isinstance(read_files.load_seed_source_file, partial):
        read_files.load_seed_source_file = partial(_load_even_if_not_utf8, read_files.load_seed_source_file)
    if config.args.which != "parse":
        return
    errors, ignored = [], read_files.generate_dbt_ignore_spec(config.project_root)
    for file in search.filesystem_search(config, config.seed_paths, ".csv", ignored):
        try:
            if not file.seed_too_large():
                read_text(Path(file.absolute_path), file.original_file_path)
        except WapError as error:
            errors.append(str(error))
    if errors:
        raise WapError("\n".join(sorted(errors)))


def _load_even_if_not_utf8(load: Callable[[Any, str], Any], match: Any, project_name: str) -> Any:
    from dbt.contracts.files import ParseFileType, SourceFile

    try:
        return load(match, project_name)
    except UnicodeDecodeError:
        file = SourceFile.big_seed(match)  # Its checksum is its path.
        file.parse_file_type, file.project_name = ParseFileType.Seed, project_name
        return file
