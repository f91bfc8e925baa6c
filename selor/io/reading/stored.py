"""A value that its file stores with a type, as a cell that cannot be misread."""

import datetime
import json
import math
from decimal import Decimal

from selor.io.reading.header import STORED


def stored_cell(value: object) -> str:
    match value:
        case str():
            return value
        case None:
            return ""
        case bool():
            return str(value)
        case float() if math.isnan(value):
            return ""
        case int() | float() | Decimal():
            return STORED + str(value).removesuffix(".0")
        case datetime.datetime():
            return value.isoformat(" ").removesuffix(" 00:00:00")
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)
