"""The columns of a sheet of operations. Records are read back under the same ones."""

COLUMNS = (
    *("operation", "id", "by", "to", "agreement", "vehicle", "started", "time", "due", "amount"),
    *("frequency_days", "service_minutes", "priority", "parts", "mechanic", "description"),
)
KEYS = (*COLUMNS, "on_time", "signature", "block", "transaction")  # of a record on the chain
