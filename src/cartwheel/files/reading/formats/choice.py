"""A file's format comes from its first eight bytes, its signature."""

_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def is_parquet(signature: bytes) -> bool:
    return signature.startswith(b"PAR1") and not signature.decode("latin-1").isprintable()


def is_workbook(signature: bytes) -> bool:
    return signature.startswith(_WORKBOOK_SIGNATURES)
