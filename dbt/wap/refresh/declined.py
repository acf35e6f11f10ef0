"""Why a table is built in full, though it asks for a refresh."""

from dbt.wap.core.errors import WapError
from dbt.wap.core.receipts import Why


class DeclinedError(WapError):
    """Its message completes "built, as ..."."""

    def __init__(self, code: str, text: str) -> None:
        super().__init__(text)
        self.why = Why(code, str(self))
