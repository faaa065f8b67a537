"""Writes pprof's profile.proto, in ways that fold-filter does not."""


def varint(number):
    number %= 2**64
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def message(number, *fields):
    return field(number, b"".join(field(*pair) for pair in fields))


STRINGS = ["", "alloc_objects", "count", "alloc_space", "bytes", "inuse_objects", "inuse_space",
           "main", "grow", "new;node", "/usr/lib/libz.so.1"]


def sample(locations, values):
    return message(2, *((1, place) for place in locations), (2, b"".join(map(varint, values))))


def heap_profile(*more):
    """Its four sample types come first, as the packets of a Perfetto trace would."""
    return b"".join([
        *(message(1, (1, name), (2, unit)) for name, unit in [(1, 2), (3, 4), (5, 2), (6, 4)]),
        sample([2**40, 1], [5, 500, 2, 200]), sample([3, 1], [7, 70, 1, 10]),
        sample([1], [1, 8, 0, 0]), sample([], [1, 1, 1, 1]), *more,
        message(3, (1, 1), (5, 10)),
        message(4, (1, 1), (4, field(1, 11))),
        message(4, (1, 2**40), (4, field(1, 13)), (4, field(1, 12))),
        message(4, (1, 3), (2, 1), (3, 0x7f001234)),
        message(5, (1, 11), (2, 7)), message(5, (1, 12), (2, 8)), message(5, (1, 13), (3, 9)),
        *(field(6, string.encode()) for string in STRINGS)])
