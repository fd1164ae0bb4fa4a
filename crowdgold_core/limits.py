"""Input limits, each set above the sizes that occur in real studies."""

MAX_UPLOAD_BYTES = 512 * 2**20
MAX_UNPACKED_BYTES = 2 * 2**30
MAX_ROWS = 5_000_000
MAX_COLUMNS = 500
MAX_TEXT_LENGTH = 1_000_000  # code points in one document
MAX_NAME_LENGTH = 200
MAX_NOTE_LENGTH = 5_000  # a reason, a comment or a free-text attribute
MAX_GUIDELINES_LENGTH = 200_000
MAX_NESTING_DEPTH = 32
MAX_JSON_VALUES = 2_000_000  # in one request
MAX_JSON_LIST_LENGTH = 100_000
MAX_LABELS = 500
MAX_MARKS = 5_000  # in one answer
MAX_SCHEME_BYTES = 8 * 2**20
MAX_ARCHIVE_FILES = 500_000
MAX_ID = 2**63 - 1  # the largest integer that both databases can compare
