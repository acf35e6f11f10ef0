"""Edits of this package's test macros that change no answer.

A test is known by the text of its macros. These are taken back first, so that stored waivers outlive an upgrade.
"""

_EDITS = {
    "Put arguments under `arguments:`, and the test under its column.": "See docs/tests.md.",
    ",\n  other_column=none, incidents=none\n": "\n",
    ", other_column=other_column, incidents=incidents\n": "\n",
    "    {%- if other_column %}\n    {{ adapter.wap.quality.mutual_information(model, column, other_column) }}\n"
    "    {%- else %}\n": "",
    "as row_count from {{ model }}\n    {%- endif %}\n": "as row_count from {{ model }}\n",
}


def as_first_released(text: str) -> str:
    if "_wap_" in text:
        for now, before in _EDITS.items():
            text = text.replace(now, before)
    return text
