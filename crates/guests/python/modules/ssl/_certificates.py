"""Reads a certificate that the host has verified into the dictionary of `getpeercert` (RFC 5280)."""

import binascii
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

PEM_HEADER = "-----BEGIN CERTIFICATE-----"
PEM_FOOTER = "-----END CERTIFICATE-----"

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_ATTRIBUTES = {
    "0.9.2342.19200300.100.1.1": "userId",
    "0.9.2342.19200300.100.1.25": "domainComponent",
    "1.2.840.113549.1.9.1": "emailAddress",
    "1.2.840.113549.1.9.2": "unstructuredName",
    "1.3.6.1.4.1.311.60.2.1.1": "jurisdictionLocalityName",
    "1.3.6.1.4.1.311.60.2.1.2": "jurisdictionStateOrProvinceName",
    "1.3.6.1.4.1.311.60.2.1.3": "jurisdictionCountryName",
    "2.5.4.3": "commonName",
    "2.5.4.4": "surname",
    "2.5.4.5": "serialNumber",
    "2.5.4.6": "countryName",
    "2.5.4.7": "localityName",
    "2.5.4.8": "stateOrProvinceName",
    "2.5.4.9": "streetAddress",
    "2.5.4.10": "organizationName",
    "2.5.4.11": "organizationalUnitName",
    "2.5.4.12": "title",
    "2.5.4.13": "description",
    "2.5.4.15": "businessCategory",
    "2.5.4.17": "postalCode",
    "2.5.4.41": "name",
    "2.5.4.42": "givenName",
    "2.5.4.46": "dnQualifier",
    "2.5.4.97": "organizationIdentifier",
}
_ALTERNATIVE_NAMES, _CRL_POINTS, _AUTHORITY_ACCESS = "2.5.29.17", "2.5.29.31", "1.3.6.1.5.5.7.1.1"
_ACCESS_METHODS = {"1.3.6.1.5.5.7.48.1": "OCSP", "1.3.6.1.5.5.7.48.2": "caIssuers"}

# Tags of DER. The last three rows have their meaning from where they stand.
_UTC_TIME = 0x17
_ENCODINGS = {0x0C: "utf-8", 0x1C: "utf-32-be", 0x1E: "utf-16-be"}
_FIRST_OPTION, _EXTENSIONS = 0xA0, 0xA3
_URI, _IP_ADDRESS, _REGISTERED_ID, _DIRECTORY_NAME = 0x86, 0x87, 0x88, 0xA4
_TEXT_NAMES = {0x81: "email", 0x82: "DNS", _URI: "URI"}
_OPAQUE_NAMES = {0xA0: "othername", 0xA3: "X400Name", 0xA5: "EdiPartyName"}


def _elements(data: bytes) -> Iterator[tuple[int, bytes]]:
    """The tag and content of each."""
    position = 0
    while position < len(data):
        tag, length = data[position : position + 2]
        position += 2
        if length & 0x80:
            end = position + (length & 0x7F)
            length, position = int.from_bytes(data[position:end]), end
        yield tag, data[position : position + length]
        position += length


def _contents(data: bytes) -> list[bytes]:
    return [content for _, content in _elements(data)]


