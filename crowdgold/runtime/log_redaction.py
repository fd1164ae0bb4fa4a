import logging
import re

from crowdgold_core.accounts.secrets import SECRET_PREFIX

SECRET_PATTERNS = [
    rf"{SECRET_PREFIX}[0-9a-f]{{16,}}",  # a link's or token's secret
    r"(?<=/return/)[^/\s]+|(?<=%2Freturn%2F)[^/%&\s]+",  # a worker's signed link, also inside a query
    r"(?<=://)[^/\s@]*:[^/\s]+(?=@)|(?<=password=)[^&\s]+",  # the password in a database, broker or mail URL
]
SECRET_REGEX = re.compile("|".join(SECRET_PATTERNS), re.IGNORECASE)


class SecretRedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return SECRET_REGEX.sub("[secret]", super().format(record))
