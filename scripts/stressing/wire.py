"""Requests as protobuf bytes. Millions of messages are far quicker to repeat as bytes than to build with a library."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

Json = dict[str, Any]
NOW = 1_800_000_000


@dataclass
class Request:
    rpc: str
    message: bytes


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def number(field: int, value: int) -> bytes:
    return varint(field << 3) + varint(value)


def nested(field: int, *parts: bytes | str) -> bytes:
    """A string, or a message of these fields."""
    content = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(field << 3 | 2) + varint(len(content)) + content


def repeated(field: int, entries: Iterable[bytes | str]) -> bytes:
    return b"".join(nested(field, entry) for entry in entries)


def raw(document: Json) -> bytes:
    return nested(1, json.dumps(document, separators=(",", ":")))


def objects(items: list[Json], listings: int = 0, subject: Json | None = None) -> bytes:
    """Declared complete by the last listing. The answer is readable, which is the larger encoding."""
    listed = [nested(2, "Pod") + nested(4, f"n{index}") for index in range(listings)] + [nested(2, "*")]
    named = nested(2, nested(1, subject["kind"]), nested(3, subject["metadata"]["name"])) if subject else b""
    return nested(3, repeated(1, map(raw, items)), named, repeated(3, listed))


def admissions(field: int, pods: list[Json]) -> bytes:
    return repeated(field, (nested(1, raw(pod)) for pod in pods))


def failures(count: int) -> bytes:
    """Refused creations of pods, all due for another try."""
    verb, failed_at = number(1, 1), nested(7, number(1, NOW - 100))
    targets = (nested(2, nested(1, "Pod"), nested(2, "default"), nested(3, f"f{index}")) for index in range(count))
    return repeated(6, (verb + target + nested(4, "Forbidden") + failed_at for target in targets))


def option(name: str, value: str = "true") -> bytes:
    return nested(2, nested(1, name), nested(2, value))


def request(rpc: str, *fields: bytes) -> Request:
    most_operations = b"" if rpc == "PlanInjection" else number(5, 100_000)
    return Request(rpc, nested(1, number(1, NOW)) + most_operations + b"".join(fields))
