"""Python's codec for each of PostgreSQL's encodings."""

_LATIN_PARTS = (1, 2, 3, 4, 9, 10, 13, 14, 15, 16)

encodings = {
    "UTF8": "utf_8",
    "UNICODE": "utf_8",
    "SQL_ASCII": "ascii",
    "KOI8": "koi8_r",
    "KOI8R": "koi8_r",
    "KOI8U": "koi8_u",
    "EUC_CN": "gb2312",
    "SJIS": "cp932",
    "UHC": "cp949",
    **{name: name.lower() for name in ("BIG5", "EUC_JIS_2004", "EUC_JP", "EUC_KR", "GB18030", "GBK", "JOHAB")},
    "SHIFT_JIS_2004": "shift_jis_2004",
    **{f"LATIN{number}": f"iso8859_{part}" for number, part in enumerate(_LATIN_PARTS, 1)},
    **{f"ISO_8859_{part}": f"iso8859_{part}" for part in (*_LATIN_PARTS, 5, 6, 7, 8)},
    **{f"WIN{page}": f"cp{page}" for page in (866, 874, 932, 936, 949, 950, *range(1250, 1259))},
}


def normalized(name: str) -> str:
    """`psycopg2.extensions` adds each encoding under this spelling too."""
    return "".join(filter(str.isalnum, name)).upper()