def _identifier(data: bytes) -> str:
    numbers, number = [], 0
    for byte in data:
        number = (number << 7) | (byte & 0x7F)
        if not byte & 0x80:
            numbers.append(number)
            number = 0
    first = min(numbers[0] // 40, 2)
    return ".".join(map(str, [first, numbers[0] - 40 * first, *numbers[1:]]))


def _attribute(data: bytes) -> tuple[str, str]:
    (_, kind), (tag, value) = _elements(data)
    identifier = _identifier(kind)
    return _ATTRIBUTES.get(identifier, identifier), value.decode(_ENCODINGS.get(tag, "latin-1"))


def _name(data: bytes) -> tuple[object, ...]:
    return tuple(tuple(map(_attribute, _contents(part))) for part in _contents(data))


def _time(tag: int, data: bytes) -> str:
    text = data.decode()
    if tag == _UTC_TIME:
        text = ("20" if text < "50" else "19") + text
    month, day = _MONTHS[int(text[4:6]) - 1], int(text[6:8])
    return f"{month} {day:2} {text[8:10]}:{text[10:12]}:{text[12:14]} {text[:4]} GMT"


def _general_name(tag: int, data: bytes) -> tuple[str, object]:
    if tag == _IP_ADDRESS and len(data) == 16:
        return "IP Address", ":".join(f"{int(group, 16):X}" for group in data.hex(":", 2).split(":"))
    if tag == _IP_ADDRESS:
        return "IP Address", ".".join(map(str, data)) if len(data) == 4 else "<invalid>"
    if tag == _DIRECTORY_NAME:
        return "DirName", _name(_contents(data)[0])
    if tag == _REGISTERED_ID:
        return "Registered ID", _identifier(data)
    return (_TEXT_NAMES[tag], data.decode()) if tag in _TEXT_NAMES else (_OPAQUE_NAMES[tag], "<unsupported>")


def _options(data: bytes) -> bytes:
    return dict(_elements(data)).get(_FIRST_OPTION, b"")


def _extension_entries(kind: str, value: bytes) -> Iterator[tuple[str, object]]:
    """Each with the key under which it is listed."""
    if kind == _ALTERNATIVE_NAMES:
        for tag, name in _elements(_contents(value)[0]):
            yield "subjectAltName", _general_name(tag, name)
    elif kind == _CRL_POINTS:
        for point in _contents(_contents(value)[0]):
            names = _elements(_options(_options(point)))
            yield from (("crlDistributionPoints", name.decode()) for tag, name in names if tag == _URI)
    elif kind == _AUTHORITY_ACCESS:
        for access in _contents(_contents(value)[0]):
            (_, method), (tag, name) = _elements(access)
            if tag == _URI and (key := _ACCESS_METHODS.get(_identifier(method))):
                yield key, name.decode()


def decode(certificate: bytes) -> dict[str, Any]:
    fields = list(_elements(_contents(_contents(certificate)[0])[0]))
    version = int.from_bytes(_contents(fields.pop(0)[1])[0]) if fields[0][0] == _FIRST_OPTION else 0
    serial, _, issuer, validity, subject = (content for _, content in fields[:5])
    not_before, not_after = (_time(*moment) for moment in _elements(validity))
    found: dict[str, Any] = {
        "subject": _name(subject),
        "issuer": _name(issuer),
        "version": version + 1,
        "serialNumber": (serial.lstrip(b"\0") or b"\0").hex().upper(),
        "notBefore": not_before,
        "notAfter": not_after,
    }
    extensions = dict(fields).get(_EXTENSIONS)
    for extension in _contents(_contents(extensions)[0]) if extensions else ():
        kind, *_, value = _contents(extension)
        for key, entry in _extension_entries(_identifier(kind), value):
            found[key] = (*found.get(key, ()), entry)
    return found


def cert_time_to_seconds(cert_time: str) -> int:
    if (month := cert_time[:3].title()) not in _MONTHS:
        raise ValueError(f'time data {cert_time!r} does not match format "%b %d %H:%M:%S %Y GMT"')
    parts = time.strptime(cert_time[3:], " %d %H:%M:%S %Y GMT")
    minute = datetime(parts.tm_year, _MONTHS.index(month) + 1, *parts[2:5], tzinfo=UTC)
    return int(minute.timestamp()) + parts.tm_sec


def DER_cert_to_PEM_cert(der_cert_bytes: bytes) -> str:
    text = binascii.b2a_base64(der_cert_bytes, newline=False).decode()
    return "\n".join([PEM_HEADER, *(text[start : start + 64] for start in range(0, len(text), 64)), PEM_FOOTER, ""])


def PEM_cert_to_DER_cert(pem_cert_string: str) -> bytes:
    if not pem_cert_string.startswith(PEM_HEADER):
        raise ValueError(f"Invalid PEM encoding; must start with {PEM_HEADER}")
    if not pem_cert_string.strip().endswith(PEM_FOOTER):
        raise ValueError(f"Invalid PEM encoding; must end with {PEM_FOOTER}")
    return binascii.a2b_base64(pem_cert_string.strip()[len(PEM_HEADER) : -len(PEM_FOOTER)])
