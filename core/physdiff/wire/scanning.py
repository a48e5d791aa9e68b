"""Counts a request's fields before it is parsed, because two bytes of it can become a message of hundreds."""

from google.protobuf.descriptor import Descriptor

from physdiff import limits
from physdiff.errors import InvalidInputError

# From protobuf's encoding. A field starts with a varint: its number times 8, plus one of these wire types.
_VARINT, _FIXED_64, _LENGTH_DELIMITED, _FIXED_32 = 0, 1, 2, 5
_FIXED_BYTES = {_FIXED_64: 8, _FIXED_32: 4}
_SHORTEST_FIELD_BYTES = 2
_LONGEST_VARINT_BYTES = 10
_HIGHEST_NUMBER = 2**29 - 1


def check_fields(data: bytes, descriptor: Descriptor) -> None:
    """Refuse a serialised message that has too many fields, at any depth. Damage is left for the parser to find."""
    if len(data) <= _SHORTEST_FIELD_BYTES * limits.MAX_MESSAGE_FIELDS:
        return
    position = 0
    messages, ends = [descriptor], [len(data)]  # those that enclose the position, the innermost last
    for _ in range(limits.MAX_MESSAGE_FIELDS + 1):
        if position >= len(data):
            return
        while position >= ends[-1]:
            messages.pop()
            ends.pop()
        tag, position = _read_varint(data, position)
        number, wire_type = divmod(tag, 8)
        if wire_type == _VARINT:
            _, position = _read_varint(data, position)
        elif wire_type == _LENGTH_DELIMITED:
            length, position = _read_varint(data, position)
            field = messages[-1].fields_by_number.get(number) if number <= _HIGHEST_NUMBER else None
            if field and field.message_type:
                messages.append(field.message_type)
                ends.append(position + length)
            else:
                position += length
        else:
            position += _FIXED_BYTES.get(wire_type, 0)
    raise InvalidInputError(f"has more than {limits.MAX_MESSAGE_FIELDS} fields", "request")


def _read_varint(data: bytes, position: int) -> tuple[int, int]:
    """Its value, and the position after it. Each byte has 7 bits of the value, and a top bit if more follow."""
    value = length = 0
    for byte in data[position : position + _LONGEST_VARINT_BYTES]:
        value |= (byte & 0x7F) << (7 * length)
        length += 1
        if byte < 0x80:
            break
    return value, position + length
