"""One member's part in the maintenance ledger: it signs, encrypts and sends its records."""
